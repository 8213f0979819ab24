/* The report's two kinds of chart: a named row for each thing, and lines. */

/** `labels` has a text for each of the chart's headings.
 * @typedef {{labels: string[], style: string,
 *     draw: (x: Scale, middle: number, room: number) => Child}} ChartRow */
/** @typedef {{name: string, style: string, points: (Mean & {x: number, tip: string})[]}} Line */

const CHART_ROWS_MAX = 40;
const CHART_LINES_MAX = 2 * COLOURS;

/**
 * Labels stand in columns beside the rows. Where that would leave too little for the marks, each
 * row's are written above it instead, so that none is ever cut.
 * @type {(heads: string[], rows: ChartRow[], room: number, width: number) =>
 *     {left: number, top: number, bottom: number, middles: number[], room: number, shapes: Child}}
 */
function layOutRows(heads, rows, room, width) {
	const titled = heads.length > 1 || !["variant", "", undefined].includes(heads[0]);
	const widthsOf = (texts) => heads.map((_, i) => 16 + extent(texts.map((labels) => textWidth(labels[i])))[1]);
	const labelWidths = widthsOf(rows.map((row) => row.labels)), fits = (sizes) => sum(sizes) <= width * 0.42;
	const headWidths = widthsOf([heads, ...rows.map((row) => row.labels)]);
	const beside = fits(labelWidths), headsBeside = titled && fits(headWidths);
	const widths = headsBeside ? headWidths : labelWidths;
	const linesOf = (labels) => wrapped(labels.filter(Boolean).join("  ·  "), width);
	const cells = (tag, labels, y) => labels.map((text, i) => svg(tag, { x: sum(widths.slice(0, i)), y }, text));
	const headLines = titled ? linesOf(heads) : [];
	const top = headLines.length * LINE_PX + 4 * titled, middles = [];
	const shapes = [headsBeside ? cells("text", heads, 12)
		: headLines.map((line, i) => svg("text", { y: 12 + i * LINE_PX }, line))];
	let bottom = top;
	room = beside ? room : Math.max(room - LINE_PX, 18);
	for (const { labels } of rows) {
		const lines = beside ? [] : linesOf(labels);
		shapes.push(rows.length > 3 && svg("line.grid", { x2: width - 20, y1: bottom, y2: bottom }),
			beside ? cells("text.name", labels, bottom + room / 2 + 4) : textLines(lines, 0, bottom + 14));
		bottom += lines.length * LINE_PX + room;
		middles.push(bottom - room / 2);
	}
	return { left: beside ? Math.max(sum(widths), 20) : 16, top, bottom, middles, room, shapes };
}

/**
 * @type {(title: string, heads: string[], rows: ChartRow[], axis: Axis, options?: {room?: number,
 *     keys?: Key[], under?: (x: Scale, top: number, bottom: number) => Child}) => HTMLElement}
 */
function rowChart(title, heads, rows, axis, { room = 24, keys, under } = {}) {
	const layout = (width) => layOutRows(heads, rows, room, width);
	return chart(title, (width) => layout(width).bottom + 26, (width) => {
		const { left, top, bottom, middles, room: height, shapes } = layout(width);
		const x = scaleOf(axis, left, width - 20, 90);
		return [under?.(x, top, bottom), xAxis(x, top, bottom), shapes,
			rows.map((row, i) => svg("g", { style: row.style }, row.draw(x, middles[i], height)))];
	}, keys);
}

/** @type {(x: Scale, interval: Mean | Versus, y: number) => string} A cut end gets no cap. */
function whisker(x, { low, high }, y) {
	if (low === null || high === null) return "";
	const caps = [low, high].filter(x.has).map((end) => `M${x.at(end)},${y - 5}v10`);
	return `M${x.at(low)},${y}H${x.at(high)}${caps.join("")}`;
}

/** @type {(x: Scale, y: number, value: number, interval: Mean | Versus, tip: string) => Child} */
const estimateMark = (x, y, value, interval, tip) => [svg("path.whisker", { d: whisker(x, interval, y) }),
	svg("circle.dot", { cx: x.at(value), cy: y, r: 5, "data-tip": tip })];

/** @type {(ratios: number[], ends: (number | null)[]) => Axis} It holds all the `ratios`. */
function ratioAxis(ratios, ends) {
	const [least, most] = extent(ratios);
	// With two or three samples an interval can be wide enough to hide all the others.
	const range = extent([least, most, ...ends.filter((end) => end >= least / 4 && end <= most * 4)]);
	const log = range[0] > 0 && range[1] / range[0] > 3;
	return { range: (log ? paddedLog : padded)(range), unit: "ratio", log };
}

