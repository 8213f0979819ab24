/* The sections that show each variant's latest iteration. */

/** @typedef {{name: string, tid: number, role: string, cpu: number, preempted: number | null,
 *             switches: number | null, migrations: number | null}} Thread */
/** A CPU, the thread's rank or -1, the start, the end, and the CPU time between them.
 * @typedef {[number, number, number, number, number]} Bar */
/** @typedef {{variant: number, number: number, kind: string, seconds: number,
 *             rss_bytes: number[][], cpu_seconds: number[][], jit_cpu_seconds: number[][],
 *             rssPeak: number | null,
 *             pulses: {load: string, first: number, last: number, measured: boolean,
 *                      start: number, end: number}[],
 *             events: (Metric & {counts: [number, number][]})[], countCount: number,
 *             threads: Thread[], threadCount: number, threadSeconds: number, bars: Bar[],
 *             stayCount: number, mergeStep: number | null, staysMissing: boolean}} Detail */

const LISTED_THREADS = 36;
const SERIES_POINTS_LEAST = 3;
/** How finely a lane tells whether two bars overlap. */
const LANE_SLOTS = 1000;
const TIMELINE_ROWS_MAX = 160;

/**
 * A section about one iteration, for those of the variants that have something to show.
 * @type {(id: string, title: string, has: (detail: Detail) => boolean,
 *         draw: (detail: Detail) => Child) => Child}
 */
function detailSection(id, title, has, draw) {
	const details = data.details.filter(has);
	const about = (detail) => `Of ${iterationName(detail)}${detail.kind === "measured" ? "" : ` (${detail.kind})`}.`;
	return details.length > 0 && choiceSection(id, title, "Variant",
		details.map(({ variant }) => variants.length > 1 ? variants[variant].label : ""), (chosen) => [
			draw(details[chosen]), detailedNote(), note(about(details[chosen]), details.length < data.detailed &&
				` ${counted(data.detailed - details.length, "variant")} had nothing to show here.`)]);
}

/** @type {(detail: Detail, x: Scale, top: number, bottom: number) => Child} */
const pulseBands = (detail, x, top, bottom) => detail.pulses.map((pulse) => {
	const width = x.at(pulse.end) - x.at(pulse.start);
	const number = pulse.first === pulse.last ? `${pulse.first}` : `${pulse.first}–${pulse.last}`;
	return width > 0 && [
		svg(pulse.measured ? "rect.band.measured" : "rect.band", { x: x.at(pulse.start) + 1, y: top,
			width: Math.max(width - 2, 1), height: bottom - top }),
		width > 8 + textWidth(number) && svg("text", { x: x.at(pulse.start) + 5, y: top + 13 },
			width > 8 + textWidth(`${number} ${pulse.load}`) ? `${number} ${pulse.load}` : number)];
});

/** @type {(detail: Detail, title: string, unit: string, keys: string[]) => Child} */
function seriesChart(detail, title, unit, keys) {
	const drawn = keys.filter((key) => detail[key].length > 1);
	if (!drawn.length) return null;
	const points = drawn.flatMap((key) => detail[key]);
	const top = extent(points.map(([, value]) => value))[1] * 1.15 || 1;
	const end = extent([detail.seconds, ...points.map(([time]) => time)])[1];
	const line = (x, y, key, index) => svg("g", { style: colour(index) },
		polyline(x, y, [[detail[key][0][0], 0], ...detail[key], [detail[key].at(-1)[0], 0]], "range"),
		polyline(x, y, detail[key], "curve"),
		detail[key].map(([time, value]) => svg("circle.probe", { r: 5,
			cx: x.at(time), cy: y.at(value),
			"data-tip": `${key} at ${format("seconds", time)}\n${format(unit, value)}` })));
	return planeChart(title, { range: [0, end], unit: "seconds" }, { range: [0, top], unit }, (x, y) => ({
		under: pulseBands(detail, x, y.at(top), y.at(0)),
		over: drawn.map((key, index) => line(x, y, key, index)),
	}), { keys: drawn.length > 1 ? drawn.map((name, index) => ({ name, style: colour(index) })) : [] });
}

