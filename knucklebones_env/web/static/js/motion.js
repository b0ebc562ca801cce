// Animations of a board. None runs at the instant pace, or for someone who asks for less motion.

import { drawDie } from "./dice.js";
import { paced } from "./settings.js";

const lessMotion = matchMedia("(prefers-reduced-motion: reduce)");

function animate(element, frames, time, options = {}) {
  const duration = lessMotion.matches ? 0 : paced(time);
  if (!element || !duration) return Promise.resolve();
  element.animate(frames, { duration, easing: "ease-out", ...options });
  // A timer, since a browser may never finish an animation in a tab that is out of view.
  return new Promise((resolve) => setTimeout(resolve, duration));
}

/** Carries the die from the hand to its cell, and then knocks out the dice that it removes. */
export async function animateMove(board, move) {
  const side = board.sides[move.mover];
  const die = drawDie(move.face);
  side.rows[move.row].slots[move.cell].replaceChildren(die);
  const held =
    side.hand.querySelector("[aria-pressed=true] .die") ??
    side.hand.querySelector(`[data-face="${move.face}"]`);
  const [from, to] = [held, die].map((each) => each.getBoundingClientRect());
  held.style.visibility = "hidden";
  const flight = [`${from.x - to.x}px ${from.y - to.y}px`, "0 0"];
  await animate(die, { translate: flight, zIndex: [2, 2] }, 260);

  const facing = board.sides[1 - move.mover].rows[move.row].slots;
  const struck = { backgroundColor: "#f0695a" };
  const frames = [
    { rotate: "0deg" },
    { ...struck, rotate: "-9deg", offset: 0.15 },
    { ...struck, rotate: "9deg", offset: 0.3 },
    { ...struck, rotate: "-6deg", scale: 1.12, opacity: 1, offset: 0.5 },
    { ...struck, rotate: "80deg", scale: 0.1, opacity: 0 },
  ];
  const options = { id: "removal", easing: "ease-in", fill: "forwards" };
  await Promise.all(move.removed.map((cell) => animate(facing[cell].firstChild, frames, 620, options)));
}

/** Tumbles the dice of every hand that has grown since the scene `before`. */
export function animateRoll(board, before, scene) {
  scene.sides.forEach((side, seat) => {
    if (side.hand.length <= before.sides[seat].hand.length) return;
    for (const die of board.sides[seat].hand.children) {
      animate(die, { rotate: ["-200deg", "0deg"], scale: [0.3, 1] }, 280);
    }
  });
}
