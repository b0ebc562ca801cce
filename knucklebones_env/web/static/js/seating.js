// Which game is on the table: a new one, one from a file, or one that was kept. None is ever dropped.

import { call, reopen } from "./api.js";
import { notify } from "./notice.js";
import { Play } from "./play.js";
import { readRecord } from "./records.js";
import { namesOf } from "./scorecard.js";
import { thisTab } from "./storage.js";
import { showView } from "./tabs.js";
import { underway, Unfinished } from "./unfinished.js";

const PERSON = /^(You|Player [12])$/;

export class Seating {
  kept = null; // all that it takes to go on with the game on the table, or to play it again

  /** `onFinish(game)` follows a game's last move. */
  constructor(scorecard, onFinish) {
    this.unfinished = new Unfinished((kept) => this.goBack(kept));
    this.play = new Play({
      onFinish,
      onChange: (game) => {
        // The record and not the id, so that a duplicated tab goes on with a game of its own.
        const before = this.kept.record;
        this.kept = { ...this.kept, record: game.record };
        thisTab.write("game", this.kept);
        this.unfinished.follow(game, this.kept, before);
        scorecard.follow(game);
      },
    });
  }

  get game() {
    return this.play.game;
  }

  /** This tab's game, or on a first visit a new one. Throws if it is worth trying again. */
  async sitDown({ rules, opponent }) {
    const kept = thisTab.read("game");
    const error = kept && (await this.resume(kept).catch((error) => error));
    if (this.game) return;
    if (error && error.status !== 400) throw error;
    await this.start({ rules, agents: [null, opponent] });
    if (error) notify(`The last game cannot go on here. ${error.message}`);
  }

  async start(request) {
    this.begin(await call("games", request), { first: request.first });
  }

  again() {
    return this.start({ rules: this.game.rules, agents: this.game.agents, first: this.kept.first });
  }

  async resume(kept) {
    let game = await reopen(kept).catch((error) => error);
    const changed = game.status === 400; // this server may lack the agent
    if (changed) game = await reopen({ ...kept, agents: null });
    if (game instanceof Error) throw game;
    this.begin(game, { first: kept.first, agents: kept.agents, paused: true, remarks: changed ? standIns(game) : [] });
  }

  goBack(kept) {
    return this.resume(kept).then(() => showView("play", { focus: true }), (error) => notify(error.message));
  }

  /** Resolves to the file's first game. A finished one does not take the place of a game in play. */
  async open(file, limit) {
    const { record, more } = await readRecord(file, limit);
    const game = await call("records", { record });
    const remarks = more ? [`${file.name} holds several games. This is the first.`] : [];
    if (game.over && underway(this.game)) notify(remarks[0]);
    else this.begin(game, { paused: true, remarks: [...remarks, ...standIns(game)] });
    return game;
  }

  /** `agents` are those who should have the seats, even if a person stands in for now. */
  begin(game, { first = null, agents = game.agents, paused = false, remarks = [] }) {
    const left = underway(this.game) && this.game.record !== game.record ? this.kept : null;
    this.kept = { first, agents, seed: game.seed };
    this.play.begin(game, { paused: paused && game.agents.every(Boolean) });
    const said = [...remarks, ...(left ? ["The unfinished game is kept under Scorecard."] : [])];
    notify(said.join(" "), left && { label: "Go back to it", run: () => this.goBack(left) });
  }
}

function standIns(game) {
  return namesOf(game)
    .filter((name, seat) => !game.over && !game.agents[seat] && !PERSON.test(name))
    .map((name) => `A person plays for ${name}, since this server has no such agent for these rules.`);
}
