"""The parts of an HTML page that needs no other file, and can run no script."""

from __future__ import annotations

import base64
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem }
figure { margin: 2rem 0 } img { max-width: 100% } figcaption, footer { color: #555 }
div { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; border-bottom: 1px solid #ddd; text-align: left }
.figures td { white-space: nowrap }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def page(title: str, body: str, footer: str) -> str:
    """`body` is markup, and the others are text."""
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(title)}</title>
<style>{_STYLE}</style>
<h1>{escape(title)}</h1>
{body}
<footer><p>{escape(footer)}</p></footer>
</html>
"""


def figures(plots: Mapping[str, bytes], captions: Mapping[str, str]) -> str:
    """PNG pictures, each with the caption of the same name."""
    return "\n".join(
        f'<figure><img alt="{captions[name]}" src="data:image/png;base64,'
        f'{base64.b64encode(png).decode()}"><figcaption>{captions[name]}</figcaption></figure>'
        for name, png in plots.items()
    )


def table(rows: Sequence[Sequence[Any]]) -> str:
    def row(cells: Sequence[Any], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(c))}</{tag}>" for c in cells) + "</tr>\n"

    return (
        f"<div><table>\n{row(rows[0], 'th')}{''.join(row(r, 'td') for r in rows[1:])}</table></div>"
    )
