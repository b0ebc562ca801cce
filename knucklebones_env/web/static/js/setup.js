// The dialog that chooses players and rules. The server says which agents fit the rules.

import { call, Latest, onReturn } from "./api.js";
import { byId, html, prose } from "./dom.js";
import { fault, readNumber, RuleFields } from "./rules.js";

function objection({ name, rules }) {
  if (rules) return "has not learned these rules";
  if (name === "perfect") return "plays only rules that have been solved, with `knucklebones solve`";
  return "has nothing to judge these rules by. `knucklebones judge` makes that";
}

/** Against perfect play the best agents differ by tenths of a point, or less. Elsewhere those are noise. */
function figure(strength, yardstick) {
  const digits = yardstick !== "perfect" ? 0 : strength < 0.5 && strength >= 0.4995 ? 2 : 1;
  return `${(100 * strength).toFixed(digits)}%`;
}

const against = (yardstick) => `against ${yardstick === "perfect" ? "perfect play" : yardstick}`;

export class Setup {
  asking = new Latest();
  agents = [];
  yardstick = null; // the opponent against which the agents' strengths were measured

  /** `start(request)` begins a game, or throws the reason why it cannot. `cancel()` calls that off. */
  constructor(betting, start, cancel) {
    this.rules = new RuleFields(byId("setup-rules"), betting);
    this.form = byId("setup-form");
    this.seats = [this.form.elements.seat0, this.form.elements.seat1];
    // A change calls off a start that is still on its way, which would ignore it.
    const stop = () => {
      if (this.starting) cancel();
      this.asking.cancel();
      this.setStarting(false);
    };
    this.form.addEventListener("change", () => {
      stop();
      this.describeSeats();
      this.check();
    });
    byId("setup").addEventListener("cancel", stop);
    byId("setup-cancel").addEventListener("click", () => {
      stop();
      byId("setup").close();
    });
    onReturn(() => byId("setup").open && !this.starting && this.check());
    this.form.addEventListener("submit", async (event) => {
      event.preventDefault();
      if (this.starting) return;
      this.setStarting(true);
      this.complain(null);
      try {
        await start(await this.read());
        byId("setup").close();
        scrollTo(0, 0);
      } catch (error) {
        this.complain(error);
        error.field?.focus();
        error.field?.scrollIntoView({ block: "center" });
      }
      this.setStarting(false);
    });
  }

  setStarting(starting) {
    this.starting = starting;
    byId("setup-start").textContent = starting ? "Starting…" : "Start";
  }

  /** `underway` says that an unfinished game is about to be set aside. */
  open({ rules, agents, first }, underway) {
    this.rules.show(rules);
    this.form.elements.first.value = first ?? "";
    this.form.elements.seed.value = "";
    byId("setup-kept").hidden = !underway;
    this.listAgents(agents);
    this.complain(null);
    byId("setup").showModal();
    this.check();
  }

  async check() {
    this.complain(await this.read().then(() => null, (error) => error));
  }

  /** The request for a game. It lists the agents for the rules on its way, and never moves a seat. */
  async read() {
    const signal = this.asking.next();
    const rules = this.rules.read();
    const { agents, yardstick } = await call("agents", { rules }, signal);
    const seated = this.seats.map((seat) => seat.value || null);
    if (JSON.stringify(agents) !== JSON.stringify(this.agents)) {
      Object.assign(this, { agents, yardstick });
      this.listAgents(seated);
    }
    seated.forEach((name, seat) => {
      const agent = agents.find((each) => each.name === name);
      if (!agent || agent.fits) return;
      const error = fault(this.seats[seat], `${name} ${objection(agent)}. Choose someone else for Player ${seat + 1}.`);
      throw Object.assign(error, { rules: agent.rules });
    });
    const { first, seed } = this.form.elements;
    return {
      rules,
      agents: seated,
      first: first.value ? Number(first.value) : null,
      seed: seed.value || seed.validity.badInput ? readNumber(seed, "The seed") : null,
    };
  }

  listAgents(seated) {
    const absent = [...new Set(seated)].filter((name) => name && !this.agents.some((agent) => agent.name === name));
    const fitting = this.agents.filter((agent) => agent.fits);
    const others = this.agents.filter((agent) => !agent.fits);
    const measured = fitting.some((agent) => agent.strength !== null);
    const groups = Object.entries({
      "Your agents": fitting.filter((agent) => agent.own),
      [measured ? `By score ${against(this.yardstick)}` : "Agents"]: fitting.filter((agent) => !agent.own),
      "Once there is a table or a judge": others.filter((agent) => !agent.rules),
      "Trained for other rules": others.filter((agent) => agent.rules),
    }).filter(([, agents]) => agents.length);
    const option = ({ name, kind, strength }) => {
      const words = [name, kind, strength != null && figure(strength, this.yardstick)];
      return html("option", { value: name }, words.filter(Boolean).join(" · "));
    };
    this.seats.forEach((select, seat) => {
      select.replaceChildren(
        html("option", { value: "" }, "A person"),
        ...absent.map((name) => option({ name })),
        ...groups.map(([label, agents]) => html("optgroup", { label }, agents.map(option))),
      );
      select.value = seated[seat] ?? "";
    });
    this.describeSeats();
  }

  describeSeats() {
    for (const select of this.seats) {
      const { about, strength } = this.agents.find((agent) => agent.name === select.value) ?? {};
      const score =
        strength == null
          ? "Its strength under these rules has not been measured."
          : `Scores ${figure(strength, this.yardstick)} ${against(this.yardstick)}.`;
      byId(`about-${select.name}`).replaceChildren(...(about ? [about, " ", html("span", {}, score)] : []));
    }
  }

  complain(error) {
    for (const field of this.form.elements) field.ariaInvalid = field === error?.field ? "true" : null;
    byId("setup-error").replaceChildren(...(error ? prose(error.message) : []));
    byId("its-rules").hidden = !error?.rules;
    byId("its-rules").onclick = () => {
      this.rules.show(error.rules);
      this.check();
    };
  }
}
