"""Using rules on another language: from the user's choices to one of the routes."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from boxwrench.benchmark.catalog import (
    catalog_rules,
    is_catalog_name,
    look_up,
    original_of,
    read_catalog_task,
)
from boxwrench.errors import BoxwrenchError
from boxwrench.io.tables import Columns, is_table
from boxwrench.kinds import supports
from boxwrench.loading.source import Source
from boxwrench.rules import RuleSet, load_rules
from boxwrench.services.translation import Translator, language_of, load_translator, translate
from boxwrench.task import Role, Task
from boxwrench.transfer import parallel, translated

Load = Callable[[Source, bool], Task]  # (source, for_study)

_NATIVE_SHARE = 0.2


def transferred_task(source: Source, load: Load, for_study: bool) -> Task:
    job = _Job(source, load, for_study)
    task = job.run()
    # A saved model reads the other language, where these patterns would not fire.
    return replace(task, name=f"{job.task.name}+{job.transfer.route}", kept_rules=None)


def transferred_rules(source: Source, load: Load) -> RuleSet:
    """Rules that can label the table's rows one by one."""
    job = _Job(source, load, for_study=False)
    if job.transfer.route == "translate":
        return job.translating_rules()
    if job.transfer.route == "encoder":
        return job.encoder_rules()
    raise BoxwrenchError(
        f"The route {job.transfer.route} changes a task's rows, so it is for studies and training. "
        "To label a table, use the route translate or encoder."
    )


class _Job:
    def __init__(self, source: Source, load: Load, for_study: bool) -> None:
        assert source.transfer is not None
        self.transfer, self._reading = source.transfer, replace(source, transfer=None)
        self._source: Any = source.data
        self._load, self._for_study = load, for_study
        self._given_rules = None if source.rules is None else load_rules(source.rules)
        for rule in self._given_rules.rules if self._given_rules else ():
            if getattr(rule, "decides", False):
                raise BoxwrenchError(
                    f"Rule {rule.name!r}: `decides` does not work with --transfer."
                )

    def run(self) -> Task:
        routes = {
            "oracle": self._oracle,
            "translate": lambda: self.translating_rules().apply_to(self.task),
            "translate-test": self._translate_test,
            "augment": self._augment,
            "borrow": self._borrow,
            "encoder": self._encoder,
        }
        return routes[self.transfer.route]()

    @cached_property
    def task(self) -> Task:
        if self._original:
            # So that every route scores the same rows: those left once the rules' own are out.
            return parallel.oracle(read_catalog_task(self._source), self._read(self._original))
        task = self._read(self._source, self._for_study and self.transfer.route != "oracle")
        if task.whole.rows.form != "text":
            raise BoxwrenchError(f"{task.name} has entities, whose positions fit one language.")
        return task

    def translating_rules(self) -> RuleSet:
        return translated.translate_then_apply(self._rules, self._into_rules_language(self._source))

    def encoder_rules(self) -> RuleSet:
        return self._fit_encoder()[1]

    def _oracle(self) -> Task:
        task, source = self.task, self._read(self._other, self._for_study)
        if is_own_table(self._source) and is_own_table(self._other):
            task = parallel.numbered_like(task, source)
        return parallel.oracle(task, source)

    def _translate_test(self) -> Task:
        translator = self._into_rules_language(self._source)
        source = self._read(self._other, self._for_study)
        return translated.translate_at_inference(self.task, source, self._rules, translator)

    def _augment(self) -> Task:
        if (language := self._language(self._source)) is None:
            raise BoxwrenchError("The route augment needs the task's language: --language de, say.")
        task, source = self._disjoint(_NATIVE_SHARE)
        outward = partial(
            translate, self._translator, source=self.transfer.rules_language, target=language
        )
        return translated.augment(self.translating_rules().apply_to(task), source, outward)

    def _borrow(self) -> Task:
        if not self.transfer.others:
            raise BoxwrenchError("The route borrow needs rows in another language: --other TASK.")
        task = self.task
        for other in self.transfer.others:
            translator = self._into_rules_language(other)
            task = translated.borrow(task, self._pooled(other), self._rules, translator)
        return task

    def _encoder(self) -> Task:
        task, rules = self._fit_encoder()
        return rules.apply_to(task)

    def _fit_encoder(self) -> tuple[Task, RuleSet]:
        from boxwrench.transfer.encoder import carry_over

        task, source = parallel.with_same_classes(*self._disjoint(0.5))
        lends_all = is_own_table(self._source) and not self._for_study
        pool = (_with_whole_pool(task) if lends_all else task).train.rows
        return task, carry_over(source, pool, self.transfer.encoder, self.transfer.coverage)

    def _disjoint(self, share: float) -> tuple[Task, Task]:
        """The task and the other one. A parallel corpus would give the answers away: divide it."""
        task, other = self.task, self._pooled(self._other)
        names = [s.name if isinstance(s, Task) else s for s in (self._source, self._other)]
        if all(map(is_catalog_name, names)) and len({look_up(n)[0].corpus for n in names}) == 1:
            return parallel.divide_pool(task, other, share)
        return task, other

    def _read(self, source: Any, for_study: bool = True) -> Task:
        rules = self._given_rules
        if rules is None and is_own_table(source):
            rules = self._catalog_rules
        columns = self._reading.columns if is_own_table(source) else Columns()
        reading = replace(self._reading, data=source, rules=rules, columns=columns)
        task = self._load(reading, for_study)
        if task.whole.rows.form == "text" and not supports(task.kind, "transfer"):
            raise BoxwrenchError(f"--transfer needs one class a row, and {task.name} has several.")
        return task

    def _pooled(self, other: Any) -> Task:
        task = self._read(other, for_study=False)
        return _with_whole_pool(task) if is_own_table(other) else task

    @cached_property
    def _original(self) -> str | None:
        return original_of(self._source) if is_catalog_name(self._source) else None

    @property
    def _other(self) -> Any:
        if not (self.transfer.others or self._original):
            raise BoxwrenchError(
                f"The route {self.transfer.route} needs rows in the rules' own language: "
                "--other TASK."
            )
        return self.transfer.others[0] if self.transfer.others else self._original

    @cached_property
    def _catalog_rules(self) -> RuleSet | None:
        for name in filter(is_catalog_name, [self._source, *self.transfer.others]):
            return catalog_rules(name, read_catalog_task(name).classes, self._given_rules)
        return None

    @property
    def _rules(self) -> RuleSet:
        rules = self._given_rules if self._catalog_rules is None else self._catalog_rules
        if rules is None:
            raise BoxwrenchError(f"The route {self.transfer.route} runs rules: give --rules FILE.")
        return rules

    @cached_property
    def _translator(self) -> Translator:
        assert self.transfer.translator is not None
        return load_translator(self.transfer.translator)

    def _language(self, source: Any) -> str | None:
        return (look_up(source)[2] if is_catalog_name(source) else None) or self.transfer.language

    def _into_rules_language(self, source: Any) -> translated.Translate:
        language, target = self._language(source), self.transfer.rules_language
        if language and language_of(language) == language_of(target):
            raise BoxwrenchError(
                f"The texts to translate and the rules are both in {language_of(target)!r}."
            )
        return partial(translate, self._translator, source=language, target=target)


def is_own_table(source: Any) -> bool:
    return is_table(source) and not is_catalog_name(source)


def _with_whole_pool(task: Task) -> Task:
    """A table's task with its labelled rows in the pool too, but for those marked test."""
    return task.granting(Role.POOL, task.has(Role.VALID))
