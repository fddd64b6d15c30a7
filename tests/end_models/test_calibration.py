import numpy as np
import pytest
from scipy.special import softmax

from boxwrench.end_models.calibration import factor_and_noise


@pytest.mark.parametrize("noise", [0, 0.03, 0.09])
def test_the_share_of_labels_that_were_drawn_at_random_is_recovered(noise):
    random = np.random.default_rng(0)
    logits = 8 * random.normal(size=(3000, 10))
    targets = random.multinomial(1, (1 - noise) * softmax(logits, axis=1) + noise / 10)
    assert factor_and_noise(logits, targets)[1] == pytest.approx(noise, abs=0.002 + noise / 3)
