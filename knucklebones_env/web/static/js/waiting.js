// Says what the page is waiting for, and for how long, once a request has been out for a while.

import { byId, setText } from "./dom.js";

const PATIENCE = 500; // milliseconds; a sign for every quick request would only flicker
const AWAITED = { moves: "the move", coach: "the coach", review: "the review", analysis: "the values" };
const pending = new Set();
let timer;

/** Gives what to call when the wait is over. */
export function waitFor(route) {
  const wait = { route, since: performance.now() };
  pending.add(wait);
  show();
  return () => {
    pending.delete(wait);
    show();
  };
}

function show() {
  const [oldest] = pending;
  const waited = oldest ? performance.now() - oldest.since : 0;
  const late = waited >= PATIENCE;
  byId("waiting").classList.toggle("shown", late);
  setText(byId("waiting-for"), late ? `Waiting for ${AWAITED[oldest.route] ?? "the server"}…` : "");
  setText(byId("waited"), waited < 2000 ? "" : ` ${Math.floor(waited / 1000)} s`);
  clearTimeout(timer);
  if (oldest) timer = setTimeout(show, PATIENCE / 2);
}
