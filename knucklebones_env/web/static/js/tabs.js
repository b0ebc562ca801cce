// The four views, as ARIA tabs.

import { byId } from "./dom.js";

const tabs = [...document.querySelectorAll("[role=tab]")];
const viewOf = (tab) => tab.getAttribute("aria-controls");

export function showView(view, { focus = false } = {}) {
  for (const tab of tabs) {
    const chosen = viewOf(tab) === view;
    tab.setAttribute("aria-selected", chosen);
    tab.tabIndex = chosen ? 0 : -1;
    byId(viewOf(tab)).hidden = !chosen;
    if (chosen && focus) tab.focus();
  }
}

/** `onChoose(view)` is called when someone picks a tab. */
export function initTabs(onChoose) {
  const choose = (tab) => {
    showView(viewOf(tab), { focus: true });
    onChoose(viewOf(tab));
  };
  tabs.forEach((tab, at) => {
    tab.addEventListener("click", () => choose(tab));
    tab.addEventListener("keydown", (event) => {
      const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
      if (next === undefined) return;
      event.preventDefault();
      choose(tabs.at(next % tabs.length));
    });
  });
  showView("play");
}
