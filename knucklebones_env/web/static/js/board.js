// Draws a scene from the server. Its elements last for a whole game, so keyboard focus does too.

import { bestMoves, forDie, tag, THREE } from "./advice.js";
import { drawDie } from "./dice.js";
import { html } from "./dom.js";
import { count, counted, percent, purseContents } from "./format.js";
import { rowName } from "./words.js";

const MATCH_WORDS = { 2: " in a double", 3: " in a triple" };

export class Board {
  /** The rows of the seats in `playable` are buttons, which call `onRow(seat, row)`. */
  constructor(frame, { playable = [], onRow, onFace } = {}) {
    this.onFace = onFace;
    this.sides = [0, 1].map((seat) => buildSide(seat, playable.includes(seat) && onRow));
    this.caption = html("p", { class: "caption quiet", hidden: "" });
    frame.classList.add("board-frame");
    frame.replaceChildren(html("div", { class: "board" }, this.sides.map((side) => side.element)), this.caption);
    this.seenFrom(0);
  }

  /** Puts that seat's grid on the left, or at the bottom. */
  seenFrom(near) {
    this.sides.forEach(({ element }, seat) => {
      element.classList.toggle("near", seat === near);
      element.classList.toggle("far", seat !== near);
    });
  }

  /**
   * `faulty` lists rows to mark on both sides. The other options are about the mover: `open` lists
   * the rows that take a die, `faces` the dice that can be picked and `picked` the one that is,
   * `advice` has each move's value, and `marked` is a row to outline.
   */
  draw(scene, { faulty, ...options } = {}) {
    scene.sides.forEach((shown, seat) => {
      const side = this.sides[seat];
      const own = scene.mover === seat ? options : {};
      const face = own.picked?.face ?? (new Set(shown.hand).size === 1 ? shown.hand[0] : null);
      const advice = own.advice && face ? forDie(own.advice, face) : null;
      side.element.classList.toggle("to-move", scene.mover === seat);
      side.element.setAttribute("aria-label", shown.name);
      side.name.textContent = shown.name;
      side.total.replaceChildren(html("span", { class: "unseen" }, "Score "), shown.score ?? "–");
      side.facts.replaceChildren(...facts(shown, scene.mover !== null));
      side.purse.replaceChildren(...(shown.purse?.length ? drawPurse(shown.purse) : []));
      shown.rows.forEach((row, at) => drawRow(side.rows[at], row, at, { ...own, advice, faulty }));
      this.drawHand(side.hand, shown.hand, scene.open_hand, own);
    });
    // Once shown, the caption keeps its place, so that the page does not jump on every turn.
    this.caption.classList.toggle("idle", !options.advice);
    if (!options.advice) return;
    this.caption.hidden = false;
    this.caption.replaceChildren(tag(options.advice.exact), "A win counts 100%, and a draw 50%.");
  }

  drawHand(tray, hand, many, { faces = [], picked, advice }) {
    const focused = [...tray.children].indexOf(document.activeElement);
    const advised = advice ? bestMoves(advice).map((move) => move.face) : [];
    const dice = hand.map((face, at) => {
      const pressed = face === picked?.face && at === (picked.at ?? hand.indexOf(face));
      const best = advised.includes(face);
      const look = { class: [best && "best", pressed && "picked"].filter(Boolean).join(" ") };
      if (!faces.includes(face)) return html("span", look, drawDie(face));
      const attributes = { "aria-label": `Pick the ${face}${best ? ", the best" : ""}`, "aria-pressed": pressed };
      return html("button", { ...look, ...attributes, onclick: () => this.onFace(face, at) }, drawDie(face));
    });
    tray.replaceChildren(...dice);
    tray.classList.toggle("many", many);
    tray.setAttribute("role", faces.length ? "group" : "img");
    tray.setAttribute("aria-label", `In hand: ${hand.join(", ") || "nothing"}`);
    dice[focused]?.focus({ preventScroll: true });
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
  const [total, facts, purse] = ["total", "facts", "purse"].map((kind) => html("p", { class: kind }));
  const hand = html("div", { class: "hand" });
  const element = html(
    "div",
    { class: `side seat-${seat}`, role: "group" },
    html("div", { class: "plate" }, name, total, facts),
    html("div", { class: "grid" }, rows.map((row) => row.element)),
    hand,
    purse,
  );
  return { element, name, total, facts, rows, hand, purse };
}

function facts({ bonus, purse, worth, spare, rows }, playing) {
  const free = rows.reduce((cells, row) => cells + THREE.length - row.dice.filter(Boolean).length, 0);
  return [
    bonus != null && html("span", {}, `Lines add ${bonus}`),
    purse && html("span", {}, `${count(purse.length, "die", "dice")}, worth ${worth}`),
    purse && playing && html("span", { class: spare < free ? "bad" : null }, `${spare} left to place`),
  ].filter(Boolean);
}

function drawPurse(purse) {
  const piles = counted(purse).map(([worth, dice]) => html("span", {}, html("b", {}, worth), `×${dice}`));
  return [
    html("span", { class: "piles", "aria-hidden": "true" }, "Dice worth", piles),
    html("span", { class: "unseen" }, `Purse: ${purseContents(purse)}`),
  ];
}

function drawRow({ element, score, slots }, row, at, { open = [], faulty = [], advice, marked }) {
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
  element.classList.toggle("faulty", faulty.includes(at));
  if (element.matches("button")) element.setAttribute("aria-disabled", !open.includes(at));

  const dice = row.dice.filter(Boolean).map((die) => die.face + (MATCH_WORDS[die.match] ?? ""));
  const words = [`${rowName(at)}: ${dice.join(", ") || "empty"}`];
  if (row.score) words.push(`Scores ${row.score}`);
  if (faulty.includes(at)) words.push("It shares a face with the other side");
  if (value != null) {
    words.push(`Expected score ${percent(value)}${advice.exact ? "" : ", an estimate"}${best ? ", the best" : ""}`);
  }
  element.setAttribute("aria-label", words.join(". "));
}

function drawValue(value, best) {
  const note = best && html("small", {}, "best");
  return html("span", { class: best ? "value best" : "value" }, percent(value), note);
}
