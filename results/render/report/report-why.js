/* From the verdict to its causes: where the time went, the flame graphs, and the gate. */

/** A line with no state is a remainder, which its function describes.
 * @typedef {{state: ?string, program: string, function: string, seconds: number,
 *     low: number | null, high: number | null}} Cause */
/** @typedef {{heading: string, isDifference: boolean, causes: Cause[]}} Paragraph */
/** `path` is the directory of its graphs.
 * @typedef {{variant: number, path: string, diff: boolean, processCount: number, total: number,
 *     processes: {file: string, label: string, samples: number, command: string}[]}} Profile */
/** `bound` is the ratio that a relative limit allows.
 * @typedef {{outcome: string, metric: Metric, limit: string, variant: number | null,
 *     of: "ratio" | "difference" | "mean", value: number | null, low: number | null,
 *     high: number | null, bound?: number}} GateCheck */

const STATE_COLOURS = { running: 0, disk: 1, network: 2, pipe: 5, lock: 4, sleep: 7, child: 8,
	runqueue: 6, throttled: 3 };
const GATE_TONES = { pass: "good", undecided: "warn", fail: "bad" };

/** @type {(state: ?string) => string} */
const stateStyle = (state) => colour(STATE_COLOURS[state] ?? -1);

/** @returns {HTMLElement} A bar for each variant, divided by what its threads were doing. */
function statesChart() {
	const { states } = data.why, keys = variants.length > 1 ? keysOf() : [];
	const total = ({ parts }) => sum(parts.map(([, seconds]) => seconds));
	const bar = (variant, parts, x, middle) => parts.map(([state, seconds], i) => {
		const left = x.at(total({ parts: parts.slice(0, i) }));
		return svg("rect.dot", { style: stateStyle(state), x: left, width: x.at(seconds) - x.at(0),
			y: middle - 8, height: 16,
			"data-tip": `${variant.label}\n${state}: ${format("seconds", seconds)} (${percent(seconds / total({ parts }))})` });
	});
	return rowChart(`Time${data.why.byRequest ? " a request" : ""} by state`, keys.map(({ name }) => name),
		states.map(({ variant, parts }) => ({ labels: keys.map(({ text }) => text(variants[variant])), style: "",
			draw: (x, middle) => bar(variants[variant], parts, x, middle) })),
		{ range: [0, extent(states.map(total))[1] || 1], unit: "seconds" },
		{ room: 28, keys: [...new Set(states.flatMap(({ parts }) => parts.map(([state]) => state)))]
			.map((name) => ({ name, style: stateStyle(name) })) });
}

/** @type {(paragraph: Paragraph) => Child} */
function causeList({ heading, isDifference, causes }) {
	const time = (seconds) => (isDifference && seconds > 0 ? "+" : "") + format("seconds", seconds);
	const most = extent(causes.map(({ seconds }) => Math.abs(seconds)))[1] || 1;
	return [html("p.finding", {}, heading), html("ul.causes", {}, causes.map((cause) => html("li", {},
		html("b", {}, time(cause.seconds)),
		html("span.share", { style: `${stateStyle(cause.state)}; --share: ${Math.abs(cause.seconds) / most}` }),
		html("span", {}, !cause.state ? html("span.soft", {}, cause.function) : [
			`${cause.state} in ${cause.program} `, html("code", {}, cause.function),
			cause.low !== null && html("small.soft", {}, ` (${time(cause.low)} to ${time(cause.high)})`)]))))];
}

/** @returns {Child} */
function whySection() {
	if (!data.why) return null;
	const { paragraphs, states, variantCount, method } = data.why;
	const differences = paragraphs.filter(({ isDifference }) => isDifference).map(causeList);
	const own = paragraphs.filter(({ isDifference }) => !isDifference).map(causeList);
	return section("why", "Why", [differences, statesChart(),
		differences.length ? html("details", {}, html("summary", {}, "Each variant's own time"), own) : own,
		note(method, states.length < variantCount &&
			` These are the first ${states.length} of ${whole(variantCount)} variants; the file why has all.`)]);
}

