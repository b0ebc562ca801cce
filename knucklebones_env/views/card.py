"""Results as plain text and CSV: an agent's card, a tournament, and a position's move values."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence

from ..game.options import ROWS, Rules
from ..game.state import State
from ..results import (
    Card,
    CriticResult,
    Gap,
    MatchResult,
    Score,
    StageRegret,
    Tournament,
    WorstMove,
)
from .scene import printable
from .text import draw_text


def _table(rows: Sequence[Sequence[object]]) -> list[str]:
    """Lines of aligned columns: the first to the left, and the others to the right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in cells
    ]


def _with_interval(estimate: Score) -> str:
    return "{score:.3f} [{low:.3f}, {high:.3f}]".format(**estimate)


def draw_values(
    state: State,
    values: Sequence[float | None],
    best: Sequence[int] = (),
    played: int | None = None,
) -> str:
    """A board with the mover's expected score beside each move.

    `values` is indexed by action, with None for an illegal one. The actions in `best`, and any with
    the top value, are marked as best. The others show how far they fall short.
    """
    top = max(value for value in values if value is not None)

    def note(action: int) -> str:
        value = values[action]
        if value is None:
            return "full  <- played" if action == played else "full"
        verdict = "best" if action in best or value == top else f"{value - top:+.4f}"
        return f"{value:.4f}  {verdict}" + "  <- played" * (action == played)

    names = ("other", "mover") if state.mover else ("mover", "other")
    if not state.rules.open_hand:
        return draw_text(state, names, [note(row) for row in range(ROWS)])
    moves = [
        f"{face} in row {row + 1}: {note(ROWS * (face - 1) + row)}"
        for face in sorted(set(state.hands[state.mover]))
        for row in range(ROWS)
    ]
    return "\n".join([draw_text(state, names), *moves])


def draw_card(card: Card) -> str:
    """What `knucklebones evaluate` prints. A part that was not measured is left out."""
    standard = f", standard card {card['protocol']}" if card["protocol"] else ""
    rules = Rules.from_options(card["rules"])
    results, sha256 = card["results"], card["agent_sha256"]
    lines = [
        printable(card["agent"]) + (f" (sha256 {sha256[:12]})" if sha256 else ""),
        f"Rules: {rules}. Seed {card['seed']}{standard}. Brackets hold 95% intervals.",
        f"Judge: {card['judge'] or 'none'}. "
        f"Measured by knucklebones-env {card['versions']['knucklebones-env']}.",
        "",
    ]
    cells = [_result_cells(result) for result in results]
    lines += _table([list(cells[0]), *(list(row.values()) for row in cells)])

    if exploitability := card.get("exploitability"):
        how = "by an exact best response" if exploitability["exact"] else "not exactly: see below"
        lines += ["", f"Exploitability: {exploitability['points']:.2f} points, {how}."]
    if gap := card.get("gap"):
        lines += ["", *_gap_lines(gap)]
    if critic := card.get("critic"):
        lines += _critic_lines(critic)
    if stages := card.get("regret_by_stage"):
        lines += ["", *_stage_lines(stages)]
    if suite := card.get("suite"):
        if illegal := suite["illegal_moves"]:
            lines.append(f"{illegal:,} moves were illegal, and count as lost games.")
        lines += _worst_moves(suite["worst_moves"], rules, exact=True)
    elif gap:
        lines += _worst_moves(card["worst_moves"], rules, exact=gap["exact"])
    return "\n".join(lines + _notes(card))


def _gap_lines(gap: Gap) -> list[str]:
    figures = "{points:.2f} points [{low:.2f}, {high:.2f}] over {games:,} games".format(**gap)
    if gap["exact"]:
        return [f"Gap to perfect play: {figures}, by exact values."]
    error = f"The interval includes {gap['judge_error']:.2f} each way for the judge's error."
    if gap["reference"] == "champion":
        return [
            f"Gap to the champion: {figures}, by the champion's own values.",
            f"{error} These rules are too large to solve, so the gap to perfect play is unknown.",
        ]
    return [f"Gap to perfect play: {figures}, by an estimate from the champion.", error]


