// The page's one message: an error, or a remark on the game that has just been opened.

import { onAnswer, onReturn } from "./api.js";
import { byId, prose } from "./dom.js";

let cause = null;

/**
 * Shows a message, with a button for any `action`. With none, takes the last one away.
 * An `aside` asks for no attention, so it goes beside the game in play.
 */
export function notify(message = "", { action = null, aside = false } = {}) {
  cause = null;
  const home = aside ? byId("beside") : document.querySelector("main");
  if (byId("notice").parentNode !== home) home.prepend(byId("notice"));
  byId("notice").hidden = !message;
  byId("notice-text").replaceChildren(...prose(message));
  byId("notice-action").hidden = !action;
  byId("notice-action").textContent = action?.label ?? "";
  byId("notice-action").onclick = action?.run;
}

/** Shows an error for as long as it holds: until the server is back, or a request like it succeeds. */
export function report(error, preface = "") {
  notify(`${preface} ${error.message}`.trim());
  cause = error;
}

byId("notice-close").addEventListener("click", () => notify());
onReturn(() => cause?.status === 0 && notify());
onAnswer((route) => cause?.route === route && notify());