/** @type {(profile: Profile) => Child} */
function profileOf({ path, diff, processes, processCount, total }) {
	const graph = (name, text) => fileLink(`${path}/${name}.svg`, text);
	const preview = html("div.preview");
	const showPreview = () => refill(preview, graph(diff ? "diff" : "all",
		html("img", { src: urlOf(`${path}/${diff ? "diff" : "all"}.svg`), alt: "Open this flame graph" })));
	if (neighbours.contains("has-files")) showPreview();
	else addEventListener("files", showPreview);
	return [html("p.links", {}, diff && graph("diff", "Difference from the baseline"), " ", graph("all", "Flame graph")),
		preview, html("p.note.if-alone", {}, `The graphs are in the run's directory, under ${path}/.`),
		processCount > 1 && table(null, processes.map(({ file, label, samples, command }) =>
			[graph(file, `${label} (${file})`), html("td.figure", {}, percent(samples / total)), html("code", {}, command)]), "prose"),
		processCount > Math.max(processes.length, 1) &&
			note(`${whole(processCount - processes.length)} more processes are in ${path}/processes.tsv.`)];
}

/** @returns {Child} A difference comes first, as it is what explains a verdict. */
function profilesSection() {
	const profiles = [...data.profiles].sort((a, b) => b.diff - a.diff);
	return profiles.length > 0 && choiceSection("profiles", "Flame graphs", "Profile",
		profiles.map(({ variant }) => variants[variant].label), (i) => profileOf(profiles[i]));
}

/** @type {(check: GateCheck, value: number | null) => string} */
const gateFigure = ({ of, metric }, value) => value === null ? "NA"
	: of === "ratio" ? signed(value) : (of === "difference" && value > 0 ? "+" : "") + format(metric.unit, value);

/** @type {(check: GateCheck) => string} */
const gateInterval = (check) => check.low === null ? "NA"
	: `${gateFigure(check, check.low)} to ${gateFigure(check, check.high)}`;

/** @type {(checks: GateCheck[]) => Child} Each ratio's interval, beside its limit. */
const gateChart = (checks) => checks.length > 0 && rowChart("Ratios to the baseline, against their limits",
	["metric", "variant"], checks.map((check) => ({
		labels: [check.metric.name, variants[check.variant].label],
		style: `--colour: var(--${GATE_TONES[check.outcome]})`,
		draw: (x, y) => [svg("path.mean", { d: `M${x.at(check.bound)},${y - 9}v18` }),
			estimateMark(x, y, check.value, check,
				`${check.outcome}: ${signed(check.value)} (${gateInterval(check)})\nlimit ${check.limit}`)],
	})), ratioAxis([1, ...checks.flatMap(({ value, bound }) => [value, bound])],
		checks.flatMap(({ low, high }) => [low, high])),
	{ keys: [{ style: "--colour: var(--ink)", name: "limit" }],
		under: (x, y1, y2) => svg("line.rule", { x1: x.at(1), x2: x.at(1), y1, y2 }) });

/** @returns {Child} */
function gateSection() {
	if (!data.gate) return null;
	const { outcome, checks, checkCount } = data.gate;
	const ratios = checks.filter((check) => check.of === "ratio" && check.value !== null && check.bound > 0);
	const variantOf = (check) => variants[check.variant]?.label ?? "none";
	return section("gate", "Gate", [gateChart(ratios.slice(0, CHART_ROWS_MAX)),
		ratios.length > CHART_ROWS_MAX && note(`The chart shows the ${CHART_ROWS_MAX} worst.`),
		sortingTable("gate", [
			{ name: "metric", kind: "key", value: ({ metric }) => metric.name, cell: ({ metric }) => metric.name },
			variants.length > 1 && { name: "variant", kind: "key", value: variantOf, cell: variantOf },
			{ name: "outcome", value: (check) => check.outcome,
				cell: (check) => html(`b.${GATE_TONES[check.outcome]}`, {}, check.outcome) },
			{ name: "limit", cell: ({ limit }) => limit },
			{ name: "measured", cell: (check) => gateFigure(check, check.value) },
			{ name: "interval", cell: gateInterval }], checks),
		checks.length < checkCount && note(`These are the ${checks.length} worst of ${whole(checkCount)} checks.`)],
	html(`span.state.${GATE_TONES[outcome]}`, {}, outcome));
}
