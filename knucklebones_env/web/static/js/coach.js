// The coach's panel beside a game in play.

import { drawAdvice } from "./advice.js";
import { callGame, judgeMade, Latest } from "./api.js";
import { byId, prose, quiet } from "./dom.js";
import { whose } from "./format.js";
import { settings } from "./settings.js";

const asking = new Latest();

/** What the figures of some advice are. */
export function adviceTitle({ name, hand }, rules) {
  const die = rules.open_hand ? "" : `, with the ${hand[0]}`;
  return quiet(`${whose(name)} expected score${rules.betting ? " for the match" : ""}${die}`);
}

/** Drops any advice that is on its way. What is shown stays, faded, so that the page does not jump. */
export function interruptCoach() {
  asking.cancel();
  byId("coach").classList.toggle("stale", Boolean(byId("coach").querySelector(".advice")));
}

export const clearCoach = () => byId("coach").replaceChildren();

/**
 * Fills the panel for the mover of `game`. Resolves to the advice, if there is any to draw.
 * `onJudge()` is called if the game has no coach, and gets one before the next call.
 */
export async function consult(game, betweenGames, onJudge) {
  interruptCoach();
  const panel = byId("coach");
  const fill = (...children) => {
    panel.classList.remove("stale");
    panel.replaceChildren(...children);
  };
  const say = (text) => void (panel.textContent === text || fill(quiet(prose(text))));
  const filler = (text) => void (panel.querySelector(".advice") || say(text));
  byId("coach-on").disabled = !game.coach;
  if (!game.coach) {
    judgeMade(game.rules, asking.next()).then(() => {
      game.coach = true;
      onJudge();
    });
    return say(`There is no coach for this game. ${game.no_coach}`);
  }
  if (!settings.coach) return say("Shows each move's expected score: a win counts 100% and a draw 50%.");
  if (game.over) return say("The game is over. The review shows where it turned.");
  if (betweenGames) return say("Advice comes with the next game.");
  if (!game.choices.length && !game.agents.every(Boolean)) return filler("Advice comes on your turn.");
  filler("Thinking…");
  const advice = await callGame(game, "coach", null, asking.next()).catch((error) => error);
  if (advice instanceof Error) return say(advice.message);
  fill(adviceTitle(game.board.sides[game.board.mover], game.rules), ...drawAdvice(advice));
  return advice;
}
