/* The parts of an HTML page: sections, tables, legends and the tooltip. */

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

/** @type {(head: Child[] | null, rows: Child[][], kind?: string) => HTMLElement} */
function table(head, rows, kind = "") {
	const cell = (content, index) => content instanceof HTMLTableCellElement ? content
		: index ? html("td", {}, content) : html("th", { scope: "row" }, content);
	return html("div", { class: rows.length > 36 ? "scroll long" : "scroll" }, html("table", { class: kind },
		head && html("thead", {}, html("tr", {}, head.map((name) => html("th", {}, name)))),
		html("tbody", {}, rows.map((row) => html("tr", {}, row.map(cell))))));
}

/** @type {(id: string, title: string, body: Child, control?: Child) => HTMLElement} */
const section = (id, title, body, control) => html("section", { id, "aria-label": title },
	html("div.heading", {}, html("h2", {}, title), control), body);

/**
 * A section whose body is drawn anew for the option that is chosen.
 * @type {(id: string, title: string, label: string, options: string[],
 *         draw: (chosen: number) => Child) => HTMLElement}
 */
function choiceSection(id, title, label, options, draw) {
	const body = html("div", {}, draw(0));
	const select = html("select", {}, options.map((name) => html("option", {}, name)));
	select.addEventListener("change", () => {
		paintCharts(refill(body, draw(select.selectedIndex)));
	});
	return section(id, title, body, options.length > 1 ? html("label", {}, label, select)
		: html("span.soft", {}, options[0]));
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
	addEventListener("resize", () => paintCharts(document));
	addEventListener("scroll", () => {
		const mark = document.querySelector(".current[data-tip]");
		if (mark) pointAt(mark);
	});
}
