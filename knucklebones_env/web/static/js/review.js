// Steps through a game. Step n shows the board before move n + 1, and the last step the end.

import { rowName } from "./advice.js";
import { call } from "./api.js";
import { Board } from "./board.js";
import { Chart } from "./chart.js";
import { byId, html, quiet } from "./dom.js";
import { percent, points, signed, whose } from "./format.js";
import { drawSplit } from "./split.js";

export class Review {
  constructor() {
    this.board = new Board(byId("review-board"));
    this.chart = new Chart(byId("chart"), (point) => this.go(point - 1));
    byId("at").addEventListener("input", (event) => this.go(Number(event.target.value)));
    byId("back").addEventListener("click", () => this.go(this.at - 1));
    byId("forward").addEventListener("click", () => this.go(this.at + 1));
    byId("next-mistake").addEventListener("click", () => {
      this.go(this.mistakes.find((at) => at > this.at) ?? this.mistakes[0]);
    });
  }

  async open(record) {
    if (record && record === this.record) return;
    this.record = record;
    this.say(record ? "Going over the game…" : "There is nothing to review yet. Play a game first.");
    if (!record) return;
    const answer = await call("review", { record }).catch((error) => error);
    if (this.record !== record) return;
    if (answer instanceof Error) {
      this.record = null;
      this.say(answer.message);
      return;
    }
    Object.assign(this, answer);
    this.say("");
    this.names = this.end.sides.map((side) => side.name);
    this.mistakes = [...this.steps.keys()].filter((at) => this.steps[at].judgement?.mistake);
    byId("chart-title").textContent = `${whose(this.names[0])} ${this.split ? "expected score" : "lead"}`;
    byId("at").max = this.steps.length;
    byId("split").replaceChildren(...drawSplit(this.split, this.names, this.end.mover === null));
    byId("next-mistake").hidden = !this.mistakes.length;
    byId("mistakes-card").hidden = !this.split;
    byId("mistakes").replaceChildren(this.drawMistakes());
    this.go(this.steps.length);
  }

  say(message) {
    byId("review-empty").textContent = message;
    byId("review-empty").hidden = !message;
    byId("review-body").hidden = Boolean(message);
  }

  drawMistakes() {
    if (!this.mistakes.length) return quiet("No move gave up as much as one point.");
    const item = (at) => {
      const { mover, judgement } = this.steps[at];
      const onclick = () => {
        this.go(at);
        byId("review-board").scrollIntoView({ block: "nearest" });
      };
      const label = html("span", {}, `${whose(this.names[mover])} move ${at + 1}`);
      const cost = html("span", {}, `${points(-judgement.regret)} points`);
      return html("li", {}, html("button", { class: mover ? "other" : null, onclick }, label, cost));
    };
    return html("ul", {}, this.mistakes.map(item));
  }

  go(wanted) {
    const at = (this.at = Math.max(0, Math.min(wanted, this.steps.length)));
    const step = this.steps[at];
    const judgement = step?.judgement;
    const advice = judgement && { values: judgement.values, best: [judgement.best] };
    this.board.draw(step?.board ?? this.end, { advice, marked: step?.row });
    byId("at").value = at;
    byId("at").setAttribute("aria-valuetext", step ? `Move ${at + 1}` : "The end");
    byId("review-step").replaceChildren(
      html("b", {}, step ? `Move ${at + 1}. ${step.text}` : this.end.status),
      html("span", { class: judgement?.mistake ? "bad" : "quiet" }, judgement ? verdict(judgement) : ""),
    );
    byId("mistakes").querySelectorAll("button").forEach((button, index) => {
      button.setAttribute("aria-current", this.mistakes[index] === at);
    });
    this.chart.draw({
      ...(this.split ? this.expectedScores() : this.leads()),
      marks: this.mistakes.map((each) => ({ index: each + 1, seat: this.steps[each].mover })),
      cursor: Math.min(at + 1, this.steps.length),
    });
  }

  expectedScores() {
    const values = [this.split.start, ...this.steps.map((step) => step.judgement.expected)];
    return {
      values,
      ticks: [[0, "0%"], [0.5, "50%"], [1, "100%"]],
      label: describe(values, percent),
    };
  }

  leads() {
    const [near, far] = this.steps[0].board.sides;
    const values = [near.score - far.score, ...this.steps.map((step) => step.lead)];
    const reach = 10 * Math.ceil(Math.max(1, ...values.map(Math.abs)) / 10);
    const ticks = [-reach, 0, reach].map((lead) => [lead, signed(lead)]);
    return { values, ticks, label: describe(values, signed) };
  }
}

function verdict({ mistake, best, regret, luck }) {
  const roll = `The roll was worth ${points(luck)}.`;
  if (points(regret) === points(0)) return `The best move. ${roll}`;
  const better = `${rowName(best)} was better by ${(100 * regret).toFixed(1)} points.`;
  return `${mistake ? "A mistake." : "Close."} ${better} ${roll}`;
}

function describe(values, worded) {
  const [first, low, high, last] = [values[0], Math.min(...values), Math.max(...values), values.at(-1)];
  return (
    `A line over ${values.length - 1} moves. It starts at ${worded(first)}, ranges from ` +
    `${worded(low)} to ${worded(high)}, and ends at ${worded(last)}.`
  );
}
