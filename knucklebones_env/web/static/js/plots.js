// What a review's charts show, from the side of player `side`. Point n is the game after move n.

import { percent, signed } from "./format.js";

export function expectedScores({ steps, split }, side) {
  const values = [split.start, ...steps.map((step) => step.judgement.expected)].map((value) => (side ? 1 - value : value));
  const ticks = [[0, "0%"], [0.5, "50%"], [1, "100%"]];
  return { values, ticks, games: gameStarts(steps), label: describe(values, percent) };
}

/** In score, or with betting in worth. */
export function leads({ steps }, side) {
  const [first, second] = steps[0].board.sides.map((each) => each.worth ?? each.score);
  const values = [first - second, ...steps.map((step) => step.lead)].map((lead) => (side ? -lead : lead));
  const reach = 10 * Math.ceil(Math.max(1, ...values.map(Math.abs)) / 10);
  const ticks = [-reach, 0, reach].map((lead) => [lead, signed(lead)]);
  return { values, ticks, games: gameStarts(steps), label: describe(values, signed) };
}

function gameStarts(steps) {
  if (steps[0].board.sides[0].worth === null) return [];
  return [...steps.keys()].filter((at) => at === 0 || steps[at - 1].reason);
}

function describe(values, worded) {
  const [first, low, high, last] = [values[0], Math.min(...values), Math.max(...values), values.at(-1)];
  return (
    `A line over ${values.length - 1} moves. It starts at ${worded(first)}, ranges from ` +
    `${worded(low)} to ${worded(high)}, and ends at ${worded(last)}.`
  );
}
