/*
 * Zoom and search. `profile` comes from svg.c: its `frames` hold five numbers each (depth, name,
 * colour, samples, baseline samples), callers first, and names and colours index its `words`.
 */

/** `gone` counts the baseline's samples at or below it that are in frames that are gone.
 * @typedef {{index: number, name: string, colour: string, depth: number, samples: number,
 *     baseline: number, gone: number, parent: ?Frame, children: Frame[]}} Frame */
/** A frame as it is drawn. `row` counts through both graphs of a diff.
 * @typedef {{frame: Frame, row: number, x: number, width: number, shape: SVGElement}} Box */

const CHARACTER_PX = 6.7;
const NARROWEST_PX = 1;

const byId = (id) => document.getElementById(id);
const picture = document.documentElement;
const layer = byId("frames");
const summary = byId("status").textContent;
const allFrames = readFrames();
const [root] = allFrames;
const view = { focus: root, matches: new Set(), widths: "samples", shares: false };
/** @type {Box[]} */
let boxes = [];
/** @type {Box | undefined} The one that the arrow keys have reached. */
let cursor;

/** @returns {Frame[]} */
function readFrames() {
	const path = [], frames = [];
	for (let i = 0; i < profile.frames.length; i += 5) {
		const [depth, name, colour, samples, baseline] = profile.frames.slice(i, i + 5);
		const parent = path[depth - 1] ?? null;
		path[depth] = { index: frames.length, name: profile.words[name], colour: profile.words[colour],
			depth, samples, baseline, gone: 0, parent, children: [] };
		parent?.children.push(path[depth]);
		frames.push(path[depth]);
	}
	return frames;
}

/** @type {(part: number, all: number) => string} With the digits of the table `top`. */
const shareOf = (part, all) => `${(100 * part / (all || 1)).toFixed(2)}%`;

/** @returns {number} What a baseline count is multiplied by before it is compared. */
const baselineScale = () => view.shares ? root.samples / (root.baseline || 1) : 1;

/** The rule of change_colour() in svg.c, for a baseline that may be scaled.
 * @type {(frame: Frame) => string} */
function changeColour(frame) {
	const scale = baselineScale(), before = frame.baseline * scale;
	const change = Math.abs(frame.samples - before);
	const share = change / Math.max(frame.samples, before);
	if (profile.fractional ? share <= 0.05 : change <= 3 * Math.sqrt(frame.samples + before * scale))
		return "same";
	if (frame.samples === 0) return "gone";
	return (frame.samples > before ? "more" : "less") + ((share >= 0.2) + (share >= 0.5));
}

function countGone() {
	for (const frame of [...allFrames].reverse())
		frame.gone = changeColour(frame) === "gone" ? frame.baseline
			: sum(frame.children.map((child) => child.gone));
}

/** @type {(frame: Frame) => string} */
function describe(frame) {
	const counts = `${frame.samples} ${profile.unit} (${shareOf(frame.samples, root.samples)})`;
	if (!profile.diff) return counts;
	const before = frame.baseline * baselineScale();
	const change = !before ? "new" : !frame.samples ? "gone"
		: (frame.samples >= before ? "+" : "") + shareOf(frame.samples - before, before);
	return `${counts}, baseline ${frame.baseline} (${shareOf(frame.baseline, root.baseline)}), ${change}`;
}

/** @type {(name: string, brackets: RegExp, mark: string) => string} From the innermost outwards. */
function collapse(name, brackets, mark) {
	const shorter = name.replace(brackets, mark);
	return shorter === name ? name : collapse(shorter, brackets, mark);
}

/** What a name gives up, in turn, until it fits. @type {((name: string) => string)[]} */
const SHORTENINGS = [
	// Template arguments. What an operator is called by stays.
	(name) => collapse(name, /(\w)(?<!\boperator)<[^<>]*>/g, "$1‹›").replaceAll("‹›", "<…>"),
	// Parameters.
	(name) => collapse(name, /([\w>])(?<!\boperator)\([^()]*\)( const)?/g, "$1"),
	// Packages and namespaces.
	(name) => name.replace(/^.*::(?=[^:]+::[^:]+$)|^(?:[\w$]+\.)+(?=[\w$]+\.[^.]*[a-z][^.]*$)/i, ""),
	// The class.
	(name) => name.replace(/^.*::(?=[^:]+$)|^[A-Z][\w$]*\.(?=[\w$<>]+$)/, ""),
];

/** @type {(name: string, pixels: number) => string} */
function shorten(name, pixels) {
	const room = Math.floor((pixels - 6) / CHARACTER_PX);
	if (room < 3) return name.length <= room ? name : "";
	for (const shortening of SHORTENINGS) if (name.length > room) name = shortening(name);
	return name.length <= room ? name : `${name.slice(0, room - 1)}…`;
}

/** @type {(row: number) => number} */
const topOf = (row) => byId("header").offsetHeight + row * profile.row;

