/* The sections that compare the variants: by parameter, by benchmark, and on every metric. */

const SCAN_CHARTS_MAX = 12;
const SIDE_BY_SIDE_MAX = 4;

/** The variants that have the metric, as lines over one dimension.
 * @type {(chosen: number, across: Dimension) => Child} */
function scanCharts(chosen, across) {
	const metric = data.metrics[chosen], others = dimensions.filter((dimension) => dimension !== across);
	const measured = variants.filter((variant) => variant.cells[chosen] && levelText(variant, across));
	const groups = groupsOf(measured, (variant) => describeLevels(variant, others));
	// Too many lines for one chart are told apart by one dimension, and the charts by the rest.
	const inner = groups.length > COLOURS && others.length > 1
		? [others.includes(colouredDimension) ? colouredDimension : others.at(-1)] : others;
	const outer = others.filter((dimension) => !inner.includes(dimension));
	const panels = groupsOf(groups, ([first]) => describeLevels(first, outer))
		.flatMap((panel) => groupsOf(panel, (group) => Math.floor(panel.indexOf(group) / CHART_LINES_MAX)));
	const x = levelAxis(across.name, across.numbers.map((number, level) => [number, across.texts[level]]));
	const y = meanAxis(measured.map(({ cells }) => cells[chosen]), metric.unit, x.log ? 10 : 50);
	const lineOf = (group, index) => ({
		name: describeLevels(group[0], inner),
		style: lineStyle(inner.length === 1 && inner[0].levels.length <= CHART_LINES_MAX
			? group[0].at[inner[0].index] ?? -1 : index),
		points: group.map((variant) => ({ ...variant.cells[chosen], x: across.numbers[variant.at[across.index]],
			tip: `${variant.label}\n${meanInWords(metric.unit, variant.cells[chosen])}` })).sort((a, b) => a.x - b.x),
	});
	return [columns(panels.slice(0, SCAN_CHARTS_MAX).map((panel) => lineChart(
		[`${metric.name} by ${across.name}`, describeLevels(panel[0][0], outer)].filter(Boolean).join(", "),
		panel.map(lineOf), x, y, { height: panels.length > 1 ? 240 : 320 }))),
	panels.length > SCAN_CHARTS_MAX &&
		note(`These are ${SCAN_CHARTS_MAX} of ${panels.length} charts. The table has every variant.`)];
}

/** @type {(chosen: number) => Child} */
function scan(chosen) {
	const numeric = dimensions.filter(({ numbers, name }) => name !== "revision" && new Set(numbers).size >= 3)
		.sort((a, b) => (a === comparedDimension) - (b === comparedDimension) || b.levels.length - a.levels.length);
	if (!numeric.length) return null;
	const { control, body } = choice("Across", numeric.map(({ name }) => name), (i) => scanCharts(chosen, numeric[i]));
	return html("div", { id: "scan" }, numeric.length > 1 && html("p.controls", {}, control), body);
}

/** Each variant against its baseline. A suite has a row for each workload, and then their mean.
 * @type {(chosen: number) => Child} */
function ratios(chosen) {
	const metric = data.metrics[chosen];
	const all = variants.filter(({ cells }) => cells[chosen]?.versus?.ratio);
	if (!all.length) return null;
	const shown = extremes(all, CHART_ROWS_MAX, ({ cells }) => cells[chosen].versus.ratio);
	const isPair = comparedDimension?.levels.length === 2 && dimensions.length > 1;
	const keys = keysOf(dimensions.filter((dimension) => !isPair || dimension !== comparedDimension));
	const nameOf = (variant) => comparedDimension ? describeLevels(variant, [comparedDimension]) : variant.label;
	const place = Math.max(keys.findIndex(({ dimension }) => dimension !== comparedDimension), 0);
	const means = (metric.suite ?? []).map(({ variant, count, versus }) => ({ metric, versus, summary: true,
		name: `geometric mean of ${count}: ${nameOf(variants[variant])}`,
		labels: keys.map(({ dimension, text }, i) => i === place ? "geometric mean"
			: dimension === comparedDimension ? text(variants[variant]) : "") }));
	return html("div", { id: "ratios" }, ratioChart(
		`Ratio of ${metric.name}${isPair ? `: ${nameOf(all[0])}` : ""} to ${nameOf(variants[all[0].baseline])}`,
		keys.map(({ name }) => name), [...shown.map((variant) => ({ metric, name: variant.label,
			versus: variant.cells[chosen].versus, aside: pairedNote(metric, variant.cells[chosen]),
			labels: keys.map(({ text }) => text(variant)) })), ...means]),
	extremesNote(shown.length, all.length, "The table"));
}