/** `summary` sets a row apart from those that it is the mean of.
 * @type {(title: string, heads: string[], rows: {labels: string[], name: string, metric: Metric,
 *     versus: Versus, aside?: string, summary?: boolean}[]) => HTMLElement} */
function ratioChart(title, heads, rows) {
	const { precision } = data, band = [1 - precision, 1 + precision];
	const axis = ratioAxis([1 / (1 + 2 * precision), 1 + 2 * precision, ...rows.map(({ versus }) => versus.ratio)],
		rows.flatMap(({ versus }) => [versus.low, versus.high]));
	const tones = new Set(rows.map(({ metric, versus }) => tone(metric, versus)));
	const keys = [["good", "better"], ["bad", "worse"], ["soft", "the same, or unclear"]]
		.filter(([name]) => tones.has(name))
		.concat([["band", `within ±${Number((precision * 100).toPrecision(6))}%`]])
		.map(([name, text]) => ({ style: `--colour: var(--${name})`, name: text }));
	return rowChart(`${title}, with 95% intervals`, heads, rows.map(({ labels, name, metric, versus, aside = "", summary }) => ({
		labels, style: `--colour: var(--${tone(metric, versus)})`,
		draw: (x, y, room) => [
			summary && svg("line.divider", { x1: x.at(0), x2: x.at(Infinity), y1: y - room / 2, y2: y - room / 2 }),
			estimateMark(x, y, versus.ratio, versus,
				`${name}\n${versus.text} (${versus.interval}), ${versus.verdict} ${aside}`.trim())],
	})), axis, { keys, under: (x, top, bottom) => [
		svg("rect.band", { x: x.at(band[0]), width: x.at(band[1]) - x.at(band[0]), y: top, height: bottom - top }),
		svg("line.rule", { x1: x.at(1), x2: x.at(1), y1: top, y2: bottom })] });
}

/** From 0, or logarithmic if the highest mean is at least `logFrom` times the lowest.
 * @type {(points: Mean[], unit: string, logFrom: number) => Axis} */
function meanAxis(points, unit, logFrom) {
	const [least, most] = extent(points.map(({ mean }) => mean));
	if (least > 0 && most / least >= logFrom)
		return { range: paddedLog([least / 1.2, most * 1.2]), unit, log: true };
	const reach = 0.3 * Math.max(Math.abs(least), Math.abs(most));
	const ends = points.flatMap(({ low, high }) => [least < 0 ? low : 0, high])
		.map((end) => end === null ? 0 : clamp(end, least - reach, most + reach));
	const [low, high] = extent([0, least, most, ...ends]);
	return { range: [low * 1.05, high * 1.05 || 1], unit };
}

/** @type {(title: string, lines: Line[], across: Axis, up: Axis,
 *     options?: {height?: number, under?: (x: Scale, y: Scale) => Child}) => HTMLElement} */
function lineChart(title, lines, across, up, { height, under } = {}) {
	const mark = (x, y, line, { x: place, mean, low, high, tip, hollow }) => [
		Number.isFinite(low) && svg("line.whisker",
			{ opacity: 0.45, x1: x.at(place), x2: x.at(place), y1: y.at(low), y2: y.at(high) }),
		svg(hollow ? "circle.hollow" : "circle.dot",
			{ cx: x.at(place), cy: y.at(mean), r: line.points.length > 40 ? 2.5 : 4, "data-tip": tip })];
	return planeChart(title + (up.log ? ", on a logarithmic axis" : ""), across, up, (x, y) => ({
		under: under?.(x, y),
		over: lines.map((line) => svg("g", { style: line.style },
			polyline(x, y, line.points.map((point) => [point.x, point.mean]), "curve"),
			line.points.map((point) => mark(x, y, line, point)))),
	}), { height, keys: lines.filter(({ name }) => name) });
}

/** An axis that is labelled at the `ticks`, and logarithmic if that spreads them more evenly.
 * @type {(name: string, ticks: [number, string][]) => Axis} */
function levelAxis(name, ticks) {
	const values = ticks.sort(([a], [b]) => a - b).map(([value]) => value), range = extent(values);
	const widestGap = (places) => extent(places.map((at, i) => at - places[i - 1]))[1] / (places.at(-1) - places[0]);
	const log = range[0] > 0 && range[1] / range[0] >= 4 && widestGap(values.map(Math.log)) < widestGap(values);
	const room = (range[1] - range[0]) * 0.04 || 1;
	return { name: name + (log ? " (logarithmic)" : ""), unit: "count", ticks, log,
		range: log ? paddedLog(range) : [range[0] - room, range[1] + room] };
}
