/* The page: the histograms, or a view, which is a span of time. The address says which. */

const FILES_SHOWN_MAX = 100, LEGEND_MAX = 24, LISTED_MAX = 25;
const percentileName = `p${data.percentile}`;
const main = html("main", {});
/** @type {?Timelines} */
let timelines = null;
/** Where the reader was in the overview, to return there. */
let overview = { nodes: null, focus: null, scroll: 0 };

/** @type {(span: Span, call: ?Call, chart: ?Chart) => string} */
const viewAddress = ({ from, to }, call, chart) =>
	fragment({ from, to, call: call && keyOf(call), function: chart?.id });

/** @type {(call: Call, text: string, chart?: ?Chart) => HTMLElement} */
const callLink = (call, text, chart = data.charts.find(({ id }) => id === call.id)) =>
	link(viewAddress(spanAround(call), call, chart), text);

/** @type {(calls: Call[], chart: ?Chart) => Call[]} Those of the chart's function come first. */
const worstFirst = (calls, chart) => calls
	.filter((call) => call.kind || chart?.worst.some((worst) => keyOf(worst) === keyOf(call)))
	.sort((a, b) => (b.id === chart?.id) - (a.id === chart?.id) || b.duration - a.duration);

/** A bucket, widened to hold the whole of the worst spike that starts in it.
 * @type {(bucket: number, chart: ?Chart) => string} */
function bucketAddress(bucket, chart) {
	const { from, to } = bucketSpan(bucket);
	const [worst] = worstFirst(readSpan({ from, to }).calls.flat()
		.filter((call) => call.start >= from), chart);
	const end = worst && endOf(worst) > to ? spanAround(worst).to : to;
	return viewAddress({ from, to: end }, worst, chart);
}

/** @type {(bucket: number, chart: ?Chart) => void} */
function openBucket(bucket, chart) {
	location.hash = bucketAddress(bucket, chart);
}

/** @type {(...notes: Child[]) => Child} */
const notesBox = (...notes) =>
	notes.some(Boolean) && html("section", { id: "warnings" }, list(notes.filter(Boolean)));

/** @returns {Child} */
function overviewNotes() {
	const thinned = bucketScripts.filter(({ dataset }) => dataset.calls !== dataset.drawn);
	const total = (key) => whole(sum(thinned.map(({ dataset }) => Number(dataset[key]))));
	return notesBox(
		data.faults > 0 && `Unmatched, backward or damaged records: ${counted(data.faults, "fault")}, ` +
			"listed in the file errors. The rest was analysed.",
		...data.notes.map((text) => `Note: ${text}.`),
		thinned.length > 0 && `Detail was left out to keep this page small: in ${thinned.length} of ` +
			`${BUCKETS} buckets the timelines draw ${total("drawn")} of ${total("calls")} calls. ` +
			"The histograms and all figures count every call.",
		data.charts.length < data.names.length && `Only ${data.charts.length} of ` +
			`${counted(data.names.length, "function")} have a histogram: those most often over ` +
			"their threshold, then the slowest. All are in functions.tsv.");
}

/** @type {(...parts: Child[]) => HTMLElement} Each part stays on one line. */
const facts = (...parts) => html("p.facts", {}, parts.map((part) => [html("span", {}, part), " "]));

/** @type {(chart: Chart) => HTMLElement} */
function functionRow(chart) {
	const over = sum(chart.over);
	return html("div.row", {},
		html("div", {},
			html("h3", {}, names[chart.id]),
			facts(counted(chart.calls, "call"), `median ${duration(chart.median)}`,
				`${percentileName} ${duration(chart.percentile)}`),
			facts("longest:", ...chart.worst.map((call) => callLink(call, duration(call.duration)))),
			facts(counted(sum(chart.outliers), "outlier"), chart.threshold !== null &&
				html(over ? "span.bad" : "span", {},
					`${counted(over, "call")} at or over ${duration(chart.threshold)}`))),
		histogram(chart, names[chart.id], (bucket) => openBucket(bucket, chart)));
}

/** @returns {Child} */
const unfinishedSection = () => unfinished.length > 0 && section("unfinished",
	"Calls that were still open when their file ended", [
		table(["Function", "Since", "File"], unfinished.map((call) => [callLink(call, names[call.id]),
			instant(call.start, wholeTrace.to / 1e4), files[call.file]]), "calls"),
		note("The thread was stuck there, or its last records were never written. These calls count " +
			"in no figure. Of a deep stack only the innermost are shown; the file errors has all.")]);

