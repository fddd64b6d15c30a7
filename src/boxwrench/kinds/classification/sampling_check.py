"""Whether the labelled rows could be a random sample of the pool.

Each row gets yes-or-no traits: its length, the rules that fire on it, its words. If the labelled
rows are a random sample, any other choice of as many rows differs from the rest as much as they do.
That makes a permutation test, whose rate of false alarms is exact however the traits correlate.
"""

import re
from collections import Counter

import numpy as np
from scipy import sparse
from scipy.special import bdtr

from boxwrench.task import Split
from boxwrench.votes import ABSTAIN, Floats, Ints, Votes

_FALSE_ALARMS = 0.01
_PERMUTATIONS = 999
_FEWEST_ROWS = 20
# More rows would only find differences too small to matter.
_MOST_POOL_ROWS, _MOST_LABELLED_ROWS = 4000, 1000
_MOST_TRAITS = 500
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]{1,30}")


def unlike_pool(pool: Split, labelled: Split) -> str | None:
    """A warning that names a large difference, or None. It never reads the labels."""
    if min(len(pool), len(labelled)) < _FEWEST_ROWS:
        return None
    random = np.random.default_rng(0)
    some_labelled = labelled.take(random.permutation(len(labelled))[:_MOST_LABELLED_ROWS])
    both = Split.concat([some_labelled, pool.take(random.permutation(len(pool))[:_MOST_POOL_ROWS])])
    names, traits = _trait_matrix(both, min(len(some_labelled), len(both) - len(some_labelled)))
    if not names:
        return None
    is_labelled = np.arange(len(both)) < len(some_labelled)
    choices = [is_labelled, *(random.permutation(is_labelled) for _ in range(_PERMUTATIONS))]
    gaps = _squared_gaps(traits, np.array(choices, dtype=np.float32))
    # The largest gap finds one strong difference, and their sum finds many slight ones.
    p_value = 2 * min(np.mean(found >= found[0]) for found in (gaps.max(axis=1), gaps.sum(axis=1)))
    if p_value > _FALSE_ALARMS:
        return None
    shown = int(np.argmax(gaps[0] >= gaps[0].max() / 2))  # The commonest of the wide gaps.
    has = traits[:, [shown]].toarray().ravel()
    return (
        "The labelled rows do not look like a random sample of the pool: "
        f"{has[is_labelled].mean():.1%} of them {names[shown]}, against "
        f"{has[~is_labelled].mean():.1%} of the pool. Scores on them may not hold for the pool; "
        "`boxwrench sample` draws rows at random."
    )


def passed_over(pool: Votes, labelled: Votes, labels: Ints, n_classes: int) -> dict[int, Ints]:
    """The classes that have no label, though a random sample would have met their rules.

    Each comes with the pool rows on which the rules vote for it alone.
    """
    of_pool, of_labelled = pool.unanimous(n_classes), labelled.unanimous(n_classes)
    found: dict[int, Ints] = {}
    for label in np.setdiff1d(of_pool, [ABSTAIN, *labels]).tolist():
        rows = np.flatnonzero(of_pool == label)
        chance = bdtr(np.sum(of_labelled == label), len(labelled), len(rows) / len(pool))
        if chance < 0.05 / n_classes:
            found[label] = rows
    return found


def _traits(split: Split) -> list[set[str]]:
    """Each row's traits, as phrases that follow "40% of them"."""
    texts = split.rows.texts
    cuts = np.unique(np.quantile([len(text) for text in texts], [0.1, 0.25, 0.5, 0.75]).astype(int))
    traits = [
        {f"have the word {word!r}" for word in _WORD.findall(text[:2000].casefold())}
        | {f"are longer than {cut:,} characters" for cut in cuts if len(text) > cut}
        for text in texts
    ]
    votes = split.votes.without_default()
    rows = split.rows.owners(votes.rows)
    for row, rule in zip(rows.tolist(), votes.rules.tolist(), strict=True):
        traits[row] |= {"are covered by a rule", f"fire the rule {votes.rule_names[rule]!r}"}
    return traits


def _trait_matrix(split: Split, smaller_side: int) -> tuple[list[str], sparse.csr_array]:
    """The commonest traits, but for those too rare or too usual to tell on the smaller side."""
    traits = _traits(split)
    counts = Counter(trait for of_row in traits for trait in of_row)
    fewest = 2 * len(split) / smaller_side
    telling = [name for name, count in counts.items() if fewest <= count <= len(split) - fewest]
    names = sorted(telling, key=lambda name: (-counts[name], name))[:_MOST_TRAITS]
    column = {name: index for index, name in enumerate(names)}
    cells = [(row, column[t]) for row, of_row in enumerate(traits) for t in of_row if t in column]
    places = np.array(cells, dtype=np.int64).reshape(-1, 2).T
    ones = np.ones(len(cells), dtype=np.float32)
    return names, sparse.csr_array((ones, tuple(places)), shape=(len(split), len(names)))


def _squared_gaps(traits: sparse.csr_array, choices: Floats) -> Floats:
    """Choices × traits: the trait's count among the chosen rows, as a squared z-score."""
    shares, chosen = traits.mean(axis=0), choices[0].sum()
    return (choices @ traits - chosen * shares) ** 2 / (chosen * shares * (1 - shares))
