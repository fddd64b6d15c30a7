"""On rows whose class shows in only one of the two groups of features."""

from dataclasses import replace

import numpy as np
import pytest

from boxwrench.end_models.base import Examples
from boxwrench.end_models.blocks import in_blocks
from boxwrench.end_models.emphasis import choose_emphasis
from boxwrench.end_models.featurizer import TextFeaturizer
from boxwrench.task import Origin, Rows

LABELS = np.arange(120) % 2


def examples(telling, origin=Origin.RANDOM):
    random = np.random.default_rng(0)
    words = random.integers(400, size=(120, 8))
    dense = random.normal(0, 0.15, (120, 40)).astype(np.float32)
    if telling == "words":
        words[:, :2] = 400 + 5 * LABELS[:, None] + random.integers(5, size=(120, 2))
    else:
        dense[:, 0] += LABELS - 0.5
    rows = Rows.from_texts([" ".join(map(str, row)) for row in words])
    inputs = replace(TextFeaturizer.fit(rows, "none").transform(rows), dense=dense)
    targets = np.eye(2, dtype=np.float32)[LABELS]
    return Examples(inputs, targets, groups=np.arange(120), origins=np.full(120, origin))


@pytest.mark.parametrize("mean_bytes", [50, 1_000])
def test_the_labels_favour_the_group_that_tells(mean_bytes):
    assert choose_emphasis(examples("embedding"), mean_bytes, 120) == (1, 1)
    assert choose_emphasis(examples("words"), mean_bytes, 120)[0] <= 1 / 4


def test_without_random_labels_the_length_decides():
    clean = examples("words", Origin.CHOSEN)
    assert [choose_emphasis(clean, size, 120)[0] for size in (50, 1_000, 4_000)] == [
        1,
        1 / 4,
        1 / 64,
    ]
    assert choose_emphasis(clean, 4_000, 2)[0] == 1


def test_every_product_has_the_emphasis():
    plain, identity = examples("words").inputs, np.eye(120, dtype=np.float32)
    whole = plain.matrix().toarray()
    expected = whole * np.where(np.arange(plain.width) < 40, 0.25, 1.75) @ whole.T
    inputs, [block] = plain.emphasised((0.25, 1.75)), in_blocks(plain)
    block = block.emphasised(inputs.emphasis)
    for found in (
        inputs.take(np.arange(120)).similarities(),
        inputs.kernel(identity),
        inputs.times(inputs.transposed_times(identity)),
        block.similarities,
        block.inputs.kernel(identity),
    ):
        np.testing.assert_allclose(found, expected, atol=1e-5)
