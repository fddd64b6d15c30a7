"""A figure in the style of the reports, and its files."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # a name such as $x$ is a name
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "boxwrench",  # the same study gives the same file
}


class Drawing(NamedTuple):
    svg: str
    png: bytes

    @property
    def inline(self) -> Markup:
        return self.described("Learning curves")

    def described(self, label: str) -> Markup:
        """For a page. Matplotlib has escaped the text in it."""
        element = self.svg[self.svg.index("<svg") :].removeprefix("<svg")
        return Markup(f'<svg role="img" aria-label="{label}"{element}')


@contextmanager
def canvas(width: float, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure(figsize=(width, height), layout="constrained")


def finish(figure: Figure) -> Drawing:
    svg, png = io.StringIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    figure.savefig(png, format="png", dpi=300, metadata={"Software": None})
    return Drawing(svg.getvalue(), png.getvalue())
