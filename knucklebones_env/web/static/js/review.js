// Steps through a game. Step n shows the board before move n + 1, and the last step the end.
// The server tells it from player 0's side, and the page from that of `side`.

import { bestMoves, drawAdvice, exactness, tag } from "./advice.js";
import { attempt, judgeMade, Latest, onReturn } from "./api.js";
import { Board } from "./board.js";
import { Chart } from "./chart.js";
import { byId, html, prose, quiet } from "./dom.js";
import { either, points, rulesTitle, turned, whose } from "./format.js";
import { expectedScores, leads } from "./plots.js";
import { onSettings } from "./settings.js";
import { drawSplit } from "./split.js";
import { thisTab } from "./storage.js";
import { waitFor } from "./waiting.js";
import { drawMove, moveText, result, worded } from "./words.js";

export class Review {
  asking = new Latest();

  /** `usual()` gives the subject when none is chosen: a `record`, a `label`, and `live` if it may go on. */
  constructor(usual) {
    this.usual = usual;
    const kept = thisTab.read("review");
    this.chosen = typeof kept?.record === "string" ? kept : null;
    this.board = new Board(byId("review-board"));
    this.charts = ["chart", "worth-chart"].map((id) => new Chart(byId(id), (point) => this.go(point - 1)));
    byId("at").addEventListener("input", (event) => this.go(Number(event.target.value)));
    byId("back").addEventListener("click", () => this.go(this.at - 1));
    byId("forward").addEventListener("click", () => this.go(this.at + 1));
    byId("next-mistake").addEventListener("click", () => {
      this.visit(this.mistakes.find((at) => at > this.at) ?? this.mistakes[0]);
    });
    byId("review-side").addEventListener("change", (event) => this.draw(Number(event.target.value), this.at));
    byId("review-usual").addEventListener("click", () => {
      this.choose(null);
      this.open();
    });
    onSettings(() => this.game && this.go(this.at));
    onReturn(() => byId("review").hidden || this.open());
  }

  /** A chosen game stays under review until another is chosen, or null is. */
  choose(subject) {
    this.chosen = subject;
    thisTab.write("review", subject);
  }

  async open() {
    const usual = this.usual();
    if (usual && !usual.live && !this.chosen) this.choose(usual);
    const { record, label, at, side } = this.chosen ?? usual ?? {};
    byId("review-usual").hidden = !usual || usual.record === record;
    byId("review-usual").textContent = usual?.live ? "Review the game in play" : "Review the latest game";
    byId("review-label").textContent = label ?? "";
    const unjudged = this.game && !this.game.split; // a judge may have been made since
    if (record && record === this.record && !unjudged) return;
    Object.assign(this, { record, game: null });
    this.say(record ? "Going over the game…" : "There is nothing to review yet. Play a game first.");
    if (!record) return this.asking.cancel();
    const answer = await this.ask(record);
    if (answer instanceof Error) {
      this.record = null;
      this.say(answer.message);
      return;
    }
    this.game = answer;
    this.say("");
    this.draw(side ?? answer.side, at ?? answer.steps.length);
    if (!answer.split) judgeMade(answer.rules, this.asking.next()).then(() => byId("review").hidden || this.open());
  }

  /** Resolves to the review, or to an error. A slow one comes in steps, which fill the bar. */
  async ask(record) {
    const signal = this.asking.next();
    const done = waitFor("review"); // one wait, so that its sign stays up between the steps
    signal.addEventListener("abort", done);
    let answer = { judged: 0 };
    while ("judged" in answer) {
      const { judged, moves } = answer;
      if (moves) {
        Object.assign(byId("review-progress"), { hidden: false, max: moves, value: judged });
        byId("review-judged").textContent = `${judged} of ${moves} moves`;
      }
      answer = await attempt("review", { record, judged }, signal);
    }
    done();
    return answer;
  }

  say(message) {
    byId("review-progress").hidden = true;
    byId("review-judged").textContent = "";
    byId("review-empty").replaceChildren(...prose(message));
    byId("review-empty").hidden = !message;
    byId("review-body").hidden = byId("review-of").hidden = Boolean(message);
  }

