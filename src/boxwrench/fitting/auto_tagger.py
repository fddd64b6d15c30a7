"""The `auto` recipe for tagging: a CRF that reads the rules' votes beside the text.

1. Its weights for the text start from the pool, as the label model tags it. Without rules, a
   tagger that was trained on the clean labels tags the pool instead.
2. Its weights for the votes start by following the majority, and less if the labels show that to
   be poor.
3. The clean labels then correct both.

Where a task has votes but no rules, as the catalog's do, it reads the test rows' votes as if it
held the rules that cast them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from boxwrench.end_models.base import Featurizer
from boxwrench.fitting.base import Fitted, OutOfFold, PathRecipe
from boxwrench.fitting.labels import Labels
from boxwrench.fitting.workspace import Workspace
from boxwrench.kinds.tagging.chain import valid_tags
from boxwrench.kinds.tagging.crf import Crf, fit_crf
from boxwrench.kinds.tagging.features import word_hashes
from boxwrench.kinds.tagging.kept_rules import RuleFeaturizer
from boxwrench.kinds.tagging.leakage import Marked, without_leaks
from boxwrench.kinds.tagging.linear import LinearTagger
from boxwrench.kinds.tagging.tags import entities_by_rule, type_names, votes_of_entities
from boxwrench.kinds.tagging.vote_features import reliability, with_vote_weights, with_votes
from boxwrench.kinds.tagging.winning_spans import majority_tags
from boxwrench.rules.kept import KeptRules
from boxwrench.votes import Floats, Ints, Votes, ranges

# An entity that pseudo-labels miss is taught as O, so they had better mark too many.
_EAGERNESS_TO_TEACH = 1.0
_SUSPECT_SHARE = 0.4
_LEAKS = (
    "The rules mark far more rare phrases in the labelled documents than in the others. If they "
    "were written from those documents, any score on them is rough, and may be too high: label "
    "new ones to score on."
)
_ONLY_VOTES = (
    "The auto tagger reads the votes that came with the test rows. The one that `train` saves has "
    "no rules to cast them, and `train` says what that costs."
)


@dataclass(frozen=True, eq=False)
class FittedTagger(Fitted):
    """It reads the votes of the workspace's `kept_rules` or, if that is None, of all rules."""

    def predict_proba(self, rows: Ints) -> Floats:
        words, _, votes = _marked(self.workspace, rows)
        inputs = with_votes(self.workspace.encoded.take(rows), words, _read(self.workspace, votes))
        return self.classifier.predict_proba(inputs)

    def out_of_fold(self, *options: Any, **named: Any) -> OutOfFold | None:
        """A dictionary that was copied from the labels would hand each fold its own answers."""
        workspace, rows = self.workspace, self.workspace.arranged(self.labels).rows
        left, share = _without_leaks(workspace, self.labels, _marked(workspace, rows))
        if share < _SUSPECT_SHARE:
            workspace = _with_votes_on(workspace, rows, left)
        return Fitted.out_of_fold(replace(self, workspace=workspace), *options, **named)

    @property
    def featurizer(self) -> Featurizer | None:
        if not (rules := self.workspace.kept_rules) or not _rules_read(self.workspace):
            return self.workspace.featurizer
        return RuleFeaturizer(KeptRules(type_names(self.workspace.classes), rules))

    @property
    def uses_rules(self) -> bool:
        """With no pool, rules teach nothing, but it still reads their votes."""
        return self.workspace.has_rules or bool(_rules_read(self.workspace))

    @property
    def unread_rules(self) -> list[str]:
        read = _rules_read(self.workspace)
        return [name for name in self.workspace.votes.rule_names if name not in read]


class AutoTagger(PathRecipe):
    """Without rules it is `semi_supervised`: its own tags on the pool stand in for theirs."""

    def fit_path(
        self, workspace: Workspace, budgets: Sequence[Labels], seed: int
    ) -> Iterator[Fitted]:
        weak = None
        for labels in budgets:
            if not workspace.has_rules:
                text, pool_tags = _self_trained(workspace, labels, seed), None
            elif weak is None or workspace.uses_labels:
                weak = workspace.weakly_label(labels, seed)
                text = cast(LinearTagger, workspace.learner).fit_pool(weak.pool, seed)
                pool_tags = valid_tags(weak.pool.targets, weak.pool.inputs.offsets)
            tagger, has_leaks = _corrected(workspace, labels, seed, text, pool_tags)
            model, warnings = (weak.model, weak.warnings) if weak else (None, ())
            if has_leaks:
                warnings += (_LEAKS,)
            if workspace.kept_rules is None and workspace.votes.n_rules:
                warnings += (_ONLY_VOTES,)
            yield FittedTagger(
                self, workspace, labels, seed, tagger, label_model=model, warnings=warnings
            )


