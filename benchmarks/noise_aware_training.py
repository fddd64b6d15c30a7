"""Plain training against COSINE and ARS2: MiniLM on MASSIVE18, from weak labels alone.

    python benchmarks/noise_aware_training.py DATA [--seed N]

DATA holds published-lfs/massive18.json. As in the paper's Appendix I, the validation labels only
stop the training early.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

from boxwrench import load_task
from boxwrench.end_models.base import EndModelSettings, Examples
from boxwrench.end_models.neural import TransformerLearner
from boxwrench.end_models.schedule import METHODS
from boxwrench.label_models import MajorityVote

LABELS = 254
SHORTENED = {"weak_steps": 200, "refine_steps": 150, "teacher_every": 50, "rank_every": 150}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    rules = json.loads((arguments.data / "published-lfs" / "massive18.json").read_text())
    task = load_task("massive18", rules=rules)
    n_classes, votes, test = len(task.classes), task.train.votes, task.test
    soft = MajorityVote(n_classes).fit(votes).predict_proba(votes) * votes.covered[:, None]
    budget = task.valid.take(
        np.random.default_rng(arguments.seed).permutation(len(task.valid))[:LABELS]
    )
    for method in METHODS:
        settings = EndModelSettings(options={"method": method, **SHORTENED})
        learner = TransformerLearner(settings, n_classes)
        tokenize = learner.fit_featurizer(task.train.rows).transform
        pool = Examples(tokenize(task.train.rows), soft, votes)
        clean = Examples(tokenize(budget.rows), np.eye(n_classes)[budget.labels])
        started = time.process_time()
        [model] = learner.fit_weak(pool, [clean], arguments.seed)
        seconds = time.process_time() - started
        right = model.predict_proba(tokenize(test.rows)).argmax(axis=1) == test.labels
        print(
            f"{method}: accuracy {right.mean():.3f}, where no rule fires "
            f"{right[~test.votes.covered].mean():.3f}; steps {model.steps}; "
            f"{seconds:.0f} CPU-seconds",
            flush=True,
        )


if __name__ == "__main__":
    main()