/** The columns about a cell, for rows that give one and its metric.
 * @type {<T>(compared: boolean, of: (item: T) => [Metric, ?Cell, string]) => (Column<T> | false)[]} */
function cellColumns(compared, of) {
	const column = (name, kind, value, show) => ({ name, kind,
		value: (item) => of(item)[1] ? value(of(item)[1]) : null, cell: (item) => show(...of(item)) });
	const figure = (name, kind = "minor") => column(name, kind, (cell) => cell[name],
		({ unit }, cell) => format(unit, cell?.[name] ?? null));
	return [
		figure("mean", null),
		column("95% CI", "minor", (cell) => (cell.high - cell.low) / cell.mean, (_, cell) => cell && margin(cell) || "NA"),
		compared && column("ratio", null, ({ versus }) => versus ? versus.ratio : 1, (_, cell) => cell?.versus?.text),
		compared && column("verdict", "text", ({ versus }) => versus?.verdict, (metric, cell, otherwise) =>
			!cell?.versus ? html("span.soft", {}, otherwise)
				: [html(`b.${tone(metric, cell.versus)}`, {}, cell.versus.verdict),
					cell.paired && html("small.paired", {}, pairedNote(metric, cell))]),
		compared && column("95% interval", "minor", ({ versus }) => versus?.low, (_, cell) => cell?.versus?.interval),
		{ name: "n", value: (item) => of(item)[1]?.n ?? 0, cell: (item) => whole(of(item)[1]?.n ?? 0) },
		...["geomean", "stddev", "min", "median", "max"].map((name) => figure(name)),
		column("outliers", "minor", (cell) => cell.outliers, (_, cell) => format("whole", cell?.outliers ?? null)),
	];
}

/** @type {(chosen: number) => HTMLElement} */
function variantTable(chosen) {
	const names = keysOf().map(({ name, text, dimension }) => ({ name, kind: "key",
		value: (variant) => dimension?.numbers?.[variant.at[dimension.index]] ?? (text(variant) || null),
		cell: (variant) => dimension === colouredDimension || dimensions.length === 1
			? keyed(colourIndex(variant), text(variant)) : text(variant) }));
	const figures = cellColumns(true, (variant) =>
		[data.metrics[chosen], variant.cells[chosen], baselines.has(variant) ? "baseline" : "NA"]);
	if (data.failureCount > 0)
		figures.splice(figures.findIndex(({ name }) => name === "n") + 1, 0, { name: "failed",
			value: ({ failures }) => failures, cell: ({ failures }) => failures > 0 && html("b.bad", {}, whole(failures)) });
	return sortingTable("variants", [...names, ...figures], variants);
}

/** @returns {boolean} */
const hasSamples = () => variants.some((variant) => variant.cells.some(Boolean));

/** @returns {Child} */
const metricsNote = () => data.metrics.length < data.metricCount &&
	note(`This page has ${data.metrics.length} of ${whole(data.metricCount)} metrics; results.json has all.`);

/** @returns {Child} */
const duetNote = () => data.duet && note("These are duets: the variants ran at the same time on the same " +
	"CPUs. So wall_seconds holds the partner's time too, and gets no verdict; own_seconds leaves that out. " +
	"A ratio of times is corrected for the sharing, and can differ from that of the means.");

/** @type {(id: string, title: string, draw: (chosen: number) => Child) => HTMLElement} */
const metricSection = (id, title, draw) =>
	choiceSection(id, title, "Metric", toldApart(data.metrics.map(({ name }) => name)), draw);

/** @returns {Child} */
const resultsSection = () => variants.length > 1 && hasSamples() && metricSection("results", "Results",
	(chosen) => [variants.some(({ cells }) => cells[chosen]) && [scan(chosen), ratios(chosen)],
		variantTable(chosen), duetNote(), metricsNote()]);

/** @type {(id: string, name: string, variant: Variant, chosen: number[]) => HTMLElement} */
const metricTable = (id, name, variant, chosen) => sortingTable(id, [
	{ name, kind: "key", value: (i) => data.metrics[i].name, cell: (i) => data.metrics[i].name },
	variant.baseline !== null && { name: "baseline",
		value: (i) => variants[variant.baseline].cells[i]?.mean,
		cell: (i) => format(data.metrics[i].unit, variants[variant.baseline].cells[i]?.mean ?? null) },
	...cellColumns(variant.baseline !== null, (i) => [data.metrics[i], variant.cells[i], "NA"])], chosen);

