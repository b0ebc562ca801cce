// The dialog that chooses players and rules. The server says which agents fit the rules.

import { call } from "./api.js";
import { byId, html } from "./dom.js";

const SWITCHES = ["lines", "open_hand", "betting"];
const dialog = byId("setup");
const form = byId("setup-form");
const field = (name) => form.elements[name];
const seats = [field("seat0"), field("seat1")];
const complain = (message = "") => (byId("setup-error").textContent = message);
let latest = 0;

/** `start(request)` begins a game, or throws the reason why it cannot. */
export function initSetup(start) {
  form.addEventListener("change", (event) => {
    if (!["seat0", "seat1", "first", "seed"].includes(event.target.name)) {
      listAgents();
    }
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const optional = (name) => (field(name).value === "" ? null : Number(field(name).value));
    const agents = seats.map((seat) => seat.value || null);
    try {
      await start({ rules: readRules(), agents, first: optional("first"), seed: optional("seed") });
      dialog.close();
    } catch (error) {
      complain(error.message);
    }
  });
  byId("setup-cancel").addEventListener("click", () => dialog.close());
}

/** Opens with `rules` and `agents` filled in. `betting` has the defaults of its options. */
export async function openSetup({ rules, agents }, betting) {
  const shown = { ...betting, ...rules };
  for (const name of SWITCHES) field(name).checked = rules[name];
  for (const name of ["faces", "games", "stake"]) field(name).value = shown[name];
  field("purse").value = shown.purse.join(" ");
  field("seed").value = "";
  await listAgents(agents);
  dialog.showModal();
}

function readRules() {
  const rules = { faces: Number(field("faces").value) };
  for (const name of SWITCHES) rules[name] = field(name).checked;
  if (!rules.betting) return rules;
  // What is no number goes as typed, so that the server's objection can quote it.
  const number = (text) => (/^\d+$/.test(text) ? Number(text) : text);
  const purse = (field("purse").value.match(/[^\s,]+/g) ?? []).map(number);
  return { ...rules, purse, games: number(field("games").value), stake: number(field("stake").value) };
}

/** Without `seated`, each seat keeps whoever is in it when the answer comes. */
async function listAgents(seated) {
  const request = ++latest;
  byId("betting-options").hidden = byId("betting-options").disabled = !field("betting").checked;
  const answer = await call("agents", { rules: readRules() }).catch((error) => error);
  if (request !== latest) return;
  if (answer instanceof Error) {
    complain(answer.message);
    return;
  }
  const wanted = seated ?? seats.map((seat) => seat.value);
  const fitting = answer.agents.filter((agent) => agent.fits);
  const option = ({ name, fits }) => html("option", { value: name, disabled: fits ? null : "" }, name);
  const groups = {
    "Your agents": fitting.filter((agent) => agent.own),
    "The ladder": fitting.filter((agent) => !agent.own),
    "For other rules": answer.agents.filter((agent) => !agent.fits),
  };
  const dropped = wanted.filter((name) => name && !fitting.some((agent) => agent.name === name));
  seats.forEach((select, seat) => {
    const lists = Object.entries(groups).filter(([, agents]) => agents.length);
    select.replaceChildren(
      html("option", { value: "" }, "A person"),
      ...lists.map(([label, agents]) => html("optgroup", { label }, agents.map(option))),
    );
    select.value = dropped.includes(wanted[seat]) ? "greedy" : (wanted[seat] ?? "");
  });
  complain(dropped.length ? `${dropped[0]} does not play these rules, so greedy has its seat.` : "");
}
