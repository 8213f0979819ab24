/* The page as a whole: the verdict and the warnings first, then each section that has data. */

/** @typedef {{number: number, variant: string, diff?: boolean, processes?: {pid: number,
 *             label: string, samples: number, command: string}[]}} Page */
/** @typedef {{count: number, iterations: Page[]}} Pages */
/** @typedef {{name: string, state: string, headlines: string[], outline: string,
 *             overhead: string | null, warnings: string[], failureCount: number,
 *             failures: {number: number, variant: string, reason: string}[],
 *             info: string[][], host: string[][], precision: number, metrics: Metric[],
 *             metricCount: number, pulseMetric?: Metric, variants: Variant[], details: Detail[],
 *             profiles: Pages, spikes: Pages}} Run */

/** @type {(line: string) => HTMLElement} An interval at its end is set smaller. */
function headline(line) {
	const [, claim, interval] = /^(.*?)( \([^()]*\)(?:; about \d+ more \w+ needed)?)?$/s.exec(line);
	return html("span", {}, claim, interval && html("small", {}, interval));
}

/** @type {(run: Run) => HTMLElement} */
function header(run) {
	const many = run.headlines.join("").length > 150;
	const command = run.variants.length === 1 && run.variants[0].command;
	return html("header", {},
		html("p.soft", {}, "perfmnt run ", html("b", {}, run.name),
			html("span", { class: `state ${run.state === "done" ? "good" : "bad"}` }, run.state)),
		html("h1", { class: many ? "many" : "" }, run.headlines.map(headline)),
		command && html("p", {}, html("code", {}, command)),
		html("p.soft", {}, run.outline));
}

/** @type {(run: Run) => Child} */
const warningsSection = (run) =>
	run.warnings.length > 0 && section("warnings", "Warnings", list(run.warnings));

/** @type {(run: Run, page: {number: number, variant: string}) => string} */
const iterationName = (run, { number, variant }) =>
	`iteration ${number}${run.variants.length > 1 && variant ? ` of ${variant}` : ""}`;

/** @type {(run: Run) => Child} */
const failuresSection = (run) => run.failureCount > 0 && section("failures",
	"Failed, and left out of the results", [
		list(run.failures.map((failure) => `${iterationName(run, failure)}: ${failure.reason}`)),
		run.failureCount > run.failures.length &&
			note(`${whole(run.failureCount - run.failures.length)} more are in ` +
				"tables/iterations.tsv.")]);

/** @type {(pages: Pages) => Child} */
const morePages = (pages) => pages.count > pages.iterations.length &&
	note(`${whole(pages.count - pages.iterations.length)} more are under iterations/.`);

/** @type {(run: Run, page: Page) => Child[][]} */
function profileRows(run, page) {
	const graph = (name, text) => link(`iterations/${page.number}/profile/${name}.svg`, text);
	const processes = page.processes.length > 1 ? page.processes : [];
	return [[iterationName(run, page), html("span.links", {}, graph("all", "Flame graph"),
		page.diff && graph("diff", "Difference from the baseline")), ""],
	...processes.map(({ pid, label, samples, command }) => ["",
		[graph(pid, `${label} (${pid})`), html("small.soft", {}, `${whole(samples)} samples`)],
		html("code", {}, command)])];
}

/** @type {(run: Run) => Child} */
const profilesSection = (run) => run.profiles.count > 0 && section("profiles", "Flame graphs", [
	table(null, run.profiles.iterations.flatMap((page) => profileRows(run, page)), "prose"),
	morePages(run.profiles)]);

/** @type {(run: Run) => Child} */
const spikesSection = (run) => run.spikes.count > 0 && section("spikes", "Latency spikes", [
	html("div.links", {}, run.spikes.iterations.map((page) =>
		[link(`iterations/${page.number}/spikes/index.html`, iterationName(run, page)), " "])),
	morePages(run.spikes)]);

/** @type {(run: Run) => HTMLElement} */
function aboutSection(run) {
	const facts = (title, pairs) => pairs.length > 0 &&
		html("div", {}, html("h3", {}, title), table(null, pairs, "prose"));
	const commands = run.variants.map((variant, index) =>
		[keyed(index, variant.name), html("code", {}, variant.command)]);
	const files = ["summary", "spec.ini", "results.json", "tables/samples.tsv", "trace.json", "log"];
	return section("about", "Run and host", [
		commands.length > 1 && html("div", { style: "margin-bottom: 16px" }, facts("Commands", commands)),
		columns(facts("Run", run.info), facts("Host", run.host)),
		html("p.note.links", {}, files.map((file) => [link(file), " "]))]);
}

/** @param {Run} run */
function main(run) {
	const sections = [samplesSection, pulsesSection, metricsSection, seriesSection, tenancySection,
		countersSection, profilesSection, spikesSection, aboutSection]
		.map((make) => make(run)).filter(Boolean);
	const contents = sections.length > 2 && html("nav", { "aria-label": "Sections" },
		sections.map((part) => link(`#${part.id}`, part.getAttribute("aria-label"))));
	showPage(header(run), html("main", {}, warningsSection(run), failuresSection(run),
		tiles(run), contents, sections));
}

main(data);
