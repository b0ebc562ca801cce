// Each move's expected score, as the coach, the review and the position editor show it.

import { html, quiet, table } from "./dom.js";
import { drawDie, FACES } from "./dice.js";
import { percent } from "./format.js";
import { rowName } from "./words.js";

export const THREE = [0, 1, 2];

// With open hand there is an action for each face and row, and otherwise for each row.
const byFace = (advice) => advice.values.length > THREE.length;
const actionOf = (advice, face, row) => (byFace(advice) ? THREE.length * (face - 1) + row : row);

/** The best moves, as the rows for each face. The face is null unless there is a hand to choose from. */
export const bestMoves = (advice) =>
  (byFace(advice) ? FACES : [null])
    .map((face) => ({ face, rows: forDie(advice, face).best }))
    .filter(({ rows }) => rows.length);

/** The advice for one die, by row. */
export function forDie(advice, face) {
  const actions = THREE.map((row) => actionOf(advice, face, row));
  return {
    values: actions.map((action) => advice.values[action] ?? null),
    best: THREE.filter((row) => advice.best.includes(actions[row])),
    exact: advice.exact,
  };
}

export const tag = (exact) => html("span", { class: "tag" }, exact ? "Exact" : "Estimate");

export const exactness = (exact) =>
  quiet(tag(exact), " ", exact ? "From the solved game." : "From a trained network.");

/** With `onPlace(action)`, each legal move gets a button. */
export function drawAdvice(advice, onPlace) {
  return [(byFace(advice) ? drawTable : drawBars)(advice, onPlace), exactness(advice.exact)];
}

function drawBars({ values, best }, onPlace) {
  const lines = values.map((value, row) => {
    const bar = html("span", {});
    bar.style.setProperty("--share", value ?? 0);
    const button = { "aria-label": `Place it in ${rowName(row)}`, onclick: () => onPlace(row) };
    return html(
      "li",
      { class: best.includes(row) ? "best" : null },
      html("span", { class: "label" }, rowName(row)),
      html("span", { class: "bar" }, bar),
      html("span", { class: "figure" }, value === null ? "full" : percent(value)),
      best.includes(row) && html("span", { class: "unseen" }, "the best"),
      value !== null && onPlace && html("button", button, "Place"),
    );
  });
  return html("ul", { class: "advice" }, lines);
}

function drawTable(advice, onPlace) {
  const cell = (face, row) => {
    const action = actionOf(advice, face, row);
    const [value, best] = [advice.values[action], advice.best.includes(action)];
    if (value === null) return "full";
    const figure = html("span", { class: best ? "figure best" : "figure" }, percent(value));
    if (!onPlace) return [figure, best && html("span", { class: "unseen" }, "the best")];
    const label = `Place the ${face} in ${rowName(row)}: ${percent(value)}${best ? ", the best" : ""}`;
    return html("button", { "aria-label": label, onclick: () => onPlace(action) }, figure);
  };
  const held = FACES.filter((face) => forDie(advice, face).values.some((value) => value !== null));
  const lines = held.map((face) => [
    [drawDie(face), html("span", { class: "unseen" }, `The ${face}`)],
    ...THREE.map((row) => cell(face, row)),
  ]);
  return html("div", { class: "advice" }, table(["Die", ...THREE.map(rowName)], lines));
}
