const FILES_SHOWN_MAX = 100, LEGEND_MAX = 40, LISTED_MAX = 25;
const percentileName = `p${data.percentile}`;
const wholeTrace = { from: 0, to: data.edges[BUCKETS] };
const main = el("main", {});
/** @type {?Timelines} */
let timelines = null;
/** Where the reader was in the overview, to return there. */
let overview = { nodes: null, focus: null, scroll: 0 };

/** @type {(bucket: number, chart: ?Chart) => void} The address holds the view, so Back works. */
function openBucket(bucket, chart) {
	location.hash = `bucket=${bucket + 1}${chart ? `&function=${chart.id}` : ""}`;
}

/** @type {(value: string, label: string, style?: string) => HTMLElement} */
const tile = (value, label, style = "") =>
	el("div.tile", {}, el(`b${style}`, {}, value), el("span.soft", {}, label));

/** @type {(name: string) => HTMLElement} */
const fileLink = (name) => el("a", { href: name }, name);

/** @type {(...notes: ((Node|string)[]|string|false)[]) => HTMLElement|false} */
function notesBox(...notes) {
	const lines = notes.filter(Boolean).map((note) => el("p", {}, ...[note].flat()));
	return lines.length > 0 && el("section.notes", {}, ...lines);
}

/** @returns {HTMLElement|false} */
function overviewNotes() {
	const thinned = bucketScripts.filter(({ dataset }) => dataset.calls !== dataset.drawn);
	const total = (key) => grouped(sum(thinned.map(({ dataset }) => Number(dataset[key]))));
	return notesBox(
		data.faults > 0 && [`Unmatched, backward or damaged records: ${counted(data.faults, "fault")}, ` +
			"listed in ", fileLink("errors"), ". The rest was analysed."],
		...data.notes.map((note) => `Note: ${note}.`),
		thinned.length > 0 && `Detail was left out to keep this page small: in ${thinned.length} of ` +
			`${BUCKETS} buckets the timelines draw ${total("drawn")} of ${total("calls")} calls. ` +
			"The histograms and all figures count every call.",
		data.charts.length < data.names.length && [`Only ${data.charts.length} of ` +
			`${counted(data.names.length, "function")} have a histogram: those most often over ` +
			"their threshold, then the slowest. All are in ", fileLink("functions.tsv"), "."]);
}

/** @type {(chart: Chart) => HTMLElement} */
function functionRow(chart) {
	const over = sum(chart.over);
	return el("div.row", {},
		el("div", {},
			el("h3", {}, data.names[chart.id]),
			el("p.soft", {}, `median ${duration(chart.median)} · ${percentileName} ` +
				`${duration(chart.percentile)} · max ${duration(chart.max)}`),
			el("p.soft", {}, `${counted(chart.calls, "call")} · ${counted(sum(chart.outliers), "outlier")}`),
			chart.threshold !== null && el(over ? "p.soft.over" : "p.soft", {},
				`${counted(over, "call")} at or over ${duration(chart.threshold)}`)),
		histogram(chart, data.names[chart.id], (bucket) => openBucket(bucket, chart)));
}

/** @returns {(HTMLElement|false)[]} */
function overviewView() {
	const over = sum(data.all.over);
	const thresholds = over > 0 || data.charts.some((chart) => chart.threshold !== null);
	return [
		el("h1", { tabindex: -1 }, "Latency spikes"),
		el("div.tiles", {},
			tile(grouped(data.calls), `calls of ${counted(data.names.length, "function")}`),
			tile(duration(wholeTrace.to), `in ${counted(data.files.length, "file")}`),
			tile(grouped(sum(data.all.outliers)), `outliers, longer than ${percentileName}`),
			thresholds ? tile(grouped(over), "calls at or over a threshold", over ? ".over" : "")
				: tile("–", "no threshold applies")),
		overviewNotes(),
		el("section", {},
			el("div.bar", {}, el("h2", {}, "Outliers over time"), el("div.legend", {},
				legendItem("var(--outlier)", "outliers in a bucket"),
				legendItem("var(--over)", "outliers, with a call over the threshold"),
				legendItem("var(--over);opacity:.16", "any bucket with a call over the threshold"))),
			el("p.soft", {}, `A bucket is ${duration(wholeTrace.to / BUCKETS)}. Click one to see what ` +
				"every file was doing, or use Tab, ← → and Enter."),
			el("div.row.ruler", {}, el("span", {}), el("div.axis", {}, ...ticks(wholeTrace))),
			el("div.row", {},
				el("div", {}, el("h3", {}, "All functions"), el("p.soft", {}, counted(data.calls, "call"))),
				histogram(data.all, "all functions", (bucket) => openBucket(bucket, null))),
			...data.charts.map(functionRow)),
		el("p.soft", {}, `Time 0 is ${data.origin} ns on the trace's clock. Tables: `,
			fileLink("functions.tsv"), ", ", fileLink("outliers.tsv"), ", ", fileLink("buckets.tsv"), "."),
	];
}

