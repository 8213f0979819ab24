const FILES_SHOWN_MAX = 100, LEGEND_MAX = 40, LISTED_MAX = 25;
const percentileName = `p${data.percentile}`;
const wholeTrace = { from: 0, to: data.edges[BUCKETS] };
const main = html("main", {});
/** @type {?Timelines} */
let timelines = null;
/** Where the reader was in the overview, to return there. */
let overview = { nodes: null, focus: null, scroll: 0 };

/** @type {(bucket: number, chart: ?Chart) => void} The address holds the view, so Back works. */
function openBucket(bucket, chart) {
	location.hash = `bucket=${bucket + 1}${chart ? `&function=${chart.id}` : ""}`;
}

/** @type {(...notes: Child[]) => Child} */
const notesBox = (...notes) =>
	notes.some(Boolean) && html("section", { id: "warnings" }, list(notes.filter(Boolean)));

/** @returns {Child} */
function overviewNotes() {
	const thinned = bucketScripts.filter(({ dataset }) => dataset.calls !== dataset.drawn);
	const total = (key) => whole(sum(thinned.map(({ dataset }) => Number(dataset[key]))));
	return notesBox(
		data.faults > 0 && [`Unmatched, backward or damaged records: ${counted(data.faults, "fault")}, ` +
			"listed in ", link("errors"), ". The rest was analysed."],
		...data.notes.map((note) => `Note: ${note}.`),
		thinned.length > 0 && `Detail was left out to keep this page small: in ${thinned.length} of ` +
			`${BUCKETS} buckets the timelines draw ${total("drawn")} of ${total("calls")} calls. ` +
			"The histograms and all figures count every call.",
		data.charts.length < data.names.length && [`Only ${data.charts.length} of ` +
			`${counted(data.names.length, "function")} have a histogram: those most often over ` +
			"their threshold, then the slowest. All are in ", link("functions.tsv"), "."]);
}

/** @type {(chart: Chart) => HTMLElement} */
function functionRow(chart) {
	const over = sum(chart.over);
	return html("div.row", {},
		html("div", {},
			html("h3", {}, data.names[chart.id]),
			html("p.soft", {}, `median ${duration(chart.median)} · ${percentileName} ` +
				`${duration(chart.percentile)} · max ${duration(chart.max)}`),
			html("p.soft", {}, `${counted(chart.calls, "call")} · ${counted(sum(chart.outliers), "outlier")}`),
			chart.threshold !== null && html(over ? "p.bad" : "p.soft", {},
				`${counted(over, "call")} at or over ${duration(chart.threshold)}`)),
		histogram(chart, data.names[chart.id], (bucket) => openBucket(bucket, chart)));
}

/** @returns {Child} */
function overviewView() {
	const over = sum(data.all.over);
	const thresholds = over > 0 || data.charts.some((chart) => chart.threshold !== null);
	return [
		html("h1", { tabindex: -1 }, "Latency spikes"),
		html("div.tiles", {},
			tile("Calls", whole(data.calls), `of ${counted(data.names.length, "function")}`),
			tile("Time", duration(wholeTrace.to), `in ${counted(data.files.length, "file")}`),
			tile("Outliers", whole(sum(data.all.outliers)), `longer than ${percentileName}`),
			tile("At or over a threshold", thresholds ? whole(over) : "–", !thresholds && "none applies")),
		overviewNotes(),
		html("section", {},
			html("div.heading", {}, html("h2", {}, "Outliers over time"), legend([
				legendItem("c0", "outliers in a bucket"),
				legendItem("bad", "outliers, with a call over the threshold"),
				legendItem("bad", "any bucket with a call over the threshold", 0.16)])),
			note(`A bucket is ${duration(wholeTrace.to / BUCKETS)}. Click one to see what ` +
				"every file was doing, or use Tab, ← → and Enter."),
			html("div.row.ruler", {}, html("span", {}), html("div.axis", {}, ...ticks(wholeTrace))),
			html("div.row", {},
				html("div", {}, html("h3", {}, "All functions"), html("p.soft", {}, counted(data.calls, "call"))),
				histogram(data.all, "all functions", (bucket) => openBucket(bucket, null))),
			...data.charts.map(functionRow)),
		note(`Time 0 is ${data.origin} ns on the trace's clock. Tables: `,
			link("functions.tsv"), ", ", link("outliers.tsv"), ", ", link("buckets.tsv"), "."),
	];
}

/** @type {(bucket: number, chart: ?Chart) => HTMLElement} */
function bucketNavigator(bucket, chart) {
	const counts = chart ?? data.all, name = chart ? data.names[chart.id] : "all functions";
	const button = (id, text, target) => html("button",
		{ id, disabled: target < 0 || target >= BUCKETS, onclick: () => openBucket(target, chart) }, text);
	const chooser = histogram(counts, name, (target) => openBucket(target, chart), bucket);
	chooser.id = "navigator";
	return html("section", {},
		html("div.heading", {}, html("h2", {}, `${name}: ${describeCounts(counts, bucket)}`), html("div.buttons", {},
			button("earlier-spike", "« Spike", nextWithSpikes(counts, bucket, -1)),
			button("earlier", "‹ Bucket", bucket - 1),
			button("later", "Bucket ›", bucket + 1),
			button("later-spike", "Spike »", nextWithSpikes(counts, bucket, 1)))),
		chooser, html("div.axis", {}, ...ticks(wholeTrace)));
}

