"""The one training loop. Methods differ only in their `Objective`."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from boxwrench import progress
from boxwrench.end_models.neural.checkpoints import Checkpoints
from boxwrench.end_models.neural.hardware import Hardware
from boxwrench.end_models.neural.network import Network, Weights
from boxwrench.end_models.neural.objectives import Objective
from boxwrench.end_models.neural.stopping import EarlyStopping, Validator
from boxwrench.end_models.neural.tokens import TokenInputs
from boxwrench.end_models.schedule import Schedule
from boxwrench.errors import BoxwrenchError
from boxwrench.votes import Floats

# Narrower encoders bear higher rates: this gives 5e-5 at BERT's width and 1e-4 at MiniLM's.
_RATE_TIMES_WIDTH = 5e-5 * 768


@dataclass(frozen=True)
class Stage:
    name: str
    objective: Objective
    steps: int
    refines: bool = False  # it goes on from a chosen model, which stays a candidate


def rate_factor(step: int, steps: int, warmup_share: float) -> float:
    """A linear rise, then a linear fall that would reach zero at step `steps`."""
    warmup = int(warmup_share * steps)
    return (step + 1) / warmup if step < warmup else (steps - step) / (steps - warmup)


class Loop:
    """Trains `network` in place through one stage."""

    def __init__(
        self, network: Network, stage: Stage, schedule: Schedule, hardware: Hardware, seed: int
    ) -> None:
        self.network = network.to(hardware.device)
        self.stage, self.schedule, self.hardware, self.seed = stage, schedule, hardware, seed
        rate = schedule.learning_rate or _RATE_TIMES_WIDTH / network.width
        share = schedule.refine_rate_share if stage.refines else 1.0
        self.rates = (share * rate, share * (schedule.head_learning_rate or rate))
        groups = [{"params": part.parameters()} for part in (network.encoder, network.head)]
        self.optimizer = torch.optim.AdamW(groups, weight_decay=schedule.weight_decay, fused=True)
        self.step = 0
        self.stoppers: list[EarlyStopping] = []
        self.kept: dict[int, Weights] = {}

    def run(
        self, validator: Validator, budgets: Sequence[int], checkpoints: Checkpoints
    ) -> list[tuple[int, Weights]]:
        """The step that each of these budgets selects, and the weights at that step."""
        self.stoppers = [
            EarlyStopping(b, bool(validator.budgets[b].targets.any())) for b in budgets
        ]
        has_checkpoint = self._resume(checkpoints)
        if self.stage.refines and self.step == 0:
            self._score(validator)
        saved_at = time.monotonic()
        with progress.step(f"Fine-tuning ({self.stage.name})", self.stage.steps) as advance:
            advance(self.step)
            while not self._finished():
                self.train_step()
                if self.step % self.schedule.score_every == 0 or self.step == self.stage.steps:
                    self._score(validator)
                due = time.monotonic() - saved_at >= self.schedule.checkpoint_seconds
                if due or (has_checkpoint and self._finished()):
                    self._save(checkpoints)
                    has_checkpoint, saved_at = True, time.monotonic()
                advance(1)
        self.network.zero_grad()
        return [(stopper.best_step, self.kept[stopper.best_step]) for stopper in self.stoppers]

    def train_step(self) -> None:
        objective = self.stage.objective
        windows = objective.choose(self.step, self.predict)
        factor = rate_factor(self.step, self.stage.steps, self.schedule.warmup_share)
        # Seeded afresh at each step, so that a resumed run draws the same dropout.
        torch.manual_seed(int(np.random.default_rng([self.seed, self.step]).integers(2**63)))
        self.network.train()
        output = self.network([objective.inputs.windows[i] for i in windows], self.hardware)
        self.optimizer.zero_grad()
        objective.loss(output, objective.inputs.targets_of(windows)).backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.schedule.max_gradient_norm)
        for group, rate in zip(self.optimizer.param_groups, self.rates, strict=True):
            group["lr"] = rate * factor
        self.optimizer.step()
        self.step += 1

    def predict(self, inputs: TokenInputs) -> Floats:
        return self.network.predict(inputs, self.hardware)

    def _waiting(self) -> list[EarlyStopping]:
        return [s for s in self.stoppers if s.scores_since_gain < self.schedule.patience]

    def _finished(self) -> bool:
        return self.step == self.stage.steps or not self._waiting()

    def _score(self, validator: Validator) -> None:
        if not all(weight.isfinite().all() for weight in self.network.head.parameters()):
            raise BoxwrenchError(f"Training diverged by step {self.step}. Lower the learning_rate.")
        if scored := [stopper for stopper in self._waiting() if stopper.has_labels]:
            scores = validator.scores(self.predict, [stopper.budget for stopper in scored])
            for stopper, score in zip(scored, scores, strict=True):
                stopper.record(self.step, score)
        for stopper in self.stoppers:
            if not stopper.has_labels:
                stopper.best_step = self.stage.steps
        wanted = {stopper.best_step for stopper in self.stoppers}
        self.kept = {step: weights for step, weights in self.kept.items() if step in wanted}
        if self.step in wanted:
            self.kept[self.step] = self.network.weights()

    def _save(self, checkpoints: Checkpoints) -> None:
        groups = {f"kept {step}": weights for step, weights in self.kept.items()}
        if not self._finished():
            learnt = self.stage.objective.state
            groups["objective"] = {name: torch.tensor(array) for name, array in learnt.items()}
            groups["network"] = self.network.weights()
            for index, moments in self.optimizer.state_dict()["state"].items():
                groups[f"optimizer {index}"] = moments
        checkpoints.write(self.stage.name, groups, {"step": self.step, "watches": self.stoppers})

    def _resume(self, checkpoints: Checkpoints) -> bool:
        if (saved := checkpoints.read(self.stage.name)) is None:
            return False
        groups, facts = saved
        self.step = facts["step"]
        self.stoppers = [EarlyStopping(**fields) for fields in facts["watches"]]
        self.kept = _numbered(groups, "kept ")
        if not self._finished():
            progress.note(f"Resuming from the checkpoint at step {self.step:,}.")
            self.network.load_state_dict(groups["network"])
            moments = {"state": _numbered(groups, "optimizer ")}
            self.optimizer.load_state_dict(self.optimizer.state_dict() | moments)
            self.stage.objective.state = {k: v.numpy() for k, v in groups["objective"].items()}
        return True


def _numbered(groups: dict[str, Weights], prefix: str) -> dict[int, Weights]:
    return {int(k.removeprefix(prefix)): v for k, v in groups.items() if k.startswith(prefix)}