/**
 * The chart has only the samples, so a reader would take their highest for the peak.
 * @type {(detail: Detail) => Child}
 */
const peakNote = (detail) => detail.rssPeak !== null && detail.rss_bytes.length > 1 &&
	detail.rssPeak > 1.1 * extent(detail.rss_bytes.map(([, value]) => value))[1] &&
	note(`RSS reached ${format("bytes", detail.rssPeak)} `,
		"between samples or before the first, so the chart misses that peak.");

/** @returns {Child} */
const seriesSection = () => detailSection("memory", "Memory and CPU over time",
	(detail) => Math.max(detail.rss_bytes.length, detail.cpu_seconds.length) >= SERIES_POINTS_LEAST,
	(detail) => [
		columns(seriesChart(detail, "RSS of all processes", "bytes", ["rss_bytes"]),
			seriesChart(detail, "CPU time so far", "seconds", ["cpu_seconds", "jit_cpu_seconds"])),
		peakNote(detail), detail.pulses.length > 0 && note("Pulses are shaded, and measured ones are darker.")]);

/** @type {(detail: Detail) => Child} */
function counterTable(detail) {
	const events = detail.events.map((event) => ({ ...event, byCpu: new Map(event.counts),
		most: extent(event.counts.map(([, value]) => value))[1] }));
	const cpus = [...new Set(events.flatMap((event) => [...event.byCpu.keys()]))]
		.sort((a, b) => a - b);
	const shown = sum(events.map((event) => event.counts.length));
	const cell = (event, value = null) => html("td.heat",
		{ style: `--share: ${cpus.length > 1 && value / event.most || 0}` },
		format(event.unit, value));
	return [table(["CPU", ...events.map((event) => event.name)], cpus.map((cpu) =>
		[`CPU ${cpu}`, ...events.map((event) => cell(event, event.byCpu.get(cpu)))])),
	shown < detail.countCount && note(`These are ${whole(shown)} of ` +
		`${whole(detail.countCount)} counts; tables/counters.tsv has all.`)];
}

/** @returns {Child} */
const countersSection = () => detailSection("counters", "Counters per CPU",
	(detail) => detail.events.some((event) => event.counts.length), counterTable);

/**
 * Stays overlap, since a thread may sleep or wait during one. Each takes the first row of its lane
 * that is free, the busiest threads first; what finds none shares the last.
 * @type {(bars: Bar[], end: number, most: number) =>
 *     {rows: number, placed: [Bar, number][], crowded: boolean}}
 */
function packLane(bars, end, most) {
	const taken = [];
	let crowded = false;
	const rank = (bar) => bar[1] < 0 ? Number.MAX_SAFE_INTEGER : bar[1];
	const placed = [...bars].sort((a, b) => rank(a) - rank(b)).map((bar) => {
		const [from, last] = [bar[2], bar[3]].map((time) => Math.round(time / end * LANE_SLOTS));
		const to = Math.max(last, from + 1);
		let row = taken.findIndex((slots) => !slots.subarray(from, to).includes(1));
		crowded ||= row < 0 && taken.length === most;
		if (row < 0 && taken.length < most) taken.push(new Uint8Array(LANE_SLOTS + 1));
		if (row < 0) row = taken.length - 1;
		taken[row].fill(1, from, to);
		return [bar, row];
	});
	return { rows: taken.length, crowded, placed: placed.sort(([a], [b]) => a[2] - b[2]) };
}

/** @type {(rank: number) => number} */
const threadColour = (rank) => rank < COLOURS ? rank : -1;

