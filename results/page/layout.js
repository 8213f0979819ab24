/* The parts of an HTML page: sections, choices, tables, links and the tooltip. */

const data = JSON.parse(document.getElementById("run").textContent);
const COLOURS = 9;

/** @type {(index: number) => string} A style that sets --colour; grey for a negative index. */
const colour = (index) => `--colour: var(${index < 0 ? "--other" : `--c${index % COLOURS}`})`;

/** @type {(style: string, name: string) => HTMLElement} A name after a patch of its --colour. */
const swatched = (style, name) => html("span", {}, html("span.swatch", { style }), name);

/** @type {(index: number, name: string) => HTMLElement} */
const keyed = (index, name) => swatched(colour(index), name);

/** @type {(names: string[]) => string[]} Names that were cut to the same text get numbers. */
function toldApart(names) {
	const counts = new Map(), seen = new Map();
	const count = (map, name) => map.set(name, (map.get(name) ?? 0) + 1).get(name);
	for (const name of names) count(counts, name);
	return names.map((name) => counts.get(name) > 1 ? `${name} #${count(seen, name)}` : name);
}

/** @type {(path: string, text?: Child) => HTMLElement} */
const link = (path, text = path) => html("a", { href: path }, text);

/** Has "has-files" or "alone", once lookForFiles() knows. */
const neighbours = document.documentElement.classList;

/** A link to a file beside the page. If the page is on its own, it is only text.
 * @type {(path: string, text?: string) => HTMLElement} */
const fileLink = (path, text = path) => html("a.file",
	{ href: !neighbours.contains("alone") && urlOf(path), title: path }, text);

/** @type {(path: string) => string} */
const urlOf = (path) => path.split("/").map(encodeURIComponent).join("/");

/**
 * A page that was mailed has no files beside it. A script may not read local files, but it may see
 * whether an <object> loads. Fires "files" on the window if they are there.
 * @type {(smallTextFile: string) => void}
 */
function lookForFiles(smallTextFile) {
	const decide = (found) => {
		probe.remove();
		neighbours.add(found ? "has-files" : "alone");
		if (found) dispatchEvent(new Event("files"));
		else for (const anchor of document.querySelectorAll("a.file")) anchor.removeAttribute("href");
	};
	const probe = html("object.probe", { type: "text/plain", data: smallTextFile, tabindex: -1,
		onload: () => decide(true), onerror: () => decide(false) });
	if (location.protocol === "file:") document.body.append(probe);
	else decide(true);
}

/** @type {(items: Child[]) => HTMLElement} */
const list = (items) => html("ul", {}, items.map((item) => html("li", {}, item)));

/** @type {(label: string, value: string, aside?: string) => HTMLElement} For a "div.tiles". */
const tile = (label, value, aside) => html("div.tile", {},
	html("h3", {}, label), html("b", {}, value), html("span.soft", {}, aside));

/** @type {(entries: Child[]) => HTMLElement} */
const legend = (entries) => html("div.legend", {}, entries);

/** @type {(...text: Child[]) => HTMLElement} */
const note = (...text) => html("p.note", {}, text);

/** @type {(...parts: Child[]) => HTMLElement} */
const columns = (...parts) => html("div.columns", {}, parts);

/** @type {(rows: number, content: HTMLElement) => HTMLElement} */
const scrolling = (rows, content) => html(rows > 36 ? "div.scroll.long" : "div.scroll", {}, content);

/** @type {(head: Child[] | null, rows: Child[][], kind?: string) => HTMLElement} */
function table(head, rows, kind = "") {
	const cell = (content, index) => content instanceof HTMLTableCellElement ? content
		: index ? html("td", {}, content) : html("th", { scope: "row" }, html("span", {}, content));
	return scrolling(rows.length, html("table", { class: kind },
		head && html("thead", {}, html("tr", {}, head.map((name) => html("th", {}, name)))),
		html("tbody", {}, rows.map((row) => html("tr", {}, row.map(cell))))));
}

/**
 * `value` is what it sorts by. On a narrow screen a "key" column leads its row, and a "minor" one
 * is shown on request.
 * @template T
 * @typedef {{name: string, cell: (item: T) => Child, value?: (item: T) => number | string | null,
 *     kind?: "key" | "minor" | "text"}} Column
 */

/** @type {(a: any, b: any, direction: number) => number} What has no value comes last. */
function compareValues(a, b, direction) {
	const lacks = (value) => typeof value !== "string" && !Number.isFinite(value);
	if (lacks(a) || lacks(b)) return lacks(a) - lacks(b);
	return direction * (typeof a === "string" ? collator.compare(a, b) : a - b);
}
const collator = new Intl.Collator("en", { numeric: true });

/**
 * A table that sorts by the heading that is clicked: up, down, and then as it was.
 * @type {<T>(id: string, parts: (Column<T> | false)[], items: T[]) => HTMLElement}
 */
