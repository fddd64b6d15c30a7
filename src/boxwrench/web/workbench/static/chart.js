// The score against the number of labels: what was measured, and then the forecast.

import { count, percent, svg } from "./dom.js";

const [WIDTH, HEIGHT] = [720, 300];
const [LEFT, RIGHT, TOP, BOTTOM] = [48, 20, 12, 44];

/** Round values, about five of them, from at most `low` to at least `high`. */
function ticks(low, high) {
  const rough = (high - low) / 5;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((times) => times * unit).find((size) => size >= rough);
  const first = Math.floor(low / step + 1e-9);
  return Array.from({ length: Math.ceil(high / step - 1e-9) - first + 1 }, (_, i) => (first + i) * step);
}

/** Each point has `labels`, `value`, `low` and `high`. */
export function chart(history, forecast) {
  const points = [...history, ...forecast];
  const xs = ticks(0, Math.max(10, ...points.map(({ labels }) => labels)));
  const least = Math.max(0, Math.min(0.9, ...points.map(({ low }) => low)));
  const ys = ticks(least, Math.min(1, Math.max(least + 0.1, ...points.map(({ high }) => high))));
  const x = (labels) => LEFT + (labels / xs.at(-1)) * (WIDTH - LEFT - RIGHT);
  const y = (score) => TOP + ((ys.at(-1) - score) / (ys.at(-1) - ys[0])) * (HEIGHT - TOP - BOTTOM);
  const line = (some, key) => some.map((point) => `${x(point.labels)},${y(point[key])}`).join(" ");
  const words = ({ labels, value, low, high }) =>
    `${percent(value)} (${percent(low)} to ${percent(high)}) with ${count(labels, "label")}`;
  const series = (kind, joined, dots) => svg("g", { class: kind },
    svg("polygon", { points: `${line(joined, "high")} ${line([...joined].reverse(), "low")}` }),
    svg("polyline", { points: line(joined, "value") }),
    joined.length === 1 && svg("polyline", { class: "whisker", points: `${line(joined, "low")} ${line(joined, "high")}` }),
    dots.map((point) => svg("circle", { cx: x(point.labels), cy: y(point.value), r: 4 }, svg("title", null, words(point)))));
  return svg("svg", { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": history.map(words).join("; ") },
    ys.map((tick) => [
      svg("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(tick), y2: y(tick) }),
      svg("text", { x: LEFT - 8, y: y(tick) + 4, "text-anchor": "end" }, percent(tick)),
    ]),
    xs.map((tick) => svg("text", { x: x(tick), y: HEIGHT - BOTTOM + 18, "text-anchor": "middle" }, count(tick))),
    svg("text", { x: (LEFT + WIDTH - RIGHT) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, "Labels"),
    forecast.length > 0 && series("forecast", [history.at(-1), ...forecast], forecast),
    series("measured", history, history));
}
