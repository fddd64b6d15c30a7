"""How near a project's texts are to a query, by the project's own encoder."""

import numpy as np

from boxwrench.errors import BoxwrenchError
from boxwrench.project.corpus import Corpus
from boxwrench.votes import Floats

_MOST_WITHOUT_MODEL = 20_000


def similarities(corpus: Corpus, query: str) -> Floats:
    """A cosine for each row that the model has encoded, and NaN for the rest of a large table."""
    from boxwrench.end_models.encoders import SentenceEncoder, choose_encoder, load_encoder
    from boxwrench.end_models.featurizer import NO_ENCODER

    now, name = corpus.now, corpus.now.settings.encoder

    def load() -> SentenceEncoder | None:
        return (
            load_encoder(name)
            if name
            else choose_encoder(corpus.rows.frame["text"][-_MOST_WITHOUT_MODEL:].to_list())
        )

    if name == NO_ENCODER or not (encoder := now.live.keep("encoder", now.texts, load)):
        raise BoxwrenchError("Searching by meaning needs an encoder, and this project has none.")
    rows = corpus.predicted["prediction"].is_not_null().arg_true().to_numpy()
    if not rows.size:
        rows = np.arange(len(corpus.ids))[-_MOST_WITHOUT_MODEL:]
    vectors = now.live.keep(
        "vectors",
        (now.texts, rows.tobytes()),
        lambda: encoder.encode(corpus.rows.take(rows).texts).vectors,
    )
    found = np.full(len(corpus.ids), np.nan)
    found[rows] = vectors @ encoder.compute([query]).vectors[0]
    return found
