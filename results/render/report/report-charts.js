/* Elements, numbers and charts. Users' text only ever becomes a text node. */

/** @typedef {{name: string, unit: string, higherIsBetter?: boolean}} Metric */
/** @typedef {Node | string | false | null | undefined | Child[]} Child */
/** A value that it does not have is placed at its edge.
 * @typedef {{at: (value: number) => number, has: (value: number) => boolean,
 *            ticks: [number, string][]}} Scale */

const COLOURS = 9;
/** Of each unit: the factors that it is shown in, and their names. */
const STEPS = {
	seconds: [[1e-9, " ns"], [1e-6, " µs"], [1e-3, " ms"], [1, " s"]],
	nanoseconds: [[1, " ns"], [1e3, " µs"], [1e6, " ms"], [1e9, " s"]],
	bytes: [[1, " B"], [2 ** 10, " KiB"], [2 ** 20, " MiB"], [2 ** 30, " GiB"], [2 ** 40, " TiB"]],
	rate: [[1, "/s"], [1e6, " M/s"], [1e9, " G/s"]],
	count: [[1, ""], [1e6, " M"], [1e9, " G"], [1e12, " T"]],
	whole: [[1, ""]],
	ratio: [[1, "x"]],
};

/** @type {<T extends Element>(node: T, attributes: Object, children: Child[]) => T} */
function fill(node, attributes, children) {
	for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
	for (const child of children.flat(Infinity)) if (child) node.append(child);
	return node;
}

/** @type {(tag: string, attributes?: Object, ...children: Child[]) => HTMLElement} */
const html = (tag, attributes = {}, ...children) =>
	fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Object, ...children: Child[]) => SVGElement} */
const svg = (tag, attributes = {}, ...children) =>
	fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(index: number) => string} A style that sets --colour; grey for a negative index. */
const colour = (index) => `--colour: var(${index < 0 ? "--other" : `--c${index % COLOURS}`})`;

/** @type {(index: number, name: string) => HTMLElement} */
const keyed = (index, name) =>
	html("span", { title: name }, html("span", { class: "swatch", style: colour(index) }), name);

/** @type {(entries: Child[]) => HTMLElement} */
const legend = (entries) => html("div", { class: "legend" }, entries);

/** @type {(...text: Child[]) => HTMLElement} */
const note = (...text) => html("p", { class: "note" }, text);

/** @type {(...parts: Child[]) => HTMLElement} */
const columns = (...parts) => html("div", { class: "columns" }, parts);

/** @type {(head: Child[] | null, rows: Child[][], kind?: string) => HTMLElement} */
function table(head, rows, kind = "") {
	const cell = (content, index) => content instanceof HTMLTableCellElement ? content
		: index ? html("td", {}, content) : html("th", { scope: "row" }, content);
	return html("div", { class: rows.length > 36 ? "scroll long" : "scroll" }, html("table", { class: kind },
		head && html("thead", {}, html("tr", {}, head.map((name) => html("th", {}, name)))),
		html("tbody", {}, rows.map((row) => html("tr", {}, row.map(cell))))));
}

/** @type {(unit: string, size: number) => [number, string]} */
const stepFor = (unit, size) =>
	STEPS[unit].filter(([factor]) => size >= factor * 0.9995).pop() ?? STEPS[unit][0];

/** @type {(value: number) => string} */
const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 }).format;

/** @type {(unit: string, value: number | null) => string} */
function format(unit, value) {
	if (value === null || !Number.isFinite(value)) return "NA";
	if (value === 0) return "0";
	const [factor, name] = stepFor(unit, Math.abs(value));
	const scaled = value / factor;
	const exact = factor === 1 && unit !== "seconds" && Number.isInteger(value);
	return (exact || Math.abs(scaled) >= 99.95 ? whole(scaled) : scaled.toPrecision(3)) + name;
}

/** @type {(fraction: number) => string} */
function percent(fraction) {
	if (!Number.isFinite(fraction)) return "NA";
	return `${fraction === 0 || fraction >= 0.0995 ? whole(fraction * 100)
		: (fraction * 100).toPrecision(2)}%`;
}

