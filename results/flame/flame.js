/*
 * Zoom and search. `profile` comes from svg.c: its `frames` hold five numbers each (depth, name,
 * colour, samples, baseline samples), callers first, and names and colours index its `words`.
 */

/** @typedef {{name: string, colour: string, depth: number, samples: number, baseline: number,
 *             parent: ?Frame, children: Frame[]}} Frame */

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

/** @type {(part: number, all: number) => string} */
const shareOf = (part, all) => `${(100 * part / (all || 1)).toFixed(2)}%`;

/** @returns {number} what a baseline count is multiplied by before it is compared */
function baselineScale() {
	return view.shares ? root.samples / (root.baseline || 1) : 1;
}

/** The rule of change_colour() in svg.c, for a baseline that may be scaled.
 * @type {(frame: Frame) => string} */
function changeColour(frame) {
	const scale = baselineScale(), before = frame.baseline * scale;
	const change = Math.abs(frame.samples - before);
	const share = change / Math.max(frame.samples, before);
	if (profile.fractional ? share <= 0.05 : change <= 3 * Math.sqrt(frame.samples + before * scale))
		return "same";
	return (frame.samples > before ? "more" : "less") + ((share >= 0.2) + (share >= 0.5));
}

/** @type {(frame: Frame) => string} */
function describe(frame) {
	const counts = `${frame.samples} samples (${shareOf(frame.samples, root.samples)})`;
	if (!profile.diff)
		return counts;
	const before = frame.baseline * baselineScale();
	const sign = frame.samples >= before ? "+" : "";
	const change = before ? sign + shareOf(frame.samples - before, before) : "new";
	return `${counts}, baseline ${frame.baseline} (${shareOf(frame.baseline, root.baseline)}), ${change}`;
}

/** A name that does not fit loses its packages and namespaces first, and then its end.
 * @type {(name: string, pixels: number) => string} */
function shorten(name, pixels) {
	const room = Math.floor((pixels - 6) / CHARACTER_PX);
	if (name.length > room)
		name = name.replace(/^(?:[\w$]+(?:\.|::))+(?=[\w$]+(?:\.|::)[^.:]*[a-z][^.:]*$)/i, "");
	if (name.length <= room)
		return name;
	return room < 3 ? "" : `${name.slice(0, room - 1)}…`;
}

/** @type {(frame: Frame, x: number, width: number) => void} */
function drawFrame(frame, x, width) {
	const y = profile.top + frame.depth * profile.row;
	const label = shorten(frame.name, width);
	const shape = svg(`svg.${profile.diff ? changeColour(frame) : frame.colour}`,
		{ x, y, width, height: profile.row },
		svg("title", {}, `${frame.name}\n${describe(frame)}`),
		svg("rect", { width, height: profile.row }), label && svg("text", { x: 4, y: 13 }, label));
	shape.classList.toggle("caller", frame.depth < view.focus.depth);
	shape.classList.toggle("match", view.matches.has(frame));
	layer.append(shape);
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

/** What is not a valid regular expression, such as "operator(", is looked for as it is.
 * @type {(text: string) => (name: string) => boolean} */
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
	const share = `${profile.partial ? "at least " : ""}${shareOf(found, root[view.widths])}`;
	document.getElementById("found").textContent = text ? `${share} of all samples` : "";
	draw();
}

/** @param {Frame} frame */
function zoom(frame) {
	view.focus = frame;
	draw();
}

/** @type {(id: string, text: string, set: (on: boolean) => void) => HTMLElement} */
const checkbox = (id, text, set) => html("label", {},
	html("input", { id, type: "checkbox", onchange: (event) => {
		set(event.target.checked);
		if (!view.focus[view.widths]) view.focus = root;
		search();
	} }), text);

function addControls() {
	const input = html("input", { id: "search", type: "search", placeholder: "Search (press /)",
		"aria-label": "Search", oninput: search });
	picture.append(svg("foreignObject", { y: 34, width: "100%", height: 30 },
		html("div", { id: "controls" }, html("output", { id: "found" }), input,
			profile.diff && [checkbox("shares", "Compare shares", (on) => (view.shares = on)),
				checkbox("widths", "Baseline's widths", (on) => (view.widths = on ? "baseline" : "samples"))],
			html("button", { id: "reset", onclick: () => zoom(root) }, "Reset zoom"))));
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

/** The layer itself is the target of a click that spans two frames, and after a redraw.
 * @type {(type: string, handle: (frame: Frame) => void) => void} */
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
