/* The sections about a server: by pulse, and by the rate of its load. */

/** @typedef {{number: number, load: string, main?: Mean, jit?: Mean}} Pulse */
/** It `held` in that many of its `iterations`.
 * @typedef {{load: string, target: number, achieved: number | null, iterations: number,
 *     held: number, latencies: Object<string, number>}} Step */

/** @type {(key: "main" | "jit", metric: Metric) => Child} */
function pulseChart(key, metric) {
	const served = variants.filter(({ pulses }) => pulses);
	const lines = served.map((variant, index) => ({
		name: variants.length > 1 ? variant.label : "", style: lineStyle(index),
		points: variant.pulses.filter((pulse) => pulse[key]).map((pulse) => ({ ...pulse[key], x: pulse.number,
			tip: `${variant.label}, pulse ${pulse.number} (${pulse.load})\n${meanInWords(metric.unit, pulse[key])}` })),
	}));
	const points = lines.flatMap((line) => line.points);
	if (!points.length) return null;
	const up = meanAxis(points, metric.unit, Infinity);
	const range = [0.5, extent(served.map(({ pulseCount }) => pulseCount))[1] + 0.5];
	const measured = groupsOf(served.flatMap(({ measuredPulses }) => measuredPulses), String).map(([span]) => span);
	return lineChart(`${metric.name} by pulse`, lines, { range, unit: "whole" }, up, {
		under: (x, y) => measured.map(([first, last]) => svg("rect.band", {
			x: x.at(first - 0.5), width: x.at(last + 0.5) - x.at(first - 0.5),
			y: y.at(Infinity), height: y.at(-Infinity) - y.at(Infinity) })) });
}

/** @returns {Child} */
function pulsesSection() {
	const charts = [data.pulseMetric && pulseChart("main", data.pulseMetric),
		pulseChart("jit", { name: "jit_cpu_seconds", unit: "seconds" })];
	const thinned = variants.some((variant) => variant.pulses?.length < variant.pulseCount);
	return charts.some(Boolean) && section("pulses", "Pulses", [columns(charts),
		note("Means over the iterations, with their 95% intervals. Shaded pulses are measured.",
			thinned && " Not every pulse is drawn; tables/pulses.tsv has all."), detailedNote()]);
}

/** @type {(title: string, unit: string, value: (step: Step) => number | null, logFrom: number) => Child} */
function rateChart(title, unit, value, logFrom) {
	const stepped = variants.flatMap((variant) =>
		groupsOf(variant.steps ?? [], ({ load }) => load).map((steps) => ({ variant, steps })));
	const hasLoads = new Set(stepped.map(({ steps }) => steps[0].load)).size > 1;
	const pointOf = (name, step) => ({ x: step.target, mean: value(step), low: null, high: null,
		hollow: step.held < step.iterations,
		tip: `${name && `${name}\n`}${format(unit, value(step))} at ${format("rate", step.target)}` +
			`\nheld in ${step.held} of ${counted(step.iterations, "iteration")}` });
	const lines = stepped.map(({ variant, steps }, index) => {
		const name = [variants.length > 1 && variant.label, hasLoads && steps[0].load].filter(Boolean).join(", ");
		return { name, style: lineStyle(index), points: steps.filter((step) => value(step) !== null)
			.map((step) => pointOf(name, step)).sort((a, b) => a.x - b.x) };
	});
	const points = lines.flatMap((line) => line.points);
	return points.length > 0 && lineChart(title, lines,
		levelAxis("target rate", groupsOf(points, ({ x }) => x).map(([{ x }]) => [x, format("rate", x)])),
		meanAxis(points, unit, logFrom), { height: 280 });
}

/** @returns {Child} */
function ratesSection() {
	const steps = variants.flatMap((variant) => variant.steps ?? []);
	if (!steps.length) return null;
	const known = [...new Set(steps.flatMap(({ latencies }) => Object.keys(latencies)))]
		.sort((a, b) => b.includes("_p99_") - a.includes("_p99_"));
	const thinned = variants.some((variant) => variant.steps?.length < variant.stepCount);
	const draw = (latency) => [
		columns(latency && rateChart(`${latency} by rate`, "seconds", (step) => step.latencies[latency] ?? null, 20),
			rateChart("Achieved rate", "rate", (step) => step.achieved, Infinity)),
		note("Means over the iterations that reached the step. A hollow dot is a step that did not hold " +
			"in all of them.", thinned && " Not every step is drawn; tables/steps.tsv has all."),
		detailedNote()];
	return known.length ? choiceSection("rates", "Latency by rate", "Latency", known, (i) => draw(known[i]))
		: section("rates", "Rates", draw());
}
