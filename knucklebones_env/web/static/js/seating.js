// Which game is on the table: a new one, one from a file, or one that was kept. None is ever dropped.

import { call, Latest, reopen } from "./api.js";
import { notify, report } from "./notice.js";
import { Play } from "./play.js";
import { readRecord } from "./records.js";
import { namesOf } from "./scorecard.js";
import { thisTab } from "./storage.js";
import { showView } from "./tabs.js";
import { underway, Unfinished } from "./unfinished.js";

const PERSON = /^(You|Player [12])$/;

export class Seating {
  kept = null; // all that it takes to go on with the game on the table, or to play it again
  arriving = new Latest(); // of the games that someone asks for, the last takes the table

  /** `onChange()` follows every new game and move, and `onFinish(game)` a game's last move. */
  constructor(scorecard, { onChange, onFinish }) {
    this.unfinished = new Unfinished((kept) => this.goBack(kept));
    this.play = new Play({
      onFinish,
      onNextGame: (game) => this.keep(game, { cleared: game.turn }),
      onChange: (game) => {
        // The record and not the id, so that a duplicated tab goes on with a game of its own.
        this.keep(game, { record: game.record });
        scorecard.follow(game);
        onChange();
      },
    });
  }

  get game() {
    return this.play.game;
  }

  keep(game, changes) {
    const before = this.kept.record;
    this.kept = { ...this.kept, ...changes };
    thisTab.write("game", this.kept);
    this.unfinished.follow(game, this.kept, before);
  }

  /** This tab's game, or on a first visit a new one. Throws if it is worth trying again. */
  async sitDown({ rules, opponent }) {
    const kept = thisTab.read("game");
    const error = kept && (await this.resume(kept).catch((error) => error));
    if (this.game) return;
    if (error && error.status !== 400) throw error;
    this.begin(await call("games", { rules, agents: [null, opponent] }), {});
    if (error) notify(`The last game cannot go on here. ${error.message}`);
  }

  async start(request) {
    this.begin(await call("games", request, this.arriving.next()), { first: request.first });
  }

  again() {
    return this.start({ rules: this.game.rules, agents: this.game.agents, first: this.kept.first });
  }

  async resume(kept, signal) {
    let game = await reopen(kept, signal).catch((error) => error);
    const changed = game.status === 400; // this server may lack the agent
    if (changed) game = await reopen({ ...kept, agents: null }, signal);
    if (game instanceof Error) throw game;
    const { first, agents, cleared } = kept;
    this.begin(game, { first, agents, cleared, paused: true, remarks: changed ? standIns(game) : [] });
  }

  goBack(kept) {
    return this.resume(kept, this.arriving.next()).then(() => showView("play", { focus: true }), report);
  }

  /** Resolves to the file's first game. A finished one does not take the place of a game in play. */
  async open(file, limit) {
    const { record, more } = await readRecord(file, limit);
    const game = await call("records", { record }, this.arriving.next());
    const remarks = more ? [`${file.name} holds several games. This is the first.`] : [];
    if (game.over && underway(this.game)) notify(remarks[0]);
    else this.begin(game, { paused: true, remarks: [...remarks, ...standIns(game)] });
    return game;
  }

  /**
   * `agents` are those who should have the seats, even if a person stands in for now. `cleared` is
   * the turn at which Next game was last pressed.
   */
  begin(game, { first = null, agents = game.agents, cleared = null, paused = false, remarks = [] }) {
    const left = underway(this.game) && this.game.record !== game.record ? this.kept : null;
    this.kept = { first, agents, cleared, seed: game.seed };
    this.play.begin(game, { paused: paused && game.agents.every(Boolean), cleared: cleared === game.turn });
    const said = [...remarks, ...(left ? ["The unfinished game is kept under Scorecard."] : [])];
    const action = left && { label: "Go back to it", run: () => this.goBack(left) };
    notify(said.join(" "), { action, aside: !remarks.length });
  }
}

function standIns(game) {
  return namesOf(game)
    .filter((name, seat) => !game.over && !game.agents[seat] && !PERSON.test(name))
    .map((name) => `A person plays for ${name}, since this server has no such agent for these rules.`);
}
