"""tools/leaderboard.py, on a copy of the pages."""

import importlib.util
import json
import shutil
from argparse import Namespace
from pathlib import Path

import pytest

pytest.importorskip("matplotlib")
pytest.importorskip("pydantic")

ROOT = Path(__file__).parents[2]
PAGE = """Before.
<!-- variations -->
| Rules | Agent | Track | Estimated gap | Score against `expectimax:2` |
|---|---|---|--:|--:|
| Lines | `lines` | planning | stale | stale |
|  | `random` | model-free | 1.0 ± 0.1 | 0.100 ± 0.010 |
| Betting | `random` | model-free | 2.0 ± 0.2 | 0.200 ± 0.020 |
<!-- /variations -->
After.
"""


@pytest.mark.slow
def test_one_row_and_its_card_are_measured_and_the_rest_are_kept(tmp_path):
    spec = importlib.util.spec_from_file_location("leaderboard", ROOT / "tools/leaderboard.py")
    spec.loader.exec_module(tool := importlib.util.module_from_spec(spec))
    tool.ROOT = tmp_path
    folder = shutil.copytree(ROOT / "checkpoints/lines", tmp_path / "checkpoints/lines")
    (tmp_path / "README.md").write_text(PAGE, "utf-8")
    tool.rewrite(tool.variations, Namespace(agents=["lines"], rules=None, games=10))

    card = json.loads((folder / "card.json").read_text())
    assert (card["measured_with"]["games"], card["gap"]["judge"]) == (10, "judge-lines")
    gap, score = tool.with_margin(card["gap"], 1), tool.with_margin(*card["against"].values(), 3)
    expected = PAGE.replace("stale | stale", f"{gap} | {score}")
    assert (tmp_path / "README.md").read_text("utf-8") == expected
