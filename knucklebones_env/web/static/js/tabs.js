// The four views, as ARIA tabs. A reload comes back to the one that was shown.

import { byId } from "./dom.js";
import { thisTab } from "./storage.js";

const tabs = [...document.querySelectorAll("[role=tab]")];
const viewOf = (tab) => tab.getAttribute("aria-controls");
let onShow;

export const shownView = () => tabs.map(viewOf).find((view) => view === thisTab.read("view")) ?? "play";

export function showView(view, { focus = false } = {}) {
  thisTab.write("view", view);
  for (const tab of tabs) {
    const chosen = viewOf(tab) === view;
    tab.setAttribute("aria-selected", chosen);
    tab.tabIndex = chosen ? 0 : -1;
    byId(viewOf(tab)).hidden = !chosen;
    if (chosen && focus) tab.focus();
  }
  onShow(view);
}

/** `listener(view)` is called whenever a view is shown. */
export function initTabs(listener) {
  onShow = listener;
  const choose = (tab) => showView(viewOf(tab), { focus: true });
  tabs.forEach((tab, at) => {
    tab.addEventListener("click", () => choose(tab));
    tab.addEventListener("keydown", (event) => {
      const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
      if (next === undefined) return;
      event.preventDefault();
      choose(tabs.at(next % tabs.length));
    });
  });
  showView(shownView());
}