/** @type {(variant: Variant, chosen: number[]) => Child} Ratios, or without a baseline the times. */
function benchmarkChart(variant, chosen) {
	const isRatio = variant.baseline !== null;
	const all = chosen.map((i) => ({ metric: data.metrics[i], name: data.metrics[i].name.replace(/_seconds$/, ""),
		cell: variant.cells[i] })).filter(({ cell }) => cell && (!isRatio || cell.versus?.ratio));
	if (!all.length) return null;
	const shown = extremes(all, CHART_ROWS_MAX, ({ cell }) => isRatio ? cell.versus.ratio : cell.mean);
	return [isRatio
		? ratioChart(`Ratio of time: ${variant.label} to ${variants[variant.baseline].label}`, [""],
			shown.map(({ metric, name, cell }) => ({ metric, name, labels: [name], versus: cell.versus })))
		: rowChart("Time of one operation, with 95% intervals", [""], shown.map(({ name, cell }) => ({
			labels: [name], style: colour(0),
			draw: (x, y) => estimateMark(x, y, cell.mean, cell, `${name}\n${meanInWords("seconds", cell)}`),
		})), meanAxis(shown.map(({ cell }) => cell), "seconds", 20)),
	extremesNote(shown.length, all.length, "The table")];
}

/** @returns {Child} The benchmarks of a harness. */
function benchmarksSection() {
	const chosen = [...data.metrics.keys()].filter((i) => data.metrics[i].isBenchmark);
	const compared = variants.filter(({ baseline }) => baseline !== null);
	const options = compared.length ? compared : variants;
	return chosen.length > 0 && choiceSection("benchmarks", "Benchmarks", "Compared",
		options.map(({ label }) => label), (i) => [benchmarkChart(options[i], chosen),
			metricTable("benchmarks", "benchmark", options[i], chosen), metricsNote()]);
}

/** @type {(metric: Metric, cell: Cell | null) => Child} The mean, and what qualifies it. */
const briefly = (metric, cell) => [format(metric.unit, cell?.mean ?? null),
	cell && html("small.soft", {}, margin(cell)), cell?.versus &&
		html(`small.versus.${tone(metric, cell.versus)}`, {}, `${cell.versus.text} (${cell.versus.verdict})`)];

/** @returns {Child} */
function metricsSection() {
	const chosen = [...data.metrics.keys()].filter((i) => !data.metrics[i].isBenchmark);
	const notes = () => [metricsNote(), data.overhead && note(data.overhead)];
	if (!hasSamples() || data.metricCount < 2) return null;
	if (variants.length > SIDE_BY_SIDE_MAX)
		return choiceSection("metrics", "All metrics", "Variant", variants.map(({ label }) => label),
			(i) => [html("h3", {}, variants[i].label), metricTable("metrics", "metric", variants[i], chosen), notes()]);
	if (variants.length === 1 && variants[0].cells.some((cell) => cell?.n > 1))
		return section("metrics", "All metrics", [metricTable("metrics", "metric", variants[0], chosen), notes()]);
	return section("metrics", "All metrics", [sortingTable("metrics", [
		{ name: "metric", kind: "key", cell: (i) => data.metrics[i].name },
		...variants.map(({ label, cells }) => ({ name: variants.length > 1 ? label : "value", kind: "text",
			cell: (i) => briefly(data.metrics[i], cells[i]) }))], chosen),
	variants.some(({ cells }) => cells.some((cell) => cell?.paired)) &&
		note("Some ratios are not of all these samples, and can disagree with the means. Results says which."), notes()]);
}

/** @returns {Child} The figures that a reader of a single command wants first. */
function tiles() {
	if (variants.length !== 1) return null;
	const wanted = [data.metrics[0]?.name, "startup_seconds", "latency_p99_seconds", "cpu_seconds",
		"jit_cpu_seconds", "rss_peak_bytes"];
	const shown = data.metrics.map((metric, i) => ({ metric, cell: variants[0].cells[i] }))
		.filter(({ metric, cell }) => cell && wanted.includes(metric.name));
	return shown.length > 0 && html("div.tiles", {}, shown.map(({ metric, cell }) =>
		tile(metric.name, format(metric.unit, cell.mean), margin(cell))));
}