/** @returns {Child} */
function overviewView() {
	const over = sum(data.all.over);
	const thresholds = over > 0 || data.charts.some((chart) => chart.threshold !== null);
	return [
		html("h1", { tabindex: -1 }, data.title),
		html("div.tiles", {},
			tile("Calls", whole(data.calls), `of ${counted(data.names.length, "function")}`),
			tile("Time", duration(wholeTrace.to), `in ${counted(files.length, "file")}`),
			tile("Outliers", whole(sum(data.all.outliers)), `longer than ${percentileName}`),
			tile("At or over a threshold", thresholds ? whole(over) : "–", !thresholds && "none applies")),
		overviewNotes(),
		section("histograms", "Outliers over time", [
			legend([legendItem("c0", "outliers in a bucket"),
				legendItem("bad", "outliers, with a call over the threshold"),
				legendItem("bad", "any bucket with a call over the threshold", 0.16),
				html("span.marks", {}, legendItem("ink", "the function's longest calls"))]),
			note(`A bucket is ${duration(wholeTrace.to / BUCKETS)}. Click one, or one of the longest ` +
				"calls, to see what every file was doing. Tab, ← → and Enter do the same."),
			html("div.row.ruler", {}, html("span", {}), html("div.axis", {}, ticks(wholeTrace))),
			html("div.row", {},
				html("div", {}, html("h3", {}, "All functions"), facts(counted(data.calls, "call"))),
				histogram(data.all, "all functions", (bucket) => openBucket(bucket, null))),
			data.charts.map(functionRow)]),
		unfinishedSection(),
		note(`Time 0 is ${data.origin} ns on the trace's clock. The tables beside this page are ` +
			"functions.tsv, outliers.tsv and buckets.tsv."),
	];
}

/** @type {(id: string, text: string, onclick: (() => void) | false) => HTMLElement} */
const button = (id, text, onclick) =>
	html("button", { id, ...(onclick ? { onclick } : { disabled: "" }) }, text);

/** @type {(span: Span, selected: ?Call, chart: ?Chart) => HTMLElement} */
function navigation(span, selected, chart) {
	const counts = chart ?? data.all, name = chart ? names[chart.id] : "all functions";
	const bucket = bucketAt(selected && selected.start >= span.from ? selected.start : span.from);
	const jump = (id, text, target) =>
		button(id, text, target >= 0 && target < BUCKETS && (() => openBucket(target, chart)));
	const chooser = histogram(counts, name, (target) => openBucket(target, chart), span);
	chooser.id = "navigator";
	return section("where", `Outliers of ${name}`,
		[chooser, html("div.axis", {}, ticks(wholeTrace))], html("div.buttons", {},
			jump("earlier-spike", "« Spike", nextWithSpikes(counts, bucket, -1)),
			jump("earlier", "‹ Bucket", bucket - 1), jump("later", "Bucket ›", bucket + 1),
			jump("later-spike", "Spike »", nextWithSpikes(counts, bucket, 1))));
}

/** @type {(calls: Call[], thinned: boolean) => HTMLElement} */
function timelineLegend(calls, thinned) {
	const time = new Map();
	for (const call of calls) time.set(call.id, (time.get(call.id) ?? 0) + call.duration);
	const ids = [...time.keys()].sort((a, b) => time.get(b) - time.get(a));
	return legend([
		ids.slice(0, LEGEND_MAX).map((id) => swatched(`--colour: ${colourOf(id)}`, names[id])),
		ids.length > LEGEND_MAX && html("span.soft", {}, `and ${ids.length - LEGEND_MAX} more`),
		html("span.marks", {}, legendItem("c0", "outlier")),
		html("span.marks", {}, legendItem("bad", "over the threshold")),
		calls.some((call) => call.unfinished) && html("span.open", {}, swatched("", "still open")),
		thinned && legendItem("soft", "rate of all calls, drawn or not", 0.45)]);
}

/**
 * The selected call's file comes first, and then the busy ones. Busy means many calls: an idle
 * thread also fills its time, with one long wait.
 * @type {(span: Span, calls: Call[][], starts: Starts[][]) => Child}
 */
