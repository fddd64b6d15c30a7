"""Fine-tuning of Hugging Face encoders. No other package imports PyTorch."""

from boxwrench.errors import require
from boxwrench.io.gpu import require_torch

require_torch()
require("transformers", "torch")

from boxwrench.end_models.neural.learner import TransformerLearner  # noqa: E402

__all__ = ["TransformerLearner"]