/** @type {(detail: Detail, bar: Bar, x: Scale, top: number, height: number) => SVGElement[]} */
function stayShapes(detail, [cpu, rank, start, end, busy], x, top, height) {
	const thread = detail.threads[rank];
	const box = { x: x.at(start), width: Math.max(x.at(end) - x.at(start), 1),
		style: colour(threadColour(rank)) };
	const filled = Math.max(Math.min(busy / (end - start) || 1, 1) * height, 1);
	return [svg("rect", { ...box, class: "stay", y: top, height, "data-tip":
		`${thread ? `${thread.name} (${thread.tid})` : "other threads"} on CPU ${cpu}\n` +
		`ran ${format("seconds", busy)} between ${format("seconds", start)} and ` +
		format("seconds", end) }),
	svg("rect", { ...box, class: "bar", y: top + height - filled, height: filled })];
}

/** @type {(detail: Detail) => Child} */
function timeline(detail) {
	const cpus = [...new Set(detail.bars.map(([cpu]) => cpu))];
	const end = extent([detail.seconds, ...detail.bars.map((bar) => bar[3])])[1] || 1;
	const most = Math.max(Math.floor(TIMELINE_ROWS_MAX / cpus.length), 1);
	const lanes = cpus.map((cpu) => packLane(detail.bars.filter((bar) => bar[0] === cpu), end, most));
	const rows = sum(lanes.map((lane) => lane.rows));
	const step = clamp(Math.floor(320 / rows), 7, 30);
	const first = detail.pulses.length ? 20 : 0;
	const gap = most > 1 ? 4 : 2;
	const tops = [first];
	for (const lane of lanes) tops.push(tops.at(-1) + lane.rows * step + 2 * gap);
	return [chart("A lane for each CPU, coloured by thread", tops.at(-1) + 26, (width) => {
		const x = scale([0, end], 66, width - 20, "seconds", 100);
		const shapes = lanes.flatMap((lane, i) => lane.placed.map(([bar, row]) =>
			stayShapes(detail, bar, x, tops[i] + gap + 1 + row * step, step - 2)));
		return [pulseBands(detail, x, 0, first - 2), xAxis(x, first, tops.at(-1)),
			cpus.map((cpu, i) => [
				svg("line.grid", { x2: width - 20, y1: tops[i], y2: tops[i] }),
				svg("text.name", { y: (tops[i] + tops[i + 1]) / 2 + 4 }, `CPU ${cpu}`)]),
			shapes.map(([stay]) => stay), shapes.map(([, filled]) => filled)];
	}), lanes.some((lane) => lane.crowded) &&
		note("The least busy threads share the last row of a lane. The arrow keys reach each.")];
}

/** @type {(detail: Detail) => HTMLElement} */
function threadTable(detail) {
	const threads = detail.threads.slice(0, LISTED_THREADS);
	const others = detail.threadCount - threads.length;
	const rest = Math.max(detail.threadSeconds - sum(threads.map(({ cpu }) => cpu)), 0);
	const time = (cpu) => [format("seconds", cpu), percent(cpu / detail.threadSeconds)];
	const rows = threads.map((thread, rank) => [keyed(threadColour(rank), thread.name),
		String(thread.tid), thread.role, ...time(thread.cpu), format("seconds", thread.preempted),
		format("count", thread.switches), format("count", thread.migrations)]);
	if (others) rows.push([keyed(-1, `${whole(others)} more`), "", "", ...time(rest), "", "", ""]);
	return table(["thread", "tid", "role", "CPU time", "share", "preempted", "switches",
		"migrations"], rows);
}

/** @returns {Child} */
const tenancySection = () => detailSection("tenancy", "Tenancy",
	(detail) => detail.threads.length > 0, (detail) => [
		detail.bars.length > 0 && [timeline(detail), note(
			"A bar is a thread's stay on one CPU, filled to the share of it that the thread ran.",
			detail.mergeStep && ` The ${whole(detail.stayCount)} stays are merged in steps of ` +
				`${format("seconds", detail.mergeStep)}; tables/stays.tsv has each.`,
			detail.staysMissing && " Some stays are not drawn; the table below counts all.")],
		threadTable(detail)]);
