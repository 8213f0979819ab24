/* Scales, axes and charts. */

/** @typedef {{name: string, unit: string, higherIsBetter?: boolean}} Metric */
/** A value that it does not have is placed at its edge.
 * @typedef {{at: (value: number) => number, has: (value: number) => boolean,
 *            ticks: [number, string][]}} Scale */
/** With `ticks`, those are labelled in place of round values. `name` is written beside it.
 * @typedef {{range: [number, number], unit: string, log?: boolean, ticks?: [number, string][],
 *            name?: string}} Axis */
/** An entry of a chart's legend. Its style sets --colour, and for a line perhaps --dash.
 * @typedef {{style: string, name: string}} Key */

const LINE_PX = 16;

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

/** @type {(range: [number, number]) => [number, number]} The same for a logarithmic axis. */
function paddedLog([low, high]) {
	const room = Math.max(high / low, 1.1) ** 0.06;
	return [low / room, high * room];
}

/** @type {(range: [number, number], from: number, to: number, unit: string, spacing: number) => Scale} */
function logScale([low, high], from, to, unit, spacing) {
	const at = (value) => from + Math.log(clamp(value, low, high) / low) / Math.log(high / low) * (to - from);
	const has = (value) => value >= low && value <= high;
	const base = unit === "bytes" ? 2 : 10;
	const [first, last] = [low, high].map((end) => Math.floor(Math.log(end) / Math.log(base)));
	const pixels = Math.abs(to - from) * Math.log(base) / Math.log(high / low);
	const digits = base === 2 || pixels < 2.2 * spacing ? [1]
		: pixels < 6 * spacing ? [1, 2, 5] : [1, 1.5, 2, 3, 4, 5, 7];
	const ticks = Array.from({ length: last - first + 1 }, (_, i) => first + i)
		.filter((power) => power % Math.ceil(0.7 * spacing / pixels) === 0)
		.flatMap((power) => digits.map((digit) => digit * base ** power)).filter(has)
		.map((value) => [value, format(unit, value).replace(/(\.\d*[1-9])0+|\.0+(?!\d)/, "$1")]);
	return { at, has, ticks };
}

/** @type {(axis: Axis, from: number, to: number, spacing: number) => Scale} */
function scaleOf({ range, unit, log, ticks }, from, to, spacing) {
	const made = (log ? logScale : scale)(range, from, to, unit, spacing);
	let free = -Infinity;
	return !ticks ? made : { ...made, ticks: ticks.filter(([value, label]) => {
		const half = textWidth(label) / 2 + 5;
		if (made.at(value) - half < free) return false;
		free = made.at(value) + half;
		return true;
	}) };
}

/** @type {(y: Scale) => number} */
const yAxisWidth = (y) => 10 + extent([24, ...y.ticks.map(([, label]) => textWidth(label))])[1];

/** @type {(x: Scale, top: number, bottom: number) => Child} */
const xAxis = (x, top, bottom) => x.ticks.map(([value, label]) => [
	svg("line.grid", { x1: x.at(value), x2: x.at(value), y1: top, y2: bottom + 4 }),
	svg("text", { x: x.at(value), y: bottom + 18, "text-anchor": "middle" }, label)]);

/** @type {(y: Scale, left: number, right: number) => Child} */
const yAxis = (y, left, right) => y.ticks.map(([value, label]) => [
	svg("line.grid", { x1: left, x2: right, y1: y.at(value), y2: y.at(value) }),
	svg("text", { x: left - 8, y: y.at(value) + 4, "text-anchor": "end" }, label)]);

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;

/** @type {(text: string) => number} In a chart. */
const textWidth = (text) => ruler.measureText(text).width;

/** @type {(text: string, pixels: number) => string[]} Lines, broken after a space, comma or slash if possible. */
function wrapped(text, pixels) {
	const chars = [...text], room = Math.max(Math.floor(chars.length * pixels / textWidth(text) * 0.94), 1);
	if (textWidth(text) <= pixels) return [text];
	const end = chars.slice(0, room).findLastIndex((char) => " ,/".includes(char)) + 1 || room;
	return [chars.slice(0, end).join(""), ...wrapped(chars.slice(end).join(""), pixels)];
}

/** @type {(lines: string[], x: number, y: number) => Child} `y` is that of the first. */
const textLines = (lines, x, y) => lines.map((line, i) => svg("text.name", { x, y: y + i * LINE_PX }, line));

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

/** A finger is wider than most marks.
 * @type {(picture: SVGElement, event: MouseEvent) => Element | undefined} */
function markNear(picture, { clientX: x, clientY: y }) {
	let nearest, least = 30;
	for (const mark of picture.querySelectorAll("[data-tip]")) {
		const { left, right, top, bottom } = mark.getBoundingClientRect();
		const away = Math.hypot(x - clamp(x, left, right), y - clamp(y, top, bottom));
		if (away < least) [nearest, least] = [mark, away];
	}
	return nearest;
}

/** @type {(picture: SVGElement) => void} Its marks answer to a mouse, a finger and the arrow keys. */
function makePointable(picture) {
	const step = (next) => () => {
		const marks = [...picture.querySelectorAll("[data-tip]")];
		const now = marks.findIndex((mark) => mark.classList.contains("current"));
		const mark = marks[clamp(next(now), 0, marks.length - 1)];
		mark?.scrollIntoView({ block: "nearest" });
		pointAt(mark);
	};
	const hover = (event) => event.pointerType === "mouse" && pointAt(event.target.closest("[data-tip]"));
	picture.onpointerover = picture.onpointerleave = hover;
	picture.onclick = (event) => pointAt(event.target.closest("[data-tip]") ?? markNear(picture, event));
	picture.onblur = () => pointAt(null);
	picture.onkeydown = onKeys({ ArrowRight: step((now) => now + 1), ArrowLeft: step((now) => now - 1),
		Home: step(() => 0), End: step(() => Infinity), Escape: () => pointAt(null) });
}

