/* Elements, numbers and the address, for every page. Users' text only ever becomes a text node. */

/** @typedef {Node | string | false | null | undefined | Child[]} Child */
/**
 * `tag` may have classes after dots: "p.soft". An attribute that starts with "on" is an event's
 * handler, and one that is false is left out.
 * @typedef {(tag: string, attributes?: Object, ...children: Child[]) => Element} MakeElement
 */

/** @type {(namespace: string) => MakeElement} */
const elementsOf = (namespace) => (tag, attributes = {}, ...children) => {
	const [name, ...classes] = tag.split(".");
	const node = document.createElementNS(namespace, name);
	for (const [key, value] of Object.entries(attributes)) {
		if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
		else if (value !== false) node.setAttribute(key, value);
	}
	if (classes.length) node.classList.add(...classes);
	return refill(node, children);
};
const html = elementsOf("http://www.w3.org/1999/xhtml");
const svg = elementsOf("http://www.w3.org/2000/svg");

/** @type {(node: Element, ...children: Child[]) => Element} Replaces what `node` holds. */
function refill(node, ...children) {
	node.replaceChildren();
	for (const child of children.flat(Infinity)) if (child) node.append(child);
	return node;
}

/** @type {(values: number[]) => number} */
const sum = (values) => values.reduce((a, b) => a + b, 0);

/** @type {(value: number, low: number, high: number) => number} */
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** @type {<T>(items: T[], keyOf: (item: T) => any) => T[][]} In the order of their first items. */
function groupsOf(items, keyOf) {
	const groups = new Map(items.map((item) => [keyOf(item), []]));
	for (const item of items) groups.get(keyOf(item)).push(item);
	return [...groups.values()];
}

/** @type {(values: (number | null)[]) => [number, number]} */
function extent(values) {
	const known = values.filter(Number.isFinite);
	return [known.reduce((a, b) => Math.min(a, b), Infinity),
		known.reduce((a, b) => Math.max(a, b), -Infinity)];
}

/** Of each unit: the factors that it is shown in, and their names. */
const STEPS = {
	seconds: [[1e-9, " ns"], [1e-6, " µs"], [1e-3, " ms"], [1, " s"]],
	nanoseconds: [[1, " ns"], [1e3, " µs"], [1e6, " ms"], [1e9, " s"]],
	bytes: [[1, " B"], [2 ** 10, " KiB"], [2 ** 20, " MiB"], [2 ** 30, " GiB"], [2 ** 40, " TiB"]],
	rate: [[1, "/s"], [1e6, " M/s"], [1e9, " G/s"]],
	count: [[1, ""], [1e6, " M"], [1e9, " G"], [1e12, " T"]],
	whole: [[1, ""]],
	ratio: [[1, "x"]],
};

/** @type {(unit: string, size: number) => [number, string]} */
const stepFor = (unit, size) =>
	STEPS[unit].filter(([factor]) => size >= factor * 0.9995).pop() ?? STEPS[unit][0];

/** @type {(value: number) => string} */
const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 }).format;

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(unit: string, value: number | null) => string} */
function format(unit, value) {
	if (value === null || !Number.isFinite(value)) return "NA";
	if (value === 0) return "0";
	const [factor, name] = stepFor(unit, Math.abs(value));
	const scaled = value / factor;
	const exact = factor === 1 && unit !== "seconds" && unit !== "ratio" && Number.isInteger(value);
	return (exact || Math.abs(scaled) >= 99.95 ? whole(scaled) : scaled.toPrecision(3)) + name;
}

/** @type {(fraction: number) => string} */
function percent(fraction) {
	if (!Number.isFinite(fraction)) return "NA";
	return `${fraction === 0 || fraction >= 0.0995 ? whole(fraction * 100)
		: (fraction * 100).toPrecision(2)}%`;
}

/** @type {(ratio: number) => string} As a change: "+4.2%", or "3.10x". */
const signed = (ratio) => ratio >= 2 ? format("ratio", ratio)
	: (ratio < 1 ? "−" : "+") + percent(Math.abs(ratio - 1));

/** @type {(key: string) => string | null} The address holds the view, so Back and sharing work. */
const fromAddress = (key) => new URLSearchParams(location.hash.slice(1)).get(key);

/** @type {(values: Object) => string} Leaves out what is null, undefined, false or "". */
const fragment = (values) => `#${new URLSearchParams(
	Object.entries(values).filter(([, value]) => value || value === 0))}`;

/** @type {(changes: Object, isStep?: boolean) => void} Back undoes a step. Draws nothing. */
function toAddress(changes, isStep = false) {
	const before = [...new URLSearchParams(location.hash.slice(1))];
	const target = fragment({ ...Object.fromEntries(before), ...changes });
	if (target !== (location.hash || "#"))
		window.history[isStep ? "pushState" : "replaceState"](null, "", target);
}

/** @type {(actions: Object<string, () => void>) => (event: KeyboardEvent) => void} By key. */
const onKeys = (actions) => (event) => {
	if (!Object.hasOwn(actions, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
	event.preventDefault();
	actions[event.key](event);
};
