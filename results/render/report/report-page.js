/* The page as a whole: the verdict and the warnings first, then each section that has data. */

/** `data` is one of these. A `variant` is an index, and `detailed` counts those shown in detail.
 * @typedef {{name: string, state: string, headlines: string[], outline: string,
 *     overhead: string | null, warnings: string[], measuredCount: number, failureCount: number,
 *     failures: {number: number, variant: number, reason: string}[], info: string[][],
 *     host: string[][], precision: number, duet: boolean, compareBy: string | null,
 *     dimensions: Dimension[],
 *     metrics: (Metric & {isBenchmark: boolean,
 *         suite?: {variant: number, count: number, versus: Versus}[]})[], metricCount: number,
 *     variants: Variant[], detailed: number, details: Detail[], pulseMetric?: Metric,
 *     profiles: Profile[],
 *     spikes: {count: number, iterations: {number: number, variant: number}[]},
 *     why?: {paragraphs: Paragraph[], variantCount: number, method: string, byRequest: boolean,
 *         states: {variant: number, parts: [string, number][]}[]},
 *     gate?: {outcome: string, checks: GateCheck[], checkCount: number}}} Run */

/** @type {(line: string) => HTMLElement} An interval at its end is set smaller. */
function headline(line) {
	const [, claim, interval] = /^(.*?)( \([^()]*\)(?:; about \d+ more \w+ needed)?)?$/s.exec(line);
	return html("span", {}, claim, interval && html("small", {}, interval));
}

/** @returns {HTMLElement} A run that is done can still have lost most of its iterations. */
function stateBadge() {
	const { state, failureCount, measuredCount } = data;
	if (state !== "done") return html("span.state.bad", {}, state);
	return failureCount === 0 ? html("span.state.good", {}, state) : html("span.state.warn", {},
		`${state}, but ${whole(failureCount)} of ${whole(failureCount + measuredCount)} iterations failed`);
}

/** @returns {HTMLElement} */
function header() {
	const command = variants.length === 1 && variants[0].command;
	return html("header", {},
		html("p.soft", {}, "perfmnt run ", html("b", {}, data.name), " ", stateBadge(),
			data.gate && html(`span.state.${GATE_TONES[data.gate.outcome]}`, {}, `gate: ${data.gate.outcome}`)),
		html(data.headlines.join("").length > 150 ? "h1.many" : "h1", {}, data.headlines.map(headline)),
		command && html("p", {}, html("code", {}, command)),
		html("p.soft", {}, data.outline));
}

/** @type {(iteration: {number: number, variant: number}) => string} */
const iterationName = ({ number, variant }) =>
	`iteration ${number}${variants.length > 1 && variants[variant] ? ` of ${variants[variant].label}` : ""}`;

/** @returns {Child} */
const failuresSection = () => data.failureCount > 0 && section("failures", "Failed, and left out of the results", [
	list(data.failures.map((failure) => `${iterationName(failure)}: ${failure.reason}`)),
	data.failureCount > data.failures.length &&
		note(`${whole(data.failureCount - data.failures.length)} more are in tables/iterations.tsv.`)]);

/** @returns {Child} */
function spikesSection() {
	const { count, iterations } = data.spikes;
	return count > 0 && section("spikes", "Latency spikes", [
		html("div.links", {}, iterations.map((page) =>
			[fileLink(`iterations/${page.number}/spikes/index.html`, iterationName(page)), " "])),
		html("p.note.if-alone", {}, "These pages are in the run's directory, as iterations/N/spikes/index.html."),
		count > iterations.length && note(`${whole(count - iterations.length)} more are under iterations/.`)]);
}

/** @returns {HTMLElement} */
function aboutSection() {
	const facts = (title, pairs) => pairs.length > 0 &&
		html("div.facts", {}, html("h3", {}, title), table(null, pairs, "prose"));
	const commands = variants.map((variant) => [variantName(variant), html("code", {}, variant.command)]);
	const files = ["summary", data.why && "why", data.gate && "gate", "spec.ini", "results.json",
		"tables/samples.tsv", "trace.json", "log"];
	return section("about", "Run and host", [
		commands.length > 1 && facts("Commands", commands),
		columns(facts("Run", data.info), facts("Host", data.host)),
		html("p.note.links", {}, "In the run's directory: ", files.map((file) => file && [fileLink(file), " "]))]);
}

function main() {
	const sections = [resultsSection, benchmarksSection, ratesSection, whySection, profilesSection,
		gateSection, samplesSection, pulsesSection, metricsSection, seriesSection, tenancySection,
		countersSection, spikesSection, aboutSection].map((make) => make()).filter(Boolean);
	showPage(header(), html("main", {},
		data.warnings.length > 0 && section("warnings", "Warnings", list(data.warnings)),
		failuresSection(), tiles(), sections.length > 2 && contents(sections), sections));
	lookForFiles("state");
	addEventListener("beforeprint", () => document.querySelector("details")?.setAttribute("open", ""));
}

main();
