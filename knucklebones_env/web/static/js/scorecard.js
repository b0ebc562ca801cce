// The running tally and the history of finished games. They live in the browser, shared by its tabs.

import { byId, html, notify, quiet, table } from "./dom.js";
import { count, rulesTitle } from "./format.js";
import { saveRecord } from "./records.js";
import { everyTab } from "./storage.js";

const KEPT_GAMES = 200; // the tally goes on counting games that have left the history
const WHEN = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" };

const namesOf = (game) => game.board.sides.map((side) => side.name);
const pairing = (game) => JSON.stringify([...namesOf(game), game.title]);
const isPair = (pair) => Array.isArray(pair) && pair.length === 2;
const isEntry = (entry) => isPair(entry?.names) && typeof entry.title === "string";

// Read afresh for each use, since another tab may have added a game.
function read() {
  const kept = everyTab.read("scorecard");
  const list = (entries, sound) =>
    Array.isArray(entries) ? entries.filter((entry) => isEntry(entry) && sound(entry)) : [];
  return {
    tallies: list(kept?.tallies, (tally) => [tally.wins, tally.draws, tally.losses].every(Number.isInteger)),
    games: list(kept?.games, (game) => isPair(game.scores) && typeof game.record === "string"),
  };
}

export class Scorecard {
  constructor(onReview) {
    this.onReview = onReview;
    window.addEventListener("storage", () => this.draw());
    byId("forget").addEventListener("click", () => {
      if (!confirm("Clear the tally and the history of games?")) return;
      everyTab.write("scorecard", {});
      this.draw();
    });
    this.draw();
  }

  get latestRecord() {
    return read().games[0]?.record;
  }

  add(game) {
    const { tallies, games } = read();
    const [key, entry] = [pairing(game), { names: namesOf(game), title: game.title }];
    const tally = tallies.find((each) => each.key === key) ?? { ...entry, key, wins: 0, draws: 0, losses: 0 };
    const [reward] = game.rewards;
    tally[["losses", "draws", "wins"][reward + 1]] += 1;
    const scores = game.board.sides.map((side) => side.worth ?? side.score);
    games.unshift({ ...entry, scores, reward, record: game.record, time: Date.now() });
    const saved = everyTab.write("scorecard", {
      tallies: [tally, ...tallies.filter((each) => each !== tally)],
      games: games.slice(0, KEPT_GAMES),
    });
    if (!saved) notify("This browser's storage is full or off, so the scorecard will not outlast the page.");
    this.draw();
  }

  /** Shows beside the board how the players of `game` stand. */
  follow(game) {
    if (this.following === pairing(game)) return;
    this.following = pairing(game);
    this.draw();
  }

  draw() {
    const { tallies, games } = read();
    const current = tallies.find((tally) => tally.key === this.following);
    byId("running-tally").textContent = current ? summary(current) : "";
    byId("forget").hidden = !tallies.length;
    byId("history-card").hidden = !games.length;
    const counts = tallies.map((tally) => [players(tally), tally.wins, tally.draws, tally.losses]);
    byId("tally").replaceChildren(
      counts.length
        ? table(["Players", "Won", "Drawn", "Lost"], counts)
        : quiet("Finish a game, and it is counted here."),
    );
    byId("history").replaceChildren(table(["Game", "Result", "Record"], games.map((game) => this.line(game))));
  }

  line(game) {
    const when = new Date(game.time).toLocaleString([], WHEN);
    const [word, tone] = { 1: ["Won", "good"], "-1": ["Lost", "bad"] }[game.reward] ?? ["Drawn"];
    const button = (text, onclick) => html("button", { "aria-label": `${text} the game of ${when}`, onclick }, text);
    const buttons = [button("Review", () => this.onReview(game.record)), button("Save", () => saveRecord(game.record))];
    return [
      [...players(game), html("span", { class: "quiet" }, when)],
      [html("b", { class: tone }, word), html("span", { class: "quiet" }, game.scores.join("–"))],
      html("div", { class: "buttons" }, buttons),
    ];
  }
}

function players({ names, title }) {
  return [names.join(" against "), html("span", { class: "quiet" }, rulesTitle(title))];
}

function summary({ names, wins, draws, losses }) {
  const drawn = draws ? `, with ${count(draws, "draw", "draws")}` : "";
  return `Games won: ${names[0]} ${wins}, ${names[1]} ${losses}${drawn}.`;
}
