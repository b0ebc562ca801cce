// The fields that choose the rules, as the new game dialog and the position editor both have them.

import { byId } from "./dom.js";
import { count } from "./format.js";
import { rewordPage } from "./words.js";

const SWITCHES = ["lines", "open_hand", "betting"];

/** An error in a player's words, which knows the field at fault. */
export const fault = (field, message) => Object.assign(new Error(message), { field });

/** The whole number in `field`, within the field's own min and max. */
export function readNumber(field, name) {
  if (field.value !== "" && field.validity.valid) return Number(field.value);
  const [low, high] = [field.min, field.max].map((limit) => Number(limit).toLocaleString("en"));
  throw fault(field, `${name} must be a whole number from ${low} to ${high}.`);
}

export class RuleFields {
  /** `betting` has the defaults of its options. `prefix` goes before each field's name. */
  constructor(frame, betting, prefix = "") {
    frame.replaceChildren(byId("rule-fields").content.cloneNode(true));
    this.defaults = betting;
    this.options = frame.querySelector(".betting-options");
    this.fields = {};
    for (const field of frame.querySelectorAll("[name]")) {
      this.fields[field.name] = field;
      field.name = prefix + field.name;
    }
    this.fields.betting.addEventListener("change", () => this.fold());
    rewordPage();
  }

  show(rules) {
    const shown = { ...this.defaults, ...rules };
    for (const name of SWITCHES) this.fields[name].checked = rules[name];
    for (const name of ["faces", "games", "stake"]) this.fields[name].value = shown[name];
    this.fields.purse.value = shown.purse.join(" ");
    this.fold();
  }

  fold() {
    this.options.hidden = this.options.disabled = !this.fields.betting.checked;
  }

  /** Throws a `fault`. */
  read() {
    const { faces, games, stake, purse } = this.fields;
    const rules = { faces: Number(faces.value) };
    for (const name of SWITCHES) rules[name] = this.fields[name].checked;
    if (!rules.betting) return rules;
    return {
      ...rules,
      games: readNumber(games, "The number of games"),
      stake: readNumber(stake, "The stake"),
      purse: readPurse(purse),
    };
  }
}

function readPurse(field) {
  const words = field.value.match(/[^\s,;[\]]+/g) ?? [];
  const stray = words.find((word) => !/^[1-9]$/.test(word));
  if (stray) {
    throw fault(field, `A die in the purse is worth 1 to 9, not “${stray.slice(0, 20)}”. Put a space between dice.`);
  }
  if (words.length < 9 || words.length > 18) {
    const held = count(words.length, "die", "dice");
    throw fault(field, `A purse holds 9 to 18 dice, and this one has ${held}. Type a number for each die.`);
  }
  return words.map(Number).sort((a, b) => a - b);
}
