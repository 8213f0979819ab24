/* Scales, axes and charts. */

/** @typedef {{name: string, unit: string, higherIsBetter?: boolean}} Metric */
/** A value that it does not have is placed at its edge.
 * @typedef {{at: (value: number) => number, has: (value: number) => boolean,
 *            ticks: [number, string][]}} Scale */

/** @type {(range: [number, number]) => [number, number]} With a little room at both ends. */
function padded([low, high]) {
	const room = (high - low) * 0.06 || Math.abs(high) * 0.05 || 1;
	return [low >= 0 ? Math.max(low - room, 0) : low - room, high + room];
}

/**
 * Maps `range` to the pixels from `from` to `to`, with a round value about every `spacing`.
 * @type {(range: [number, number], from: number, to: number, unit: string, spacing: number) => Scale}
 */
function scale([low, high], from, to, unit, spacing) {
	const span = high - low || 1;
	const [factor, name] = stepFor(unit, Math.max(Math.abs(low), Math.abs(high)));
	const rough = span / factor / Math.max(Math.abs(to - from) / spacing, 2);
	const power = 10 ** Math.floor(Math.log10(rough));
	const nice = power * ([1, 2, 5].find((digit) => digit * power * 1.3 >= rough) ?? 10);
	const step = unit === "whole" ? Math.max(nice, 1) : nice;
	const digits = clamp(-Math.floor(Math.log10(step) + 1e-9), 0, 12);
	const first = Math.ceil(low / factor / step - 1e-9);
	const label = new Intl.NumberFormat("en-US",
		{ minimumFractionDigits: digits, maximumFractionDigits: digits }).format;
	const ticks = Array.from({ length: 40 }, (_, i) => (first + i) * step + 0)
		.filter((tick) => tick * factor <= high + span * 1e-9)
		.map((tick) => [tick * factor, tick === 0 ? "0" : label(tick) + name]);
	const has = (value) => value >= low && value <= high;
	const at = (value) => from + (clamp(value, low, high) - low) / span * (to - from);
	return { at, has, ticks };
}

/** @type {(x: Scale, top: number, bottom: number) => Child} */
const xAxis = (x, top, bottom) => x.ticks.map(([value, label]) => [
	svg("line.grid", { x1: x.at(value), x2: x.at(value), y1: top, y2: bottom + 4 }),
	svg("text", { x: x.at(value), y: bottom + 18, "text-anchor": "middle" }, label)]);

/** @type {(y: Scale, left: number, right: number) => Child} */
const yAxis = (y, left, right) => y.ticks.map(([value, label]) => [
	svg("line.grid", { x1: left, x2: right, y1: y.at(value), y2: y.at(value) }),
	svg("text", { x: left - 8, y: y.at(value) + 4, "text-anchor": "end" }, label)]);

/** @type {(text: string, pixels: number) => string} Keeps both ends, where names differ. */
function fitted(text, pixels) {
	const chars = [...text];
	const half = Math.floor(pixels / 7.6 / 2);
	return chars.length <= 2 * half + 1 ? text
		: `${chars.slice(0, half).join("")}…${chars.slice(chars.length - half).join("")}`;
}

/** @type {(mark: Element | null | undefined) => void} */
function pointAt(mark) {
	document.querySelector(".current[data-tip]")?.classList.remove("current");
	mark?.classList.add("current");
	showTip(mark?.getAttribute("data-tip") ?? "", mark?.getBoundingClientRect());
}

/** @type {(picture: SVGElement, event: KeyboardEvent) => void} */
function stepThroughMarks(picture, event) {
	const marks = [...picture.querySelectorAll("[data-tip]")];
	const now = marks.findIndex((mark) => mark.classList.contains("current"));
	const next = { ArrowRight: now + 1, ArrowLeft: now - 1, Home: 0, End: marks.length - 1 };
	if (event.key === "Escape") pointAt(null);
	if (!(event.key in next)) return;
	event.preventDefault();
	pointAt(marks[clamp(next[event.key], 0, marks.length - 1)]);
}

/** What draws each chart at its present width. @type {WeakMap<Element, () => void>} */
const painters = new WeakMap();

/** @type {(within: ParentNode) => void} */
function paintCharts(within) {
	for (const figure of within.querySelectorAll(".chart")) painters.get(figure)();
}

/**
 * A chart whose marks, those with data-tip, answer to the pointer and to the arrow keys.
 * @type {(title: string, height: number, draw: (width: number) => Child) => HTMLElement}
 */
function chart(title, height, draw) {
	const picture = svg("svg", { height, tabindex: 0, role: "img",
		"aria-label": `${title}. The left and right arrow keys step through its values.`,
		onpointerover: (event) => pointAt(event.target.closest("[data-tip]")),
		onpointerleave: () => pointAt(null), onblur: () => pointAt(null),
		onkeydown: (event) => stepThroughMarks(picture, event) });
	const figure = html("div.chart", {}, html("h3", {}, title), picture);
	painters.set(figure, () => {
		const width = Math.max(figure.clientWidth, 240);
		refill(picture, draw(width)).setAttribute("viewBox", `0 0 ${width} ${height}`);
	});
	return figure;
}

/**
 * A chart with a value on each axis. `draw` gives what goes under the grid, and what goes over it.
 * @type {(title: string, xs: [number, number], xUnit: string, ys: [number, number], yUnit: string,
 *         draw: (x: Scale, y: Scale) => {under?: Child, over: Child}, height?: number) => HTMLElement}
 */
function planeChart(title, xs, xUnit, ys, yUnit, draw, height = 240) {
	return chart(title, height, (width) => {
		const y = scale(ys, height - 26, 8, yUnit, 46);
		const left = 14 + 7 * extent([4, ...y.ticks.map(([, label]) => label.length)])[1];
		const x = scale(xs, left, width - 14, xUnit, 90);
		const { under, over } = draw(x, y);
		return [under, yAxis(y, left, width - 14), xAxis(x, height - 26, height - 26), over];
	});
}

/** @type {(x: Scale, y: Scale, points: number[][], kind: string) => SVGElement} */
const polyline = (x, y, points, kind) => svg("polyline",
	{ class: kind, points: points.map(([a, b]) => `${x.at(a)},${y.at(b)}`).join(" ") });