/** @type {(bucket: number, chart: ?Chart) => HTMLElement} */
function bucketNavigator(bucket, chart) {
	const counts = chart ?? data.all, name = chart ? data.names[chart.id] : "all functions";
	const button = (id, text, target) => el("button",
		{ id, disabled: target < 0 || target >= BUCKETS, onclick: () => openBucket(target, chart) }, text);
	const chooser = histogram(counts, name, (target) => openBucket(target, chart), bucket);
	chooser.id = "navigator";
	return el("section", {},
		el("div.bar", {}, el("h2", {}, `${name}: ${describeCounts(counts, bucket)}`),
			button("earlier-spike", "« Spike", nextWithSpikes(counts, bucket, -1)),
			button("earlier", "‹ Bucket", bucket - 1),
			button("later", "Bucket ›", bucket + 1),
			button("later-spike", "Spike »", nextWithSpikes(counts, bucket, 1))),
		chooser, el("div.axis", {}, ...ticks(wholeTrace)));
}

/** @type {(calls: Call[], thinned: boolean) => HTMLElement} */
function timelineLegend(calls, thinned) {
	const time = new Map();
	for (const call of calls) time.set(call.id, (time.get(call.id) ?? 0) + call.duration);
	const ids = [...time.keys()].sort((a, b) => time.get(b) - time.get(a));
	return el("div.legend", {},
		...ids.slice(0, LEGEND_MAX).map((id) => legendItem(colourOf(id), data.names[id])),
		ids.length > LEGEND_MAX && el("span.soft", {}, `and ${ids.length - LEGEND_MAX} more`),
		legendItem("var(--outlier)", "outlier", ".mark"),
		legendItem("var(--over)", "over the threshold", ".mark"),
		thinned && legendItem("var(--soft);opacity:.45", "rate of all calls, drawn or not"));
}

/** @type {(calls: Call[], starts: number[][], spikes: Call[]) => (HTMLElement|false)[]} */
function fileTimelines(calls, starts, spikes) {
	const byFile = data.files.map(() => []);
	for (const call of calls) byFile[call.file].push(call);
	const active = [...data.files.keys()].filter((file) => byFile[file].length || sum(starts[file]));
	const shown = [...new Set([...spikes.map((call) => call.file), ...active])]
		.slice(0, FILES_SHOWN_MAX).sort((a, b) => a - b);
	const idle = data.files.length - active.length;
	return [
		...shown.map((file) => el("div.file", {},
			el("h3", {}, data.files[file], el("span.soft", {}, `${counted(byFile[file].length, "call")} drawn`)),
			new Timeline(timelines, file, byFile[file], starts[file]).canvas)),
		shown.length < active.length && el("p.soft", {},
			`${counted(active.length - shown.length, "more file")} with lesser spikes or none left out.`),
		idle > 0 && el("p.soft", {}, `${counted(idle, "file")} with no call to draw in this bucket.`),
	];
}

