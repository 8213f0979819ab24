/* A series' changes, and a chart of each variant through its runs. */

/** `labels` are a run's `label.NAME` and `commit`. Shards share a `position` on the axis.
 * @typedef {{position: number, name: string, ended: string, labels: Map<string, string>}} Run */
/** `run` and `previous` are places among the runs, here and in a Line.
 * @typedef {{run: number, previous: number, before: number, after: number, ratio: number | null,
 *            low: number | null, high: number | null}} Change */
/** One that the page had no room for lacks `runs` and `means`. A long one has no intervals.
 * @typedef {{variant: string, metric: Metric, changes: Change[], hosts: {run: number, text: string}[],
 *            runs?: number[], means?: number[], lows?: (number | null)[], highs?: (number | null)[]}} Line */

const CHARTS_MAX = 60;
const CHANGE_ROWS_MAX = 300;

/** @type {Run[]} */
const runs = data.runs.map(([position, name, ended, ...cells]) => ({ position, name, ended,
	labels: new Map(cells.flatMap((key, i) => i % 2 ? [] : [[key, cells[i + 1]]])) }));
/** @type {Line[]} */
const lines = data.lines;

/** What names a run on the axis: the label or the commit that tells most of them apart. */
const axisKey = (() => {
	const keys = [...new Set(runs.flatMap((run) => [...run.labels.keys()]))];
	const variety = (key) => new Set(runs.map((run) => run.labels.get(key))).size;
	return keys.filter((key) => variety(key) > 1).sort((a, b) => variety(b) - variety(a))[0];
})();

/** @type {(key: string, text: string) => string} */
const labelText = (key, text) => key === "commit" ? text.slice(0, 9) : text;

/** @type {(run: Run) => string} */
const axisName = (run) => run.labels.has(axisKey) ? labelText(axisKey, run.labels.get(axisKey)) : run.name;

/** @type {(run: Run) => string} */
const timeOf = (run) => run.ended === "NA" ? "an unknown time"
	: `${run.ended.slice(0, 16).replace("T", " ")} UTC`;

/** @type {(run: Run) => string} */
const aboutRun = (run) => [`${run.name}, ${timeOf(run)}`, ...[...run.labels].map(([key, text]) =>
	`${key.replace(/^label\./, "")} ${labelText(key, text)}`)].join("\n");

/** @type {(change: Change) => string} */
const sizeOf = (change) => change.ratio === null ? (change.after > change.before ? "up" : "down")
	: signed(change.ratio);

/** @type {(line: Line, change: Change) => "good" | "bad"} */
const judge = (line, change) => (change.after > change.before) === line.metric.higherIsBetter ? "good" : "bad";

/** @type {(line: Line, change: Change) => string} */
const levelsOf = ({ metric }, change) =>
	`${format(metric.unit, change.before)} to ${format(metric.unit, change.after)}`;

/** Every level is within it, but a spike may not be: it would flatten the rest.
 * @type {(line: Line) => [number, number]} */
function rangeOf(line) {
	const sorted = [...line.means].sort((a, b) => a - b);
	const at = (share) => sorted[Math.round(share * (sorted.length - 1))];
	const [low, high] = extent([at(0.1), at(0.9), ...line.changes.flatMap((c) => [c.before, c.after])]);
	const reach = Math.max(high - low, Math.abs(high) * 0.05);
	return padded(extent([low, high, ...[line.means, line.lows, line.highs].flat()
		.filter((value) => value >= low - reach && value <= high + reach)]));
}

/** At most `room` places in the line: of each stretch, the one that is farthest from the rest.
 * @type {(line: Line, room: number) => number[]} */
function markedPlaces(line, room) {
	const size = Math.ceil(line.means.length / room);
	return Array.from({ length: Math.ceil(line.means.length / size) }, (_, i) => {
		const stretch = line.means.slice(i * size, (i + 1) * size);
		const mean = sum(stretch) / stretch.length;
		const distances = stretch.map((value) => Math.abs(value - mean));
		return i * size + distances.indexOf(extent(distances)[1]);
	});
}

