/**
 * Times are nanoseconds after the start of the first call. Buckets count from 0 here, and from 1
 * wherever a person sees them. In `data`, and in the buckets' JSON, a call is six numbers.
 * @typedef {{file: number, id: number, depth: number, start: number, duration: number,
 *     kind: number, unfinished?: boolean}} Call
 * @typedef {{outliers: number[], over: number[], worst: Call[]}} Histogram
 * @typedef {Histogram & {id: number, calls: number, median: number, percentile: number,
 *     max: number, threshold: ?number}} Chart
 * @typedef {{from: number, to: number}} Span
 * @typedef {Span & {count: number}} Starts How many of a file's calls began in a part of a bucket.
 * @typedef {{title: string, percentile: number, calls: number, faults: number, origin: string,
 *     edges: number[], files: string[], names: string[], notes: string[], charts: Chart[],
 *     all: Histogram,
 *     unfinished: {file: number, name: string, depth: number, start: number}[]}} Data
 */

/** Each is parsed only when a view needs it. */
const bucketScripts = [...document.querySelectorAll("script.bucket")];
const BUCKETS = bucketScripts.length;
const OVER_THRESHOLD = 2;
const KINDS = ["", "outlier", "over the threshold", "outlier, over the threshold"];

const files = toldApart(data.files);
/** A function that never returned has no figures, so it is numbered after those that have. */
const names = [...new Set([...toldApart(data.names), ...data.unfinished.map(({ name }) => name)])];
/** @type {Span} What the buckets cover. */
const wholeTrace = { from: 0, to: data.edges[BUCKETS] };
/** @type {Span} What a view can reach: a thread may get stuck after the last call has ended. */
const reach = { from: 0,
	to: extent([wholeTrace.to, ...data.unfinished.map(({ start }) => Math.ceil(start * 1.02))])[1] };
/** @type {Call[]} */
const unfinished = data.unfinished.map(({ file, name, depth, start }) =>
	({ file, id: names.indexOf(name), depth, start, duration: reach.to - start, kind: 0, unfinished: true }));

/** @type {(numbers: number[]) => Call[]} */
function readCalls(numbers) {
	const calls = [];
	for (let i = 0; i < numbers.length; i += 6) {
		const [file, id, depth, start, duration, kind] = numbers.slice(i, i + 6);
		calls.push({ file, id, depth, start, duration, kind });
	}
	return calls;
}

// After the longest call, only those are of note that are slower than most.
for (const chart of data.charts)
	chart.worst = readCalls(chart.worst).filter((call, i) => i === 0 || call.duration > chart.median);
data.all.worst = [];

/** @type {(call: Call) => number} */
const endOf = (call) => call.start + call.duration;

/** @type {(call: Call, span: Span) => boolean} */
const runsIn = (call, { from, to }) => call.start < to && (endOf(call) > from || call.start >= from);

/** @type {(call: Call) => string} What names it in an address. */
const keyOf = (call) => `${call.file}_${call.depth}_${call.start}_${call.duration}`;

/** @type {(bucket: number) => Span} */
const bucketSpan = (bucket) => ({ from: data.edges[bucket], to: data.edges[bucket + 1] });

/** @type {(ns: number) => number} */
const bucketAt = (ns) => clamp(data.edges.findLastIndex((edge) => edge <= ns), 0, BUCKETS - 1);

const parsedBuckets = new Map();

/** `starts` is by file, and empty where every call is drawn.
 * @type {(bucket: number) => {calls: Call[], starts: Starts[][], leftOut: number}} */
function readBucket(bucket) {
	if (parsedBuckets.has(bucket)) return parsedBuckets.get(bucket);
	const { textContent, dataset } = bucketScripts[bucket], { from, to } = bucketSpan(bucket);
	const raw = JSON.parse(textContent), cells = raw.starts.length / files.length;
	const edge = (cell) => from + (to - from) * cell / cells;
	const starts = files.map((_, file) => raw.starts.slice(file * cells, (file + 1) * cells)
		.map((count, cell) => ({ from: edge(cell), to: edge(cell + 1), count })));
	parsedBuckets.set(bucket,
		{ calls: readCalls(raw.calls), starts, leftOut: dataset.calls - dataset.drawn });
	return parsedBuckets.get(bucket);
}

/** What the page has of a span, by file. A call that crosses buckets is in each, and counts once.
 * @type {(span: Span) => {calls: Call[][], starts: Starts[][], leftOut: number}} */
function readSpan(span) {
	const found = { calls: files.map(() => []), starts: files.map(() => []), leftOut: 0 };
	const seen = new Set();
	const add = (call) => {
		if (!runsIn(call, span) || seen.has(keyOf(call))) return;
		seen.add(keyOf(call));
		found.calls[call.file].push(call);
	};
	[...data.charts.flatMap((chart) => chart.worst), ...unfinished].forEach(add);
	for (let bucket = bucketAt(span.from); bucket <= bucketAt(span.to - 1); bucket++) {
		const { calls, starts, leftOut } = readBucket(bucket);
		calls.forEach(add);
		starts.forEach((cells, file) => found.starts[file].push(
			...cells.filter(({ from, to }) => from < span.to && to > span.from)));
		found.leftOut += leftOut;
	}
	for (const calls of found.calls) calls.sort((a, b) => a.start - b.start || a.depth - b.depth);
	return found;
}

/** @type {(ns: number) => string} */
const duration = (ns) => format("nanoseconds", ns);

/** @type {(ns: number, step: number) => string} With enough digits to tell `step` apart. */
function instant(ns, step) {
	const [factor, unit] = stepFor("nanoseconds", Math.max(Math.abs(ns), step));
	const places = Math.ceil(Math.log10(factor / Math.max(step, 1)) - 1e-9);
	return (ns / factor).toFixed(clamp(places, 0, 9)) + unit;
}

/** @type {(span: Span) => string} */
const describeSpan = ({ from, to }) =>
	`${instant(from, (to - from) / 10)} to ${instant(to, (to - from) / 10)}`;

/** @type {(span: Span) => HTMLElement[]} Labels at round times, for an element of class "axis". */
function ticks({ from, to }) {
	const x = scale([from, to], 0, 100, "nanoseconds", 100 / clamp(innerWidth / 170, 2.5, 9));
	return x.ticks.filter(([at, label]) => x.at(at) < 100 - 900 * label.length / innerWidth)
		.map(([at, label]) => html("span", { style: `left:${x.at(at)}%` }, label));
}

/** @type {(name: string, text: string, opacity?: number) => HTMLElement} */
const legendItem = (name, text, opacity = 1) =>
	swatched(`--colour: var(--${name}); opacity: ${opacity}`, text);
