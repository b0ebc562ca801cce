// The position editor's controls. They show a situation, and report what someone changes in it.

import { Board } from "./board.js";
import { drawDie, FACES } from "./dice.js";
import { byId, html } from "./dom.js";
import { counted } from "./format.js";
import { readNumber, RuleFields } from "./rules.js";
import { clashes, handsOf, textOf, underRules } from "./situation.js";
import { worded } from "./words.js";

const NAMES = ["You", "Opponent"];
const check = (id, value) => (byId(id).querySelector(`[value="${value}"]`).checked = true);

export class EditorFields {
  /** `editor` takes each change by `edit` or `setCell`, and by `complain` one that makes no sense. */
  constructor(betting, editor) {
    this.board = new Board(byId("editor-board"));
    this.rules = new RuleFields(byId("editor-rules"), betting, "editor-");
    this.hands = [byId("editor-hand-0"), byId("editor-hand-1")];
    // Each holds one whole value, which a paste or a first key replaces.
    for (const field of [byId("editor-text"), ...this.hands]) field.addEventListener("focus", () => field.select());
    byId("editor-text").addEventListener("paste", (event) => {
      if (event.clipboardData.getData("text").includes("/")) event.target.select();
    });
    // [seat][row][cell]. A native menu over each cell serves mouse, touch, keys and screen readers.
    this.cells = this.board.sides.map((side, seat) =>
      side.rows.map(({ element, slots }, row) => {
        element.setAttribute("role", "group");
        return slots.map((slot, cell) => {
          const options = FACES.map((face) => html("option", {}, face));
          const select = html("select", {}, html("option", { value: "" }, "Empty"), options);
          select.addEventListener("change", () => editor.setCell([seat, row, cell], Number(select.value)));
          slot.after(select);
          return select;
        });
      }),
    );
    byId("editor-die").append(
      ...FACES.map((face) =>
        html("label", {}, html("input", { type: "radio", name: "die", value: face, "aria-label": face }), drawDie(face)),
      ),
    );
    const on = (id, type, changes) =>
      byId(id).addEventListener(type, ({ target }) => {
        try {
          if (target.matches("input, select")) editor.edit(changes(target));
        } catch (error) {
          editor.complain(error);
        }
      });
    // A click and not a change, since choosing what is already chosen must put typed text on the board too.
    on("editor-die", "click", ({ value }) => ({ die: Number(value) }));
    on("editor-mover", "click", ({ value }) => ({ mover: Number(value) }));
    on("editor-hands", "input", () => ({ hands: this.hands.map((field) => field.value) }));
    on("editor-rules", "change", () => underRules(this.now, this.rules.read()));
    on("editor-match", "change", () => this.readMatch());

    // A typed field takes effect when it loses the focus, which redraws the page. That must wait until
    // the button is released, or the click would land on something else.
    const typing = () => document.activeElement.matches("#editor input:not([type=radio], [type=checkbox])");
    const pressed = ({ target, detail }) => detail && typing() && target.closest("button, label:has([type=radio])");
    byId("editor").addEventListener("mousedown", (event) => pressed(event) && event.preventDefault());
    byId("editor").addEventListener("click", (event) => pressed(event) && document.activeElement.blur(), true);
  }

  /** Dice only change hands, so the opponent has whatever the user does not. */
  readMatch() {
    const purses = [[], []];
    for (const field of byId("editor-purse").querySelectorAll("input")) {
      const worth = Number(field.dataset.worth);
      const own = readNumber(field, `The number of your dice worth ${worth}`);
      [own, field.max - own].forEach((dice, seat) => purses[seat].push(...Array(dice).fill(worth)));
    }
    const games_left = readNumber(byId("editor-games-left"), "The number of games after this one");
    return { purses, games_left, starts_next: Number(byId("editor-starts-next").value) };
  }

  show(now) {
    const { rules } = (this.now = now);
    this.cells.forEach((grid, seat) =>
      grid.forEach((selects, row) =>
        selects.forEach((select, cell) => {
          select.ariaLabel = worded(`${NAMES[seat]}, row ${row + 1}, cell ${cell + 1}`);
          for (const option of select.options) option.disabled = option.value > rules.faces;
          select.value = now.cells[seat][row][cell] || "";
        }),
      ),
    );
    for (const input of byId("editor-die").querySelectorAll("input")) input.parentNode.hidden = input.value > rules.faces;
    check("editor-die", now.die);
    check("editor-mover", now.mover);
    this.hands.forEach((field, seat) => field.value === now.hands[seat] || (field.value = now.hands[seat]));
    byId("editor-one-die").hidden = rules.open_hand;
    byId("editor-hands").hidden = !rules.open_hand;
    byId("editor-match").hidden = !rules.betting;
    byId("editor-question").textContent = rules.open_hand ? "Which die should go where?" : "Where should this die go?";
    byId("editor-text").value = textOf(now);
    this.rules.show(rules);
    if (rules.betting) this.showMatch({ ...now, ...now.next });
  }

  showMatch({ rules, purses, games_left, starts_next }) {
    const frame = byId("editor-purse");
    if (frame.dataset.share !== String(rules.purse)) {
      frame.dataset.share = rules.purse;
      const field = ([worth, dice]) => {
        const input = html("input", { type: "number", min: 0, max: 2 * dice, "data-worth": worth });
        return html("label", { class: "field" }, `Your dice worth ${worth}, of ${2 * dice}`, input);
      };
      frame.replaceChildren(...counted(rules.purse).map(field));
    }
    const own = purses?.[0] ?? rules.purse;
    for (const input of frame.querySelectorAll("input")) {
      input.value = own.filter((worth) => worth === Number(input.dataset.worth)).length;
    }
    Object.assign(byId("editor-games-left"), { max: rules.games - 1, value: games_left ?? rules.games - 1 });
    byId("editor-starts-next").value = starts_next;
  }

  /** Dice stay in the cells where they were set. Scores, matches and purses come from `scored`, if any. */
  draw(scored = [], advice = null, over = false) {
    const { cells, mover, rules, die } = this.now;
    const hands = rules.open_hand ? handsOf(this.now) : [0, 1].map((seat) => (seat === mover ? [die] : []));
    const sides = cells.map((grid, seat) => ({
      ...scored[seat],
      name: NAMES[seat],
      hand: over ? [] : hands[seat].filter((face) => FACES.includes(face)).slice(0, 9),
      rows: grid.map((faces, row) => {
        const known = scored[seat]?.rows[row];
        const dice = [...(known?.dice ?? [])];
        return { score: known?.score, dice: faces.map((face) => face && (dice.shift() ?? { face, match: 1 })) };
      }),
    }));
    const scene = { sides, mover: over ? null : mover, open_hand: rules.open_hand };
    this.board.draw(scene, { advice, faulty: clashes(this.now) });
  }
}
