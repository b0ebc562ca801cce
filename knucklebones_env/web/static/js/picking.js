// How a person's keys and clicks become one of the server's choices, or else a hint.
// Each gesture gives the `action` to take, the die now `picked`, or a `hint`.

import { THREE } from "./advice.js";
import { either } from "./format.js";

const facesOf = (choices) => [...new Set(choices.map((choice) => choice.face))];

/** The choices left by the picked die. A hand of one face needs no picking. */
export const placements = (choices, picked) =>
  facesOf(choices).length === 1 ? choices : choices.filter((choice) => choice.face === picked?.face);

export function chooseRow(choices, picked, row) {
  if (!choices.some((choice) => choice.row === row)) return { hint: `Row ${row + 1} is full.` };
  const choice = placements(choices, picked).find((each) => each.row === row);
  return choice ? { action: choice.action } : { hint: "First choose a die." };
}

/**
 * With open hand, a number that is in the hand picks that die, even if there is no other face:
 * someone who types "2 3" by habit must not see the 2 land in row 2.
 */
export function typeNumber(choices, picked, number, openHand) {
  const faces = facesOf(choices);
  const isRow = THREE.includes(number - 1);
  if (openHand && faces.includes(number) && !(picked && isRow)) return { picked: { face: number } };
  if (isRow && placements(choices, picked).length) return chooseRow(choices, picked, number - 1);
  return { hint: openHand ? `You hold no ${number}.` : "Press 1, 2 or 3." };
}

/** What a person can do next, in words. */
export function instructions(choices, picked, openHand) {
  const [only, another] = facesOf(choices);
  if (!openHand) return "Choose one of your rows, or press 1, 2 or 3.";
  if (picked) return `Choose a row for the ${picked.face}, or press 1, 2 or 3. Esc puts it back.`;
  if (another || !only) return "Choose a die and then a row, or type a face and then a row.";
  const keys = THREE.map((row) => (row + 1 === only ? `${only} twice` : row + 1));
  return `Choose a row for the ${only}, or press ${either(keys)}.`;
}