/** @type {(keys: Key[], top: number, width: number) => {shapes: Child, bottom: number}} */
function drawKeys(keys, top, width) {
	let [x, y, bottom] = [0, top, top];
	const shapes = keys.map(({ style, name }) => {
		const lines = wrapped(name, width - 24), size = 38 + textWidth(name);
		if (x > 0 && x + size - 14 > width) [x, y] = [0, bottom];
		const shape = [svg("line.key", { style, x1: x, x2: x + 18, y1: y + 10, y2: y + 10 }),
			textLines(lines, x + 24, y + 14)];
		[x, bottom] = [x + size, y + lines.length * LINE_PX + 2];
		return shape;
	});
	return { shapes, bottom };
}

/** The picture with its title, and with the page's styles written into it.
 * @type {(title: string, picture: SVGElement) => string} */
function standalone(title, picture) {
	const copy = picture.cloneNode(true), originals = picture.querySelectorAll("*");
	copy.querySelectorAll("*").forEach((shape, i) => {
		const style = getComputedStyle(originals[i]);
		for (const name of ["class", "style", "data-tip"]) shape.removeAttribute(name);
		for (const name of ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity",
			"stroke-dasharray", "paint-order"]) shape.setAttribute(name, style.getPropertyValue(name));
	});
	const { width, height } = picture.viewBox.baseVal, page = getComputedStyle(document.body);
	const lines = wrapped(title, width * 0.85), top = 22 + lines.length * LINE_PX;
	const size = { width: width + 32, height: top + height + 12 };
	return new XMLSerializer().serializeToString(svg("svg",
		{ ...size, viewBox: `0 0 ${size.width} ${size.height}`, "font-family": page.fontFamily, "font-size": 12 },
		svg("rect", { ...size, rx: 8, fill: page.getPropertyValue("--card") }),
		svg("g", { fill: page.color, "font-weight": 600 }, textLines(lines, 16, 24)),
		svg("g", { transform: `translate(16 ${top})` }, [...copy.children])))
		// XML has no way to hold these.
		.replace(/[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g, "\ufffd");
}

/** @type {(title: string, picture: SVGElement) => void} */
function saveChart(title, picture) {
	pointAt(null);
	const href = URL.createObjectURL(new Blob([standalone(title, picture)], { type: "image/svg+xml" }));
	html("a", { href, download: `${title.split(",")[0].replace(/\W+/g, "-").slice(0, 60)}.svg` }).click();
	URL.revokeObjectURL(href);
}

/** What draws each chart. @type {WeakMap<Element, (width: number) => void>} */
const painters = new WeakMap();

/** @type {(within: ParentNode) => void} */
function paintCharts(within) {
	const figures = within.isConnected ? [...within.querySelectorAll(".chart")] : [];
	// All are measured before any is drawn, so that the page is laid out once.
	const widths = figures.map((figure) => Math.max(figure.clientWidth, 240));
	figures.forEach((figure, i) => painters.get(figure)(widths[i]));
}

/**
 * A chart whose marks are the shapes with data-tip.
 * @type {(title: string, height: number | ((width: number) => number),
 *         draw: (width: number) => Child, keys?: Key[]) => HTMLElement}
 */
function chart(title, height, draw, keys = []) {
	const picture = svg("svg", { tabindex: 0, role: "img",
		"aria-label": `${title}. The left and right arrow keys step through its values.` });
	const figure = html("div.chart", {}, html("h3", {}, title), picture,
		html("button.save", { onclick: () => saveChart(title, picture), "aria-label": `Save ${title} as SVG` },
			"Save SVG"));
	makePointable(picture);
	painters.set(figure, (width) => {
		if (width === picture.viewBox.baseVal.width) return;
		const { shapes, bottom } = drawKeys(keys, height instanceof Function ? height(width) : height, width);
		refill(picture, draw(width), shapes).setAttribute("viewBox", `0 0 ${width} ${bottom}`);
	});
	return figure;
}

/**
 * A chart with a value on each axis. `draw` gives what goes under the grid, and what goes over it.
 * @type {(title: string, across: Axis, up: Axis, draw: (x: Scale, y: Scale) => {under?: Child, over: Child},
 *         options?: {height?: number, keys?: Key[]}) => HTMLElement}
 */
function planeChart(title, across, up, draw, { height = 240, keys } = {}) {
	const bottom = height - (across.name ? 44 : 26);
	return chart(title, height, (width) => {
		const y = scaleOf(up, bottom, 8, 46), left = yAxisWidth(y);
		const x = scaleOf(across, left, width - 14, 90);
		const { under, over } = draw(x, y);
		return [under, yAxis(y, left, width - 14), xAxis(x, bottom, bottom), over, across.name &&
			svg("text", { x: (left + width) / 2, y: height - 8, "text-anchor": "middle" },
				fitted(across.name, width - left))];
	}, keys);
}

/** @type {(x: Scale, y: Scale, points: number[][], kind: string) => SVGElement} */
const polyline = (x, y, points, kind) => svg("polyline",
	{ class: kind, points: points.map(([a, b]) => `${x.at(a)},${y.at(b)}`).join(" ") });
