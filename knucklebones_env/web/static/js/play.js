// The game in play: takes people's moves, has agents make theirs, and shows both.

import { callGame, Latest, onReturn } from "./api.js";
import { Board } from "./board.js";
import { clearCoach, consult, interruptCoach } from "./coach.js";
import { byId, html, setText } from "./dom.js";
import { rulesTitle } from "./format.js";
import { drawHelp } from "./help.js";
import { animateMove, animateRoll } from "./motion.js";
import { notify, report } from "./notice.js";
import { chooseRow, instructions, placements, typeNumber } from "./picking.js";
import { onSettings, paced } from "./settings.js";
import { drawMove, result, worded } from "./words.js";

const THINKING = 650; // milliseconds before an agent moves, for people to see its die
const BETWEEN_GAMES = 2500;

export class Play {
  game = null;
  moving = new Latest();

  /**
   * `onChange(game)` follows every new game and move, `onFinish(game)` the last move, and
   * `onNextGame(game)` the clearing of the grids between the games of a match.
   */
  constructor(listeners) {
    Object.assign(this, listeners);
    byId("pause").addEventListener("click", () => this.setPaused(!this.paused));
    byId("step").addEventListener("click", () => this.step());
    byId("next-game").addEventListener("click", () => this.nextGame());
    document.addEventListener("keydown", (event) => this.onKey(event));
    byId("show-rules").addEventListener("click", () => byId("rules").showModal());
    onSettings(() => {
      if (!this.game) return;
      this.drawWords();
      if (!this.busy) this.settle();
    });
    onReturn(() => this.game && this.setPaused(this.paused && !this.stalled));
  }

  /** Leaves whatever was going on, and sits down at `game`. `cleared`: Next game has been pressed. */
  begin(game, { paused = false, cleared = false } = {}) {
    this.moving.cancel();
    clearCoach();
    // `ended` is the move that ended a game of a match, for as long as its grids stay in view.
    const ended = game.last?.ending && !game.over && !cleared ? game.last : null;
    Object.assign(this, { game, paused, ended, log: game.history ?? [] });
    Object.assign(this, { busy: false, stalled: false, steps: 0, picked: null, hint: null });
    this.board = new Board(byId("play-board"), {
      playable: [0, 1].filter((seat) => !game.agents[seat]),
      onRow: (seat, row) => seat === this.game.board.mover && this.take(chooseRow(this.choices, this.picked, row)),
      onFace: (face, at) => this.take({ picked: { face, at } }),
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

  onKey(event) {
    const elsewhere = byId("play").hidden || document.querySelector("dialog[open]");
    if (elsewhere || !this.game || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Escape") this.take({ picked: null });
    if (event.repeat || !/^[1-9]$/.test(event.key)) return;
    this.take(typeNumber(this.choices, this.picked, Number(event.key), this.game.rules.open_hand));
  }

  /** Acts on a person's gesture, if it is a person's turn. */
  take({ action, picked = this.picked, hint = null }) {
    if (!this.choices.length) return;
    Object.assign(this, { picked, hint });
    this.draw();
    if (action !== undefined) this.move(action);
  }

  /** Pauses, and goes on by one move. A press that comes during a move waits its turn. */
  step() {
    this.steps += 1;
    this.setPaused(true);
  }

  /** Without an action, the agent whose turn it is moves. */
  async move(action) {
    if (this.busy || this.game.over) return;
    const { board, game } = this;
    clearTimeout(this.timer);
    interruptCoach();
    this.busy = true;
    byId("play-board").setAttribute("aria-busy", true);
    let answer;
    try {
      answer = await callGame(game, "moves", { turn: game.turn, action }, this.moving.next());
    } catch (error) {
      report(error);
      Object.assign(this, { busy: false, steps: 0 });
      const running = action === undefined && !this.paused;
      this.setPaused(action === undefined);
      this.stalled = running && error.status === 0; // so it goes on when the server does
      return;
    }
    if (action !== undefined) notify();
    const { move, game: next } = answer;
    this.game = next;
    if (next.over) this.onFinish(next);
    this.onChange(next);
    await animateMove(board, move);
    if (this.board !== board) return; // another game has begun meanwhile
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
    this.onNextGame(this.game);
    this.settle();
    animateRoll(this.board, before, this.game.board);
    byId("play-board").querySelector("button")?.focus({ preventScroll: true });
  }

  setPaused(paused) {
    Object.assign(this, { paused, stalled: false, steps: paused ? this.steps : 0 });
    if (this.busy) this.drawControls();
    else this.settle();
  }

  /** Shows the game at rest, and arranges whatever happens next without anyone's doing. */
  async settle() {
    const { game } = this;
    clearTimeout(this.timer);
    this.advice = null;
    this.draw();
    const goOn = () => (this.ended ? this.nextGame() : this.move());
    if (this.steps && !game.over) {
      this.steps -= 1;
      return goOn();
    }
    // Agents who are being watched wait for the coach, or its advice would never be seen.
    this.advice = await consult(game, this.ended, () => this.busy || this.settle());
    if (this.advice) this.draw();
    clearTimeout(this.timer);
    if (!this.paused && !game.over && (this.ended ? this.watching : !game.choices.length)) {
      this.timer = setTimeout(goOn, paced(this.ended ? BETWEEN_GAMES : THINKING));
    }
  }

  draw() {
    const { game, picked, advice, hint } = this;
    const scene = this.ended?.after ?? game.board;
    this.board.draw(scene, {
      open: placements(this.choices, picked).map((choice) => choice.row),
      faces: game.rules.open_hand ? this.choices.map((choice) => choice.face) : [],
      picked,
      advice,
    });
    byId("play-board").setAttribute("aria-busy", false);
    setText(byId("play-title"), rulesTitle(game.title + (game.seed === null ? "" : ` seed=${game.seed}`)));
    setText(byId("status"), hint ? worded(hint) : game.over ? result(scene) : scene.status);
    byId("status").classList.toggle("hint", Boolean(hint));
    const stopped = game.over || this.ended;
    const said = stopped ? [game.over && game.last.ending, game.last.reason] : [game.last?.announcement];
    setText(byId("reason"), said.filter(Boolean).join(" "));
    byId("reason").classList.toggle("announcing", game.rules.open_hand && !stopped);
    const idle = game.over || this.watching || this.ended;
    setText(byId("help"), idle ? "" : worded(instructions(this.choices, picked, game.rules.open_hand)));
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
    byId("transport").hidden = !this.watching && (over || !this.paused);
    byId("step").hidden = !this.watching;
    byId("pause").disabled = byId("step").disabled = over;
    const home = byId(this.watching ? "transport" : "play-options");
    if (byId("pace").parentNode !== home) home.append(byId("pace"));
    setText(byId("pause"), this.paused ? "Resume" : "Pause");
  }
}

const logLine = (move) => html("li", {}, drawMove(move));
