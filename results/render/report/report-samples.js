/* The sections that are made of every measured iteration. */

/** @typedef {{n: number, mean: number, low: number | null, high: number | null}} Mean */
/** @typedef {{ratio: number, low: number | null, high: number | null, text: string,
 *             interval: string, verdict: string}} Versus */
/** @typedef {Mean & {stddev: number | null, min: number, median: number, max: number,
 *             outliers: number, points: [number, number][], versus?: Versus}} Cell */
/** @typedef {{number: number, load: string, measured: boolean, main?: Mean, jit?: Mean}} Pulse */
/** @typedef {{name: string, command: string, cells: (Cell | null)[], pulses?: Pulse[],
 *             pulseCount?: number}} Variant */
/** @typedef {{name: string, index: number, cell: Cell}} Row */

const CHARTED_VARIANTS = 40;
const SIDE_BY_SIDE_VARIANTS = 8;

/** @type {(cell: Mean) => string} */
const margin = (cell) => cell.low === null || cell.mean === 0 ? ""
	: `±${percent((cell.high - cell.low) / 2 / Math.abs(cell.mean))}`;

/** @type {(unit: string, cell: Mean) => string} */
const meanInWords = (unit, cell) => cell.low === null ? format(unit, cell.mean)
	: `mean of ${whole(cell.n)}: ${format(unit, cell.mean)} ${margin(cell)}\n` +
	  `95% interval ${format(unit, cell.low)} to ${format(unit, cell.high)}`;

/** @type {(metric: Metric, versus: Versus) => string} The class that colours a verdict. */
function tone(metric, versus) {
	if (versus.verdict !== "higher" && versus.verdict !== "lower") return "soft";
	return (versus.verdict === "higher") === metric.higherIsBetter ? "good" : "bad";
}

/** @type {(variants: Variant[], metric: number) => Row[]} */
const rowsOf = (variants, metric) => variants
	.map((variant, index) => ({ name: variant.name, index, cell: variant.cells[metric] }))
	.filter((row) => row.cell);

/**
 * A chart with a named row for each variant.
 * @type {(title: string, rows: Row[], xs: [number, number], unit: string, height: number,
 *         draw: (row: Row, x: Scale, middle: number, room: number) => Child,
 *         under?: (x: Scale, bottom: number) => Child) => HTMLElement}
 */
function rowChart(title, rows, xs, unit, height, draw, under) {
	const bottom = height - 26;
	const room = bottom / rows.length;
	return chart(title, height, (width) => {
		const longest = extent(rows.map((row) => row.name.length))[1];
		const named = rows[0].name !== "default" || rows.length > 1;
		const left = named ? Math.min(20 + longest * 8, width * 0.36) : 24;
		const x = scale(xs, left, width - 20, unit, 90);
		return [under?.(x, bottom), xAxis(x, 0, bottom), rows.map((row, i) =>
			svg("g", { style: colour(row.index) },
				named && svg("text.name", { y: (i + 0.5) * room + 4 },
					fitted(row.name, left - 10)),
				draw(row, x, (i + 0.5) * room, room)))];
	});
}

/** @type {(x: Scale, interval: Mean | Versus, y: number) => string} A cut end gets no cap. */
function whisker(x, { low, high }, y) {
	if (low === null || high === null) return "";
	const caps = [low, high].filter(x.has).map((end) => `M${x.at(end)},${y - 5}v10`);
	return `M${x.at(low)},${y}H${x.at(high)}${caps.join("")}`;
}

/** @type {(metric: Metric, row: Row, point: number[], axis: Scale, x: number, y: number) => Child} */
const sampleDot = (metric, row, [iteration, value], axis, x, y) => svg("circle", {
	class: axis.has(value) ? "sample" : "sample beyond", cx: x, cy: y,
	r: row.cell.points.length > 150 && axis.has(value) ? 2.2 : 3.5,
	"data-tip": `${row.name}, iteration ${iteration}\n${format(metric.unit, value)}` });

/** @type {(cell: Cell) => number[]} What the axis must hold. One stall must not flatten the rest. */
function bulk(cell) {
	const values = cell.points.map(([, value]) => value).sort((a, b) => a - b);
	const [lower, upper] = [0.1, 0.9].map((share) => values[Math.floor(values.length * share)]);
	const reach = values.length >= 20 && upper > lower ? 4 * (upper - lower) : Infinity;
	return [...values.filter((value) => value >= lower - reach && value <= upper + reach),
		cell.mean, ...(cell.n > 2 ? [cell.low, cell.high] : [])];
}

/** @type {(metric: Metric, rows: Row[], range: [number, number], height: number) => HTMLElement} */
function stripChart(metric, rows, range, height) {
	return rowChart("Each sample, and the mean with its 95% interval", rows, range, metric.unit,
		height, (row, x, middle, room) => {
			const { cell } = row;
			const reach = Math.min(room * 0.32, 34);
			const interval = whisker(x, cell, middle);
			// Steps of the golden ratio scatter the dots evenly, and the same way each time.
			return [cell.points.map((point, i) => sampleDot(metric, row, point, x, x.at(point[1]),
				middle + ((0.5 + i * 0.618034) % 1 - 0.5) * 2 * reach)),
			svg("path.mean", {
				d: `M${x.at(cell.mean)},${middle - reach - 3}v${2 * reach + 6}${interval}`,
				"data-tip": `${row.name}\n${meanInWords(metric.unit, cell)}` })];
		});
}

