// The position editor. Any dice can be set; the server says whether they make a position.

import { drawAdvice, rowName } from "./advice.js";
import { call } from "./api.js";
import { Board, THREE } from "./board.js";
import { drawDie, FACES } from "./dice.js";
import { byId, html, quiet } from "./dom.js";
import { onSettings, settings } from "./settings.js";

const NAMES = ["You", "Opponent"];
const PLACES = { rows: ["top", "middle", "bottom"], columns: ["left", "middle", "right"] };
const EMPTY = "-,-,-/-,-,-";

export class Editor {
  latest = 0;

  constructor() {
    this.board = new Board(byId("editor-board"));
    // [seat][row][cell]. A native menu over each cell serves mouse, touch, keys and screen readers.
    this.cells = this.board.sides.map((side, seat) =>
      side.rows.map(({ element, slots }, row) => {
        element.setAttribute("role", "group");
        return slots.map((slot, cell) => {
          const label = `${NAMES[seat]}, row ${row + 1}, cell ${cell + 1}`;
          const options = FACES.map((face) => html("option", {}, face));
          const blank = html("option", { value: "" }, "Empty");
          const select = html("select", { "aria-label": label }, blank, options);
          slot.after(select);
          return select;
        });
      }),
    );
    byId("editor-die").append(...FACES.map(dieChoice));
    for (const id of ["editor-board", "editor-die", "editor-mover"]) {
      byId(id).addEventListener("change", () => this.update());
    }
    byId("editor-clear").addEventListener("click", () => this.load(EMPTY));
    byId("editor-form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.loadTyped(byId("editor-text").value);
    });
    onSettings(() => byId("editor").hidden || this.update());
    this.draw([]);
  }

  get die() {
    return Number(byId("editor-die").querySelector(":checked").value);
  }

  get mover() {
    return Number(byId("editor-mover").querySelector(":checked").value);
  }

  /** Pairs go to and from the server with the mover's first, and are drawn with the user's first. */
  turned(pair) {
    return this.mover ? [pair[1], pair[0]] : pair;
  }

  async loadTyped(position) {
    const answer = await call("analysis", { position, die: this.die }).catch((error) => error);
    this.latest += 1; // an answer that is still on its way is about the board before this
    if (answer instanceof Error) complain(answer);
    else this.load(answer.position);
  }

  /** `position` is text as the server writes it, with the user's rows first. */
  load(position) {
    this.shown = null;
    position.split("/").forEach((grid, seat) =>
      grid.split(",").forEach((dice, row) => {
        for (const cell of THREE) this.cells[seat][row][cell].value = dice.replace("-", "")[cell] ?? "";
      }),
    );
    this.update();
  }

  async update() {
    const request = ++this.latest;
    const grids = this.cells.map((grid) =>
      grid.map((row) => row.map((select) => select.value).join("") || "-").join(","),
    );
    // Text that someone is typing stays until the board itself changes.
    if (this.shown !== grids.join("/")) byId("editor-text").value = this.shown = grids.join("/");
    byId("answer").setAttribute("aria-busy", true);
    const position = this.turned(grids).join("/");
    const answer = await call("analysis", { position, die: this.die }).catch((error) => error);
    if (request !== this.latest) return;
    byId("answer").setAttribute("aria-busy", false);
    if (answer instanceof Error) {
      this.draw([]);
      complain(answer);
      return;
    }
    this.draw(this.turned(answer.board.sides), answer);
    const place = (row) => {
      const attributes = { "aria-label": `Place it in ${rowName(row)}`, disabled: answer.after[row] ? null : "" };
      return html("button", { ...attributes, onclick: () => this.place(answer.after[row]) }, "Place");
    };
    byId("answer").replaceChildren(
      html("h2", {}, headline(answer.best)),
      quiet(`${this.mover ? "The opponent's" : "Your"} expected score, with the ${this.die}`),
      ...drawAdvice(answer, place),
    );
  }

  /** Follows a game elsewhere: the die lands, and it is the other player's turn. */
  place(after) {
    const position = this.turned(after.split("/")).join("/");
    byId("editor-mover").querySelector("input:not(:checked)").checked = true;
    byId("editor-die").querySelector(":checked").focus({ preventScroll: true });
    this.load(position);
  }

  /** Dice stay in the cells where they were set. Scores and matches come from `scored`, if any. */
  draw(scored, advice) {
    const sides = this.cells.map((grid, seat) => ({
      name: NAMES[seat],
      score: scored[seat]?.score,
      hand: seat === this.mover ? [this.die] : [],
      rows: grid.map((selects, row) => {
        const known = scored[seat]?.rows[row];
        const die = (face) => known?.dice.find((each) => each.face === face) ?? { face, match: 1 };
        return { score: known?.score, dice: selects.map(({ value }) => value && die(Number(value))) };
      }),
    }));
    this.board.draw({ sides, mover: this.mover, open_hand: false }, { advice });
  }
}

function dieChoice(face) {
  const attributes = { type: "radio", name: "die", value: face, "aria-label": face };
  return html("label", {}, html("input", { ...attributes, checked: face === 1 ? "" : null }), drawDie(face));
}

function headline(best) {
  const places = PLACES[settings.columns ? "columns" : "rows"];
  const noun = settings.columns ? "column" : "row";
  if (best.length === places.length) return `Any ${noun} is as good`;
  return `The ${best.map((row) => places[row]).join(" or ")} ${noun}`;
}

function complain(error) {
  byId("answer").setAttribute("aria-busy", false);
  byId("answer").replaceChildren(html("h2", {}, "No answer yet"), html("p", { class: "problem" }, error.message));
}
