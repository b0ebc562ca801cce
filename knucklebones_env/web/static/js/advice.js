// Each row's expected score, as the coach and the position editor show it.

import { html, quiet } from "./dom.js";
import { percent } from "./format.js";
import { settings } from "./settings.js";

export const rowName = (row) => `${settings.columns ? "Column" : "Row"} ${row + 1}`;

export function exactness(exact) {
  const source = exact ? "From the solved game." : "From the champion's net.";
  return [html("span", { class: "tag" }, exact ? "Exact" : "Estimate"), " ", source];
}

/** `extra(row)` may add a control to each row that is not full. */
export function drawAdvice({ values, best, exact }, extra = () => null) {
  const lines = values.map((value, row) => {
    const bar = html("span", {});
    bar.style.setProperty("--share", value ?? 0);
    return html(
      "li",
      { class: best.includes(row) ? "best" : null },
      html("span", { class: "label" }, rowName(row)),
      html("span", { class: "bar" }, bar),
      html("span", { class: "figure" }, value === null ? "full" : percent(value)),
      best.includes(row) && html("span", { class: "unseen" }, "the best"),
      value !== null && extra(row),
    );
  });
  return [html("ul", { class: "advice" }, lines), quiet(exactness(exact))];
}
