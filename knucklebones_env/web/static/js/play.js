// The game in play: takes people's moves, has agents make theirs, and shows both.

import { callGame, onReturn } from "./api.js";
import { Board } from "./board.js";
import { consult } from "./coach.js";
import { byId, html, setText } from "./dom.js";
import { rulesTitle } from "./format.js";
import { drawHelp } from "./help.js";
import { animateMove, animateRoll } from "./motion.js";
import { notify, report } from "./notice.js";
import { onSettings, paced } from "./settings.js";
import { drawMove, result, worded } from "./words.js";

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
    byId("rules").addEventListener("toggle", (event) => (this.reading = event.newState === "open"));
    onSettings(() => {
      if (!this.game) return;
      this.drawWords();
      if (!this.busy) this.settle();
    });
    onReturn(() => this.game && this.setPaused(this.paused && !this.stalled));
  }

  /** Leaves whatever was going on, and sits down at `game`. */
  begin(game, { paused = false } = {}) {
    // `ended` is the move that ended a game of a match, for as long as its grids stay in view.
    const ended = game.last?.ending && !game.over ? game.last : null;
    Object.assign(this, { game, paused, ended, busy: false, stalled: false, picked: null, log: game.history ?? [] });
    this.board = new Board(byId("play-board"), {
      playable: [0, 1].filter((seat) => !game.agents[seat]),
      onRow: (seat, row) => seat === this.game.board.mover && this.place(row),
      onFace: (face, at) => this.pick({ face, at }),
    });
    this.board.seenFrom(game.side);
    byId("moves").start = game.turn - this.log.length + 1;
    this.drawWords();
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
    const elsewhere = byId("play").hidden || byId("setup").open || this.reading;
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
    if (this.busy || this.game.over) return;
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
      report(error);
      this.busy = false;
      const running = action === undefined && !this.paused;
      this.setPaused(action === undefined);
      this.stalled = running && error.status === 0; // so it goes on when the server does
      return;
    }
    if (left()) return;
    if (action !== undefined) notify();
    const { move, game: next } = answer;
    this.game = next;
    if (next.over) this.onFinish(next);
    this.onChange(next);
    await animateMove(board, move);
    if (left()) return;
    this.log.push(move);
    byId("moves").append(logLine(move));
    const ended = move.ending && !next.over ? move : null;
    Object.assign(this, { busy: false, picked: null, ended });
    this.settle();
    if (!ended) animateRoll(board, move.after, next.board);
    if (!this.watching && (ended || next.over) && !byId("play").hidden) {
      byId(ended ? "next-game" : "to-review").focus({ preventScroll: true });
    }
  }

  nextGame() {
    if (!this.ended) return;
    const before = this.ended.after;
    this.ended = null;
    this.settle();
    animateRoll(this.board, before, this.game.board);
    byId("play-board").querySelector("button")?.focus({ preventScroll: true });
  }

  setPaused(paused) {
    Object.assign(this, { paused, stalled: false });
    if (this.busy) this.drawControls();
    else this.settle();
  }

  /** Shows the game at rest, and arranges whatever happens next without anyone's doing. */
  async settle() {
    const { game } = this;
    clearTimeout(this.timer);
    this.advice = null;
    this.draw();
    if (this.ended) {
      if (this.watching && !this.paused) this.after(BETWEEN_GAMES, () => this.nextGame());
    } else if (!game.over && !game.choices.length && !this.paused) {
      this.after(THINKING, () => this.move());
    }
    this.consulting = consult(game, this.ended);
    const advice = await this.consulting;
    if (advice && this.game === game && !this.busy) {
      this.advice = advice;
      this.draw();
    }
  }

  after(time, work) {
    this.timer = setTimeout(work, paced(time));
  }

  draw() {
    const { game, picked, advice } = this;
    const scene = this.ended?.after ?? game.board;
    this.board.draw(scene, {
      open: this.open,
      faces: game.rules.open_hand ? this.choices.map((choice) => choice.face) : [],
      picked,
      advice,
    });
    byId("play-board").setAttribute("aria-busy", false);
    setText(byId("play-title"), rulesTitle(game.title + (game.seed === null ? "" : ` seed=${game.seed}`)));
    setText(byId("status"), game.over ? result(scene) : scene.status);
    const { reason, ending } = game.over || this.ended ? game.last : {};
    setText(byId("reason"), [game.over && ending, reason].filter(Boolean).join(" "));
    setText(byId("help"), worded(this.help()));
    this.drawControls();
  }

  drawWords() {
    byId("moves").replaceChildren(...this.log.map(logLine));
    drawHelp(this.game.rules);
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
    if (this.game.over || this.watching || this.ended) return "";
    if (!this.game.rules.open_hand) return "Choose one of your rows, or press 1, 2 or 3.";
    return this.picked
      ? `Choose a row for the ${this.picked.face}, or press 1, 2 or 3. Esc puts it back.`
      : "Choose a die and then a row, or type a face and then a row.";
  }
}

const logLine = (move) => html("li", {}, drawMove(move));
