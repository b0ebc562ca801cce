// Joins the views, and sits down at this tab's game.

import { call } from "./api.js";
import { byId, notify } from "./dom.js";
import { Editor } from "./editor.js";
import { Play } from "./play.js";
import { readRecord, saveRecord } from "./records.js";
import { Review } from "./review.js";
import { Scorecard } from "./scorecard.js";
import { initSettings } from "./settings.js";
import { initSetup, openSetup } from "./setup.js";
import { thisTab } from "./storage.js";
import { initTabs, showView } from "./tabs.js";

initSettings();
const review = new Review();
const editor = new Editor();
const scorecard = new Scorecard(showReview);
const play = new Play({
  onFinish: (game) => scorecard.add(game),
  onChange: (game) => {
    // The record and not the id, so that a duplicated tab goes on with a game of its own.
    thisTab.write("game", { record: game.record, agents: game.agents });
    scorecard.follow(game);
  },
});
initTabs((view) => {
  if (view === "editor") editor.update();
  if (view === "review") review.open(play.game?.turn ? play.game.record : scorecard.latestRecord);
});
initSetup(start);
byId("notice-close").addEventListener("click", () => notify());
sitDown().catch((error) => notify(error.message));

async function sitDown() {
  const setup = await call("setup");
  const kept = thisTab.read("game");
  const resumed = kept && (await call("records", kept).catch((error) => error));
  if (resumed?.id) play.begin(resumed, { paused: resumed.agents.every(Boolean) });
  else await start({ rules: setup.rules, agents: [null, setup.opponent] });
  if (resumed instanceof Error) notify(`The last game cannot go on. ${resumed.message}`);

  const on = (id, type, work) =>
    byId(id).addEventListener(type, () => Promise.resolve(work()).catch((error) => notify(error.message)));
  on("new-game", "click", () => openSetup(play.game, setup.betting));
  on("again", "click", playAgain);
  on("to-review", "click", () => showReview(play.game.record));
  on("save", "click", () => saveRecord(play.game.record));
  on("open", "click", () => byId("file").click());
  on("file", "change", () => openFile(byId("file"), setup.body_bytes));
}

async function start(request) {
  play.begin(await call("games", request));
  notify();
}

async function playAgain() {
  await start({ rules: play.game.rules, agents: play.game.agents });
  (byId("play-board").querySelector("button") ?? byId("pause")).focus({ preventScroll: true });
}

function showReview(record) {
  showView("review", { focus: true });
  review.open(record);
}

async function openFile(input, limit) {
  const [file] = input.files;
  input.value = ""; // so that the same file can be chosen again
  if (!file) return;
  try {
    const { record, more } = await readRecord(file, limit);
    const game = await call("records", { record });
    play.begin(game, { paused: game.agents.every(Boolean) });
    notify(more ? `${file.name} holds several games. This is the first.` : "");
    if (game.over) showReview(game.record);
  } catch (error) {
    notify(`${file.name} was not opened. ${error.message}`);
  }
}