/** @type {(frame: Frame, row: number, x: number, width: number, faded: boolean) => Box} */
function makeBox(frame, row, x, width, faded) {
	const label = shorten(frame.name, width);
	const shape = svg(`svg.${profile.diff ? changeColour(frame) : frame.colour}`,
		{ x, y: row * profile.row, width, height: profile.row,
			onclick: () => zoom(frame), onpointerover: () => showStatus(frame) },
		svg("title", {}, `${frame.name}\n${describe(frame)}`),
		svg("rect", { width, height: profile.row }), label && svg("text", { x: 4, y: 13 }, label));
	shape.classList.toggle("caller", faded);
	shape.classList.toggle("match", view.matches.has(frame));
	return { frame, row, x, width, shape };
}

/** The focus and what it calls, at `scale` pixels for each of `widthOf`.
 * @type {(firstRow: number, scale: number, widthOf: (frame: Frame) => number,
 *         isFaded: (frame: Frame) => boolean) => void} */
function addBoxes(firstRow, scale, widthOf, isFaded) {
	const pending = widthOf(view.focus) ? [{ frame: view.focus, x: 0 }] : [];
	while (pending.length) {
		let { frame, x } = pending.pop();
		boxes.push(makeBox(frame, firstRow + frame.depth - view.focus.depth, x,
			widthOf(frame) * scale, isFaded(frame)));
		for (const child of frame.children) {
			if (widthOf(child) * scale >= NARROWEST_PX) pending.push({ frame: child, x });
			x += widthOf(child) * scale;
		}
	}
}

/** @returns {number} */
const rowCount = () => extent([-1, ...boxes.map((box) => box.row)])[1] + 1;

/** Frames that are gone have no width, so they get a graph of their own below.
 * @type {(width: number) => Child} */
function addGone(width) {
	const { focus } = view, row = rowCount() + 2;
	if (view.widths !== "samples" || !focus.gone || !focus.samples) return null;
	addBoxes(row, width / Math.max(focus.samples / baselineScale(), focus.gone),
		(frame) => frame.samples || frame.parent.samples ? frame.gone : frame.baseline,
		(frame) => frame.samples > 0);
	return svg("text.caption", { x: 8, y: row * profile.row - 6 }, "Gone since the baseline");
}

function draw() {
	const { width } = picture.getBoundingClientRect(), { focus } = view;
	boxes = [];
	for (let caller = focus.parent; caller; caller = caller.parent)
		boxes.push(makeBox(caller, caller.depth, 0, width, true));
	addBoxes(focus.depth, width / focus[view.widths], (frame) => frame[view.widths], () => false);
	refill(layer, addGone(width), boxes.map((box) => box.shape));
	layer.setAttribute("transform", `translate(0 ${topOf(0)})`);
	byId("holder").setAttribute("height", topOf(0));
	picture.setAttribute("height", topOf(rowCount() + 1));
	byId("reset").disabled = focus === root;
	moveCursor(cursor && (boxes.find((box) => box.frame === cursor.frame) ?? boxes[0]));
}

/** @type {(frame: ?Frame) => void} */
function showStatus(frame) {
	byId("status").textContent = frame ? `${describe(frame)}: ${frame.name}` : summary;
}

/** @type {(box: Box | undefined) => void} */
function moveCursor(box) {
	cursor?.shape.classList.remove("current");
	cursor = box;
	cursor?.shape.classList.add("current");
	showStatus(cursor?.frame ?? (view.focus === root ? null : view.focus));
}

/** To the neighbour in the row, to the caller, or to the widest frame that is called.
 * @type {(right: number, down: number) => void} */
function stepCursor(right, down) {
	const { row, x, width } = cursor;
	const overlap = (box) => Math.min(box.x + box.width, x + width) - Math.max(box.x, x);
	const rank = (box) => right ? Math.abs(box.x - x)
		: Math.abs(box.row - row) * 1e6 - overlap(box);
	const [next = cursor] = boxes
		.filter((box) => right ? box.row === row && (box.x - x) * right > 0
			: (box.row - row) * down > 0 && overlap(box) > 0.01)
		.sort((a, b) => rank(a) - rank(b));
	moveCursor(next);
	next.shape.scrollIntoView({ block: "nearest" });
}

/**
 * Text that some name holds, or that is a note such as [libz.so.1], is looked for as it is. Only
 * other text is a regular expression.
 * @type {(text: string) => (name: string) => boolean}
 */
function matcher(text) {
	const anyCase = text === text.toLowerCase();
	const holds = (name) => (anyCase ? name.toLowerCase() : name).includes(text);
	if (/^\[[^[\]]*\]$/.test(text) || allFrames.some((frame) => holds(frame.name))) return holds;
	try {
		const pattern = new RegExp(text, anyCase ? "i" : "");
		return (name) => pattern.test(name);
	} catch {
		return holds;
	}
}

/** Counts each sample once, however many of its frames match.
 * @type {(matches: (frame: Frame) => boolean) => string} */
