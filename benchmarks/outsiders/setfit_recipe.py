"""SetFit (Tunstall et al. 2022) as a recipe. It learns from the clean labels alone.

pip install setfit; then, in this folder:
boxwrench crossover trec --recipe setfit_recipe:SetFit --budgets 18 --seeds 3
"""

import tempfile

from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments

from boxwrench.plugins import Labels, Workspace


class SetFit:
    def __init__(self, body: str = "sentence-transformers/all-MiniLM-L6-v2") -> None:
        self.body = body

    def fit(self, workspace: Workspace, labels: Labels, seed: int) -> object:
        clean = Dataset.from_dict({"text": workspace.texts(labels.rows), "label": labels.values})
        model = SetFitModel.from_pretrained(self.body)
        with tempfile.TemporaryDirectory() as scratch:
            quiet = {"save_strategy": "no", "report_to": "none", "show_progress_bar": False}
            # The paper's 20 pairs of each sign for each label.
            settings = TrainingArguments(scratch, seed=seed, num_iterations=20, **quiet)
            Trainer(model, settings, train_dataset=clean).train()
        return lambda rows: model.predict(workspace.texts(rows), as_numpy=True)
