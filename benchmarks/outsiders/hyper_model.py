"""The hyper label model (Wu et al. 2023), a pretrained graph network, as a label model.

pip install hyperlm; then, in this folder:
boxwrench crossover youtube --label-model majority,auto,hyper_model:Hyper --seeds 3
"""

import numpy as np
import torch
from hyperlm import HyperLabelModel

# Its checkpoint holds a NumPy number, which torch.load accepts only when told to.
_SCALAR = (np._core.multiarray.scalar, "numpy.core.multiarray.scalar")
torch.serialization.add_safe_globals([_SCALAR, np.dtype, np.dtypes.Float64DType])


class Hyper:
    def __init__(self, n_classes: int) -> None:
        self.n_classes = n_classes

    def fit(self, votes: np.ndarray) -> None:
        """It has nothing to fit, but judges each rule by all the rows that it is shown."""
        self.pool = votes[(votes >= 0).any(axis=1)]

    def predict_proba(self, votes: np.ndarray) -> np.ndarray:
        covered = (votes >= 0).any(axis=1)
        shown = votes[covered]
        if not np.array_equal(shown, self.pool):
            shown = np.vstack([shown, self.pool])
        inferred = HyperLabelModel("cpu").infer(shown, return_probs=True)[: covered.sum()]
        probabilities = np.zeros((len(votes), self.n_classes))
        probabilities[~covered] = 1 / self.n_classes
        probabilities[covered, : inferred.shape[1]] = inferred
        return probabilities
