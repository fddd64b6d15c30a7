"""Tables for LaTeX with booktabs."""

import re
from collections.abc import Iterable, Sequence

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"±": r"$\pm$", "–": r"\textendash{}", "\n": " ", "\r": " "}
)


def escape(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(_ESCAPES)).replace(" $\\pm$ ", "$\\pm$")


def document(title: str, parts: Iterable[str]) -> str:
    return "\n\n".join([f"% {escape(title)}. Needs \\usepackage{{booktabs}}.", *parts]) + "\n"


def table(
    caption: str, rows: list[list[str]], notes: Sequence[str] = (), ranked: Sequence[int] = ()
) -> str:
    """`rows` start with the header. In each column, the best of the `ranked` rows are bold.

    Those rows' cells start with a score, and scores that print alike are equally good.
    """
    cells = [[re.sub(r"(?<![^ (])-(?=\d)", "$-$", escape(cell)) for cell in row] for row in rows]
    for column in range(1, len(rows[0])):
        scores = {at: float(rows[at][column].split()[0]) for at in ranked}
        for at in (at for at in ranked if scores[at] == max(scores.values())):
            cells[at][column] = rf"\textbf{{{cells[at][column]}}}"
    header, *body = (" & ".join(row) + r" \\" for row in cells)
    return "\n".join(
        [
            r"\begin{table}[htbp]\centering\scriptsize\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{escape(caption)}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}",
            *(rf"\par\smallskip\raggedright {escape(note.strip())}" for note in notes),
            r"\end{table}",
        ]
    )
