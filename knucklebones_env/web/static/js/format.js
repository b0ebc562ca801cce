// How numbers and rules are worded.

export const percent = (share) => `${(100 * share).toFixed(1)}%`;

export function signed(number, digits = 0) {
  const size = Math.abs(number).toFixed(digits);
  return Number(size) === 0 ? size : `${number > 0 ? "+" : "−"}${size}`;
}

/** A change in expected score, in percentage points. */
export const points = (change) => signed(100 * change, 1);

/** "Your" or "greedy's". */
export const whose = (name) => (name === "You" ? "Your" : `${name}'s`);

export const count = (number, one, many) => `${number} ${number === 1 ? one : many}`;

/** The server's "lines=true open_hand=true" as "lines · open hand". */
export const rulesTitle = (title) =>
  title.replaceAll("=true", "").replaceAll(" ", " · ").replace(/[_=]/g, " ");