/** @type {(spikes: Call[]) => HTMLElement|false} */
function spikeTable(spikes) {
	const zoomTo = (call) => {
		const timeline = timelines.files.find(({ file }) => file === call.file);
		timelines.zoomTo(call);
		timeline.canvas.focus();
		timeline.announce();
	};
	const row = (tag, ...cells) => el("tr", {}, ...cells.map((cell) => el(tag, {}, cell)));
	return spikes.length > 0 && el("section", {},
		el("h2", {}, "Spikes that start in this bucket"),
		el("table", {}, row("th", "Zoom to", "Duration", "Start", "File", "Kind"),
			...spikes.slice(0, LISTED_MAX).map((call) => row("td",
				el("button", { onclick: () => zoomTo(call) }, data.names[call.id]),
				duration(call.duration), instant(call.start, (data.edges[1] - data.edges[0]) / 1000),
				data.files[call.file],
				el(call.kind & OVER_THRESHOLD ? "span.over" : "span", {}, KINDS[call.kind])))),
		spikes.length > LISTED_MAX && el("p.soft", {}, "More are in ", fileLink("outliers.tsv"), "."));
}

/** @type {(bucket: number, chart: ?Chart) => (HTMLElement|false)[]} */
function bucketView(bucket, chart) {
	const { calls, starts } = readBucket(bucket);
	const span = bucketSpan(bucket), total = Number(bucketScripts[bucket].dataset.calls);
	const chosen = (call) => Number(call.id === chart?.id);
	const spikes = calls.filter((call) => call.kind && call.start >= span.from)
		.sort((a, b) => chosen(b) - chosen(a) || b.duration - a.duration);
	const button = (text, onclick) => el("button", { onclick }, text);

	timelines = new Timelines(bucket);
	timelines.selected = spikes[0] ?? null;
	return [
		el("p", {}, el("a", { href: "#" }, "← All histograms"), el("span.soft", {}, " (Esc)")),
		el("h1", { tabindex: -1 }, `Bucket ${bucket + 1} of ${BUCKETS}: ${describeSpan(span)}`),
		bucketNavigator(bucket, chart),
		notesBox(calls.length < total && `${grouped(total - calls.length)} of this bucket's ` +
			`${counted(total, "call")} were left out, so a gap may not be idle time. Drawn are its ` +
			"worst spikes, its longest calls, and the longest that ran during its longest spikes."),
		el("section", {},
			el("div.bar", {}, el("h2", {}, "Calls by stack depth"),
				button("Zoom in", () => timelines.zoom(2)),
				button("Zoom out", () => timelines.zoom(0.5)),
				button("Whole bucket", () => timelines.show(span.from, span.to))),
			timelineLegend(calls, calls.length < total), timelines.axis,
			...fileTimelines(calls, starts, spikes),
			el("p.soft", {}, "Drag to zoom. In a timeline, ← → step through the calls (with Shift, the " +
				"spikes), Enter zooms to one, + and − zoom, and 0 shows the whole bucket.")),
		spikeTable(spikes),
	];
}

function route() {
	const address = new URLSearchParams(location.hash.slice(1));
	const bucket = Number(address.get("bucket")) - 1;
	const chart = data.charts.find(({ id }) => String(id) === address.get("function")) ?? null;
	const focus = document.activeElement, fromOverview = !timelines;

	if (bucket in bucketScripts) {
		if (fromOverview) overview = { ...overview, focus, scroll: scrollY };
		main.replaceChildren(...bucketView(bucket, chart).filter(Boolean));
		timelines.draw();
		const again = focus.id && main.querySelector(`#${focus.id}:not(:disabled)`);
		(again || main.querySelector("h1")).focus({ preventScroll: true });
		if (fromOverview) scrollTo(0, 0);
	} else {
		timelines = null;
		overview.nodes ??= overviewView().filter(Boolean);
		main.replaceChildren(...overview.nodes);
		overview.focus?.focus({ preventScroll: true });
		scrollTo(0, overview.scroll);
	}
	showTip("");
}

document.body.append(main, tip);
addEventListener("hashchange", route);
addEventListener("resize", () => timelines?.draw());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => timelines?.draw());
addEventListener("keydown", (event) => {
	if (event.key === "Escape" && timelines) location.hash = "";
});
route();
