/* What every section knows of the variants: their parameters, labels, colours and figures. */

/** @typedef {{n: number, mean: number, low: number | null, high: number | null}} Mean */
/** `text` is the ratio, or else a difference.
 * @typedef {{ratio: number | null, low: number | null, high: number | null, text: string,
 *     interval: string, verdict: string}} Versus */
/** One metric of one variant. It has `paired` if its ratio is not of all these samples.
 * @typedef {Mean & {stddev: number | null, min: number, median: number, max: number,
 *     geomean: number | null, outliers: number, points: [number, number][], versus?: Versus,
 *     paired?: {tookTurns: boolean, rounds: number, geomean: number, baseline: number}}} Cell */
/** A parameter that varies, or the name of the variant's section. A level has a title, which is
 * part of variants' names, and a value.
 * @typedef {{name: string, levels: [string, string][]}} Dimension */
/** `at` has its level in each dimension, and `baseline` is an index.
 * @typedef {{name: string, command: string, at: (number | null)[],
 *     baseline: number | null, failures: number, cells: (Cell | null)[],
 *     pulses?: Pulse[], measuredPulses?: [number, number][], pulseCount?: number,
 *     steps?: Step[], stepCount?: number}} Variant */

/** @type {Variant[]} */
const variants = data.variants;
/** @type {(Dimension & {index: number, texts: string[], numbers: ?number[]})[]} */
const dimensions = data.dimensions.map((dimension, index) => {
	// A title that is a bare number stands in for a text that no file name can hold.
	const texts = dimension.levels.map(([title, value], level) => !/^\d+$/.test(title) ? title
		: index ? value : sharedText(variants.filter(({ at }) => at[0] === level).map(({ name }) => name)));
	return { ...dimension, index, texts: toldApart(texts), numbers: index ? numbersOf(texts) : null };
}).filter(({ levels }) => levels.length > 1);
const comparedDimension = dimensions.find(({ name }) => name === data.compareBy);
const baselines = new Set(variants.map(({ baseline }) => variants[baseline]));

/** @type {(texts: string[]) => string} "gzip -1 f" and "gzip -6 f" give "gzip -… f". */
function sharedText(texts) {
	const [first, ...rest] = texts.map((text) => text.split(/([\w.]+)/));
	const differs = (i) => rest.some((words) => words[i] !== first[i]);
	const sameShape = rest.every((words) => words.length === first.length);
	return sameShape ? first.map((word, i) => differs(i) ? "…" : word).join("")
		: `${first.slice(0, first.findIndex((_, i) => differs(i) || i === first.length - 1)).join("")}…`;
}

/** @type {(texts: string[]) => ?number[]} Of values such as 8, 64KiB or 10ms; null unless all are. */
function numbersOf(texts) {
	const factors = { "": 1, k: 1e3, K: 1e3, M: 1e6, G: 1e9, T: 1e12, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30,
		Ti: 2 ** 40, m: 1e6, g: 1e9, ns: 1e-9, us: 1e-6, µs: 1e-6, ms: 1e-3, s: 1 };
	const parts = texts.map((text) => /^(-?\d*\.?\d+(?:e[-+]?\d+)?) ?([a-zµ%]*)$/i.exec(text));
	if (!parts.every(Boolean)) return null;
	const units = parts.map(([, , unit]) => unit.replace(/b$/i, ""));
	if (new Set(units).size === 1) return parts.map(([, number]) => Number(number));
	// Beside seconds, m would be minutes.
	if (units.includes("m") && units.some((unit) => unit.endsWith("s"))) return null;
	const numbers = parts.map(([, number], i) => number * factors[units[i]]);
	return numbers.every(Number.isFinite) ? numbers : null;
}

/** @type {(variant: Variant, dimension: Dimension) => string} */
const levelText = (variant, { index, texts }) => texts[variant.at[index]] ?? "";

