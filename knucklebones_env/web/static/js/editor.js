// The position editor. Any dice can be set; the server says whether they make a position.

import { bestMoves, drawAdvice } from "./advice.js";
import { attempt, call, judgeMade, Latest, onReturn } from "./api.js";
import { adviceTitle } from "./coach.js";
import { byId, html, prose, quiet } from "./dom.js";
import { EditorFields } from "./editor-fields.js";
import { count, either, turned } from "./format.js";
import { onSettings, settings } from "./settings.js";
import * as situation from "./situation.js";
import { thisTab } from "./storage.js";
import { drawMove, result, worded } from "./words.js";

const PLACES = { rows: ["top", "middle", "bottom"], columns: ["left", "middle", "right"] };
const UNDO_STEPS = 200;

export class Editor {
  asking = new Latest();
  released = null; // resolves once a press on the answer has become a click

  /** `inPlay()` gives the game on the table. */
  constructor(betting, inPlay) {
    this.inPlay = inPlay;
    const kept = thisTab.read("editor");
    const sound = Array.isArray(kept) && kept.length && kept.every(situation.isSituation);
    this.history = sound ? kept : [situation.BLANK];
    this.fields = new EditorFields(betting, this);

    const on = (id, work) => byId(id).addEventListener("click", work);
    on("editor-undo", () => this.undo());
    on("editor-clear", () => this.edit(this.now.next ?? { ...situation.BLANK, rules: this.now.rules }));
    on("editor-roll", () => this.roll());
    on("editor-copy", () => {
      const { rules, side, situation: found } = inPlay();
      this.edit({ ...situation.BLANK, rules, ...situation.fromServer(found, side, rules) });
      scrollTo(0, 0);
    });
    byId("editor-form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.edit({});
    });
    // Pasted text is whole, and takes effect at once. Typed text does with the next thing done.
    byId("editor-text").addEventListener("input", (event) => {
      this.draft = event.target.value;
      if (event.inputType === "insertFromPaste") this.edit({});
      else this.outdate();
    });
    byId("answer").addEventListener("pointerdown", () => {
      this.released = new Promise((resolve) => {
        for (const type of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(type, () => setTimeout(resolve), { once: true });
      });
    });
    for (const when of [onSettings, onReturn]) when(() => byId("editor").hidden || this.update());
  }

  get now() {
    return this.history.at(-1);
  }

  /** What the next change applies to: any typed text, and between the games of a match the next game. */
  get base() {
    const { next, mover } = this.now;
    // A typed position is past the opening, so the turn stays as it is shown.
    const typed = this.draft == null ? {} : { ...situation.fromText(this.draft), mover };
    return { ...this.now, move: null, next: null, ...next, ...typed };
  }

  /** One step, which Undo takes back. Resolves once it has been answered. `action` is as for `update`. */
  edit(changes, action) {
    const next = { ...this.base, ...changes };
    // Under Lines a die's cell counts, and a row has no gaps.
    if (next.rules.lines) Object.assign(next, situation.fromText(situation.textOf(next)));
    this.draft = null;
    if (JSON.stringify(next) !== JSON.stringify(this.now)) this.history = [...this.history.slice(-UNDO_STEPS), next];
    return this.update(action);
  }

  async setCell(place, face) {
    // Only the server can make cells of loosely typed text. If it objects, the text stays.
    if (this.draft != null && this.base.typed !== null) {
      await this.edit({});
      if (this.now.typed !== null) return;
    }
    this.edit({ ...situation.withCell(this.base, place, face), mover: this.now.mover });
  }

  undo() {
    if (this.draft == null && this.history.length > 1) this.history.pop();
    this.draft = null;
    this.update();
  }

  async roll() {
    try {
      const { rolled } = await call("position", situation.positionRequest(this.base), this.asking.next());
      this.edit({ hands: turned(rolled, this.base.mover).map((hand) => hand.join(" ")) });
    } catch (error) {
      this.complain(error);
    }
  }