def _result_cells(result: MatchResult) -> dict[str, object]:
    cells: dict[str, object] = {
        "opponent": result["opponent"],
        "games": result["games"],
        "score": _with_interval(result),
    }
    if "adjusted" in result:
        cells["luck-adjusted"] = _with_interval(result["adjusted"])
    if "exact_score" in result:
        exact = result["exact_score"]
        cells["exact"] = f"{'' if exact['exact'] else '~'}{exact['score']:.4f}" if exact else "-"
    for name in ("starting", "second"):
        seat = result["by_seat"].get(name)
        cells[name] = f"{seat['score']:.3f}" if seat else "-"
    return cells


def _notes(result: Card | Tournament) -> list[str]:
    return ["", *map(printable, result["notes"])] if result["notes"] else []


def _critic_lines(critic: CriticResult) -> list[str]:
    """Two tables: the critic's errors, and its calibration (mean true value by predicted value)."""
    rows: list[Sequence[object]] = [("critic's error, in points", "rms", "mean size", "bias")]
    bins: list[list[str]] = []
    for part, name in ((critic["optimal"], "optimal values"), (critic["own"], "own values")):
        if part:
            name = name if part["exact"] else f"estimated {name}"
            rms = "{rmse:.2f} [{low:.2f}, {high:.2f}]".format(**part)
            rows.append((f"against {name}", rms, f"{part['mae']:.2f}", f"{part['bias']:+.2f}"))
            bins = bins or [["predicted", *(f"{b['predicted']:.2f}" for b in part["calibration"])]]
            bins.append([name, *(f"{b['true']:.2f}" for b in part["calibration"])])
    return ["", *_table(rows), "", *_table(bins)] if bins else []


def _stage_lines(stages: dict[str, StageRegret]) -> list[str]:
    rows: list[Sequence[object]] = [("test positions", "count", "regret a move", "best moves")]
    for name, part in stages.items():
        if part["positions"]:
            regret = "{regret:.3f} [{low:.3f}, {high:.3f}]".format(**part)
            rows.append((name, part["positions"], regret, f"{part['best_moves']:.1%}"))
    return _table(rows)


def _worst_moves(moves: list[WorstMove], rules: Rules, *, exact: bool) -> list[str]:
    lines = []
    for number, move in enumerate(moves, 1):
        state = State.at(
            move["position"],
            die=move.get("die"),
            hands=move.get("hands"),
            purses=move.get("purses"),
            games_left=move.get("games_left"),
            starts_next=move.get("starts_next"),
            **rules.options(),
        )
        action, values = move["action"], move["values"]
        legal = 0 <= action < len(values) and values[action] is not None
        lines += [
            "",
            f"Worst move {number}: {'' if exact else 'an estimated '}{move['regret']:.1f} points "
            f"given up at {move['position']}{'' if legal else ', by an illegal move'}",
            draw_values(state, values, played=action),
        ]
    return lines


def draw_tournament(result: Tournament) -> str:
    """The ratings, best first, beside the cross table of scores."""
    order = [result["agents"].index(entry["agent"]) for entry in result["ratings"]]
    rows = [["agent", "rating", "95% interval", *range(1, len(order) + 1)]]
    for rank, (entry, index) in enumerate(zip(result["ratings"], order, strict=True), 1):
        scores = (result["cross_table"][index][other] for other in order)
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
    return "\n".join(lines + _notes(result))


def spreadsheet_text(text: str) -> str:
    """A user's text for a CSV cell, in a form that no spreadsheet takes for a formula."""
    return f"'{text}" if text.lstrip()[:1] in tuple("=+-@") or text[:1] in tuple("\t\r") else text


def spreadsheet(rows: Sequence[Sequence[object]]) -> bytes:
    """`rows` as CSV, safe from formula injection. The byte order mark tells Excel it is UTF-8."""
    text = io.StringIO()
    cells = ([spreadsheet_text(c) if isinstance(c, str) else c for c in row] for row in rows)
    csv.writer(text).writerows(cells)
    return text.getvalue().encode("utf-8-sig", "replace")


def tournament_csv(result: Tournament) -> bytes:
    """The ratings, best first, and the cross table with its columns in the order of `agents`."""
    rows: list[list[object]] = [["agent", "rating", "low", "high", *result["agents"]]]
    for entry in result["ratings"]:
        scores = result["cross_table"][result["agents"].index(entry["agent"])]
        bounds = (round(each, 1) for each in (entry["rating"], entry["low"], entry["high"]))
        rows.append([entry["agent"], *bounds, *(score and round(score, 6) for score in scores)])
    return spreadsheet(rows)
