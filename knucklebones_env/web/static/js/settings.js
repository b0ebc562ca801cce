// Preferences. Each control with data-setting shows one, and the last choice is kept.

import { everyTab } from "./storage.js";

const PACES = { slow: 2, normal: 1, fast: 0.4, instant: 0 };
const listeners = [];

export const settings = { columns: false, coach: false, pace: "normal" };

/** A time in milliseconds, at the chosen pace. */
export const paced = (time) => time * PACES[settings.pace];

export const onSettings = (listener) => listeners.push(listener);

export function initSettings() {
  const kept = everyTab.read("settings") ?? {};
  settings.columns = kept.columns === true;
  settings.coach = kept.coach === true;
  if (Object.hasOwn(PACES, kept.pace)) settings.pace = kept.pace;

  const controls = document.querySelectorAll("[data-setting]");
  const property = (control) => (control.type === "checkbox" ? "checked" : "value");
  const show = () => {
    for (const control of controls) control[property(control)] = settings[control.dataset.setting];
    document.body.classList.toggle("columns", settings.columns);
  };
  for (const control of controls) {
    control.addEventListener("change", () => {
      settings[control.dataset.setting] = control[property(control)];
      everyTab.write("settings", settings);
      show();
      for (const listener of listeners) listener();
    });
  }
  show();
}
