/*
 * Zoom and search. `profile` comes from svg.c: its `frames` hold five numbers each (depth, name,
 * colour, samples, baseline samples), callers first, and names and colours index its `words`.
 */

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} colour
 * @property {number} depth
 * @property {number} samples
 * @property {number} baseline
 * @property {?Frame} parent
 * @property {Frame[]} children
 */

const SVG = "http://www.w3.org/2000/svg";
const HTML = "http://www.w3.org/1999/xhtml";
const CHARACTER_PX = 6.7;
const NARROWEST_PX = 1;

const picture = document.documentElement;
const layer = document.getElementById("frames");
const statusLine = document.getElementById("status");
const summary = statusLine.textContent;
const root = readFrames();
/** @type {WeakMap<Element, Frame>} */
const frameOf = new WeakMap();
const view = { focus: root, matches: new Set(), widths: "samples", shares: false };

/** @returns {Frame} the root */
function readFrames() {
	const path = [];
	for (let i = 0; i < profile.frames.length; i += 5) {
		const [depth, name, colour, samples, baseline] = profile.frames.slice(i, i + 5);
		const parent = path[depth - 1] ?? null;
		path[depth] = {
			name: profile.words[name], colour: profile.words[colour],
			depth, samples, baseline, parent, children: [],
		};
		parent?.children.push(path[depth]);
	}
	return path[0];
}

/**
 * @param {Element} parent
 * @param {string} namespace
 * @param {string} tag
 * @param {Object<string, string|number>} attributes
 * @param {string} text
 * @returns {Element}
 */
function add(parent, namespace, tag, attributes = {}, text = "") {
	const element = document.createElementNS(namespace, tag);
	for (const [name, value] of Object.entries(attributes))
		element.setAttribute(name, value);
	element.textContent = text;
	return parent.appendChild(element);
}

/** @type {(part: number, whole: number) => string} */
const percent = (part, whole) => `${(100 * part / (whole || 1)).toFixed(2)}%`;

/** @returns {number} what a baseline count is multiplied by before it is compared */
function baselineScale() {
	return view.shares ? root.samples / (root.baseline || 1) : 1;
}

/**
 * The rule of change_colour() in svg.c, for a baseline that may be scaled.
 * @param {Frame} frame
 * @returns {string}
 */
function changeColour(frame) {
	const scale = baselineScale(), before = frame.baseline * scale;
	const change = Math.abs(frame.samples - before);
	const share = change / Math.max(frame.samples, before);
	if (profile.fractional ? share <= 0.05 : change <= 3 * Math.sqrt(frame.samples + before * scale))
		return "same";
	return (frame.samples > before ? "more" : "less") + ((share >= 0.2) + (share >= 0.5));
}

/**
 * @param {Frame} frame
 * @returns {string}
 */
function describe(frame) {
	const counts = `${frame.samples} samples (${percent(frame.samples, root.samples)})`;
	if (!profile.diff)
		return counts;
	const before = frame.baseline * baselineScale();
	const sign = frame.samples >= before ? "+" : "";
	const change = before ? sign + percent(frame.samples - before, before) : "new";
	return `${counts}, baseline ${frame.baseline} (${percent(frame.baseline, root.baseline)}), ${change}`;
}

/**
 * A name that does not fit loses its packages and namespaces first, and then its end.
 * @param {string} name
 * @param {number} pixels
 * @returns {string}
 */
function shorten(name, pixels) {
	const room = Math.floor((pixels - 6) / CHARACTER_PX);
	if (name.length > room)
		name = name.replace(/^(?:[\w$]+(?:\.|::))+(?=[\w$]+(?:\.|::)[^.:]*[a-z][^.:]*$)/i, "");
	if (name.length <= room)
		return name;
	return room < 3 ? "" : `${name.slice(0, room - 1)}…`;
}

/**
 * @param {Frame} frame
 * @param {number} x
 * @param {number} width
 */
function drawFrame(frame, x, width) {
	const y = profile.top + frame.depth * profile.row;
	const shape = add(layer, SVG, "svg", { x, y, width, height: profile.row });
	shape.classList.add(profile.diff ? changeColour(frame) : frame.colour);
	shape.classList.toggle("caller", frame.depth < view.focus.depth);
	shape.classList.toggle("match", view.matches.has(frame));
	add(shape, SVG, "title", {}, `${frame.name}\n${describe(frame)}`);
	add(shape, SVG, "rect", { width, height: profile.row });
	const label = shorten(frame.name, width);
	if (label)
		add(shape, SVG, "text", { x: 4, y: 13 }, label);
	frameOf.set(shape, frame);
}

