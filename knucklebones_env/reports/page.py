"""A report: one HTML page that needs no other file and runs no script, and the files beside it."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape

import matplotlib
from matplotlib.figure import Figure

from .plots import STYLE
from .tables import Table, html_table

Picture = tuple[str, str, Figure]  # its file's name without the ending, and its caption
_CSS = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem }
figure { margin: 2rem 0 } img { max-width: 100% } figcaption, footer { color: #555 }
div { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; border-bottom: 1px solid #ddd; text-align: left }
div:first-of-type td { white-space: nowrap }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


@dataclass
class Report:
    """Every string in it is text, and never markup."""

    title: str
    introduction: str
    notes: Sequence[str]
    pictures: Iterable[Picture]  # a generator, so that they are drawn in the report's style
    tables: Mapping[str, Table]  # by heading. The first stands above the pictures
    files: dict[str, bytes]
    footer: str

    def rendered(self, formats: Iterable[str] = ()) -> tuple[str, dict[str, bytes]]:
        """The page and its files, with each picture as PNG and in each of `formats`."""
        files, figures = dict(self.files), ""
        with matplotlib.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            for name, caption, figure in self.pictures:
                for ending in dict.fromkeys(["png", *formats]):
                    figure.savefig(stream := io.BytesIO(), format=ending)
                    figure.set_layout_engine("none")  # once is enough, and it is slow
                    files[f"{name}.{ending}"] = stream.getvalue()
                png = base64.b64encode(files[f"{name}.png"]).decode()
                figures += (
                    f'<figure><img alt="{escape(caption)}" src="data:image/png;base64,{png}">'
                    f"<figcaption>{escape(caption)}</figcaption></figure>\n"
                )
        first, *others = (
            f"<h2>{escape(heading)}</h2>\n{html_table(rows)}\n"
            for heading, rows in self.tables.items()
            if len(rows) > 1
        )
        notes = "".join(f"<li>{escape(note)}</li>\n" for note in self.notes)
        page = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(self.title)}</title>
<style>{_CSS}</style>
<h1>{escape(self.title)}</h1>
<p>{escape(self.introduction)}</p>
{first}{notes and f"<h2>Notes</h2><ul>{notes}</ul>"}
{figures}{"".join(others)}<footer><p>{escape(self.footer)}</p></footer>
</html>
"""
        return page, files
