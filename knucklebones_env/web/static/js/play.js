// The game in play: takes people's moves, has agents make theirs, and shows both.

import { callGame } from "./api.js";
import { Board } from "./board.js";
import { consult } from "./coach.js";
import { byId, html, notify, setText } from "./dom.js";
import { rulesTitle } from "./format.js";
import { animateMove, animateRoll } from "./motion.js";
import { onSettings, paced } from "./settings.js";

const THINKING = 650; // milliseconds before an agent moves, for people to see its die
const BETWEEN_GAMES = 2500;

export class Play {
  game = null;

  /** `onChange(game)` follows every new game and move, and `onFinish(game)` the last move. */
  constructor({ onChange, onFinish }) {
    Object.assign(this, { onChange, onFinish });
    byId("pause").addEventListener("click", () => this.setPaused(!this.paused));
    byId("step").addEventListener("click", () => (this.ended ? this.nextGame() : this.move()));
    byId("next-game").addEventListener("click", () => this.nextGame());
    document.addEventListener("keydown", (event) => this.onKey(event));
    onSettings(() => this.game && !this.busy && this.settle());
  }

  /** Leaves whatever was going on, and sits down at `game`. */
  begin(game, { paused = false } = {}) {
    // `ended` is the move that ended a game of a match, for as long as its grids stay in view.
    Object.assign(this, { game, paused, busy: false, picked: null, ended: null, ending: null });
    this.board = new Board(byId("play-board"), {
      playable: [0, 1].filter((seat) => !game.agents[seat]),
      onRow: (seat, row) => seat === this.game.board.mover && this.place(row),
      onFace: (face, at) => this.pick({ face, at }),
    });
    const history = game.history ?? [];
    byId("moves").replaceChildren(...history.map(logLine));
    byId("moves").start = game.turn - history.length + 1;
    this.onChange(game);
    this.settle();
  }

  get watching() {
    return this.game.agents.every(Boolean);
  }

  get choices() {
    return this.busy || this.ended ? [] : this.game.choices;
  }

  /** The choices left by the picked die. A hand of one face needs no picking. */
  get placements() {
    const faces = new Set(this.choices.map((choice) => choice.face));
    return this.choices.filter((choice) => faces.size === 1 || choice.face === this.picked?.face);
  }

  get open() {
    return this.placements.map((choice) => choice.row);
  }

  onKey(event) {
    const elsewhere = byId("play").hidden || byId("setup").open || event.target.matches("select");
    if (elsewhere || !this.game || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Escape") this.pick(null);
    if (event.repeat || !/^[1-9]$/.test(event.key)) return;
    const number = Number(event.key);
    const isRow = number <= this.game.board.sides[0].rows.length;
    if (this.game.rules.open_hand && !(this.picked && isRow)) this.pick({ face: number });
    else this.place(number - 1);
  }

  pick(die) {
    if (!this.choices.some((choice) => !die || choice.face === die.face)) return;
    this.picked = die;
    this.draw();
  }

  place(row) {
    const choice = this.placements.find((each) => each.row === row);
    if (choice) this.move(choice.action);
  }

  /** Without an action, the agent whose turn it is moves. */
  async move(action) {
    if (this.busy) return;
    const { board, game } = this;
    const left = () => this.board !== board; // another game has begun meanwhile
    clearTimeout(this.timer);
    this.busy = true;
    byId("play-board").setAttribute("aria-busy", true);
    let answer;
    try {
      await this.consulting; // or the move could overtake it, and the advice be for the next one
      answer = await callGame(game, "moves", { turn: game.turn, action });
    } catch (error) {
      if (left()) return;
      notify(error.message);
      this.busy = false;
      this.setPaused(action === undefined);
      return;
    }
    if (left()) return;
    const { move, game: next } = answer;
    this.game = next;
    if (next.over) this.onFinish(next);
    this.onChange(next);
    await animateMove(board, move);
    if (left()) return;
    byId("moves").append(logLine(move));
    const ended = move.ending && !next.over ? move : null;
    Object.assign(this, { busy: false, picked: null, ended, ending: move.ending });
    this.settle();
    if (!ended) animateRoll(board, move.after, next.board);
    if (!this.watching && (ended || next.over) && !byId("play").hidden) {
      byId(ended ? "next-game" : "to-review").focus({ preventScroll: true });
    }
  }

  nextGame() {
    if (!this.ended) return;
    const before = this.ended.after;
    this.ended = this.ending = null;
    this.settle();
    animateRoll(this.board, before, this.game.board);
    byId("play-board").querySelector("button")?.focus({ preventScroll: true });
  }

  setPaused(paused) {
    this.paused = paused;
    if (this.busy) this.drawControls();
    else this.settle();
  }

  /** Shows the game at rest, and arranges whatever happens next without anyone's doing. */
  async settle() {
    const { game } = this;
    clearTimeout(this.timer);
    this.draw();
    if (this.ended) {
      if (this.watching && !this.paused) this.after(BETWEEN_GAMES, () => this.nextGame());
    } else if (!game.over && !game.choices.length && !this.paused) {
      this.after(THINKING, () => this.move());
    }
    this.consulting = consult(game);
    const advice = await this.consulting;
    if (advice && this.game === game && !this.busy) {
      this.board.drawRows(game.board, game.board.mover, { advice, open: this.open });
    }
  }

  after(time, work) {
    this.timer = setTimeout(work, paced(time));
  }

  draw() {
    const { game, picked } = this;
    const scene = this.ended?.after ?? game.board;
    this.board.draw(scene, {
      open: this.open,
      faces: game.rules.open_hand ? this.choices.map((choice) => choice.face) : [],
      picked,
    });
    byId("play-board").setAttribute("aria-busy", false);
    setText(byId("play-title"), rulesTitle(game.title));
    setText(byId("status"), game.over ? result(scene) : scene.status);
    setText(byId("help"), this.help());
    this.drawControls();
  }

  drawControls() {
    const { over } = this.game;
    byId("next-game").hidden = !this.ended || this.watching;
    byId("to-review").hidden = byId("again").hidden = !over;
    byId("pause").hidden = over || !(this.watching || this.paused);
    byId("step").hidden = over || !(this.watching && this.paused);
    setText(byId("pause"), this.paused ? "Resume" : "Pause");
  }

  help() {
    if (this.game.over) return this.ending ?? "";
    if (this.watching || this.ended) return "";
    if (!this.game.rules.open_hand) return "Choose one of your rows, or press 1, 2 or 3.";
    return this.picked
      ? `Choose a row for the ${this.picked.face}, or press 1, 2 or 3. Esc puts it back.`
      : "Choose a die and then a row, or type a face and then a row.";
  }
}

function logLine({ text, ending }) {
  return html("li", {}, text, ending && html("b", {}, ` ${ending}`));
}

function result({ sides, status }) {
  const [high, low] = sides.map((side) => side.worth ?? side.score).sort((a, b) => b - a);
  return `${status.slice(0, -1)}, ${high} to ${low}${sides[0].worth === null ? "" : " in worth"}.`;
}
