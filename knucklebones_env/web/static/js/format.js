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

/** "a", "a or b", "a, b or c". */
export const either = (items) => [items.slice(0, -1).join(", "), items.at(-1)].filter(Boolean).join(" or ");

export const when = (time) =>
  new Date(time).toLocaleString([], { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

/** A pair with player 0's first, as one with `seat`'s first; or the other way round. */
export const turned = (pair, seat) => (seat ? [pair[1], pair[0]] : pair);

/** Each different number of `list`, lowest first, with how often it comes. */
export const counted = (list) =>
  [...new Set(list)].sort((a, b) => a - b).map((item) => [item, list.filter((each) => each === item).length]);

/** "3 dice worth 1 each, 1 worth 5". */
export function purseContents(purse) {
  const parts = counted(purse).map(
    ([worth, dice], at) => `${at ? dice : count(dice, "die", "dice")} worth ${worth}${dice > 1 && !at ? " each" : ""}`,
  );
  return parts.join(", ");
}