/** @type {(calls: Call[], thinned: boolean) => HTMLElement} */
function timelineLegend(calls, thinned) {
	const time = new Map();
	for (const call of calls) time.set(call.id, (time.get(call.id) ?? 0) + call.duration);
	const ids = [...time.keys()].sort((a, b) => time.get(b) - time.get(a));
	return html("div.legend", {},
		...ids.slice(0, LEGEND_MAX).map((id) => swatched(`--colour: ${colourOf(id)}`, data.names[id])),
		ids.length > LEGEND_MAX && html("span.soft", {}, `and ${ids.length - LEGEND_MAX} more`),
		html("span.marks", {}, legendItem("c0", "outlier")),
		html("span.marks", {}, legendItem("bad", "over the threshold")),
		thinned && legendItem("soft", "rate of all calls, drawn or not", 0.45));
}

/** @type {(calls: Call[], starts: number[][], spikes: Call[]) => Child} */
function fileTimelines(calls, starts, spikes) {
	const byFile = data.files.map(() => []);
	for (const call of calls) byFile[call.file].push(call);
	const active = [...data.files.keys()].filter((file) => byFile[file].length || sum(starts[file]));
	const shown = [...new Set([...spikes.map((call) => call.file), ...active])]
		.slice(0, FILES_SHOWN_MAX).sort((a, b) => a - b);
	const idle = data.files.length - active.length;
	return [
		...shown.map((file) => html("div.file", {},
			html("h3", {}, data.files[file], html("span.soft", {}, `${counted(byFile[file].length, "call")} drawn`)),
			new Timeline(timelines, file, byFile[file], starts[file]).canvas)),
		shown.length < active.length && note(
			`${counted(active.length - shown.length, "more file")} with lesser spikes or none left out.`),
		idle > 0 && html("p.soft", {}, `${counted(idle, "file")} with no call to draw in this bucket.`),
	];
}

/** @type {(spikes: Call[]) => Child} */
function spikeTable(spikes) {
	const zoomTo = (call) => {
		const timeline = timelines.files.find(({ file }) => file === call.file);
		timelines.zoomTo(call);
		timeline.canvas.focus();
		timeline.announce();
	};
	return spikes.length > 0 && section("spikes", "Spikes that start in this bucket", [
		table(["Zoom to", "Duration", "Start", "File", "Kind"],
			spikes.slice(0, LISTED_MAX).map((call) => [
				html("button", { onclick: () => zoomTo(call) }, data.names[call.id]),
				duration(call.duration), instant(call.start, (data.edges[1] - data.edges[0]) / 1000),
				data.files[call.file],
				html(call.kind & OVER_THRESHOLD ? "span.bad" : "span", {}, KINDS[call.kind])])),
		spikes.length > LISTED_MAX && note("More are in ", link("outliers.tsv"), ".")]);
}

/** @type {(bucket: number, chart: ?Chart) => Child} */
function bucketView(bucket, chart) {
	const { calls, starts } = readBucket(bucket);
	const span = bucketSpan(bucket), total = Number(bucketScripts[bucket].dataset.calls);
	const chosen = (call) => Number(call.id === chart?.id);
	const spikes = calls.filter((call) => call.kind && call.start >= span.from)
		.sort((a, b) => chosen(b) - chosen(a) || b.duration - a.duration);
	const button = (text, onclick) => html("button", { onclick }, text);

	timelines = new Timelines(bucket);
	timelines.selected = spikes[0] ?? null;
	return [
		html("p", {}, html("a", { href: "#" }, "← All histograms"), html("span.soft", {}, " (Esc)")),
		html("h1", { tabindex: -1 }, `Bucket ${bucket + 1} of ${BUCKETS}: ${describeSpan(span)}`),
		bucketNavigator(bucket, chart),
		notesBox(calls.length < total && `${whole(total - calls.length)} of this bucket's ` +
			`${counted(total, "call")} were left out, so a gap may not be idle time. Drawn are its ` +
			"worst spikes, its longest calls, and the longest that ran during its longest spikes."),
		html("section", {},
			html("div.heading", {}, html("h2", {}, "Calls by stack depth"), html("div.buttons", {},
				button("Zoom in", () => timelines.zoom(2)),
				button("Zoom out", () => timelines.zoom(0.5)),
				button("Whole bucket", () => timelines.show(span.from, span.to)))),
			timelineLegend(calls, calls.length < total), timelines.axis,
			...fileTimelines(calls, starts, spikes),
			note("Drag to zoom. In a timeline, ← → step through the calls (with Shift, the " +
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
		refill(main, bucketView(bucket, chart));
		timelines.draw();
		const again = focus.id && main.querySelector(`#${focus.id}:not(:disabled)`);
		(again || main.querySelector("h1")).focus({ preventScroll: true });
		if (fromOverview) scrollTo(0, 0);
	} else {
		timelines = null;
		refill(main, overview.nodes ??= overviewView());
		overview.focus?.focus({ preventScroll: true });
		scrollTo(0, overview.scroll);
	}
	showTip("");
}

showPage(main);
addEventListener("hashchange", route);
addEventListener("resize", () => timelines?.draw());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => timelines?.draw());
addEventListener("keydown", (event) => {
	if (event.key === "Escape" && timelines) location.hash = "";
});
route();
