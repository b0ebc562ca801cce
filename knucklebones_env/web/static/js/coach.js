// The coach's panel beside a game in play.

import { drawAdvice } from "./advice.js";
import { callGame } from "./api.js";
import { byId, quiet } from "./dom.js";
import { whose } from "./format.js";
import { settings } from "./settings.js";

let latest = 0;

/** Fills the panel for the mover of `game`. Resolves to the advice, if there is any to draw. */
export async function consult(game) {
  const request = ++latest;
  const panel = byId("coach");
  const say = (text) => panel.textContent === text || panel.replaceChildren(quiet(text));
  const watching = game.agents.every(Boolean);
  byId("coach-on").disabled = !game.coach;
  if (!game.coach) {
    say("The coach knows only the classic game, and a smaller die once that is solved.");
  } else if (!settings.coach) {
    say("Shows each row's expected score: a win counts 100% and a draw 50%.");
  } else if (game.over) {
    say("The game is over. The review shows where it turned.");
  } else if (game.choices.length || watching) {
    const advice = await callGame(game, "coach").catch((error) => error);
    if (request !== latest) return null;
    if (advice instanceof Error) {
      say(advice.message);
      return null;
    }
    const { name, hand } = game.board.sides[game.board.mover];
    panel.replaceChildren(quiet(`${whose(name)} expected score, with the ${hand[0]}`), ...drawAdvice(advice));
    panel.classList.remove("stale");
    return advice;
  } else if (panel.querySelector(".advice")) {
    // The last advice stays, faded, so that the page does not jump on every turn.
    panel.classList.add("stale");
    return null;
  } else {
    say("Advice comes on your turn.");
  }
  panel.classList.remove("stale");
  return null;
}
