/* The section that draws every measured iteration. */

/** @typedef {{variant: Variant, cell: Cell}} Sampled */

/** @type {(metric: Metric, row: Sampled, point: number[], axis: Scale, x: number, y: number) => Child} */
const sampleDot = (metric, { variant, cell }, [iteration, value], axis, x, y) =>
	svg(axis.has(value) ? "circle.sample" : "circle.sample.beyond", { cx: x, cy: y,
		r: cell.points.length > 150 && axis.has(value) ? 2.2 : 3.5,
		"data-tip": `${variant.label}, iteration ${iteration}\n${format(metric.unit, value)}` });

/** @type {(cell: Cell) => number[]} What the axis must hold. One stall must not flatten the rest. */
function bulk(cell) {
	const values = cell.points.map(([, value]) => value).sort((a, b) => a - b);
	const [lower, upper] = [0.1, 0.9].map((share) => values[Math.floor(values.length * share)]);
	const reach = values.length >= 20 && upper > lower ? 4 * (upper - lower) : Infinity;
	return [...values.filter((value) => value >= lower - reach && value <= upper + reach), cell.mean,
		...cell.n > 2 ? [cell.min >= 0 ? Math.max(cell.low, 0) : cell.low, cell.high] : []];
}

/** @type {(metric: Metric, rows: Sampled[], axis: Axis) => HTMLElement} */
function stripChart(metric, rows, axis) {
	const keys = variants.length > 1 ? keysOf() : [];
	const strip = (row, x, middle, room) => {
		const { variant, cell } = row, reach = Math.min(room * 0.32, 34);
		// Steps of the golden ratio scatter the dots evenly, and the same way each time.
		return [cell.points.map((point, i) => sampleDot(metric, row, point, x, x.at(point[1]),
			middle + ((0.5 + i * 0.618034) % 1 - 0.5) * 2 * reach)),
		svg("path.mean", { d: `M${x.at(cell.mean)},${middle - reach - 3}v${2 * reach + 6}${whisker(x, cell, middle)}`,
			"data-tip": `${variant.label}\n${meanInWords(metric.unit, cell)}` })];
	};
	return rowChart(`Each sample of ${metric.name}, and the mean with its 95% interval`,
		keys.map(({ name }) => name), rows.map((row) => ({
			labels: keys.map(({ text }) => text(row.variant)), style: colour(colourIndex(row.variant)),
			draw: (...place) => strip(row, ...place) })), axis, { room: Math.max(214 / rows.length, 26) });
}

/** @type {(metric: Metric, rows: Sampled[], axis: Axis) => HTMLElement} */
function orderChart(metric, rows, axis) {
	const iterations = extent(rows.flatMap(({ cell }) => cell.points.map(([number]) => number)));
	const keys = groupsOf(rows, ({ variant }) => colourIndex(variant)).map(([{ variant }]) => ({
		style: colour(colourIndex(variant)),
		name: colouredDimension ? describeLevels(variant, [colouredDimension]) : variant.label }));
	return planeChart(`${metric.name} by iteration, to show drift`, { range: padded(iterations), unit: "whole" }, axis,
		(x, y) => ({ over: rows.map((row) => svg("g", { style: colour(colourIndex(row.variant)) },
			row.cell.points.length <= 100 && polyline(x, y, row.cell.points, "trail"),
			row.cell.points.map((point) => sampleDot(metric, row, point, y, x.at(point[0]), y.at(point[1]))))) }),
		{ keys: keys.length > 1 ? keys : [] });
}

/** @type {(chosen: number) => Child} */
function samplesOf(chosen) {
	const metric = data.metrics[chosen];
	const all = variants.map((variant) => ({ variant, cell: variant.cells[chosen] })).filter(({ cell }) => cell);
	if (!all.length) return note(`${metric.name} was not measured.`);
	const rows = extremes(all, CHART_ROWS_MAX, ({ cell }) => cell.mean);
	const means = extent(rows.map(({ cell }) => cell.mean));
	const log = means[1] / means[0] >= 20 && rows.every(({ cell }) => cell.min > 0);
	const range = log ? paddedLog(extent(rows.flatMap(({ cell }) => [cell.min, cell.max])))
		: padded(extent(rows.flatMap(({ cell }) => bulk(cell))));
	const axis = { range, unit: metric.unit, log };
	const thinned = rows.find(({ cell }) => cell.points.length < cell.n)?.cell;
	const charts = [stripChart(metric, rows, axis), orderChart(metric, rows, axis)];
	return [
		rows.length > COLOURS ? charts : columns(charts),
		rows.some(({ cell }) => cell.min < range[0] || cell.max > range[1]) &&
			note("A hollow dot at the edge is a sample that lies beyond the axis."),
		extremesNote(rows.length, all.length, "The table of results"),
		all.length < variants.length && note(`Not drawn: ${counted(variants.length - all.length, "variant")} with no sample.`),
		thinned && note(`The charts show ${whole(thinned.points.length)} of ` +
			`${whole(thinned.n)} samples: evenly spaced ones, and both extremes. ` +
			"The statistics are of all."),
	];
}

/** @returns {Child} */
const samplesSection = () => hasSamples() && (variants.length > 1 || variants[0].cells[0]?.n > 1) &&
	metricSection("samples", "Samples", samplesOf);
