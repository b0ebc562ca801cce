"""A report: one HTML page that needs no other file and runs no script, and the files beside it."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from ..files import refuse_existing, write_bytes
from .plots import STYLE
from .tables import Table, html_table

Picture = tuple[str, str, Figure | None]  # a file's name, a caption, and a figure or none to skip
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem }
figure { margin: 2rem 0 } img { max-width: 100% } figcaption, footer { color: #555 }
div { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; border-bottom: 1px solid #ddd; text-align: left }
div:first-of-type td { white-space: nowrap }
</style>"""


def page_path(out: Path) -> Path:
    """Where the HTML page goes, given an `--out` that is a folder or the page itself."""
    return out if out.suffix.lower() in (".html", ".htm") else out / "report.html"


@dataclass
class Report:
    """What a report holds. Its strings are plain text, and never markup."""

    title: str
    introduction: str
    notes: Sequence[str]
    pictures: Iterable[Picture]  # a generator, so that they are drawn in the report's style
    tables: Mapping[str, Table]  # by heading. The first stands above the pictures
    files: Mapping[str, bytes]  # by name. Each is written beside the page, as PAGE-NAME
    footer: str

    def write(self, out: Path, *, force: bool = False) -> Path:
        """Write the page and its files, and give its path. If any exists, that takes `force`."""
        files, figures = dict(self.files), []
        with matplotlib.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            for name, caption, figure in self.pictures:
                if figure is None:
                    continue
                for suffix in ("png", "pdf"):
                    figure.savefig(stream := io.BytesIO(), format=suffix)
                    figure.set_layout_engine(None)  # once is enough, and it is slow
                    files[f"{name}.{suffix}"] = stream.getvalue()
                png, caption = base64.b64encode(files[f"{name}.png"]).decode(), escape(caption)
                image = f'<img alt="{caption}" src="data:image/png;base64,{png}">'
                figures.append(f"<figure>{image}<figcaption>{caption}</figcaption></figure>")
        first, *others = (html_table(*each) for each in self.tables.items())
        notes = html_table("Notes", [[], *([note] for note in self.notes)])
        title, opening, footer = map(escape, (self.title, self.introduction, self.footer))
        parts = [_HEAD, f"<title>{title}</title>", f"<h1>{title}</h1>", f"<p>{opening}</p>"]
        parts += [first, notes, *figures, *others, f"<footer>{footer}</footer>", "</html>"]

        page = page_path(out)
        written = {page.with_name(f"{page.stem}-{name}"): data for name, data in files.items()}
        written[page] = "\n".join(parts).encode(errors="replace")
        refuse_existing(*written, force=force)
        for path, data in written.items():
            write_bytes(path, data, force=force)
        return page
