// Every game that has been begun and not finished, so that neither another game nor a closed tab loses it.

import { byId, html, table } from "./dom.js";
import { count, turned, when } from "./format.js";
import { saveRecord } from "./records.js";
import { isEntry, namesOf, players } from "./scorecard.js";
import { everyTab } from "./storage.js";

const KEPT_GAMES = 50;

function read() {
  const kept = everyTab.read("unfinished");
  return Array.isArray(kept) ? kept.filter((entry) => isEntry(entry) && typeof entry.record === "string") : [];
}

/** Whether there is anything to lose. An agent's opening move alone is not. */
export const underway = (game) =>
  Boolean(game && !game.over && game.turn && (game.turn > 1 || !game.agents[game.last.mover]));

export class Unfinished {
  constructor(onResume) {
    this.onResume = onResume;
    window.addEventListener("storage", () => byId("scorecard").hidden || this.draw());
  }

  /** Notes that this tab's game is now `game`, which `kept` reopens, and was `before` a move ago. */
  follow(game, kept, before) {
    this.current = game.record;
    const others = read().filter(({ record }) => record !== before && record !== game.record);
    const entry = { ...kept, names: turned(namesOf(game), game.side), title: game.title, turn: game.turn };
    const entries = underway(game) ? [{ ...entry, time: Date.now() }, ...others] : others;
    everyTab.write("unfinished", entries.slice(0, KEPT_GAMES));
  }

  draw() {
    const entries = read().filter(({ record }) => record !== this.current);
    byId("unfinished-card").hidden = !entries.length;
    byId("unfinished").replaceChildren(table(["Players", "Record"], entries.map((entry) => this.line(entry))));
  }

  line(entry) {
    const drop = () => {
      if (!confirm("Discard this unfinished game?")) return;
      everyTab.write("unfinished", read().filter(({ record }) => record !== entry.record));
      this.draw();
    };
    const actions = { Resume: () => this.onResume(entry), Save: () => saveRecord(entry.record), Discard: drop };
    const buttons = Object.entries(actions).map(([text, onclick]) =>
      html("button", { "aria-label": `${text} the unfinished game of ${when(entry.time)}`, onclick }, text),
    );
    const progress = html("span", { class: "quiet" }, `${count(entry.turn, "move", "moves")}, ${when(entry.time)}`);
    return [[...players(entry), progress], html("div", { class: "buttons" }, buttons)];
  }
}
