/**
 * Times are nanoseconds after the start of the first call. Buckets count from 0 here, and from 1
 * wherever a person sees them.
 * @typedef {{outliers: number[], over: number[]}} Histogram
 * @typedef {Histogram & {id: number, calls: number, median: number, percentile: number,
 *     max: number, threshold: ?number}} Chart
 * @typedef {{file: number, id: number, depth: number, start: number, duration: number,
 *     kind: number}} Call
 * @typedef {{from: number, to: number}} Span
 */

/**
 * @type {{percentile: number, calls: number, faults: number, origin: string, edges: number[],
 *     files: string[], names: string[], notes: string[], charts: Chart[], all: Histogram}}
 */
const data = JSON.parse(document.getElementById("overview").textContent);
/** Each holds six numbers a call, and is parsed only when its bucket is opened. */
const bucketScripts = [...document.querySelectorAll("script.bucket")];
const BUCKETS = bucketScripts.length;
const OVER_THRESHOLD = 2;
const KINDS = ["", "outlier", "over the threshold", "outlier, over the threshold"];
const UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];

/**
 * @param {number} bucket
 * @returns {{calls: Call[], starts: number[][]}} Per file, `starts` counts the calls that began in
 *     equal parts of the bucket. It is empty if every call is drawn.
 */
function readBucket(bucket) {
	const raw = JSON.parse(bucketScripts[bucket].textContent);
	const cells = raw.starts.length / data.files.length;
	const calls = [];
	for (let i = 0; i < raw.calls.length; i += 6) {
		const [file, id, depth, start, duration, kind] = raw.calls.slice(i, i + 6);
		calls.push({ file, id, depth, start, duration, kind });
	}
	const starts = data.files.map((_, file) => raw.starts.slice(file * cells, (file + 1) * cells));
	return { calls, starts };
}

/**
 * Strings among the children become text, never markup.
 * @param {string} tag With classes after dots: "p.soft".
 * @param {Object<string, any>} attributes Those that start with "on" are event handlers.
 * @param {...(Node|string|false)} children
 * @returns {HTMLElement}
 */
function el(tag, attributes, ...children) {
	const [name, ...classes] = tag.split(".");
	const node = ["svg", "path", "rect"].includes(name)
		? document.createElementNS("http://www.w3.org/2000/svg", name)
		: document.createElement(name);
	node.classList.add(...classes);
	for (const [key, value] of Object.entries(attributes)) {
		if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
		else if (value !== false) node.setAttribute(key, value);
	}
	node.append(...children.filter((child) => child !== false));
	return node;
}

/** @type {(values: number[]) => number} */
const sum = (values) => values.reduce((a, b) => a + b, 0);
/** @type {(value: number, low: number, high: number) => number} */
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
/** @type {(count: number) => string} */
const grouped = (count) => count.toLocaleString("en-US");
/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
/** @type {(ns: number) => [number, string]} */
const unitOf = (ns) => UNITS.find(([scale]) => ns >= scale * 0.9995) ?? UNITS[3];

/** @type {(ns: number) => string} */
function duration(ns) {
	const [scale, unit] = unitOf(ns);
	return `${Number((ns / scale).toPrecision(3))}\u00a0${unit}`;
}

/** @type {(ns: number, step: number) => string} With enough digits to tell `step` apart. */
function instant(ns, step) {
	const [scale, unit] = unitOf(Math.max(ns, step));
	const places = Math.ceil(Math.log10(scale / Math.max(step, 1)) - 1e-9);
	return `${(ns / scale).toFixed(clamp(places, 0, 9))}\u00a0${unit}`;
}

/** @type {(bucket: number) => Span} */
const bucketSpan = (bucket) => ({ from: data.edges[bucket], to: data.edges[bucket + 1] });

/** @type {(span: Span) => string} */
const describeSpan = ({ from, to }) =>
	`${instant(from, (to - from) / 10)} to ${instant(to, (to - from) / 10)}`;

/** @type {(span: Span) => HTMLElement[]} Labels at round times, for an element of class "axis". */
function ticks({ from, to }) {
	const least = Math.max((to - from) / clamp(innerWidth / 150, 2, 9), 1);
	const power = 10 ** Math.floor(Math.log10(least));
	const step = power * [1, 2, 5, 10].find((factor) => power * factor >= least);
	const first = Math.ceil(from / step);
	return Array.from({ length: 10 }, (_, i) => (first + i) * step)
		.filter((at) => at < to - step * 0.4)
		.map((at) => el("span", { style: `left:${(100 * (at - from)) / (to - from)}%` },
			at ? instant(at, step) : "0"));
}

const tip = el("div", { id: "tip", role: "status" });

/** @type {(text: string, x?: number, y?: number) => void} An empty text hides it. */
function showTip(text, x = 0, y = 0) {
	tip.textContent = text;
	tip.style.left = "0";
	const below = y + 16 + tip.offsetHeight < innerHeight;
	tip.style.left = `${clamp(x + 12, 0, innerWidth - tip.offsetWidth - 24)}px`;
	tip.style.top = `${below ? y + 16 : y - tip.offsetHeight - 12}px`;
}

/** @type {(background: string, text: string, shape?: string) => HTMLElement} */
const legendItem = (background, text, shape = "") =>
	el("span", {}, el(`i${shape}`, { style: `background:${background}` }), text);

