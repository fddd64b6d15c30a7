"""From a tagging task's votes to its analysis."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxwrench.errors import listed
from boxwrench.kinds.tagging.analysis.records import EntityAnalysis, RuleScores, TypeScores
from boxwrench.kinds.tagging.label_models import SpanBySpan
from boxwrench.kinds.tagging.output import tied_tokens
from boxwrench.kinds.tagging.tags import Entities, entities_by_rule, type_names, type_of
from boxwrench.kinds.tagging.tokens import character_edges
from boxwrench.metrics import share_of, wilson_interval
from boxwrench.rules.analysis.advice import on_idle_rules, on_slips
from boxwrench.rules.analysis.base import Advice, Example, RuleDetail
from boxwrench.rules.analysis.rows import MOST_WRONG, NO_PATTERNS, choose_rows, find_rule
from boxwrench.rules.analysis.statistics import duplicates
from boxwrench.rules.patterns import Pattern
from boxwrench.task import Split, Task
from boxwrench.votes import Ints, Mask, Votes, ranges

_CONTEXT_CHARACTERS = 50
_HARMFUL_LOSS = 0.005


class _Judged:
    """Labelled documents, with their entities and those of the vote."""

    def __init__(self, split: Split, n_tags: int) -> None:
        self.split, self.offsets = split, split.rows.offsets
        self._model = SpanBySpan(n_tags)
        self.gold = Entities.of_tags(split.labels, self.offsets)
        self.voted = self._vote(split.votes, self.offsets)
        self.right = self.voted.found_in(self.gold)
        tied = tied_tokens(self._model.predict_proba(split.votes, self.offsets))
        self.decided = ~self.voted.holding(tied.sum(axis=1) > 0)

    def _vote(self, votes: Votes, offsets: Ints) -> Entities:
        return Entities.of_tags(self._model.predict(votes, offsets), offsets)

    def gain(self, rule: int, marked: Entities) -> float:
        """Only the documents that the rule marks are voted on again."""
        documents = np.unique(marked.documents(self.offsets))
        starts, stops = self.offsets[documents], self.offsets[documents + 1]
        tokens, offsets = ranges(starts, stops), np.cumsum([0, *(stops - starts)])
        votes = self.split.votes.take(tokens)
        without = self._vote(votes.where(votes.rules != rule), offsets)
        hits = without.found_in(Entities.of_tags(self.split.labels[tokens], offsets))
        kept = self.right[~np.isin(self.voted.documents(self.offsets), documents)]
        n_gold = len(self.gold.starts)
        gain = (_f1(self.right, n_gold) or 0) - (_f1(np.append(kept, hits), n_gold) or 0)
        return round(gain, 6) + 0.0


def _f1(right: Mask, n_gold: int) -> float | None:
    return share_of(2 * right.sum(), len(right) + n_gold)


def _scores(right: Mask, n_gold: int) -> dict[str, Any]:
    hits = int(right.sum())
    return {
        "correct": hits,
        "incorrect": len(right) - hits,
        "precision": share_of(hits, len(right)),
        "precision_interval": wilson_interval(hits, len(right)),
        "recall": share_of(hits, n_gold),
        "entity_f1": _f1(right, n_gold),
    }


def analyze_entities(
    task: Task,
    split: str | None = None,
    *,
    rule: str | int | None = None,
    examples: int = 10,
    patterns: Mapping[str, Pattern] = NO_PATTERNS,
) -> EntityAnalysis:
    """Analyse one split or, unasked, the pool together with the labels that may be read."""
    name, scored, pool = choose_rows(task, split)
    types, judged = (
        type_names(task.classes),
        _Judged(scored.take(scored.labelled_rows), len(task.classes)),
    )
    in_pool = entities_by_rule(pool.votes)
    on_labelled = entities_by_rule(judged.split.votes)
    rules = list(_by_rule(pool, in_pool, judged, on_labelled, types))
    overall = _scores(judged.right, len(judged.gold.starts))
    missed = judged.gold.take(~judged.gold.found_in(judged.voted))
    readable = name in ("development", "train")
    analysis = EntityAnalysis(
        split=name,
        rows=len(scored),
        labelled=int(np.count_nonzero(np.diff(judged.offsets))),
        entities=len(judged.gold.starts),
        coverage=_coverage(scored.votes.rows, scored),
        token_coverage=share_of(scored.votes.covered.sum(), len(scored.votes)),
        precision=share_of(judged.right[judged.decided].sum(), judged.decided.sum()),
        precision_with_ties=overall["precision"],
        recall=overall["recall"],
        entity_f1=overall["entity_f1"],
        pool_rows=len(pool),
        rules=rules,
        classes=list(_by_type(judged, rules, types)),
        advice=[],
        uncovered=_examples(judged.split, missed, types, examples if readable else 0),
    )
    analysis.advice = [
        *on_slips(analysis.rules, patterns),
        *_advise(analysis, duplicates(pool.votes, len(task.classes))),
    ]
    if rule is not None:
        index = find_rule(rule, pool.votes.rule_names)
        wrong = on_labelled[index].take(~on_labelled[index].found_in(judged.gold))
        analysis.detail = RuleDetail(
            rule=rules[index],
            wrong=_examples(judged.split, wrong, types, max(examples, MOST_WRONG), judged.gold),
            matches=_examples(pool, in_pool[index], types, examples),
        )
    return analysis


def _coverage(tokens: Ints, split: Split) -> float:
    return len(np.unique(split.rows.owners(tokens))) / len(split)


def _by_rule(
    pool: Split,
    in_pool: Sequence[Entities],
    judged: _Judged,
    on_labelled: Sequence[Entities],
    types: Sequence[str],
) -> Iterator[RuleScores]:
    by_type = replace(pool.votes, labels=type_of(pool.votes.labels)).tally(len(types))
    disputed = np.diff(by_type.indptr) > 1
    for index, (own, marked) in enumerate(zip(in_pool, on_labelled, strict=True)):
        yield RuleScores(
            name=pool.votes.rule_names[index],
            classes=[types[number] for number in np.union1d(own.types, marked.types)],
            fires=len(own.starts),
            conflicts=int(own.holding(disputed).sum()),
            coverage=_coverage(own.starts, pool),
            gain=judged.gain(index, marked) if len(marked.starts) else 0.0,
            **_scores(marked.found_in(judged.gold), len(judged.gold.starts)),
        )


def _by_type(
    judged: _Judged, rules: Sequence[RuleScores], types: Sequence[str]
) -> Iterator[TypeScores]:
    for number, name in enumerate(types):
        n_gold = int((judged.gold.types == number).sum())
        yield TypeScores(
            name=name,
            rules=sum(name in rule.classes for rule in rules),
            labelled=n_gold,
            **_scores(judged.right[judged.voted.types == number], n_gold),
        )


def _advise(analysis: EntityAnalysis, copies: dict[int, list[int]]) -> Iterator[Advice]:
    for rule in sorted(analysis.rules, key=lambda rule: rule.gain):
        if rule.gain <= -_HARMFUL_LOSS:
            yield Advice(
                "harmful",
                f"{rule.name!r} is right on {rule.correct} of {rule.correct + rule.incorrect} "
                f"spans, and entity F1 is {-100 * rule.gain:.1f} points higher without it.",
                [rule.name],
            )
    yield from on_idle_rules(analysis.rules, copies)
    if missing := [entry.name for entry in analysis.classes if not entry.rules]:
        yield Advice("no_rule", f"No rule marks the types {listed(missing)}. Add some.", missing)
    if not analysis.labelled:
        yield Advice("no_labels", "No document is labelled, so precision is unknown.", [])


def _examples(
    split: Split, spans: Entities, types: Sequence[str], most: int, gold: Entities | None = None
) -> list[Example]:
    """A fixed random few, [[marked]] in context. With `gold`, labelled by what is really there."""
    some = spans.take(np.sort(np.random.default_rng(0).permutation(len(spans.starts))[:most]))
    starts, stops = character_edges(split.rows)
    examples = []
    for row, first, last, number in zip(some.documents(split.rows.offsets), *some, strict=True):
        text, start, stop = split.rows.frame["text"][int(row)], starts[first], stops[last - 1]
        before = text[max(0, start - _CONTEXT_CHARACTERS) : start]
        shown = f"{before}[[{text[start:stop]}]]{text[stop : stop + _CONTEXT_CHARACTERS]}"
        label = types[number]
        if gold is not None:
            there = gold.take((gold.starts < last) & (gold.stops > first))
            real = (
                f"{types[t]}: {text[starts[a] : stops[b - 1]]}"
                for a, b, t in zip(*there, strict=True)
            )
            label = "; ".join(real) or "no entity"
        examples.append(Example(id=str(split.ids[row]), text=shown, label=label))
    return examples
