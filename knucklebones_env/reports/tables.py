"""Renders tables as HTML, LaTeX and plain text. Each escapes what it would take for markup."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from html import escape

from ..views.scene import printable

Table = Sequence[Sequence[object]]  # rows of cells. The first row is its head
Point = tuple[float, float | None, float | None, float | None]  # of a curve: x, y, low, high
_LETTERS = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho
varsigma sigma tau upsilon phi chi psi omega"""  # in Unicode's order; TeX has no omicron
_GREEK = {chr(0x3B1 + k): name for k, name in enumerate(_LETTERS.split()) if name != "-"}
_MATHS = _GREEK | {c.upper(): _GREEK[c].title() for c in "γδθλξπσυφψω"}
_MATHS |= {"±": "pm", "\N{MULTIPLICATION SIGN}": "times", "→": "to", "∞": "infty", "·": "cdot"}
_WORDS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater"}
_WORDS |= {"|": "bar", "\N{EN DASH}": "endash", "\N{EM DASH}": "emdash"}
_LATEX = {mark: f"\\{mark}" for mark in "&%$#_{}"}
_LATEX |= {mark: f"$\\{name}$" for mark, name in _MATHS.items()}
_LATEX |= {mark: f"\\text{name}{{}}" for mark, name in _WORDS.items()}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030c\u0327", "`'^~\"vc", strict=True))


def table(rows: Sequence[Mapping[str, object]]) -> Table:
    """A table from dicts, with a column for each key that any has, and floats to four places."""
    head = list({key: None for row in rows for key in row})
    cells = ([row.get(key) for key in head] for row in rows)
    return [head, *([round(c, 4) if isinstance(c, float) else c for c in row] for row in cells)]


def html_table(heading: str, rows: Table) -> str:
    """A heading and its table, or "" if the table has only a head."""

    def row(cells: Sequence[object], tag: str = "td") -> str:
        texts = ("" if cell is None else escape(str(cell)) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>\n"

    body = "".join(map(row, rows[1:]))
    return body and f"<h2>{heading}</h2>\n<div><table>\n{row(rows[0], 'th')}{body}</table></div>"


def text_table(rows: Table) -> str:
    """For a terminal, in aligned columns."""
    texts = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in texts)


def latex_text(text: str) -> str:
    """`text` in ASCII that pdfLaTeX sets with no package. What it cannot becomes [U+XXXX]."""

    def letter(char: str) -> str:
        base, *rest = list(unicodedata.normalize("NFKD", char))
        if len(rest) == 1 and rest[0] in _ACCENTS and base.isascii() and base.isalpha():
            return f"\\{_ACCENTS[rest[0]]}{{{base}}}"
        parts = (base, *rest)
        return "".join(_LATEX.get(c, c if c.isascii() else f"[U+{ord(c):04X}]") for c in parts)

    escaped = "".join(map(letter, unicodedata.normalize("NFC", printable(text))))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would become a dash


def latex_table(groups: Sequence[Table], text_columns: int) -> str:
    """A booktabs table with a rule between `groups`. Columns after the text ones are numbers."""

    def line(cells: Sequence[object]) -> str:
        texts = [latex_text(str(cell)) for cell in cells]
        numbers = (re.sub(r"(?<![\w}])-(?=\d)", "$-$", text) for text in texts[text_columns:])
        small = (re.sub(r" (\$\\pm\$) (.*)", r"{\\tiny\\,\1\2}", text) for text in numbers)
        # In braces, or a leading [ or * would belong to the \\ of the line before.
        return " & ".join([f"{{{texts[0]}}}", *texts[1:text_columns], *small]) + " \\\\\n"

    columns = "l" * text_columns + "r" * (len(groups[0][0]) - text_columns)
    body = "\\midrule\n".join("".join(map(line, group)) for group in groups if group)
    ruled = f"\\toprule\n{body}\\bottomrule"
    return f"\\begin{{tabular}}{{@{{}}{columns}@{{}}}}\n{ruled}\n\\end{{tabular}}"