  /** Asks about the situation, and shows the answer. With an `action` that is legal there, it goes on to make it. */
  async update(action, isRetry = false) {
    if (this.draft != null) return this.edit({}, action);
    const signal = this.asking.next();
    this.show();
    if (this.now.move?.reason) return this.conclude();
    byId("answer").setAttribute("aria-busy", true);
    let sides;
    try {
      const { mover, rules, typed } = this.now;
      const found = await call("position", situation.positionRequest(this.now), signal);
      if (typed !== null) {
        this.history.push({ ...this.history.pop(), ...situation.fromText(situation.turnedText(found.position, mover)) });
        this.show();
      }
      sides = turned(found.board.sides, mover);
      this.fields.draw(sides);
      if (rules.open_hand && !situation.handsOf(this.now).flat().length) return this.askForHands(found.rolled);
      const answer = await call("analysis", situation.analysisRequest(this.now), signal);
      if (answer.moves[action]) return this.place(answer, action);
      await this.released;
      if (signal.aborted) return;
      this.fields.draw(sides, answer);
      this.placed = false;
      const place = (chosen) => {
        if (!signal.aborted) this.place(answer, chosen);
        // Something was typed since this answer. The move is for the new situation, if that makes sense.
        else if (!this.placed && byId("answer").querySelector(".advice")) this.update(chosen);
      };
      const title = adviceTitle({ ...answer.board.sides[0], name: mover ? "The opponent" : "You" }, rules);
      byId("answer").setAttribute("aria-busy", false);
      byId("answer").replaceChildren(html("h2", {}, headline(answer)), title, ...drawAdvice(answer, place));
    } catch (error) {
      this.fields.draw(sides);
      this.complain(error);
      if (error.route === "analysis") this.awaitJudge(isRetry);
    }
  }

  /** If it is a judge that these rules lack, asks again once they have one. */
  async awaitJudge(wasRetry) {
    const [{ rules }, signal] = [this.now, this.asking.next()];
    const { coach } = await attempt("agents", { rules }, signal);
    // A judge may have come since the refusal. A second refusal then has another cause.
    if (coach === false) await judgeMade(rules, signal);
    else if (!coach || wasRetry || signal.aborted) return;
    this.update(undefined, true);
  }

  show() {
    thisTab.write("editor", this.history);
    this.fields.show(this.now);
    byId("editor-undo").disabled = this.history.length < 2;
    byId("editor-move").replaceChildren(...(this.now.move ? drawMove(this.now.move) : []));
  }

  /** Follows a game elsewhere: the die lands, and the turn passes. */
  place(answer, action) {
    const [move, next] = [answer.moves[action], answer.next[action]]; // `next` is null at the very end
    this.placed = true;
    const { mover, rules } = this.now;
    const then = next && situation.fromServer(next, mover, rules);
    if (move.reason) {
      const sides = turned(move.after.sides, mover);
      const cells = sides.map((side) => side.rows.map(({ dice }) => [0, 1, 2].map((cell) => dice[cell]?.face ?? 0)));
      this.edit({ cells, move: { ...move, after: { ...move.after, sides } }, next: then });
    } else {
      this.edit({ ...then, move });
    }
    const focused = move.reason || rules.open_hand ? byId("answer") : byId("editor-die").querySelector(":checked");
    focused.focus({ preventScroll: true });
  }

  conclude() {
    const { move, next, rules } = this.now;
    const [label, changes] = next ? ["Next game", next] : ["Start again", { ...situation.BLANK, rules }];
    this.fields.draw(move.after.sides, null, true);
    const button = html("button", { class: "primary", onclick: () => this.edit(changes) }, label);
    this.say(next ? move.ending : result(move.after), html("p", {}, move.reason), button);
  }

  askForHands(rolled) {
    const [own, other] = turned(rolled, this.now.mover).map((hand) => count(hand.length, "die", "dice"));
    this.say("A round begins", quiet(`You roll ${own}, and the opponent ${other}. Type both hands, or press Roll.`));
  }

  complain(error) {
    // The server quotes a position with the mover's side first, which is not how it was typed.
    const message = worded(error.message.replace(/^Position (['"]).*?\1 /, "This position "));
    this.say("No answer yet", html("p", { class: "problem" }, prose(message)));
    error.field?.setCustomValidity(error.message);
    error.field?.reportValidity();
    error.field?.setCustomValidity("");
  }

  /** Hides the figures while text is typed. The buttons stay, since Place also puts the text on the board. */
  outdate() {
    const advice = byId("answer").querySelector(".advice");
    advice?.classList.add("outdated");
    this.say("New text", quiet("Press Enter or choose a die to put it on the board."), ...(advice ? [advice] : []));
  }

  /** Takes the place of the answer, and of any that is still on its way. */
  say(title, ...rest) {
    this.asking.cancel();
    for (const figure of byId("editor-board").querySelectorAll(".value")) figure.remove();
    byId("answer").setAttribute("aria-busy", false);
    byId("answer").replaceChildren(html("h2", {}, title), ...rest);
  }
}

function headline(advice) {
  const places = PLACES[settings.columns ? "columns" : "rows"];
  const [{ face, rows }, another] = bestMoves(advice);
  const where = rows.length === places.length ? null : `${either(rows.map((row) => places[row]))} row`;
  if (!face) return worded(where ? `The ${where}` : "Any row is as good");
  return worded(`The ${face} in ${where ? `the ${where}` : "any row"}${another ? ", among others" : ""}`);
}
