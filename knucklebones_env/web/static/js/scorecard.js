// The running tally and the history of finished games. They live in the browser, shared by its tabs.
// An entry is told from the side of its first name, which is the person's if just one played.

import { byId, html, quiet, table } from "./dom.js";
import { count, rulesTitle, turned, when } from "./format.js";
import { notify } from "./notice.js";
import { saveRecord } from "./records.js";
import { everyTab } from "./storage.js";

const KEPT_GAMES = 200; // the tally goes on counting games that have left the history
const OUTCOMES = ["losses", "draws", "wins"];

export const namesOf = (game) => game.board.sides.map((side) => side.name);
export const isEntry = (entry) => isPair(entry?.names) && typeof entry.title === "string";
const isPair = (pair) => Array.isArray(pair) && pair.length === 2;
const entryOf = (game) => ({ names: turned(namesOf(game), game.side), title: game.title });
const isMatch = (title) => title.includes("betting=true");
const pairing = ({ names, title }) => JSON.stringify([...names, title]);

// Read afresh for each use, since another tab may have added a game.
function read() {
  const kept = everyTab.read("scorecard");
  const list = (entries, sound) =>
    Array.isArray(entries) ? entries.filter((entry) => isEntry(entry) && sound(entry)) : [];
  // Version 0.1.0 stored everything from the first seat's side.
  const backwards = ({ names }) => names[1] === "You" && names[0] !== "You";
  const tallies = [];
  for (const tally of list(kept?.tallies, (each) => OUTCOMES.every((name) => Number.isInteger(each[name])))) {
    const [wins, losses] = turned([tally.wins, tally.losses], backwards(tally));
    addTo(tallies, { names: turned(tally.names, backwards(tally)), title: tally.title }, [losses, tally.draws, wins]);
  }
  const games = list(kept?.games, (game) => isPair(game.scores) && typeof game.record === "string").map((game) =>
    backwards(game) ? { ...game, names: turned(game.names, 1), scores: turned(game.scores, 1), reward: -game.reward } : game,
  );
  return { tallies, games };
}

function addTo(tallies, entry, counts) {
  let tally = tallies.find((each) => pairing(each) === pairing(entry));
  if (!tally) tallies.push((tally = { ...entry, wins: 0, draws: 0, losses: 0 }));
  OUTCOMES.forEach((name, at) => (tally[name] += counts[at]));
  return tally;
}

const subjectOf = (game) => game && { record: game.record, label: `Finished ${when(game.time)}` };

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

  /** The finished game with this record, or with none given the latest, as the review takes it. */
  find(record) {
    return subjectOf(read().games.find((game) => !record || game.record === record));
  }

  add(game) {
    const { tallies, games } = read();
    const [entry, reward] = [entryOf(game), game.rewards[game.side]];
    const tally = addTo(tallies, entry, [-1, 0, 1].map((each) => Number(each === reward)));
    const scores = turned(game.board.sides, game.side).map((side) => side.worth ?? side.score);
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
    if (this.following === pairing(entryOf(game))) return;
    this.following = pairing(entryOf(game));
    this.draw();
  }

  draw() {
    const { tallies, games } = read();
    const current = tallies.find((tally) => pairing(tally) === this.following);
    byId("running-tally").textContent = current ? summary(current) : "";
    byId("forget").hidden = !tallies.length;
    byId("history-card").hidden = !games.length;
    const counts = tallies.map((tally) => [players(tally), tally.wins, tally.draws, tally.losses]);
    byId("tally").replaceChildren(
      counts.length
        ? table(["For the first player named", "Won", "Drawn", "Lost"], counts)
        : quiet("Finish a game, and it is counted here."),
    );
    byId("history").replaceChildren(table(["Players", "Result", "Record"], games.map((game) => this.line(game))));
  }

  line(game) {
    const button = (text, onclick) =>
      html("button", { "aria-label": `${text} the ${isMatch(game.title) ? "match" : "game"} of ${when(game.time)}`, onclick }, text);
    const buttons = [button("Review", () => this.onReview(subjectOf(game))), button("Save", () => saveRecord(game.record))];
    return [
      [...players(game), html("span", { class: "quiet" }, when(game.time))],
      [outcome(game), html("span", { class: "quiet" }, game.scores.join("–"))],
      html("div", { class: "buttons" }, buttons),
    ];
  }
}

export function players({ names, title }) {
  return [names.join(" against "), html("span", { class: "quiet" }, rulesTitle(title) + (isMatch(title) ? " · match" : ""))];
}

function outcome({ names, reward }) {
  if (!reward) return html("b", {}, "Drawn");
  if (names[0] !== "You") return html("b", {}, `${names[reward > 0 ? 0 : 1]} won`);
  return html("b", { class: reward > 0 ? "good" : "bad" }, reward > 0 ? "You won" : "You lost");
}

function summary({ names, title, wins, draws, losses }) {
  const drawn = draws ? `, with ${count(draws, "draw", "draws")}` : "";
  return `${isMatch(title) ? "Matches" : "Games"} won: ${names[0]} ${wins}, ${names[1]} ${losses}${drawn}.`;
}