/** @type {(variant: Variant, among: Dimension[]) => string} "zstd, level=3" */
const describeLevels = (variant, among) => among.filter((dimension) => levelText(variant, dimension))
	.map((dimension) => (dimension.index ? `${dimension.name}=` : "") + levelText(variant, dimension)).join(", ");

toldApart(variants.map(({ name }) => name))
	.forEach((label, i) => Object.assign(variants[i], { label, index: i }));

/** What tells the variants apart, in a table or a chart.
 * @type {(among?: Dimension[]) => {name: string, text: (variant: Variant) => string}[]} */
const keysOf = (among = dimensions) => among.some(({ index }) => index > 0) || among.length < dimensions.length
	? among.map((dimension) => ({ name: dimension.name, dimension, text: (variant) => levelText(variant, dimension) }))
	: [{ name: "variant", text: (variant) => variant.label }];

/** With more variants than colours, a colour stands for a level of this, or else for nothing. */
const colouredDimension = [comparedDimension, ...variants.length > COLOURS ? [...dimensions].reverse() : []]
	.find((dimension) => dimension?.levels.length <= COLOURS);

/** @type {(variant: Variant) => number} */
const colourIndex = (variant) => colouredDimension ? variant.at[colouredDimension.index] ?? -1
	: variants.length > COLOURS ? 0 : variant.index;

/** @type {(index: number) => string} For a line. When the colours run out, it is dashed. */
const lineStyle = (index) => colour(index) + (index >= COLOURS ? "; --dash: 5 3" : "");

/** @type {(variant: Variant) => HTMLElement} */
const variantName = (variant) => keyed(colourIndex(variant), variant.label);

/** @type {(cell: Mean) => string} */
const margin = (cell) => cell.low === null || cell.mean === 0 ? ""
	: `±${percent((cell.high - cell.low) / 2 / Math.abs(cell.mean))}`;

/** @type {(unit: string, cell: Mean) => string} */
const meanInWords = (unit, cell) => cell.low === null ? format(unit, cell.mean)
	: `mean of ${whole(cell.n)}: ${format(unit, cell.mean)} ${margin(cell)}\n` +
	  (cell.low < 0 && !(cell.min < 0) && cell.mean > 0 ? "the 95% interval is too wide to tell"
		: `95% interval ${format(unit, cell.low)} to ${format(unit, cell.high)}`);

/** @type {(metric: Metric, versus: Versus) => "good" | "bad" | "soft"} A class, and a colour. */
function tone(metric, versus) {
	if (versus.verdict !== "higher" && versus.verdict !== "lower") return "soft";
	return (versus.verdict === "higher") === metric.higherIsBetter ? "good" : "bad";
}

/** @type {(metric: Metric, cell: Cell) => string} Why its ratio may not agree with the means. */
const pairedNote = ({ unit }, { paired }) => !paired ? ""
	: `in the ${counted(paired.rounds, "round")} that ${paired.tookTurns ? "took turns" : "both have"} ` +
	  `(geomeans ${format(unit, paired.geomean)} and ${format(unit, paired.baseline)})`;

/** At most `most` of the items: if there are more, both ends of their ranking, highest first.
 * @type {<T>(items: T[], most: number, rank: (item: T) => number) => T[]} */
function extremes(items, most, rank) {
	if (items.length <= most) return items;
	const sorted = [...items].sort((a, b) => rank(b) - rank(a));
	return [...sorted.slice(0, most / 2), ...sorted.slice(-most / 2)];
}

/** @type {(shown: number, all: number, table: string) => Child} */
const extremesNote = (shown, all, table) => shown < all &&
	note(`The chart shows the ${shown / 2} highest and the ${shown / 2} lowest of ${whole(all)}. ${table} has all.`);

/** @returns {Child} For a section that has only the variants in `data.detailed`. */
const detailedNote = () => data.detailed < variants.length && note(
	`These are ${data.detailed} of ${whole(variants.length)} variants: the first baseline, and the best in ` +
	`${data.metrics[0].name}. The run's tables have all.`);
