// Joins the views, and sits down at this tab's game.

import { call, RETRY } from "./api.js";
import { byId } from "./dom.js";
import { Editor } from "./editor.js";
import { report } from "./notice.js";
import { ignoreRepeats } from "./once.js";
import { saveRecord } from "./records.js";
import { Review } from "./review.js";
import { Scorecard } from "./scorecard.js";
import { Seating } from "./seating.js";
import { initSettings, onSettings } from "./settings.js";
import { Setup } from "./setup.js";
import { initTabs, showView, shownView } from "./tabs.js";
import { underway } from "./unfinished.js";
import { rewordPage } from "./words.js";

initSettings();
onSettings(rewordPage);
rewordPage();
ignoreRepeats();
const review = new Review(onTheTable);
const scorecard = new Scorecard(showReview);
const seating = new Seating(scorecard, {
  onChange: () => (byId("editor-copy").disabled = seating.game.over),
  onFinish: (game) => {
    scorecard.add(game);
    if (!game.agents.every(Boolean)) review.choose(null);
  },
});
let setup;
let editor;
initTabs(fill);
sitDown();

async function sitDown() {
  try {
    const answer = await call("setup");
    await seating.sitDown(answer);
    setup = answer;
  } catch (error) {
    report(error, "Your game is kept.");
    setTimeout(sitDown, RETRY);
    return;
  }
  const dialog = new Setup(setup.betting, (request) => seating.start(request), () => seating.arriving.cancel());
  const on = (id, type, work) => {
    byId(id).disabled = false;
    byId(id).addEventListener(type, () => Promise.resolve(work()).catch(report));
  };
  on("new-game", "click", () => dialog.open({ ...seating.game, first: seating.kept.first }, underway(seating.game)));
  on("again", "click", playAgain);
  on("to-review", "click", () => showReview(onTheTable()));
  on("save", "click", () => saveRecord(seating.game.record));
  on("open", "click", () => byId("file").click());
  on("file", "change", () => openFile(byId("file")));
  fill(shownView());
}

function fill(view) {
  if (view === "scorecard") seating.unfinished.draw();
  if (!setup) return;
  if (view === "editor") (editor ??= new Editor(setup.betting, () => seating.game)).update();
  if (view === "review") review.open();
}

/** What to review unless someone has chosen otherwise. */
function onTheTable() {
  const { game } = seating;
  if (!game?.turn) return scorecard.find();
  if (!game.over) return { record: game.record, label: "The game in play", live: true };
  return scorecard.find(game.record) ?? { record: game.record, label: "A saved game" };
}

function showReview(subject) {
  review.choose(subject);
  showView("review", { focus: true });
}

async function playAgain() {
  await seating.again();
  (byId("play-board").querySelector("button") ?? byId("pause")).focus({ preventScroll: true });
}

async function openFile(input) {
  const [file] = input.files;
  input.value = ""; // so that the same file can be chosen again
  if (!file) return;
  try {
    const game = await seating.open(file, setup.body_bytes);
    if (game.over) showReview({ record: game.record, label: file.name });
    scrollTo(0, 0);
  } catch (error) {
    report(error, `${file.name} was not opened.`);
  }
}
