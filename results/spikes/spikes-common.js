/**
 * Times are nanoseconds after the start of the first call. Buckets count from 0 here, and from 1
 * wherever a person sees them.
 * @typedef {{outliers: number[], over: number[]}} Histogram
 * @typedef {Histogram & {id: number, calls: number, median: number, percentile: number,
 *     max: number, threshold: ?number}} Chart
 * @typedef {{file: number, id: number, depth: number, start: number, duration: number,
 *     kind: number}} Call
 * @typedef {{from: number, to: number}} Span
 * @typedef {{percentile: number, calls: number, faults: number, origin: string, edges: number[],
 *     files: string[], names: string[], notes: string[], charts: Chart[], all: Histogram}} Data
 */

/** Each holds six numbers a call, and is parsed only when its bucket is opened. */
const bucketScripts = [...document.querySelectorAll("script.bucket")];
const BUCKETS = bucketScripts.length;
const OVER_THRESHOLD = 2;
const KINDS = ["", "outlier", "over the threshold", "outlier, over the threshold"];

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

/** @type {(ns: number) => string} */
const duration = (ns) => format("nanoseconds", ns);

/** @type {(ns: number, step: number) => string} With enough digits to tell `step` apart. */
function instant(ns, step) {
	const [factor, unit] = stepFor("nanoseconds", Math.max(ns, step));
	const places = Math.ceil(Math.log10(factor / Math.max(step, 1)) - 1e-9);
	return (ns / factor).toFixed(clamp(places, 0, 9)) + unit;
}

/** @type {(bucket: number) => Span} */
const bucketSpan = (bucket) => ({ from: data.edges[bucket], to: data.edges[bucket + 1] });

/** @type {(span: Span) => string} */
const describeSpan = ({ from, to }) =>
	`${instant(from, (to - from) / 10)} to ${instant(to, (to - from) / 10)}`;

/** @type {(span: Span) => HTMLElement[]} Labels at round times, for an element of class "axis". */
function ticks({ from, to }) {
	const x = scale([from, to], 0, 100, "nanoseconds", 100 / clamp(innerWidth / 170, 2, 9));
	return x.ticks.filter(([at]) => x.at(at) < 92)
		.map(([at, label]) => html("span", { style: `left:${x.at(at)}%` }, label));
}

/** @type {(name: string, text: string, opacity?: number) => HTMLElement} */
const legendItem = (name, text, opacity = 1) =>
	swatched(`--colour: var(--${name}); opacity: ${opacity}`, text);
