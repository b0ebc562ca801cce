// A line over the moves of a game. It is drawn at its size on screen, so that its text stays legible.

import { svg } from "./dom.js";

const MARGIN = { left: 40, right: 10, top: 18, bottom: 22 };

export class Chart {
  /** `onPoint(index)` is called for the point nearest a click. */
  constructor(frame, onPoint) {
    this.element = svg("svg", { role: "img" });
    frame.append(this.element);
    new ResizeObserver(() => this.plot && this.draw(this.plot)).observe(frame);
    this.element.addEventListener("click", (event) => {
      const { left, width } = this.element.getBoundingClientRect();
      const share = (event.clientX - left - MARGIN.left) / (width - MARGIN.left - MARGIN.right);
      onPoint(Math.round(share * (this.plot.values.length - 1)));
    });
  }

  /**
   * `ticks` are the [value, label] of the bottom, the middle and the top. `marks` are mistakes,
   * and `games` the points at which the games of a match begin.
   */
  draw(plot) {
    this.plot = plot;
    const { values, ticks, marks, games, cursor, label } = plot;
    const { width, height } = this.element.getBoundingClientRect();
    if (!width) return;
    const [low, middle, high] = ticks.map(([value]) => value);
    const last = values.length - 1;
    const x = (index) => MARGIN.left + (index / last) * (width - MARGIN.left - MARGIN.right);
    const y = (value) =>
      MARGIN.top + ((high - value) / (high - low)) * (height - MARGIN.top - MARGIN.bottom);
    const curve = values.map((value, index) => `${x(index)},${y(value)}`).join(" ");
    const every = 5 * Math.ceil(last / (width / 16));
    const text = (words, at, anchor) => svg("text", { ...at, "text-anchor": anchor }, words);

    this.element.setAttribute("aria-label", label);
    this.element.replaceChildren(
      ...ticks.flatMap(([value, words]) => [
        svg("line", { class: "rule", x1: x(0), x2: x(last), y1: y(value), y2: y(value) }),
        text(words, { x: x(0) - 6, y: y(value) + 4 }, "end"),
      ]),
      ...[...values.keys()]
        .filter((index) => index % every === 0)
        .map((index) => text(index || "move", { x: x(index), y: height - 4 }, "middle")),
      ...games.flatMap((index, game) => {
        const room = x(games[game + 1] ?? last) - x(index);
        return [
          svg("line", { class: "game", x1: x(index), x2: x(index), y1: y(high) - 14, y2: y(low) }),
          text(room > 52 ? `Game ${game + 1}` : room > 20 ? game + 1 : "", { x: x(index) + 4, y: y(high) - 5 }, "start"),
        ];
      }),
      svg("polygon", { class: "area", points: `${x(0)},${y(middle)} ${curve} ${x(last)},${y(middle)}` }),
      svg("polyline", { class: "curve", points: curve }),
      svg("line", { class: "cursor", x1: x(cursor), x2: x(cursor), y1: y(high), y2: y(low) }),
      ...marks.map(({ index, other }) => {
        const kind = other ? "mistake other" : "mistake";
        return svg("circle", { class: kind, cx: x(index), cy: y(values[index]), r: other ? 4 : 5 });
      }),
    );
  }
}