function fileTimelines(span, calls, starts) {
	const begun = files.map((_, file) => Math.max(sum(starts[file].map(({ count }) => count)),
		calls[file].filter((call) => call.start >= span.from || endOf(call) <= span.to).length));
	const isChosen = (file) => file === timelines.selected?.file;
	const active = [...files.keys()].filter((file) => calls[file].length || begun[file])
		.sort((a, b) => isChosen(b) - isChosen(a) || begun[b] - begun[a]);
	const idle = files.length - active.length;
	return [
		active.slice(0, FILES_SHOWN_MAX).map((file) => html("div.file", {},
			html("h3", {}, files[file], html("span.soft", {}, `${counted(calls[file].length, "call")} drawn`)),
			new Timeline(timelines, file, calls[file], starts[file]).canvas)),
		active.length > FILES_SHOWN_MAX &&
			note(`${counted(active.length - FILES_SHOWN_MAX, "less busy file")} left out.`),
		idle > 0 && note(`${counted(idle, "file")} with no call to draw in this span.`),
	];
}

/** @type {(spikes: Call[], span: Span, chart: ?Chart) => Child} */
const spikeTable = (spikes, span, chart) => spikes.length > 0 && section("spikes", "Spikes in this span", [
	table(["Function", "Duration", "Start", "File", "Kind"], spikes.slice(0, LISTED_MAX).map((call) => [
		callLink(call, names[call.id], chart), duration(call.duration),
		instant(call.start, (span.to - span.from) / 1000), files[call.file],
		html(call.kind & OVER_THRESHOLD ? "span.bad" : "span", {}, KINDS[call.kind] || "one of the longest"),
	]), "calls"),
	spikes.length > LISTED_MAX && note("More are in outliers.tsv.")]);

/** @type {(span: Span, chart: ?Chart) => Child} */
function spanView(span, chart) {
	const { calls, starts, leftOut } = readSpan(span), all = calls.flat(), key = fromAddress("call");
	const selected = all.find((call) => keyOf(call) === key) ?? null;
	timelines = new Timelines(span, selected,
		(next, call) => (location.hash = viewAddress(next, call, chart)));
	return [
		html("p.soft", {}, link("#", `← ${data.title}`), " (Esc)"),
		html("h1", { tabindex: -1 }, describeSpan(span).split(/(?= to )/).map((end) => html("span", {}, end))),
		navigation(span, selected, chart),
		section("calls", "Calls by stack depth", [
			timelines.axis, fileTimelines(span, calls, starts), timelineLegend(all, leftOut > 0),
			leftOut > 0 && note(`${whole(leftOut)} calls of the buckets in view were left out, so a gap ` +
				"may not be idle time. Drawn are each bucket's worst spikes, its longest calls, and " +
				"the longest that ran during its longest spikes."),
			note("Drag to zoom, and go Back to undo it. In a timeline, ← → step through the calls (with " +
				"Shift, the spikes), Enter zooms to one, + and − zoom, [ and ] move, and 0 shows the bucket.")],
		html("div.buttons", {}, button("in", "Zoom in", () => timelines.zoom(2)),
			button("out", "Zoom out", () => timelines.zoom(0.5)))),
		spikeTable(worstFirst(all, chart), span, chart),
	];
}

/** @type {(span: Span, chart: ?Chart) => void} The focus stays on what has the same id. */
function showSpan(span, chart) {
	const focus = document.activeElement;
	if (!timelines) overview = { ...overview, focus, scroll: scrollY };
	refill(main, spanView(span, chart));
	timelines.draw();
	const again = focus.id && main.querySelector(`#${focus.id}:not(:disabled)`);
	(again || main.querySelector("h1")).focus({ preventScroll: true });
	if (again) again.scrollIntoView({ block: "nearest" });
	else scrollTo(0, 0);
}

function showOverview() {
	timelines = null;
	refill(main, overview.nodes ??= overviewView());
	overview.focus?.focus({ preventScroll: true });
	scrollTo(0, overview.scroll);
}

function route() {
	const chart = data.charts.find(({ id }) => String(id) === fromAddress("function")) ?? null;
	const bucket = Number(fromAddress("bucket")) - 1;
	if (bucket in bucketScripts) window.history.replaceState(null, "", bucketAddress(bucket, chart));

	const [from, to] = ["from", "to"].map((key) => Number(fromAddress(key)));
	if (Number.isFinite(to - from) && to > from) showSpan(spanOf(from, to), chart);
	else showOverview();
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
