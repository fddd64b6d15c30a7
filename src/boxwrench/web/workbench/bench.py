"""A project as the server holds it. Nothing here fits a model, or runs a Python rule."""

import threading
from typing import Any

import msgspec

from boxwrench.errors import BoxwrenchError
from boxwrench.io.cache import digest
from boxwrench.kinds import supports
from boxwrench.project import corpus
from boxwrench.project.corpus import Cast, Corpus
from boxwrench.project.live import Snapshot, stamp
from boxwrench.project.settings import Settings
from boxwrench.project.texts import Texts
from boxwrench.rules import RuleSet
from boxwrench.task import class_key
from boxwrench.web.workbench.jobs import ASKED_BY_PAGE, JOBS, Fit
from boxwrench.web.workbench.worker import Worker
from boxwrench.workflows.project import Project

_NO_RULES = RuleSet(())


class Bench:
    """Follows the project's files, and has the worker catch up with each change to them."""

    def __init__(self, project: Project) -> None:
        self.project, self.key = project, digest(str(project.folder.resolve()))
        self.is_supported = supports(project.settings.kind, "sheets")
        self.is_python = project.rules_path.suffix.lower() == ".py"
        self._table, self._rules = self._read_table(), _NO_RULES
        self._rules_stamp: object = None
        self._problems: dict[str, str] = {}
        self._now: Snapshot | None = None
        self._changes = 0
        self._fit: Fit | None = None
        self._warnings: tuple[str, ...] = ()
        self._lock = threading.RLock()
        self.worker = Worker(project, JOBS)

    def now(self) -> Snapshot:
        """While the rules file or the table cannot be read, the last good one stands in."""
        with self._lock:
            live, before, stamp_before = self.project.live, self._now, self._rules_stamp
            self._rules_stamp = stamp(self.project.rules_path)
            is_edited = self._rules_stamp != stamp_before
            settings, texts = self._table = self._tried("table", self._read_table, self._table)
            if is_edited and self.is_python:
                self.worker.interrupt()  # the edit may be the end of a rule that never returns
            elif is_edited:
                self._rules = self._tried("rules", live.rules, self._rules)
            ledger = live.store.read()
            if before and not is_edited and (before.ledger, before.texts) == (ledger, texts):
                return before
            self._now = Snapshot(live, settings, ledger, texts, self._rules)
            self._changes += 1
            if self.is_supported:
                if self._worker_votes:
                    self.worker.ask("votes")
                self.worker.ask("fit")
            return self._now

    def _read_table(self) -> tuple[Settings, Texts]:
        return self.project.live.settings, self.project.live.texts()

    def _tried(self, name: str, read: Any, last: Any) -> Any:
        self._problems.pop(name, None)
        try:
            return read()
        except BoxwrenchError as error:
            self._problems[name] = str(error)
            return last

    @property
    def _worker_votes(self) -> bool:
        return self.is_python or not corpus.only_patterns(self._rules)

    @property
    def fit(self) -> Fit | None:
        """The latest that succeeded."""
        outcome = self.worker.outcomes["fit"]
        if self._fit is None:  # later fits would repeat these, each with other counts
            self._warnings = outcome.warnings
        self._fit = outcome.value or self._fit
        return self._fit

    def corpus(self) -> Corpus:
        now, fit = self.now(), self.fit
        cast, predictions = self._cast(now), fit and fit.predictions
        key = now, cast, id(predictions)  # the corpus keeps the frame, and so its id, alive
        return now.live.keep("corpus", key, lambda: Corpus(now, cast, predictions))

    def _cast(self, now: Snapshot) -> Cast:
        if not self._worker_votes:
            try:
                return corpus.cast(now)
            except BoxwrenchError:  # as of a missing column; the fit fails too, and reports it
                pass
        elif (voted := self.worker.outcomes["votes"].value) and voted.ids.equals(
            corpus.distinct(now).ids
        ):
            return voted.cast
        return now.live.keep("no votes", now.texts, lambda: Cast.of(now, _NO_RULES))

    def state(self) -> dict[str, Any]:
        """What every screen needs. `revision` changes with whatever a list may show."""
        now, outcomes = self.now(), dict(self.worker.outcomes)
        problems = [*self._problems.values()] or [outcomes["fit"].problem or ""]
        voted, order = outcomes["votes"].value, {key: n for n, key in enumerate(now.ledger.classes)}
        return {
            "project": self.key,
            "name": self.project.folder.resolve().name,
            "supported": self.is_supported,
            "several": now.settings.multi_label,
            "rows": now.texts.distinct.height,
            "labels": len(now.ledger.labels),
            "rules": voted.cast.votes.n_rules if voted and self.is_python else len(now.rules),
            "classes": [
                {
                    "name": name,
                    "description": about,
                    "order": order.get(class_key(name), len(order)),
                }
                for name, about in self.project.classes().items()
            ],
            "changes": self._changes,
            "revision": f"{self._changes} {outcomes['votes'].number} {outcomes['fit'].number}",
            "work": self.worker.step and msgspec.structs.asdict(self.worker.step),
            "problems": [problem for problem in problems if problem],
            "fitted": self.fit is not None,
            "warnings": self._warnings,
            "jobs": {
                name: {"busy": self.worker.is_busy(name), "number": outcomes[name].number}
                for name in ASKED_BY_PAGE
            },
        }