  draw(side, at) {
    const { steps, end, split, title } = this.game;
    this.side = side;
    this.names = end.sides.map((each) => each.name);
    this.mistakes = [...steps.keys()].filter((each) => steps[each].judgement?.mistake);
    const betting = end.sides[0].worth !== null;
    const own = whose(this.names[side]);
    const lead = `${own} lead${betting ? " in worth" : ""}`;
    this.plots = [split && expectedScores(this.game, side), (betting || !split) && leads(this.game, side)].filter(Boolean);
    this.board.seenFrom(side);
    byId("review-rules").textContent = rulesTitle(title);
    byId("review-title").textContent = turned(this.names, side).join(" against ");
    byId("review-side").replaceChildren(...this.names.map((name, value) => html("option", { value }, name)));
    byId("review-side").value = side;
    byId("chart-title").replaceChildren(...(split ? [`${own} expected score `, tag(split.exact)] : [lead]));
    byId("worth-title").textContent = lead;
    byId("worth").hidden = this.plots.length < 2;
    byId("at").max = steps.length;
    byId("split").replaceChildren(...drawSplit(this.game, side));
    byId("next-mistake").hidden = !this.mistakes.length;
    byId("mistakes-card").hidden = !split;
    byId("mistakes").replaceChildren(...(split ? [this.drawMistakes(), exactness(split.exact)] : []));
    this.go(at);
  }

  drawMistakes() {
    if (!this.mistakes.length) return quiet("No move gave up as much as one point.");
    const item = (at) => {
      const { mover, judgement } = this.game.steps[at];
      const label = html("span", {}, `${whose(this.names[mover])} move ${at + 1}`);
      const cost = html("span", {}, `${points(-judgement.regret)} points`);
      const attributes = { class: mover === this.side ? null : "other", onclick: () => this.visit(at) };
      return html("li", {}, html("button", attributes, label, cost));
    };
    const clean = this.mistakes.every((at) => this.game.steps[at].mover !== this.side);
    const praise = clean && quiet(`${whose(this.names[this.side])} moves had no mistake.`);
    return html("div", {}, praise, html("ul", {}, this.mistakes.map(item)));
  }

  /** Goes to a step, and brings its words and its board into view. */
  visit(at) {
    this.go(at);
    const moment = byId("review-moment");
    moment.scrollIntoView({ block: moment.offsetHeight > innerHeight ? "start" : "nearest" });
  }

  go(wanted) {
    const { steps, end, split } = this.game;
    const at = (this.at = Math.max(0, Math.min(wanted, steps.length)));
    if (this.chosen?.record === this.record) this.choose({ ...this.chosen, at, side: this.side });
    const step = steps[at];
    const judgement = step?.judgement;
    const advice = judgement && { values: judgement.values, best: judgement.equal_best, exact: split.exact };
    const picked = step?.board.open_hand ? { face: step.face } : null;
    this.board.draw(step?.board ?? end, { advice, picked, marked: step?.row });
    byId("at").value = at;
    byId("at").setAttribute("aria-valuetext", step ? `Move ${at + 1}` : "The end");
    byId("review-step").replaceChildren(
      html("b", {}, step ? `Move ${at + 1}. ${moveText(step.text)}` : end.mover === null ? result(end) : end.status),
      html("span", { class: judgement?.mistake ? "bad" : null }, advice ? verdict(step, advice) : ""),
    );
    const last = steps.at(-1);
    const why = drawMove(step ?? last);
    byId("review-why").replaceChildren(...(step ? why.slice(1) : why));
    byId("review-options").replaceChildren(...(advice && picked ? drawAdvice(advice) : []));
    byId("mistakes").querySelectorAll("button").forEach((button, index) => {
      button.setAttribute("aria-current", this.mistakes[index] === at);
    });
    const marks = this.mistakes.map((each) => ({ index: each + 1, other: steps[each].mover !== this.side }));
    const cursor = Math.min(at + 1, steps.length);
    this.plots.forEach((plot, which) => this.charts[which].draw({ ...plot, cursor, marks: which ? [] : marks }));
  }
}

function verdict({ action, mover, rolled, board, judgement: { mistake, regret, luck } }, advice) {
  const dice = board.open_hand ? "The two hands rolled were" : "The roll was";
  const name = board.sides[mover].name.replace(/^You$/, "you");
  const roll = rolled ? ` ${dice} worth ${points(luck)} to ${name}.` : "";
  if (advice.best.includes(action)) return `${advice.best.length > 1 ? "One of the best moves." : "The best move."}${roll}`;
  const better = bestMoves(advice)
    .map(({ face, rows }) => `${face ? `the ${face} in ` : ""}row ${either(rows.map((row) => row + 1))}`)
    .join(", or ");
  const by = regret < 0.001 ? "under 0.1" : (100 * regret).toFixed(1);
  const sentence = worded(`${better[0].toUpperCase()}${better.slice(1)} was better by ${by} points.`);
  return `${mistake ? "A mistake." : "Close."} ${sentence}${roll}`;
}
