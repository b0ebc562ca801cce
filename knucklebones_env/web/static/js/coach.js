// The coach's panel beside a game in play.

import { drawAdvice } from "./advice.js";
import { callGame } from "./api.js";
import { byId, quiet } from "./dom.js";
import { whose } from "./format.js";
import { settings } from "./settings.js";

let latest = 0;

/** What the figures of some advice are. */
export function adviceTitle({ name, hand }, rules) {
  const die = rules.open_hand ? "" : `, with the ${hand[0]}`;
  return quiet(`${whose(name)} expected score${rules.betting ? " for the match" : ""}${die}`);
}

/** Fills the panel for the mover of `game`. Resolves to the advice, if there is any to draw. */
export async function consult(game, betweenGames) {
  const request = ++latest;
  const panel = byId("coach");
  const say = (text) => panel.textContent === text || panel.replaceChildren(quiet(text));
  const watching = game.agents.every(Boolean);
  byId("coach-on").disabled = !game.coach;
  if (!game.coach) {
    say(`There is no coach for this game. ${game.no_coach}`);
  } else if (!settings.coach) {
    say("Shows each move's expected score: a win counts 100% and a draw 50%.");
  } else if (game.over) {
    say("The game is over. The review shows where it turned.");
  } else if (betweenGames) {
    say("Advice comes with the next game.");
  } else if (game.choices.length || watching) {
    panel.classList.add("stale");
    const advice = await callGame(game, "coach").catch((error) => error);
    if (request !== latest) return null;
    panel.classList.remove("stale");
    if (advice instanceof Error) {
      say(advice.message);
      return null;
    }
    panel.replaceChildren(adviceTitle(game.board.sides[game.board.mover], game.rules), ...drawAdvice(advice));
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
