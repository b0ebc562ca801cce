// Draws a scene from the server. Its elements last for a whole game, so keyboard focus does too.

import { drawDie } from "./dice.js";
import { html } from "./dom.js";
import { count, percent } from "./format.js";

export const THREE = [0, 1, 2];
const MATCH_WORDS = { 2: " in a double", 3: " in a triple" };

export class Board {
  /** The rows of the seats in `playable` are buttons, which call `onRow(seat, row)`. */
  constructor(frame, { playable = [], onRow, onFace } = {}) {
    this.onFace = onFace;
    this.sides = [0, 1].map((seat) => buildSide(seat, playable.includes(seat) && onRow));
    frame.classList.add("board-frame");
    frame.replaceChildren(html("div", { class: "board" }, this.sides.map((side) => side.element)));
  }

  /**
   * The options are about the mover: `open` lists the rows that take a die, `faces` the dice that
   * can be picked and `picked` the one that is, `advice` has each row's value, and `marked` is a
   * row to outline.
   */
  draw(scene, options = {}) {
    scene.sides.forEach((shown, seat) => {
      const side = this.sides[seat];
      const own = scene.mover === seat ? options : {};
      side.element.classList.toggle("to-move", scene.mover === seat);
      side.element.setAttribute("aria-label", shown.name);
      side.name.textContent = shown.name;
      side.total.replaceChildren(html("span", { class: "unseen" }, "Score "), shown.score ?? "–");
      side.facts.replaceChildren(...facts(shown));
      this.drawRows(scene, seat, own);
      this.drawHand(side.hand, shown.hand, scene.open_hand, own);
    });
  }

  drawRows(scene, seat, options) {
    scene.sides[seat].rows.forEach((row, at) => drawRow(this.sides[seat].rows[at], row, at, options));
  }

  drawHand(tray, hand, many, { faces = [], picked }) {
    const focused = [...tray.children].indexOf(document.activeElement);
    const dice = hand.map((face, at) => {
      if (!faces.includes(face)) return html("span", {}, drawDie(face));
      const pressed = face === picked?.face && at === (picked.at ?? hand.indexOf(face));
      const attributes = { "aria-label": `Pick the ${face}`, "aria-pressed": pressed };
      return html("button", { ...attributes, onclick: () => this.onFace(face, at) }, drawDie(face));
    });
    tray.replaceChildren(...dice);
    tray.classList.toggle("many", many);
    tray.setAttribute("role", faces.length ? "group" : "img");
    tray.setAttribute("aria-label", `In hand: ${hand.join(", ") || "nothing"}`);
    dice[focused]?.focus();
  }
}

function buildSide(seat, onRow) {
  const rows = THREE.map((row) => {
    const slots = THREE.map(() => html("span", { class: "slot" }));
    const score = html("span", { class: "row-score" });
    const cells = slots.map((slot) => html("span", { class: "cell" }, slot));
    const kind = onRow ? { onclick: () => onRow(seat, row) } : { role: "img" };
    const attributes = { class: "row", "data-number": row + 1, ...kind };
    return { element: html(onRow ? "button" : "div", attributes, score, cells), score, slots };
  });
  const name = html("h3", { class: "name" });
  const total = html("p", { class: "total" });
  const facts = html("p", { class: "facts" });
  const hand = html("div", { class: "hand" });
  const element = html(
    "div",
    { class: `side seat-${seat}`, role: "group" },
    html("div", { class: "plate" }, name, total, facts),
    html("div", { class: "grid" }, rows.map((row) => row.element)),
    hand,
  );
  return { element, name, total, facts, rows, hand };
}

function facts({ bonus, purse, worth }) {
  const lines = [];
  if (bonus != null) lines.push(`Lines add ${bonus}`);
  if (purse) lines.push(`${count(purse.length, "die", "dice")}, worth ${worth}`);
  return lines.map((line) => html("span", {}, line));
}

function drawRow({ element, score, slots }, row, at, { open = [], advice, marked }) {
  const value = advice?.values[at];
  const best = advice?.best.includes(at);
  const free = THREE.find((cell) => !row.dice[cell]);
  slots.forEach((slot, cell) => {
    const die = row.dice[cell];
    if (die) slot.replaceChildren(drawDie(die.face, die.match));
    else if (cell === free && value != null) slot.replaceChildren(drawValue(value, best));
    else slot.replaceChildren();
  });
  score.textContent = row.score ?? "";
  score.classList.toggle("zero", !row.score);
  element.classList.toggle("open", open.includes(at));
  element.classList.toggle("marked", marked === at);
  if (element.matches("button")) element.setAttribute("aria-disabled", !open.includes(at));

  const dice = row.dice.filter(Boolean).map((die) => die.face + (MATCH_WORDS[die.match] ?? ""));
  const words = [`Row ${at + 1}: ${dice.join(", ") || "empty"}`];
  if (row.score) words.push(`Scores ${row.score}`);
  if (value != null) words.push(`Expected score ${percent(value)}${best ? ", the best" : ""}`);
  element.setAttribute("aria-label", words.join(". "));
}

function drawValue(value, best) {
  const note = best && html("small", {}, "best");
  return html("span", { class: best ? "value best" : "value" }, percent(value), note);
}