/** @type {(metric: Metric, rows: Row[], range: [number, number], height: number) => HTMLElement} */
function orderChart(metric, rows, range, height) {
	const iterations = extent(rows.flatMap((row) => row.cell.points.map(([number]) => number)));
	return planeChart("By iteration, to show drift", padded(iterations), "whole", range,
		metric.unit, (x, y) => ({ over: rows.map((row) => svg("g", { style: colour(row.index) },
			row.cell.points.length <= 100 && polyline(x, y, row.cell.points, "trail"),
			row.cell.points.map((point) =>
				sampleDot(metric, row, point, y, x.at(point[0]), y.at(point[1]))))) }), height);
}

/** @type {(run: Run, rows: Row[]) => HTMLElement} */
function ratioChart(run, rows) {
	const ratios = rows.map((row) => row.cell.versus.ratio);
	// With two or three samples an interval can be wide enough to hide all the others.
	const most = 4 * Math.max(extent(ratios)[1], 1);
	const ends = rows.flatMap(({ cell }) => [cell.versus.low, cell.versus.high])
		.filter((end) => end <= most);
	const range = padded(extent([1 - 2 * run.precision, 1 + 2 * run.precision, ...ratios, ...ends]));
	return rowChart(`Ratio to ${run.variants[0].name}, with its 95% interval; the band is ` +
		`±${Number((run.precision * 100).toPrecision(6))}%`, rows, range, "ratio",
	rows.length * 30 + 34, ({ name, cell: { versus } }, x, middle) => [
		svg("path.whisker", { d: whisker(x, versus, middle) }),
		svg("circle.dot", { cx: x.at(versus.ratio), cy: middle, r: 5,
			"data-tip": `${name}: ${versus.text}x (${versus.interval}), ${versus.verdict}` })],
	(x, bottom) => [
		svg("rect.band", { x: x.at(1 - run.precision), height: bottom,
			width: x.at(1 + run.precision) - x.at(1 - run.precision) }),
		svg("line.rule", { x1: x.at(1), x2: x.at(1), y2: bottom })]);
}

const STATISTICS = ["n", "mean", "95% CI", "stddev", "min", "median", "max", "outliers"];

/** @type {(metric: Metric, cell: Cell) => string[]} */
const statistics = (metric, cell) => [whole(cell.n), format(metric.unit, cell.mean),
	margin(cell) || "NA",
	...[cell.stddev, cell.min, cell.median, cell.max].map((value) => format(metric.unit, value)),
	whole(cell.outliers)];

/** @type {(metric: Metric, rows: Row[]) => HTMLElement} */
const variantTable = (metric, rows) => table(
	["variant", ...STATISTICS, "ratio", "95% interval", "verdict"],
	rows.map(({ name, index, cell, cell: { versus } }) => [keyed(index, name),
		...statistics(metric, cell), versus && `${versus.text}x`, versus?.interval,
		versus ? html("b", { class: tone(metric, versus) }, versus.verdict)
			: html("span.soft", {}, index ? "NA" : "baseline")]));

/** @type {(run: Run, chosen: number) => Child} */
function samplesOf(run, chosen) {
	const metric = run.metrics[chosen];
	const all = rowsOf(run.variants, chosen);
	if (!all.length) return note(`${metric.name} was not measured.`);
	const rows = all.slice(0, CHARTED_VARIANTS);
	const compared = rows.filter((row) => row.cell.versus);
	const range = padded(extent(rows.flatMap(({ cell }) => bulk(cell))));
	const beyond = rows.some(({ cell }) => cell.min < range[0] || cell.max > range[1]);
	const height = Math.max(rows.length * 26 + 26, 220);
	const thinned = rows.find(({ cell }) => cell.points.length < cell.n)?.cell;
	return [
		columns(stripChart(metric, rows, range, height), orderChart(metric, rows, range, height)),
		compared.length > 0 && html("div", { style: "margin-top: 14px" }, ratioChart(run, compared)),
		run.variants.length > 1 && variantTable(metric, all),
		beyond && note("A hollow dot at the edge is a sample that lies beyond the axis."),
		rows.length < all.length && note(`The charts show the first ${rows.length} variants.`),
		thinned && note(`The charts show ${whole(thinned.points.length)} of ` +
			`${whole(thinned.n)} samples: evenly spaced ones, and both extremes. ` +
			"The statistics are of all."),
	];
}

/** @type {(run: Run) => boolean} */
const hasSamples = (run) => run.variants.some((variant) => variant.cells.some(Boolean));