/** @type {(line: Line, x: Scale, y: Scale, width: number) => Child} */
function meansOf(line, x, y, width) {
	const { unit } = line.metric;
	const position = (i) => runs[line.runs[i]].position;
	const places = markedPlaces(line, Math.max(width / 3, 200));
	const radius = clamp(width / line.means.length / 3, 1.2, 4);
	const hasInterval = (i) => Number.isFinite(line.lows[i]);
	return [polyline(x, y, line.means.map((mean, i) => [position(i), mean]), "trace"),
		places.filter(hasInterval).map((i) => svg("line.whisker", { opacity: 0.2,
			x1: x.at(position(i)), x2: x.at(position(i)), y1: y.at(line.lows[i]), y2: y.at(line.highs[i]) })),
		places.map((i) => svg(y.has(line.means[i]) ? "circle.dot" : "circle.off-scale", {
			cx: x.at(position(i)), cy: y.at(line.means[i]), r: y.has(line.means[i]) ? radius : 3.5,
			"data-tip": format(unit, line.means[i]) + (hasInterval(i)
				? ` (${format(unit, line.lows[i])} to ${format(unit, line.highs[i])})` : "") +
				`\n${aboutRun(runs[line.runs[i]])}` }))];
}

/** @type {(line: Line, x: Scale, y: Scale) => Child} */
function levelsLine(line, x, y) {
	if (!line.changes.length) return null;
	const edge = (change) => runs[change.run].position - 0.5;
	return polyline(x, y, [[runs[line.runs[0]].position, line.changes[0].before],
		...line.changes.flatMap((change) => [[edge(change), change.before], [edge(change), change.after]]),
		[runs[line.runs.at(-1)].position, line.changes.at(-1).after]], "level");
}

/** Changes are marked above the chart, and other hosts below it.
 * @type {(line: Line, x: Scale, top: number, bottom: number) => Child} */
function marksOf(line, x, top, bottom) {
	const at = (run) => x.at(runs[run].position - 0.5);
	return [line.hosts.map(({ run, text }) => [
		line.hosts.length < 40 && svg("line.host-rule", { x1: at(run), x2: at(run), y1: top, y2: bottom }),
		svg("rect.host", { x: at(run) - 4, y: bottom - 4, width: 8, height: 8,
			"data-tip": `Another host from ${runs[run].name}\n${text}` })]),
	line.changes.map((change) => svg("polygon.dot.change", {
		style: `--colour: var(--${judge(line, change)})`,
		points: `${at(change.run) - 6},${top - 10} ${at(change.run) + 6},${top - 10} ${at(change.run)},${top}`,
		"data-tip": `${sizeOf(change)}, ${levelsOf(line, change)}, from\n${aboutRun(runs[change.run])}` }))];
}

/** @type {(line: Line, x: Scale, left: number, right: number, bottom: number) => Child} */
function runAxis(line, x, left, right, bottom) {
	const spacing = 104;
	let free = left - spacing / 2;
	return line.runs.map((index) => {
		const at = x.at(runs[index].position);
		if (at - spacing / 2 < free || at + spacing / 3 > right + 14) return null;
		free = at + spacing / 2;
		return [svg("line.grid", { x1: at, x2: at, y1: bottom, y2: bottom + 6 }),
			svg("text.run", { x: at, y: bottom + 20, "text-anchor": "middle" },
				fitted(axisName(runs[index]), spacing - 8))];
	});
}

/** @type {(line: Line) => Key[]} Only for what its chart has. */
function keysOf(line) {
	const has = (tone) => line.changes.some((change) => judge(line, change) === tone);
	return [["c0", "A run's mean", true], ["ink", "Level", line.changes.length], ["bad", "Worse from here", has("bad")],
		["good", "Better from here", has("good")], ["warn", "Another host", line.hosts.length]]
		.filter(([, , isDrawn]) => isDrawn).map(([tone, name]) => ({ style: `--colour: var(--${tone})`, name }));
}

/** @type {(line: Line, height: number) => HTMLElement} */
function lineChart(line, height) {
	const title = line.variant === "default" ? line.metric.name : `${line.variant}: ${line.metric.name}`;
	return chart(title, height, (width) => {
		const [top, bottom, right] = [14, height - 28, width - 14];
		const y = scale(rangeOf(line), bottom, top, line.metric.unit, 46);
		const left = yAxisWidth(y);
		const x = scale([-0.5, runs.at(-1).position + 0.5], left, right, "whole", 90);
		return [yAxis(y, left, right), runAxis(line, x, left, right, bottom),
			svg("g", { style: colour(0) }, meansOf(line, x, y, right - left)),
			levelsLine(line, x, y), marksOf(line, x, top, bottom)];
	}, keysOf(line));
}

