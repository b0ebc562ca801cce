// What the position editor holds: plain data that is never changed in place. Pairs have the user's side first.

import { THREE } from "./advice.js";
import { turned } from "./format.js";

const ROW = "(-|[1-6]{1,3})";
const TIDY = new RegExp(`^${ROW},${ROW},${ROW}/${ROW},${ROW},${ROW}$`);

export const BLANK = {
  rules: { faces: 6, lines: false, open_hand: false, betting: false },
  cells: cellsOf("-,-,-/-,-,-"), // [seat][row][cell]: a face, or 0
  typed: null, // text that stands in for the cells, until the server has made a position of it
  mover: 0,
  die: 1,
  hands: ["", ""], // as typed
  purses: null, // as they were dealt
  games_left: null, // the match is in its first game
  starts_next: 1,
  move: null, // the move that led here
  next: null, // if that move ended a game of a match, the start of the next
};

export const isSituation = (kept) =>
  Object.keys(BLANK).every((key) => kept?.[key] !== undefined) && kept.cells?.flat?.(2).length === 18;

function cellsOf(text) {
  return text.split("/").map((grid) => grid.split(",").map((row) => THREE.map((cell) => Number(row[cell]) || 0)));
}

export const textOf = ({ cells, typed }) =>
  typed ?? cells.map((grid) => grid.map((row) => row.filter(Boolean).join("") || "-").join(",")).join("/");

/** The changes that put position text on the board. */
export const fromText = (text) => (TIDY.test(text) ? { cells: cellsOf(text), typed: null } : { typed: text });

/** The changes that put `face`, or with 0 nothing, in one cell. */
export function withCell(now, [seat, row, cell], face) {
  const cells = structuredClone(now.cells);
  cells[seat][row][cell] = face;
  return { cells, typed: null };
}

export const turnedText = (text, seat) => (seat ? text.split("/").reverse().join("/") : text);

/** The changes that set up one of the server's situations, in which the user is player `seat`. */
export function fromServer({ position, mover, hands, purses, games_left, starts_next }, seat, rules) {
  return {
    ...fromText(turnedText(position, seat)),
    mover: mover ^ seat,
    hands: rules.open_hand ? turned(hands, seat).map((hand) => hand.join(" ")) : BLANK.hands,
    ...(!rules.open_hand && hands[mover].length ? { die: hands[mover][0] } : {}),
    ...(rules.betting ? { purses: turned(purses, seat), games_left, starts_next: starts_next ^ seat } : {}),
  };
}

/** The changes that go with other rules. */
export function underRules(before, rules) {
  const same = (name) => String(before.rules[name]) === String(rules[name]);
  return {
    rules,
    die: Math.min(before.die, rules.faces),
    ...(same("open_hand") && same("faces") ? {} : { hands: BLANK.hands }),
    ...(same("purse") ? {} : { purses: null }),
    ...(same("games") ? {} : { games_left: null }),
  };
}

/** Each hand as faces. What is no digit goes as typed, so that the server's objection can quote it. */
export const handsOf = ({ hands }) =>
  hands.map((hand) => (hand.match(/[^\s,;-]/g) ?? []).map((die) => (/\d/.test(die) ? Number(die) : die)));

/** The body for /api/position, which like /api/analysis takes the mover's side first. */
export function positionRequest(now) {
  const { rules, mover, purses } = now;
  return { rules, position: turnedText(textOf(now), mover), purses: purses && turned(purses, mover) };
}

export function analysisRequest(now) {
  const { rules, mover, die, games_left, starts_next } = now;
  return {
    ...positionRequest(now),
    mine: !mover,
    ...(rules.open_hand ? { hands: turned(handsOf(now), mover) } : { die }),
    ...(rules.betting ? { games_left, starts_next: starts_next ^ mover } : {}),
  };
}

/** The rows that have one face on both sides. */
export const clashes = ({ cells: [near, far], typed }) =>
  typed === null ? THREE.filter((row) => near[row].some((face) => face && far[row].includes(face))) : [];
