// How a game's result divides into luck and skill, from the first player's side.

import { exactness } from "./advice.js";
import { html, quiet, table } from "./dom.js";
import { percent, points, whose } from "./format.js";

export function drawSplit(split, names, finished) {
  if (!split) {
    return [quiet("Expected scores are known only for the classic game, so this review plots the lead.")];
  }
  const { luck, regret } = split;
  const rows = [
    ["At the start", percent(split.start)],
    [`${whose(names[0])} rolls`, points(luck[0])],
    [`${whose(names[1])} rolls`, points(-luck[1])],
    [`${whose(names[0])} moves`, points(-regret[0])],
    [`${whose(names[1])} moves`, points(regret[1])],
    ...(split.exact ? [] : [["Drift in the estimates", points(split.unexplained)]]),
    [html("b", {}, finished ? "Result" : "So far"), html("b", {}, percent(split.result))],
  ];
  const tiles = [tile("Luck", luck[0] - luck[1]), tile("Skill", regret[1] - regret[0])];
  return [
    html("div", { class: "tiles" }, tiles),
    table([`${whose(names[0])} expected score`, "Points"], rows),
    quiet("Luck adds up both players' rolls, against an average roll. Skill adds up their moves, against the best move."),
    quiet(exactness(split.exact)),
  ];
}

function tile(title, change) {
  const figure = html("b", { class: change < 0 ? "bad" : "good" }, points(change));
  return html("p", {}, html("span", { class: "eyebrow" }, title), figure);
}
