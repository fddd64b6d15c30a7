"""Using rules on another language: from the user's choices to one of the routes."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from typing import Any

from boxwrench.benchmark.catalog import (
    catalog_rules,
    is_catalog_name,
    look_up,
    original_of,
    read_catalog_task,
)
from boxwrench.errors import BoxwrenchError, did_you_mean, listed
from boxwrench.io.files import PathLike
from boxwrench.io.tables import is_table
from boxwrench.rules import RuleSet, RulesSource, load_rules
from boxwrench.services.translation import Translator, language_of, load_translator, translate
from boxwrench.task import Split, Task
from boxwrench.transfer import parallel, translated

Load = Callable[[Any, RulesSource | None, bool], Task]  # (source, rules, hold_out)

TRANSLATING = ("translate", "translate-test", "augment", "borrow")
ROUTES = ("oracle", *TRANSLATING, "encoder")
_NATIVE_SHARE = 0.2


@dataclass(frozen=True)
class Transfer:
    """How rules that were written for one language reach another.

    Args:
        route: oracle, translate, translate-test, augment, borrow or encoder.
        translator: "deepl", "local", "local:MODEL", "chat:MODEL", a table of ready translations,
            or a `Translator`.
        other: A task or table in the other language; for `borrow`, also a list of them. For a
            catalog task in a locale, it defaults to the same task in the rules' language.
        language: The language that the rules cannot read, such as "de". A locale implies it.
        rules_language: The language that they can.
        encoder: The multilingual encoder of the encoder route.
        coverage: The share of the pool that the encoder route labels. By default, the share that
            the rules label in their own language.
    """

    route: str
    _: KW_ONLY
    translator: PathLike | Translator | None = None
    other: Any = None
    language: str | None = None
    rules_language: str = "en"
    encoder: str | None = None
    coverage: float | None = None

    def __post_init__(self) -> None:
        if self.route not in ROUTES:
            raise BoxwrenchError(
                f"There is no route {self.route!r}.{did_you_mean(self.route, ROUTES)} "
                f"The routes are {listed(ROUTES)}."
            )
        if self.route in TRANSLATING and self.translator is None:
            raise BoxwrenchError(
                f"The route {self.route} needs --translator: deepl, local, chat:MODEL, or a table "
                "of ready translations."
            )
        if self.route not in TRANSLATING and self.translator is not None:
            raise BoxwrenchError(f"The route {self.route} uses no translator.")
        if self.route == "translate" and self.others:
            raise BoxwrenchError("The route translate reads only the task: leave out --other.")
        if self.route != "borrow" and len(self.others) > 1:
            raise BoxwrenchError(f"The route {self.route} takes one --other task.")
        if self.route != "encoder" and (self.encoder or self.coverage):
            raise BoxwrenchError(f"The route {self.route} takes no encoder and no coverage.")
        if self.coverage is not None and not 0 < self.coverage <= 1:
            raise BoxwrenchError(f"A coverage is above 0 and at most 1; got {self.coverage}.")

    @property
    def others(self) -> Sequence[Any]:
        if self.other is None:
            return []
        return self.other if isinstance(self.other, list | tuple) else [self.other]


def inputs_of(transfer: Transfer | str | None) -> list[Any]:
    """What a transfer reads, and so must not be written over."""
    return [transfer.translator, *transfer.others] if isinstance(transfer, Transfer) else []


def transferred_task(
    source: Any, rules: RulesSource | None, transfer: Transfer | str, load: Load, hold_out: bool
) -> Task:
    job = _Job(source, rules, transfer, load, hold_out)
    route = job.transfer.route
    return replace(job.run(), name=f"{job.task.name}+{route}")


def transferred_rules(
    table: Any, rules: RulesSource, transfer: Transfer | str, load: Load
) -> RuleSet:
    """Rules that can label the table's rows one by one."""
    job = _Job(table, rules, transfer, load, hold_out=False)
    if job.transfer.route == "translate":
        return job.translating_rules()
    if job.transfer.route == "encoder":
        return job.encoder_rules()
    raise BoxwrenchError(
        f"The route {job.transfer.route} changes a task's rows, so it is for studies and training. "
        "To label a table, use the route translate or encoder."
    )


class _Job:
    def __init__(
        self,
        source: Any,
        rules: RulesSource | None,
        transfer: Transfer | str,
        load: Load,
        hold_out: bool,
    ) -> None:
        self.transfer = Transfer(transfer) if isinstance(transfer, str) else transfer
        self._source, self._load, self._hold_out = source, load, hold_out
        self._given_rules = None if rules is None else load_rules(rules)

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
        task = self._read(self._source, self._hold_out and self.transfer.route != "oracle")
        if task.train.rows.form != "text":
            raise BoxwrenchError(f"{task.name} has entities, whose positions fit one language.")
        return task

    def translating_rules(self) -> RuleSet:
        return translated.translate_then_apply(self._rules, self._into_rules_language(self._source))

    def encoder_rules(self) -> RuleSet:
        return self._fit_encoder()[1]

    def _oracle(self) -> Task:
        task, source = self.task, self._read(self._other, self._hold_out)
        if is_own_table(self._source) and is_own_table(self._other):
            task = parallel.numbered_like(task, source)
        return parallel.oracle(task, source)

    def _translate_test(self) -> Task:
        translator = self._into_rules_language(self._source)
        source = self._read(self._other, self._hold_out)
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
        lends_all = is_own_table(self._source) and not self._hold_out
        pool = (_with_whole_pool(task) if lends_all else task).train.rows
        return task, carry_over(source, pool, self.transfer.encoder, self.transfer.coverage)

    def _disjoint(self, share: float) -> tuple[Task, Task]:
        """The task and the other one. A parallel corpus would give the answers away: divide it."""
        task, other = self.task, self._pooled(self._other)
        names = [s.name if isinstance(s, Task) else s for s in (self._source, self._other)]
        if all(map(is_catalog_name, names)) and len({look_up(n)[0].corpus for n in names}) == 1:
            return parallel.divide_pool(task, other, share)
        return task, other

    def _read(self, source: Any, hold_out: bool = True) -> Task:
        rules = self._given_rules
        if rules is None and is_own_table(source):
            rules = self._catalog_rules
        return self._load(source, rules, hold_out)

    def _pooled(self, other: Any) -> Task:
        task = self._read(other, hold_out=False)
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
    pooled = set(task.train.ids)
    more = task.valid.take([i for i, row_id in enumerate(task.valid.ids) if row_id not in pooled])
    return replace(task, train=Split.concat([task.train, more]))