/** @type {(values: (number | null)[]) => [number, number]} */
function extent(values) {
	const known = values.filter(Number.isFinite);
	return [known.reduce((a, b) => Math.min(a, b), Infinity),
		known.reduce((a, b) => Math.max(a, b), -Infinity)];
}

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
	const digits = Math.min(Math.max(-Math.floor(Math.log10(step) + 1e-9), 0), 12);
	const first = Math.ceil(low / factor / step - 1e-9);
	const label = new Intl.NumberFormat("en-US",
		{ minimumFractionDigits: digits, maximumFractionDigits: digits }).format;
	const ticks = Array.from({ length: 40 }, (_, i) => (first + i) * step + 0)
		.filter((tick) => tick * factor <= high + span * 1e-9)
		.map((tick) => [tick * factor, tick === 0 ? "0" : label(tick) + name]);
	const has = (value) => value >= low && value <= high;
	const at = (value) => from + (Math.min(Math.max(value, low), high) - low) / span * (to - from);
	return { at, has, ticks };
}

/** @type {(x: Scale, top: number, bottom: number) => Child} */
const xAxis = (x, top, bottom) => x.ticks.map(([value, label]) => [
	svg("line", { class: "grid", x1: x.at(value), x2: x.at(value), y1: top, y2: bottom + 4 }),
	svg("text", { x: x.at(value), y: bottom + 18, "text-anchor": "middle" }, label)]);

/** @type {(y: Scale, left: number, right: number) => Child} */
const yAxis = (y, left, right) => y.ticks.map(([value, label]) => [
	svg("line", { class: "grid", x1: left, x2: right, y1: y.at(value), y2: y.at(value) }),
	svg("text", { x: left - 8, y: y.at(value) + 4, "text-anchor": "end" }, label)]);

/** @type {(text: string, pixels: number) => string} Keeps both ends, where names differ. */
function fitted(text, pixels) {
	const chars = [...text];
	const half = Math.floor(pixels / 7.6 / 2);
	return chars.length <= 2 * half + 1 ? text
		: `${chars.slice(0, half).join("")}…${chars.slice(chars.length - half).join("")}`;
}

const tip = html("div", { id: "tip", role: "status" });

/** @type {(mark: Element | null | undefined) => void} */
function showTip(mark) {
	document.querySelector(".current")?.classList.remove("current");
	tip.textContent = mark?.getAttribute("data-tip") ?? "";
	if (!mark) return;
	mark.classList.add("current");
	const box = mark.getBoundingClientRect();
	const left = box.left + box.width / 2 - tip.offsetWidth / 2;
	const above = box.top - tip.offsetHeight - 8;
	tip.style.left = `${Math.max(4, Math.min(left, innerWidth - tip.offsetWidth - 20))}px`;
	tip.style.top = `${above < 4 ? box.bottom + 8 : above}px`;
}

/** @type {(picture: SVGElement, event: KeyboardEvent) => void} */
function stepThroughMarks(picture, event) {
	const marks = [...picture.querySelectorAll("[data-tip]")];
	const now = marks.findIndex((mark) => mark.classList.contains("current"));
	const next = { ArrowRight: now + 1, ArrowLeft: now - 1, Home: 0, End: marks.length - 1 };
	if (event.key === "Escape") showTip(null);
	if (!(event.key in next)) return;
	event.preventDefault();
	showTip(marks[Math.max(0, Math.min(next[event.key], marks.length - 1))]);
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
		"aria-label": `${title}. The left and right arrow keys step through its values.` });
	const figure = html("div", { class: "chart" }, html("h3", {}, title), picture);
	picture.addEventListener("pointerover", (event) => showTip(event.target.closest("[data-tip]")));
	picture.addEventListener("pointerleave", () => showTip(null));
	picture.addEventListener("blur", () => showTip(null));
	picture.addEventListener("keydown", (event) => stepThroughMarks(picture, event));
	painters.set(figure, () => {
		const width = Math.max(figure.clientWidth, 240);
		picture.replaceChildren(svg("g", {}, draw(width)));
		picture.setAttribute("viewBox", `0 0 ${width} ${height}`);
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

/** @type {(id: string, title: string, body: Child, control?: Child) => HTMLElement} */
const section = (id, title, body, control) => html("section", { id, "aria-label": title },
	html("div", { class: "heading" }, html("h2", {}, title), control), body);

/**
 * A section whose body is drawn anew for the option that is chosen.
 * @type {(id: string, title: string, label: string, options: string[],
 *         draw: (chosen: number) => Child) => HTMLElement}
 */
function choiceSection(id, title, label, options, draw) {
	const body = html("div", {}, draw(0));
	const select = html("select", {}, options.map((name) => html("option", {}, name)));
	select.addEventListener("change", () => {
		body.replaceChildren(html("div", {}, draw(select.selectedIndex)));
		paintCharts(body);
	});
	return section(id, title, body, options.length > 1 ? html("label", {}, label, select)
		: html("span", { class: "soft" }, options[0]));
}
