"""Fine-tuning speed and accuracy, against a plain transformers loop.

    python benchmarks/training_throughput.py [--encoder NAME] [--steps N] [--train-only]

Both sides train one encoder on Banking77's gold labels, for the same steps at the same rate, and
are scored on the same 2,000 rows set aside from the training split. The plain loop uses float32,
random batches padded to their longest, and the default AdamW.
"""

import argparse
import time

import numpy as np
import torch
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
)

from boxwrench.end_models.base import EndModelSettings, Examples
from boxwrench.end_models.neural import TransformerLearner
from boxwrench.end_models.neural.pretrained import quietly
from boxwrench.task import Split
from boxwrench.workflows.tasks import load_task

BATCH, SET_ASIDE = 32, 2_000


def plain_loop(train: Split, n_classes: int, arguments: argparse.Namespace):  # noqa: ANN201
    torch.manual_seed(arguments.seed)
    tokenizer = AutoTokenizer.from_pretrained(arguments.encoder)
    with quietly():
        model = AutoModelForSequenceClassification.from_pretrained(
            arguments.encoder, num_labels=n_classes
        )
    optimizer = torch.optim.AdamW(model.parameters(), lr=arguments.rate, weight_decay=1e-4)
    decay = get_linear_schedule_with_warmup(optimizer, 0, arguments.steps)
    pairs = list(zip(train.rows.texts, train.labels.tolist(), strict=True))
    loader = torch.utils.data.DataLoader(pairs, BATCH, shuffle=True)

    def encode(texts: list[str]) -> dict:
        return tokenizer(list(texts), padding=True, truncation=True, return_tensors="pt")

    model.train()
    epochs = (batch for _ in range(arguments.steps) for batch in loader)
    for _, (texts, labels) in zip(range(arguments.steps), epochs, strict=False):
        model(**encode(texts), labels=labels).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        decay.step()
        optimizer.zero_grad()
    model.eval()

    @torch.no_grad()
    def predict(split: Split) -> np.ndarray:
        texts = split.rows.texts
        batches = (encode(texts[at : at + 8]) for at in range(0, len(texts), 8))
        return torch.cat([model(**batch).logits for batch in batches]).numpy()

    return predict


def boxwrench_loop(train: Split, n_classes: int, arguments: argparse.Namespace):  # noqa: ANN201
    # The paper protocol has the plain loop's head and optimiser, so only the means of speed differ.
    options = {"protocol": "paper", "learning_rate": arguments.rate, "device": "cpu"}
    settings = EndModelSettings(
        encoder=arguments.encoder, max_steps=arguments.steps, options=options
    )
    learner = TransformerLearner(settings, n_classes)
    featurizer = learner.fit_featurizer(train.rows)
    examples = Examples(featurizer.transform(train.rows), np.eye(n_classes)[train.labels])
    model = learner.fit_clean(examples, arguments.seed)
    return lambda split: model.predict_proba(featurizer.transform(split.rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--steps", type=int, default=150)
    parser.add_argument("--rate", type=float, default=5e-4)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--train-only", action="store_true", help="do not score")
    arguments = parser.parse_args()

    task = load_task("banking77")
    order = np.random.default_rng(0).permutation(len(task.train))
    set_aside, train = task.train.take(order[:SET_ASIDE]), task.train.take(order[SET_ASIDE:])
    warm_up = argparse.Namespace(**vars(arguments) | {"steps": 1})
    seconds = []
    for loop in (plain_loop, boxwrench_loop):
        loop(train.take(range(2)), len(task.classes), warm_up)  # imports, and the disk's cache
        started, cpu_started = time.perf_counter(), time.process_time()
        predict = loop(train, len(task.classes), arguments)
        seconds.append((time.perf_counter() - started, time.process_time() - cpu_started))
        line = f"{loop.__name__}: {seconds[-1][0]:.1f} s, {seconds[-1][1]:.1f} CPU-seconds"
        if not arguments.train_only:
            line += f", accuracy {np.mean(predict(set_aside).argmax(1) == set_aside.labels):.3f}"
        print(line, flush=True)
    by_clock, by_cpu = np.divide(*seconds)
    print(f"throughput: {by_clock:.1f}× by the clock, {by_cpu:.1f}× by CPU time")


if __name__ == "__main__":
    main()
