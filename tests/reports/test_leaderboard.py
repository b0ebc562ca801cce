"""tools/leaderboard.py, on a copy of the pages."""

import importlib.util
import json
import shutil

import pytest

from support import FIXTURES, ROOT

pytest.importorskip("matplotlib")
pytest.importorskip("pydantic")

MANUAL = """Before.
<!-- classic -->
| Agent | Track | Gap, points | Best moves | Score against `greedy` |
|---|---|--:|--:|--:|
| `mlp` | model-free | stale | stale | stale |
| `expectimax:2` | planning | 15.92 ± 0.13 | 59.0% | 0.515 ± 0.002 |
| `random` | model-free | 32.65 ± 0.26 | 41.6% | 0.221 ± 0.004 |
<!-- /classic -->
<!-- variations -->
| Rules | Agent | Track | Gap to the champion | Score against `expectimax:2` |
|---|---|---|--:|--:|
| Lines | `lines` | planning | old | old |
|  | `random` | model-free | 41.0 ± 0.1 | 0.100 ± 0.010 |
| Betting | `random` | model-free | 42.0 ± 0.2 | 0.200 ± 0.020 |
<!-- /variations -->
After.
"""


@pytest.fixture
def tool(tmp_path):
    spec = importlib.util.spec_from_file_location("leaderboard", ROOT / "tools/leaderboard.py")
    spec.loader.exec_module(tool := importlib.util.module_from_spec(spec))
    tool.ROOT = tmp_path
    for name in ("lines", "mlp"):
        shutil.copytree(ROOT / "checkpoints" / name, tmp_path / "checkpoints" / name)
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/page.md").write_text(MANUAL, "utf-8")
    (tmp_path / "README.md").write_text("<!-- leaderboard -->\n<!-- /leaderboard -->\n")
    return tool


def test_tables_are_redrawn_from_the_cards_and_the_readme_has_fewer_rows(tool, tmp_path):
    tool.draw_agents(lambda *_: False)
    expected = MANUAL.replace("stale | stale | stale", "9.04 ± 0.13 | 72.7% | 0.602 ± 0.002")
    expected = expected.replace("old | old", "4.0 ± 0.9 | 0.583 ± 0.006")
    assert (tmp_path / "docs/page.md").read_text("utf-8") == expected
    assert [row[0] for row in tool.read_table("leaderboard")] == ["`mlp`", "`random`"]


@pytest.mark.slow
def test_one_card_is_measured_and_the_other_rows_are_kept(tool, tmp_path):
    tool.draw_agents(lambda name, game: name == game == "lines", games=10)
    card = json.loads((tmp_path / "checkpoints/lines/card.json").read_text())
    assert (card["measured_with"]["games"], card["gap"]["judge"]) == (10, "judge-lines")
    gaps = [row[3] for row in tool.read_table("variations")]
    assert gaps == [tool.with_margin(card["gap"], 1), "41.0 ± 0.1", "42.0 ± 0.2"]


def test_only_a_whole_row_is_installed(tool):
    with pytest.raises(SystemExit, match="not a whole row"):
        tool.install(FIXTURES / "benchmark-0.2-part")