function sortingTable(id, parts, items) {
	const all = parts.filter(Boolean), key = `sort-${id}`, body = html("tbody");
	const rows = items.map((item) => ({ item, row: html("tr", {}, all.map(({ name, cell, kind }) =>
		kind === "key" ? html("th.key", { scope: "row", "data-name": name }, html("span", {}, cell(item)))
			: html("td", { class: kind ?? false, "data-name": name }, cell(item)))) }));
	/** The column's number from 1, negative for downwards, or 0. */
	let order = Number(fromAddress(key)) || 0;
	const heads = all.map(({ name, value, kind }, i) => html("th", { class: kind ?? false },
		!value ? name : html("button", { onclick: () => {
			order = order === i + 1 ? -order : order === -i - 1 ? 0 : i + 1;
			toAddress({ [key]: order || null });
			sort();
		} }, name)));
	function sort() {
		const value = all[Math.abs(order) - 1]?.value ?? (() => 0);
		heads.forEach((head, i) => head.setAttribute("aria-sort",
			order === i + 1 ? "ascending" : order === -i - 1 ? "descending" : "none"));
		refill(body, [...rows].sort((a, b) => compareValues(value(a.item), value(b.item), Math.sign(order)))
			.map(({ row }) => row));
	}
	sort();
	return html("div.sorting", {},
		all.some(({ kind }) => kind === "minor") &&
			html("label.more", {}, html("input", { type: "checkbox" }), " All statistics"),
		scrolling(items.length, html("table", {}, html("thead", {}, html("tr", {}, heads)), body)));
}

/** @type {(id: string, title: string, body: Child, control?: Child) => HTMLElement} */
const section = (id, title, body, control) => html("section", { id, "aria-label": title },
	html("div.heading", {}, html("h2", {}, title), control), body);

/**
 * A control, and a body that is drawn anew for the option that is chosen. The address holds the
 * choice under the label, so choices with the same label move together.
 * @type {(label: string, options: string[], draw: (chosen: number) => Child) =>
 *     {control: HTMLElement, body: HTMLElement}}
 */
function choice(label, options, draw) {
	const key = label.toLowerCase(), body = html("div");
	const select = html("select.choice", { autocomplete: "off", onfollow: follow, onchange: () => {
		toAddress({ [key]: options[select.selectedIndex] });
		followAddress();
	} }, options.map((name) => html("option", {}, name)));
	let drawn = -1;
	function follow() {
		select.selectedIndex = Math.max(options.indexOf(fromAddress(key)), 0);
		if (drawn === select.selectedIndex) return;
		drawn = select.selectedIndex;
		paintCharts(refill(body, draw(drawn)));
	}
	follow();
	return { body, control: options.length > 1 ? html("label", {}, label, select)
		: html("span.soft", {}, options[0]) };
}

function followAddress() {
	for (const select of document.querySelectorAll(".choice")) select.dispatchEvent(new Event("follow"));
}

/** @type {(id: string, title: string, label: string, options: string[],
 *          draw: (chosen: number) => Child) => HTMLElement} */
function choiceSection(id, title, label, options, draw) {
	const { control, body } = choice(label, options, draw);
	return section(id, title, body, control);
}

/** Links to the sections, which keep the choices that the address holds.
 * @type {(sections: HTMLElement[]) => HTMLElement} */
const contents = (sections) => html("nav", { "aria-label": "Sections" }, sections.map((part) =>
	html("a", { href: `#${part.id}`, onclick: (event) => {
		event.preventDefault();
		toAddress({ section: part.id }, true);
		goToSection();
	} }, part.getAttribute("aria-label"))));

function goToSection() {
	const part = document.getElementById(fromAddress("section"));
	part?.setAttribute("tabindex", -1);
	part?.focus({ preventScroll: true });
	part?.scrollIntoView();
}

const tip = html("div", { id: "tip", role: "status" });

/** @type {(text: string, near?: DOMRect) => void} Above `near` if it fits. "" hides the tip. */
function showTip(text, near) {
	tip.textContent = text;
	if (!text) return;
	tip.style.left = "0";
	const left = near.left + near.width / 2 - tip.offsetWidth / 2;
	const above = near.top - tip.offsetHeight - 8;
	tip.style.left = `${clamp(left, 4, innerWidth - tip.offsetWidth - 20)}px`;
	tip.style.top = `${above < 4 ? near.bottom + 8 : above}px`;
}

/** @type {(...parts: Child[]) => void} Puts the page together. */
function showPage(...parts) {
	document.body.append(html("div", {}, parts), tip);
	paintCharts(document);
	goToSection();
	addEventListener("hashchange", followAddress);
	addEventListener("resize", () => paintCharts(document));
	addEventListener("scroll", () => {
		const mark = document.querySelector(".current[data-tip]");
		if (mark) pointAt(mark);
	});
}