/** @type {(run: Run) => Child} */
function samplesSection(run) {
	if (!hasSamples(run) || (run.variants.length === 1 && !(run.variants[0].cells[0]?.n > 1)))
		return null;
	return choiceSection("samples", "Samples", "Metric", run.metrics.map((metric) => metric.name),
		(chosen) => samplesOf(run, chosen));
}

/** @type {(metric: Metric, cell: Cell | null) => Child[]} The mean, and what qualifies it. */
const briefly = (metric, cell) => [format(metric.unit, cell?.mean ?? null),
	html("td.aside.soft", {}, cell && margin(cell), cell?.versus &&
		html("small", { class: tone(metric, cell.versus), title: cell.versus.interval },
			`${cell.versus.text}x (${cell.versus.verdict})`))];

/** @type {(run: Run) => Child} */
function metricsSection(run) {
	if (!hasSamples(run) || run.metricCount < 2) return null;
	const variants = run.variants.slice(0, SIDE_BY_SIDE_VARIANTS);
	const [{ cells }] = variants;
	const grid = variants.length > 1 || cells.every((cell) => !(cell?.n > 1))
		? table(["metric", ...variants.flatMap((variant, index) =>
			[variants.length > 1 ? keyed(index, variant.name) : "value", ""])],
		run.metrics.map((metric, i) =>
			[metric.name, ...variants.flatMap((variant) => briefly(metric, variant.cells[i]))]))
		: table(["metric", ...STATISTICS], run.metrics.map((metric, i) =>
			[metric.name, ...(cells[i] ? statistics(metric, cells[i]) : ["0"])]));
	const cut = variants.length < run.variants.length || run.metrics.length < run.metricCount;
	return section("metrics", "All metrics", [grid, cut && note(
		`These are ${run.metrics.length} of ${whole(run.metricCount)} metrics and ` +
		`${variants.length} of ${whole(run.variants.length)} variants; results.json has all.`),
	run.overhead && note(run.overhead)]);
}

/** @type {(run: Run) => Child} The figures that a reader of a single command wants first. */
function tiles(run) {
	if (run.variants.length !== 1) return null;
	const wanted = [run.metrics[0]?.name, "startup_seconds", "latency_p99_seconds", "cpu_seconds",
		"jit_cpu_seconds", "rss_peak_bytes"];
	const shown = run.metrics.map((metric, i) => ({ metric, cell: run.variants[0].cells[i] }))
		.filter(({ metric, cell }) => cell && wanted.includes(metric.name));
	return shown.length > 0 && html("div.tiles", {}, shown.map(({ metric, cell }) =>
		tile(metric.name, format(metric.unit, cell.mean), margin(cell))));
}

/** @type {(variants: Variant[], key: "main" | "jit", metric: Metric) => Child} */
function pulseChart(variants, key, metric) {
	const lines = variants.map((variant) => (variant.pulses ?? []).filter((pulse) => pulse[key]));
	const all = lines.flat();
	if (!all.length) return null;
	const [first, last] = extent(all.map((pulse) => pulse.number));
	const top = extent(all.map((pulse) => pulse[key].mean))[1] * 1.25 || 1;
	const measured = new Set(all.filter((pulse) => pulse.measured).map((pulse) => pulse.number));
	const mark = (x, y, pulse, index) => {
		const { mean, low, high } = pulse[key];
		const at = x.at(pulse.number);
		return [low !== null && svg("line.whisker", { opacity: 0.45, x1: at, x2: at,
			y1: y.at(low), y2: y.at(high) }),
		svg("circle.dot", { cx: at, cy: y.at(mean), r: 4, "data-tip":
			`${variants[index].name}, pulse ${pulse.number} (${pulse.load})\n` +
			meanInWords(metric.unit, pulse[key]) })];
	};
	return planeChart(`${metric.name} by pulse`, [first - 0.5, last + 0.5], "whole", [0, top],
		metric.unit, (x, y) => ({
			under: [...measured].map((number) => svg("rect.band", {
				x: x.at(number - 0.5), width: x.at(1) - x.at(0),
				y: y.at(top), height: y.at(0) - y.at(top) })),
			over: lines.map((pulses, index) => svg("g", { style: colour(index) },
				polyline(x, y, pulses.map((pulse) => [pulse.number, pulse[key].mean]), "curve"),
				pulses.map((pulse) => mark(x, y, pulse, index)))),
		}));
}

/** @type {(run: Run) => Child} */
function pulsesSection(run) {
	const charts = [run.pulseMetric && pulseChart(run.variants, "main", run.pulseMetric),
		pulseChart(run.variants, "jit", { name: "jit_cpu_seconds", unit: "seconds" })];
	if (!charts.some(Boolean)) return null;
	const thinned = run.variants.some((variant) => variant.pulses?.length < variant.pulseCount);
	return section("pulses", "Pulses", [columns(charts),
		run.variants.length > 1 && legend(run.variants.map((variant, index) =>
			variant.pulses && keyed(index, variant.name))),
		note("Means over the iterations, with their 95% intervals. Shaded pulses are measured.",
			thinned && " Not every pulse is drawn; tables/pulses.tsv has all.")]);
}