/** @type {() => Child} */
function chartsSection() {
	const drawn = lines.filter((line) => line.means);
	const metrics = [...new Set(drawn.map((line) => line.metric.name))];
	return metrics.length > 0 && choiceSection("results", "Results", "Metric", metrics, (chosen) => {
		const all = lines.filter((line) => line.metric.name === metrics[chosen]);
		const shown = all.filter((line) => line.means)
			.sort((a, b) => !a.changes.length - !b.changes.length).slice(0, CHARTS_MAX);
		return [shown.length > 2 ? columns(shown.map((line) => lineChart(line, 200)))
			: shown.map((line) => lineChart(line, 300)),
		note("A hollow dot is off the scale. ",
			(shown.length < all.length || drawn.length < lines.length) && "Not every result is drawn. ",
			"All numbers are in ", fileLink("history.tsv"), ".")];
	});
}

/** @type {(change: Change) => Child} The commits that a bisection would start from. */
function commitsOf(change) {
	const commits = [change.previous, change.run].map((run) => runs[run].labels.get("commit"));
	return commits.every(Boolean) && (commits[0] === commits[1] ? "the same commit"
		: html("code", {}, commits.map((hash) => labelText("commit", hash)).join("..")));
}

/** @type {(changes: [Line, Change][]) => Child} */
function changesSection(changes) {
	const manyVariants = lines.some((line) => line.variant !== lines[0].variant);
	const hostOf = (line, change) => line.hosts.find((host) => host.run === change.run)?.text;
	const text = (name, of, kind = "text") => ({ name, kind, cell: (pair) => of(...pair), value: (pair) => of(...pair) });
	const parts = [
		{ ...text("From", (_, change) => runs[change.run].name, "key"), value: ([, change]) => change.run },
		{ ...text("Change", (line, change) => [html("b", { class: judge(line, change) }, sizeOf(change)),
			change.low !== null && html("small.soft", {}, `${signed(change.low)} to ${signed(change.high)}`)]),
		value: ([, change]) => change.ratio },
		text("Variant", (line) => manyVariants && line.variant),
		text("Metric", (line) => line.metric.name),
		{ ...text("Level", levelsOf), value: null },
		{ ...text("Commits", (_, change) => commitsOf(change)), value: null },
		text("The host changed too", hostOf),
	].filter(({ cell }) => changes.some(cell));
	return changes.length > 0 && section("changes", "Changes, latest first", [
		sortingTable("changes", parts, changes.slice(0, CHANGE_ROWS_MAX)),
		changes.length > CHANGE_ROWS_MAX && note("Earlier ones are in ", fileLink("changes"), ".")]);
}

/** @type {(changes: [Line, Change][]) => string} */
function headline(changes) {
	if (!lines.length) return "No results";
	const [line, change] = changes.find(([{ metric }]) => metric.name === lines[0].metric.name) ?? [];
	if (!line) return runs.at(-1).position + 1 < data.runsNeeded
		? `It takes ${data.runsNeeded} runs to find a change` : `No change found in ${lines[0].metric.name}`;
	const subject = line.variant === "default" ? line.metric.name : `${line.metric.name} of ${line.variant}`;
	return `${subject} last changed at ${runs[change.run].name}: ${sizeOf(change)}`;
}

function main() {
	const changes = lines.flatMap((line) => line.changes.map((change) => [line, change]))
		.sort(([, a], [, b]) => b.run - a.run);
	showPage(html("header", {},
		html("p.soft", {}, "perfmnt history ", html("b", {}, data.series)),
		html("h1", {}, headline(changes)),
		runs.length > 0 && html("p.soft", {},
			`${counted(runs.length, "run")}, from ${timeOf(runs[0])} to ${timeOf(runs.at(-1))}`)),
	html("main", {}, chartsSection(), changesSection(changes)));
	lookForFiles("changes");
}

main();
