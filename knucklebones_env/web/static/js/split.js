// How a game's result divides into luck and skill, from the first player's side.

import { exactness } from "./advice.js";
import { html, quiet, table } from "./dom.js";
import { percent, points } from "./format.js";

export function drawSplit(split, names, finished) {
  if (!split) {
    return [quiet("Expected scores are known only for the classic game, so this review plots the lead.")];
  }
  const { luck, regret } = split;
  const rows = [
    ["At the start", percent(split.start)],
    [`Rolls by ${names[0]}`, points(luck[0])],
    [`Rolls by ${names[1]}`, points(-luck[1])],
    [`Moves by ${names[0]}`, points(-regret[0])],
    [`Moves by ${names[1]}`, points(regret[1])],
    ...(split.exact ? [] : [["Drift in the estimates", points(split.unexplained)]]),
    [html("b", {}, finished ? "Result" : "So far"), html("b", {}, percent(split.result))],
  ];
  const tiles = [tile("Luck", luck[0] - luck[1]), tile("Skill", regret[1] - regret[0])];
  return [
    html("div", { class: "tiles" }, tiles),
    table([`Expected score for ${names[0]}`, "Points"], rows),
    quiet("Luck is what the rolls gave. Skill is what the other's moves gave up, less one's own."),
    quiet(exactness(split.exact)),
  ];
}

function tile(title, change) {
  const figure = html("b", { class: change < 0 ? "bad" : "good" }, points(change));
  return html("p", {}, html("span", { class: "eyebrow" }, title), figure);
}
