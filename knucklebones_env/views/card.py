"""An evaluation or a tournament as plain text."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from typing import Any

from ..game.options import Rules
from ..game.snapshot import State
from .scene import printable
from .text import draw_text


def _table(rows: Sequence[Sequence[object]]) -> list[str]:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in cells
    ]


def _bounded(estimate: dict[str, float] | None) -> str:
    return "{score:.3f} [{low:.3f}, {high:.3f}]".format(**estimate) if estimate else "-"


def draw_analysis(
    position: str, die: int, values: Sequence[float | None], faces: int, played: int | None = None
) -> str:
    """A board with the mover's expected score beside each row."""
    best = max(value for value in values if value is not None)
    notes = [
        "full" if v is None else f"{v:.4f}  " + ("best" if v == best else f"{v - best:+.4f}")
        for v in values
    ]
    notes = [f"{note}  <- played" if row == played else note for row, note in enumerate(notes)]
    return draw_text(State.start(position, faces=faces).roll(die), ("mover", "other"), notes)


def draw_card(card: dict[str, Any]) -> str:
    protocol = f", protocol {card['protocol']}" if card["protocol"] else ""
    rules, results = Rules(**card["rules"]), card["results"]
    lines = [
        f"{printable(card['agent'])} (sha256 {card['agent_sha256'][:12]})",
        f"Rules: {rules}. Seed {card['seed']}{protocol}. Brackets hold 95% intervals.",
        "",
    ]
    rows = [["opponent", "games", "score", "luck-adjusted", "starting", "second"]]
    for result in results:
        seats = [result["by_seat"].get(seat) for seat in ("starting", "second")]
        rows.append(
            [
                result["opponent"],
                result["games"],
                _bounded(result),
                _bounded(result.get("adjusted")),
            ]
            + [f"{seat['score']:.3f}" if seat else "-" for seat in seats]
        )
    lines += _table(rows if "adjusted" in results[0] else [row[:3] + row[4:] for row in rows])
    for result in results:
        for key, who in (("forfeits", card["agent"]), ("opponent_forfeits", result["opponent"])):
            if result[key]:
                lines.append(
                    printable(f"{who} forfeited {result[key]:,} games by an illegal move.")
                )

    if gap := card.get("gap"):
        how = "exact values" if gap["exact"] else "an estimate from the champion"
        figures = "{points:.2f} points [{low:.2f}, {high:.2f}] over {games:,} games".format(**gap)
        lines += ["", f"Gap to perfect play: {figures}, by {how}."]
    if card.get("suite"):
        lines += ["", *_suite_lines(card["suite"])]
    return "\n".join(lines + ([""] + card["notes"] if card["notes"] else []))


def _suite_lines(suite: dict[str, Any]) -> list[str]:
    rows: list[Sequence[object]] = [("test suite", "positions", "regret a move", "best moves")]
    for name, part in {"all": suite, **suite["by_stage"]}.items():
        rows.append((name, part["positions"], f"{part['regret']:.3f}", f"{part['best_moves']:.1%}"))
    lines = _table(rows)
    if suite["illegal_moves"]:
        lines.append(f"{suite['illegal_moves']:,} moves were illegal, and count as lost games.")
    for number, move in enumerate(suite["worst_moves"], 1):
        lines += [
            "",
            f"Worst move {number}: {move['regret']:.1f} points given up at {move['position']}",
            draw_analysis(move["position"], move["die"], move["values"], 6, move["action"]),
        ]
    return lines


def draw_tournament(result: dict[str, Any]) -> str:
    order = [result["agents"].index(entry["agent"]) for entry in result["ratings"]]
    rows = [["agent", "rating", "95% interval", *range(1, len(order) + 1)]]
    for rank, (entry, own) in enumerate(zip(result["ratings"], order, strict=True), 1):
        scores = (result["cross_table"][own][other] for other in order)
        rows.append(
            [f"{rank} {entry['agent']}", f"{entry['rating']:+.0f}"]
            + [f"[{entry['low']:+.0f}, {entry['high']:+.0f}]"]
            + ["-" if score is None else f"{score:.3f}" for score in scores]
        )
    lines = [
        *_table(rows),
        "",
        f"Each row's score against each column, over {result['games']:,} games.",
        "Ratings are Bradley-Terry, in Elo points around a mean of 0.",
    ]
    if forfeits := sum(m["forfeits"] + m["opponent_forfeits"] for m in result["matches"]):
        lines.append(f"{forfeits:,} games were forfeited by an illegal move; --json says whose.")
    return "\n".join(lines)


def spreadsheet_text(text: str) -> str:
    """A user's text for a CSV cell, in a form that no spreadsheet takes for a formula."""
    return f"'{text}" if text.lstrip()[:1] in tuple("=+-@") or text[:1] in tuple("\t\r") else text


def spreadsheet(rows: Sequence[Sequence[object]]) -> bytes:
    """CSV in which text stays text. The byte order mark tells Excel that it is UTF-8."""
    text = io.StringIO()
    cells = ([spreadsheet_text(c) if isinstance(c, str) else c for c in row] for row in rows)
    csv.writer(text).writerows(cells)
    return text.getvalue().encode("utf-8-sig", "replace")


def tournament_csv(result: dict[str, Any]) -> bytes:
    """Ratings and the cross table."""
    rows = [["agent", "rating", "low", "high", *result["agents"]]]
    for entry in result["ratings"]:
        scores = result["cross_table"][result["agents"].index(entry["agent"])]
        bounds = (round(entry[key], 1) for key in ("rating", "low", "high"))
        rows.append([entry["agent"], *bounds, *(score and round(score, 6) for score in scores)])
    return spreadsheet(rows)
