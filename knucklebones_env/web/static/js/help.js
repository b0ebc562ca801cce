// How to play, under the rules of the game on the table.

import { byId, html } from "./dom.js";
import { count, purseContents } from "./format.js";
import { worded } from "./words.js";

export function drawHelp(rules) {
  const parts = [
    basics(rules),
    rules.lines && lines(),
    rules.open_hand && openHand(rules),
    rules.betting && betting(rules),
  ];
  const section = ([title, ...texts]) => [html("h3", {}, title), ...texts.map((text) => html("p", {}, worded(text)))];
  byId("rules-text").replaceChildren(...parts.filter(Boolean).flatMap(section));
}

const basics = ({ faces, open_hand, betting }) => [
  "The game",
  "Each player has a grid of three rows, and each row holds three dice. On your turn, " +
    `${open_hand ? "take a die from your hand" : "roll a die"} and put it in one of your rows that has room.` +
    (faces < 6 ? ` These dice have ${faces} faces.` : ""),
  "Your die removes all of your opponent's dice of the same face from their facing row. It never removes your own.",
  "A die scores its face. A row scores the sum of its dice, and your score is the sum of your three rows.",
  "In a row, each die of a double (gold) counts twice, and each die of a triple (blue) three times. " +
    "So two 2s score 8, and three score 18.",
  `The game ends when either grid is full${betting ? ", or a player has no dice left to place" : ""}. ` +
    "The higher score wins, whoever ended it.",
];

const lines = () => [
  "Lines",
  "Doubles and triples also count across your grid, through the same cell of all three rows, and along its two " +
    "diagonals. The dice need not touch. Each matching pair adds twice its face.",
  "A die still removes only from the facing row. The dice that stay close up, which can break a line or make one.",
];

const openHand = ({ betting }) => [
  "Open hand",
  `As a round begins, each player rolls a die for every empty cell${betting ? ", if they have that many" : ""}. ` +
    "Both hands are in view, and you choose which die to play.",
  "If the other player's hand is empty, you move again. When both are empty a new round begins, and whoever did not " +
    "move last starts it. Dice in hand do not score.",
];

const betting = ({ games, stake, purse }) => [
  "Betting",
  `This is a match of ${count(games, "game", "games")}, which the players take turns to start. ` +
    `Each begins with a purse of ${purseContents(purse)}. The dice on your grid come from your purse, and go back to it.`,
  "For each die that you remove, you capture the cheapest die in the other player's purse.",
  "If a move leaves you with no die off your grid, the game ends at once and is scored.",
  stake
    ? `The loser of a game pays the winner a stake of ${count(stake, "die", "dice")}, cheapest first, or all that ` +
      "they have. A draw pays nothing."
    : "There is no stake, so only captures count.",
  "The match ends after its last game, or when a purse is empty. The purse that is worth more wins it.",
];
