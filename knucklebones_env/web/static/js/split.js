// How a game's result divides into luck and skill, from the side of player `side`.

import { exactness } from "./advice.js";
import { html, prose, quiet, table } from "./dom.js";
import { percent, signed, turned, whose } from "./format.js";

const UNTRUSTED =
  "This split cannot be trusted. The estimates drift too much from move to move to tell luck from skill in this game.";

// The server rounds a split to tenths of a point, so that what is shown adds up.
const points = (tenths) => signed(tenths / 10, 1);

export function drawSplit({ split, end, no_coach }, side) {
  if (!split) return [quiet(prose(`Without expected scores, this review plots the lead. ${no_coach}`))];
  const names = end.sides.map((each) => whose(each.name));
  const { tenths } = split;
  const [[own, other], luck, regret] = [names, tenths.luck, tenths.regret].map((pair) => turned(pair, side));
  const share = (value) => percent((side ? 1000 - value : value) / 1000);
  const rolls = end.open_hand // both hands are rolled at once
    ? [["The hands rolled", points(luck[0] - luck[1])]]
    : [[`${own} rolls`, points(luck[0])], [`${other} rolls`, points(-luck[1])]];
  const rows = [
    ["At the start", share(tenths.start)],
    ...rolls,
    [`${own} moves`, points(-regret[0])],
    [`${other} moves`, points(regret[1])],
    ...(split.exact ? [] : [["Drift in the estimates", points(side ? -tenths.unexplained : tenths.unexplained)]]),
    [html("b", {}, end.mover === null ? "Result" : "So far"), html("b", {}, share(tenths.result))],
  ];
  const tiles = [tile(`${own} luck`, luck[0] - luck[1]), tile(`${own} skill`, regret[1] - regret[0])];
  return [
    split.trusted ? html("div", { class: "tiles" }, tiles) : html("p", { class: "warning" }, UNTRUSTED),
    table([`${own} expected score`, "Points"], rows),
    quiet("Luck adds up both players' rolls, against an average roll. Skill adds up their moves, against the best move."),
    exactness(split.exact),
  ];
}

function tile(title, change) {
  const figure = html("b", { class: change < 0 ? "bad" : "good" }, points(change));
  return html("p", {}, html("span", { class: "eyebrow" }, title), figure);
}