function draw() {
	const width = picture.getBoundingClientRect().width;
	const scale = width / view.focus[view.widths];
	const pending = view.focus[view.widths] ? [{ frame: view.focus, x: 0 }] : [];
	let deepest = 0;

	layer.replaceChildren();
	for (let caller = view.focus.parent; caller; caller = caller.parent)
		drawFrame(caller, 0, width);
	while (pending.length) {
		let { frame, x } = pending.pop();
		drawFrame(frame, x, frame[view.widths] * scale);
		deepest = Math.max(deepest, frame.depth);
		for (const child of frame.children) {
			if (child[view.widths] * scale >= NARROWEST_PX)
				pending.push({ frame: child, x });
			x += child[view.widths] * scale;
		}
	}
	picture.setAttribute("height", profile.top + (deepest + 2) * profile.row);
	document.getElementById("reset").disabled = view.focus === root;
}

/**
 * What is not a valid regular expression, such as "operator(", is looked for as it is.
 * @param {string} text
 * @returns {(name: string) => boolean}
 */
function matcher(text) {
	try {
		const pattern = new RegExp(text, text === text.toLowerCase() ? "i" : "");
		return name => pattern.test(name);
	} catch {
		return name => name.includes(text);
	}
}

/** Marks the matches, and counts each sample once, however many of its frames match. */
function search() {
	const text = document.getElementById("search").value, matches = matcher(text);
	const pending = text ? root.children.map(frame => ({ frame, counted: false })) : [];
	let found = 0;

	view.matches.clear();
	while (pending.length) {
		const { frame, counted } = pending.pop();
		const match = matches(frame.name);
		if (match)
			view.matches.add(frame);
		if (match && !counted)
			found += frame[view.widths];
		for (const child of frame.children)
			pending.push({ frame: child, counted: counted || match });
	}
	const share = `${profile.partial ? "at least " : ""}${percent(found, root[view.widths])}`;
	document.getElementById("found").textContent = text ? `${share} of all samples` : "";
	draw();
}

/** @param {Frame} frame */
function zoom(frame) {
	view.focus = frame;
	draw();
}

/**
 * @param {Element} bar
 * @param {string} id
 * @param {string} text
 * @param {(on: boolean) => void} set
 */
function addSwitch(bar, id, text, set) {
	const label = add(bar, HTML, "label");
	add(label, HTML, "input", { id, type: "checkbox" }).addEventListener("change", event => {
		set(event.target.checked);
		if (!view.focus[view.widths])
			view.focus = root;
		search();
	});
	label.append(text);
}

function addControls() {
	const holder = add(picture, SVG, "foreignObject", { y: 34, width: "100%", height: 30 });
	const bar = add(holder, HTML, "div", { id: "controls" });

	add(bar, HTML, "output", { id: "found" });
	const input = add(bar, HTML, "input", {
		id: "search", type: "search", placeholder: "Search (press /)", "aria-label": "Search",
	});
	input.addEventListener("input", search);
	if (profile.diff) {
		addSwitch(bar, "shares", "Compare shares", on => { view.shares = on; });
		addSwitch(bar, "widths", "Baseline's widths", on => {
			view.widths = on ? "baseline" : "samples";
		});
	}
	add(bar, HTML, "button", { id: "reset" }, "Reset zoom")
		.addEventListener("click", () => zoom(root));

	document.addEventListener("keydown", event => {
		if (event.key === "Escape") {
			input.value = "";
			view.focus = root;
			search();
		} else if (event.key === "/" && event.target !== input) {
			event.preventDefault();
			input.focus();
		}
	});
}

/**
 * The layer itself is the target of a click that spans two frames, and after a redraw.
 * @param {string} type
 * @param {(frame: Frame) => void} handle
 */
function onFrame(type, handle) {
	layer.addEventListener(type, event => {
		const frame = frameOf.get(event.target.closest("svg"));
		if (frame)
			handle(frame);
	});
}

onFrame("click", zoom);
onFrame("mouseover", frame => { statusLine.textContent = `${describe(frame)}: ${frame.name}`; });
layer.addEventListener("mouseleave", () => { statusLine.textContent = summary; });
/* A scroll bar that comes or goes changes the width without any resize event. */
let drawnWidth = 0;
new ResizeObserver(([{ contentRect }]) => {
	if (contentRect.width !== drawnWidth)
		requestAnimationFrame(draw);
	drawnWidth = contentRect.width;
}).observe(document.getElementById("page"));
addControls();
draw();
