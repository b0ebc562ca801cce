// A row that is drawn upright is called a column, everywhere. So no text may say "column" itself.

import { html } from "./dom.js";
import { settings } from "./settings.js";

/** For text with no player's name in it. */
export const worded = (text) =>
  settings.columns ? text.replace(/\brow(?=s?\b)/g, "column").replace(/\bRow(?=s?\b)/g, "Column") : text;

export const rowName = (row) => worded(`Row ${row + 1}`);

/** The server's words for a move. Only their own "in row" changes, whatever the players are called. */
export const moveText = (text) => text.replace(/ puts? a \d in row \d/, worded);

/** A move, why its scores and purses changed, and any game, round or turn that ended with it. */
export function drawMove({ text, changes, reason, ending, announcement }) {
  const outcome = [ending, reason, announcement].filter(Boolean).join(" ");
  return [
    html("span", { class: "deed" }, moveText(text)),
    ...changes.map((change) => html("span", { class: "change" }, ` ${change}`)),
    ...(outcome ? [html("b", {}, ` ${outcome}`)] : []),
  ];
}

/** A finished episode's scene, with the figures that decided it. */
export function result({ sides, status }) {
  const [high, low] = sides.map((side) => side.worth ?? side.score).sort((a, b) => b - a);
  return `${status.slice(0, -1)}, ${high} to ${low}${sides[0].worth === null ? "" : " in worth"}.`;
}

/** Rewrites the page's fixed texts that are marked data-worded. */
export function rewordPage() {
  for (const element of document.querySelectorAll("[data-worded]")) {
    element.dataset.worded ||= element.textContent;
    element.textContent = worded(element.dataset.worded);
  }
}