function matchedShare(matches) {
	let found = 0, inside = Infinity;
	for (const frame of allFrames) {
		if (frame.depth > inside) continue;
		inside = matches(frame) ? frame.depth : Infinity;
		if (inside < Infinity) found += frame[view.widths];
	}
	return `${profile.partial ? "at least " : ""}${shareOf(found, root[view.widths])}`;
}

/** @type {(text: string) => string} Marks the matches, and says how much they are. */
function search(text) {
	const matches = text && matcher(text);
	view.matches = new Set(text ? allFrames.filter((frame) => frame.parent && matches(frame.name)) : []);
	if (!text) return "";
	const isExact = (frame) => frame.name === text && frame.colour !== "thread";
	const all = matchedShare((frame) => view.matches.has(frame));
	const exact = allFrames.some(isExact) ? matchedShare(isExact) : all;
	return `${exact} of all ${profile.unit}${exact === all ? "" : `; ${all} with other matches`}`;
}

function showSearch() {
	byId("found").textContent = search(byId("search").value.trim());
	draw();
}

function showAddress() {
	view.shares = profile.diff && Boolean(fromAddress("shares"));
	view.widths = profile.diff && fromAddress("widths") ? "baseline" : "samples";
	view.focus = allFrames[Number(fromAddress("zoom"))] ?? root;
	if (!view.focus[view.widths]) view.focus = root;
	if (profile.diff) {
		byId("shares").checked = view.shares;
		byId("widths").checked = view.widths === "baseline";
		countGone();
	}
	byId("search").value = fromAddress("search") ?? "";
	showSearch();
}

/** @type {(changes: Object, isStep?: boolean) => void} */
function change(changes, isStep) {
	toAddress({ search: byId("search").value, ...changes }, isStep);
	showAddress();
}

/** @type {(frame: Frame) => void} What is gone can only be shown at the baseline's widths. */
const zoom = (frame) =>
	change({ zoom: frame.index || null, ...(!frame.samples && frame.baseline && { widths: 1 }) }, true);

/** @type {(id: string, text: string) => HTMLElement} */
const checkbox = (id, text) => html("label", {}, html("input",
	{ id, type: "checkbox", onchange: (event) => change({ [id]: event.target.checked && 1 }) }), text);

/** Replaces the picture's fixed header by one that wraps, and has the controls. */
function addHeader() {
	const header = html("div", { id: "header" },
		html("meta", { name: "viewport", content: "width=device-width, initial-scale=1" }),
		html("h1", { id: "heading" }, byId("heading").textContent),
		html("div", { id: "controls" },
			html("div", { id: "legend" }, [...byId("legend").querySelectorAll("text")].map((entry) =>
				html(`span.${entry.previousSibling.classList}`, {}, entry.textContent))),
			profile.diff && [checkbox("shares", "Compare shares"), checkbox("widths", "Baseline's widths")],
			html("input", { id: "search", type: "search", placeholder: "Search (press /)",
				"aria-label": "Search", oninput: showSearch,
				onchange: (event) => toAddress({ search: event.target.value }) }),
			html("button", { id: "reset", onclick: () => zoom(root) }, "Reset zoom")),
		html("div", { id: "readout" }, html("output", { id: "status" }), html("output", { id: "found" })));
	for (const id of ["heading", "status", "legend"]) byId(id).remove();
	layer.before(svg("foreignObject", { id: "holder", width: "100%" }, header));
}

function addKeys() {
	layer.setAttribute("tabindex", 0);
	layer.setAttribute("role", "application");
	layer.setAttribute("aria-label", "Frames. The arrow keys move between them, and Enter zooms.");
	const start = () => moveCursor(cursor ?? boxes.find((box) => box.frame === view.focus));
	const keys = onKeys({
		ArrowLeft: () => stepCursor(-1, 0), ArrowRight: () => stepCursor(1, 0),
		ArrowUp: () => stepCursor(0, -1), ArrowDown: () => stepCursor(0, 1),
		Enter: () => zoom(cursor.frame),
	});
	layer.onfocus = () => layer.matches(":focus-visible") && start();
	layer.onblur = () => moveCursor(undefined);
	layer.onkeydown = (event) => {
		start();
		if (cursor) keys(event);
	};
	document.addEventListener("keydown", (event) => {
		if (event.key === "Escape") change({ search: null, zoom: null }, true);
		else if (event.target !== byId("search")) onKeys({ "/": () => byId("search").focus() })(event);
	});
}

addHeader();
addKeys();
layer.onpointerleave = () => moveCursor(cursor);
addEventListener("hashchange", showAddress);
showAddress();
/* A scroll bar that comes or goes changes the width without any resize event. */
let drawnWidth = picture.getBoundingClientRect().width;
new ResizeObserver(([{ contentRect }]) => {
	if (contentRect.width !== drawnWidth) requestAnimationFrame(draw);
	drawnWidth = contentRect.width;
}).observe(byId("page"));
