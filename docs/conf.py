"""The docs site. `make docs` builds it, and fails on any warning or broken internal link."""

from pathlib import Path

from sphinx.application import Sphinx

import knucklebones_env

project = html_title = "Knucklebones"
release = knucklebones_env.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 4
myst_enable_extensions = ["dollarmath"]
default_role = "code"  # docstrings mark code with one backtick, as Markdown does
autodoc_default_options = {"members": True, "imported-members": True}
autodoc_default_options["inherited-members"] = "ABC,BaseModel,tuple"
autodoc_member_order = "bysource"
autodoc_typehints = "none"


def _readme_as_front_page(app: Sphinx, page: str, source: list[str]) -> None:
    """Links are written to work in a checkout, where the README lies one folder up."""
    if page == "index":
        readme = Path(app.srcdir, "..", "README.md").read_text("utf-8")
        source[0] = readme.replace("](docs/", "](") + "\n" + source[0]
    source[0] = source[0].replace("](../README.md", "](index.md")


def setup(app: Sphinx) -> None:
    app.connect("source-read", _readme_as_front_page)
