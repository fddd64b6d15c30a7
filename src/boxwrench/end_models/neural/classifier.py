"""A fine-tuned network, and its files."""

from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from boxwrench.end_models.neural.hardware import running
from boxwrench.end_models.neural.network import Network
from boxwrench.end_models.neural.pretrained import load_encoder, quietly
from boxwrench.end_models.neural.tokens import TokenInputs
from boxwrench.end_models.schedule import Schedule
from boxwrench.errors import BoxwrenchError
from boxwrench.task import Form
from boxwrench.votes import Floats


@dataclass(frozen=True, eq=False)
class TransformerClassifier:
    network: Network
    schedule: Schedule
    steps: tuple[int, ...] = ()  # the step taken from each stage of its training

    def predict_proba(self, inputs: TokenInputs) -> Floats:
        with running(self.schedule) as hardware:
            try:
                return self.network.to(hardware.device).predict(inputs, hardware)
            finally:
                self.network.cpu()  # a study holds several models, and the device only one

    def save(self, folder: Path) -> None:
        """`encoder` is an ordinary Hugging Face model folder."""
        with quietly():
            self.network.encoder.save_pretrained(folder / "encoder")
        save_file(self.network.head.state_dict(), folder / "head.safetensors")

    @classmethod
    def load(
        cls, folder: Path, form: Form, n_classes: int, schedule: Schedule
    ) -> "TransformerClassifier":
        with running(schedule):
            encoder = load_encoder(str(folder / "encoder"), use_safetensors=True)
            network = Network(encoder, form, n_classes, schedule)
        try:
            network.head.load_state_dict(load_file(folder / "head.safetensors"))
        except (OSError, RuntimeError, SafetensorError) as error:
            raise BoxwrenchError(f"{folder / 'head.safetensors'} is missing or damaged.") from error
        return cls(network, schedule)
