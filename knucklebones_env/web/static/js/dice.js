import { svg } from "./dom.js";

// Places on a three by three grid, row by row.
const PIPS = [[4], [2, 6], [2, 4, 6], [0, 2, 6, 8], [0, 2, 4, 6, 8], [0, 2, 3, 5, 6, 8]];

export const FACES = PIPS.map((_, at) => at + 1);

/** `match` is 2 for a die in a double, and 3 for one in a triple. */
export function drawDie(face, match = 1) {
  const pips = PIPS[face - 1].map((place) =>
    svg("circle", { cx: 28 + 22 * (place % 3), cy: 28 + 22 * Math.floor(place / 3), r: 8.5 }),
  );
  const rings = [5.5, 10.5].slice(0, match - 1).map((inset) => {
    const side = 100 - 2 * inset;
    return svg("rect", { x: inset, y: inset, width: side, height: side, rx: 19 - inset });
  });
  const attributes = { class: `die match-${match}`, viewBox: "0 0 100 100", "data-face": face };
  return svg("svg", { ...attributes, "aria-hidden": "true" }, rings, pips);
}
