// The message that floats over the foot of the page.

import { onReturn } from "./api.js";
import { byId } from "./dom.js";

let aboutTheServer = false;

/** Shows a message, with a button for any `action`. With none, takes the last one away. */
export function notify(message = "", action = null) {
  aboutTheServer = false;
  byId("notice").hidden = !message;
  byId("notice-text").textContent = message;
  byId("notice-action").hidden = !action;
  byId("notice-action").textContent = action?.label ?? "";
  byId("notice-action").onclick = action?.run;
}

export function report(error, preface = "") {
  notify(`${preface} ${error.message}`.trim());
  aboutTheServer = error.status === 0;
}

byId("notice-close").addEventListener("click", () => notify());
onReturn(() => aboutTheServer && notify());