def _corrected(
    workspace: Workspace, labels: Labels, seed: int, text: Crf, pool_tags: Ints | None
) -> tuple[Crf, bool]:
    """`text` with the votes, after the labels. `pool_tags` are what the rules taught it."""
    clean = workspace.examples(labels)
    labelled = _marked(workspace, workspace.arranged(labels).rows)
    votes, share = _without_leaks(workspace, labels, labelled)
    read, gold = _read(workspace, votes), clean.targets.argmax(axis=1)
    in_vote = reliability(majority_tags(read), gold, labelled.offsets)
    if pool_tags is not None:
        text = text.scaled(reliability(majority_tags(votes), gold, labelled.offsets).mean())
        # The rules that it reads may be only some of those that taught it.
        on_pool = majority_tags(_read(workspace, workspace.pool_votes))
        in_vote = np.minimum(
            in_vote, reliability(on_pool, pool_tags, workspace.offsets_of(workspace.pool))
        )
    start = with_vote_weights(text, in_vote) if read.n_rules else text
    if not len(labels):
        return start, False
    clean = replace(clean, inputs=with_votes(clean.inputs, labelled.words, read))
    return cast(Crf, workspace.learner.fit_clean(clean, seed, start)), share < _SUSPECT_SHARE


def _self_trained(workspace: Workspace, labels: Labels, seed: int) -> Crf:
    """What the pool teaches when the supervised tagger has tagged it."""
    blank, rows = Crf.blank(workspace.n_classes), _unlabelled(workspace, labels)
    if not len(rows) or not len(labels):
        return blank
    clean, pool = workspace.examples(labels), workspace.encoded.take(rows)
    first = replace(
        fit_crf(clean.inputs, clean.targets, seed, blank), eagerness=_EAGERNESS_TO_TEACH
    )
    tags = valid_tags(first.predict_proba(pool), pool.offsets)
    return fit_crf(pool, np.eye(workspace.n_classes, dtype=np.float32)[tags], seed, blank)


def _without_leaks(workspace: Workspace, labels: Labels, labelled: Marked) -> tuple[Votes, float]:
    return without_leaks(labelled, _marked(workspace, _unlabelled(workspace, labels)))


def _with_votes_on(workspace: Workspace, rows: Ints, votes: Votes) -> Workspace:
    """The workspace with these votes in place of those on these rows."""
    tokens, every = ranges(workspace.offsets[rows], workspace.offsets[rows + 1]), workspace.votes
    others = every.where(~np.isin(every.rows, tokens))
    entries = np.hstack(
        [
            (others.rows, others.rules, others.labels),
            (tokens[votes.rows], votes.rules, votes.labels),
        ]
    )
    return workspace.with_votes(
        Votes.from_entries(entries[0], entries[1], entries[2], len(every), every.rule_names)
    )


def _unlabelled(workspace: Workspace, labels: Labels) -> Ints:
    pool, groups = workspace.pool, workspace.encoded.groups
    return pool[~np.isin(groups[pool], groups[labels.rows])]


def _marked(workspace: Workspace, rows: Ints) -> Marked:
    documents = workspace.rows.take(rows)
    return Marked(word_hashes(documents), documents.offsets, workspace.votes_on(rows))


def _rules_read(workspace: Workspace) -> set[str]:
    """Those whose votes the tagger will have on new text."""
    names, kept = set(workspace.votes.rule_names), workspace.kept_rules
    return names if kept is None else names & {rule.name for rule in kept}


def _read(workspace: Workspace, votes: Votes) -> Votes:
    read = _rules_read(workspace)
    by_rule = zip(votes.rule_names, entities_by_rule(votes), strict=True)
    return votes_of_entities({name: own for name, own in by_rule if name in read}, len(votes))
