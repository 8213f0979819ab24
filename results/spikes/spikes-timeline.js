const LANE_HEIGHT = 20, LANES_HEIGHT_MAX = 400, MARK_HEIGHT = 9, STARTS_HEIGHT = 14;
const NARROWEST_NS = 20;
const WHEEL_REST_MS = 250;
/** All light enough for a dark label, and none red, which stands for a threshold. */
const PALETTE = ["#7fb2f5", "#f5b36b", "#6fcfa8", "#c9a0ee", "#e3d25f", "#6fd0e0", "#eea6cb",
	"#a9c973", "#c4a68a", "#a3abf5", "#9fb8c2", "#f0cfa8"];
const ranks = new Map(data.charts.map((chart, rank) => [chart.id, rank]));

/** @type {(id: number) => string} */
function colourOf(id) {
	const rank = ranks.get(id) ?? data.charts.length + id;
	return PALETTE[rank] ?? `hsl(${25 + ((rank * 187.3) % 303)} 50% ${62 + (rank % 3) * 7}%)`;
}

/** @type {(call: Call) => string} */
const describeLength = (call) => call.unfinished ? "still open when its file ends"
	: `${duration(call.duration)} (${whole(call.duration)} ns)${call.kind ? `: ${KINDS[call.kind]}` : ""}`;

/** @type {(call: Call) => string} */
const describeCall = (call) => `${names[call.id]}\n${describeLength(call)}\n` +
	`starts at ${instant(call.start, call.duration / 100)}, depth ${call.depth}`;

/** @type {(from: number, to: number) => Span} In whole nanoseconds, and within reach. */
function spanOf(from, to) {
	const width = Math.min(Math.max(Math.ceil(to - from), NARROWEST_NS), reach.to);
	const start = Math.round(clamp((from + to - width) / 2, 0, reach.to - width));
	return { from: start, to: start + width };
}

/** @type {(call: Call) => Span} All of it, and a little of what came before and after. */
const spanAround = (call) => spanOf(call.start - call.duration / 4, endOf(call) + call.duration / 4);

/** The timelines of one view, which share a span of time and a selected call. */
class Timelines {
	/** @type {(view: Span, selected: ?Call, open: (span: Span, call: ?Call) => void)} */
	constructor(view, selected, open) {
		Object.assign(this, { view, selected, open });
		/** @type {?Span} While the pointer drags over a stretch to zoom to. */
		this.dragged = null;
		/** @type {Timeline[]} */
		this.files = [];
		this.axis = html("div.axis.sticky", {});
	}

	draw() {
		refill(this.axis, ticks(this.view));
		const style = getComputedStyle(document.body);
		const colours = Object.fromEntries(["ink", "soft", "band", "c0", "bad"].map(
			(name) => [name, style.getPropertyValue(`--${name}`)]));
		for (const file of this.files) file.draw(colours, this.axis.clientWidth);
	}

	/** @type {(from: number, to: number) => void} */
	show(from, to) {
		this.open(spanOf(from, to), this.selected);
	}

	/** @param {?Call} call */
	select(call) {
		this.selected = call;
		toAddress({ call: call && keyOf(call) });
		this.draw();
	}

	/** @type {(factor: number, centre?: number) => Span} */
	zoomed(factor, centre) {
		const { from, to } = this.view;
		const middle = this.selected ? this.selected.start + this.selected.duration / 2 : NaN;
		centre ??= middle >= from && middle <= to ? middle : (from + to) / 2;
		return spanOf(centre - (centre - from) / factor, centre + (to - centre) / factor);
	}

	/** @param {number} factor */
	zoom(factor) {
		this.open(this.zoomed(factor), this.selected);
	}
}

/** One file's calls, with a lane for each stack depth that has any. */
class Timeline {
	/**
	 * @param {Timelines} group
	 * @param {number} file
	 * @param {Call[]} calls
	 * @param {Starts[]} starts
	 */
	constructor(group, file, calls, starts) {
		const depths = [...new Set(calls.map((call) => call.depth))].sort((a, b) => a - b);
		Object.assign(this, { group, file, calls, starts });
		this.lanes = new Map(depths.map((depth, lane) => [depth, lane]));
		this.laneHeight = Math.min(LANE_HEIGHT, LANES_HEIGHT_MAX / depths.length);
		this.height = MARK_HEIGHT + depths.length * this.laneHeight + (starts.length && STARTS_HEIGHT);
		this.canvas = html("canvas", {
			id: `file-${file}`, tabindex: 0, role: "application", style: `height:${this.height}px`,
			"aria-label": `Calls of ${files[file]}; the arrow keys step through them`,
			onpointerdown: (event) => this.press(event),
			onpointermove: (event) => this.move(event),
			onpointerup: (event) => this.release(event),
			onpointercancel: () => (group.dragged = null),
			onpointerleave: (event) => event.pointerType === "mouse" && showTip(""),
			onblur: () => showTip(""),
			onkeydown: (event) => this.key(event),
			onwheel: (event) => this.wheel(event),
		});
		group.files.push(this);
	}

	/** @type {(ns: number) => number} */
	x(ns) {
		const { from, to } = this.group.view;
		return ((ns - from) / (to - from)) * this.width;
	}

	/** @type {(event: MouseEvent) => number} */
	timeAt(event) {
		const { from, to } = this.group.view;
		return from + (event.offsetX / this.width) * (to - from);
	}

	/** @type {(call: Call) => ?{left: number, width: number, top: number}} Null out of view. */
	box(call) {
		const left = Math.max(this.x(call.start), 0);
		const right = Math.min(this.x(endOf(call)), this.width);
		const top = MARK_HEIGHT + this.lanes.get(call.depth) * this.laneHeight;
		return right < left ? null : { left, width: Math.max(right - left, 1), top };
	}

	/** @type {(colours: Object<string, string>, width: number) => void} */
	draw(colours, width) {
		const { selected, dragged } = this.group;
		this.width = width;
		this.canvas.width = width * devicePixelRatio;
		this.canvas.height = this.height * devicePixelRatio;
		const pen = this.canvas.getContext("2d");
		pen.scale(devicePixelRatio, devicePixelRatio);
		pen.font = "12px system-ui, sans-serif";
		pen.textBaseline = "middle";

		pen.fillStyle = colours.band;
		pen.fillRect(0, MARK_HEIGHT, width, this.lanes.size * this.laneHeight);
		this.drawStarts(pen, colours);
		// Spikes come last, so that no neighbour within the same pixel hides one.
		for (const kind of KINDS.keys())
			for (const call of this.calls) if (call.kind === kind) this.drawCall(pen, colours, call);

		const band = dragged ?? (selected && { from: selected.start, to: endOf(selected) });
		if (!band) return;
		const [left, right] = [band.from, band.to].map((ns) => clamp(this.x(ns), -2, width + 2));
		pen.fillStyle = colours.ink;
		pen.globalAlpha = 0.07;
		pen.fillRect(left, 0, right - left, this.height);
		pen.globalAlpha = 0.6;
		for (const edge of [left - 1, right]) pen.fillRect(edge, 0, 1, this.height);
	}

	/** @type {(pen: CanvasRenderingContext2D, colours: Object<string, string>) => void} */
	drawStarts(pen, colours) {
		const [, most] = extent(this.starts.map(({ count }) => count));
		pen.fillStyle = colours.soft;
		pen.globalAlpha = 0.45;
		for (const { from, to, count } of this.starts) {
			const [left, right] = [from, to].map((ns) => Math.round(clamp(this.x(ns), 0, this.width)));
			const height = count && Math.max(1, ((STARTS_HEIGHT - 2) * count) / most);
			pen.fillRect(left, this.height - height, right - left, height);
		}
		pen.globalAlpha = 1;
	}

	/** @type {(pen: CanvasRenderingContext2D, colours: Object<string, string>, call: Call) => void} */
	drawCall(pen, colours, call) {
		const box = this.box(call);
		if (!box) return;
		const height = this.laneHeight > 4 ? this.laneHeight - 1 : this.laneHeight;
		pen.fillStyle = colourOf(call.id);
		pen.fillRect(box.left, box.top, box.width > 4 ? box.width - 0.5 : box.width, height);
		if (box.width > 44 && height > 13) {
			pen.save();
			pen.beginPath();
			pen.rect(box.left, box.top, box.width - 4, height);
			pen.clip();
			pen.fillStyle = "#14181f";
			// A name may be cut short, but half a number would mislead.
			const name = names[call.id];
			const both = `${name}  ${call.unfinished ? "(still open)" : duration(call.duration)}`;
			pen.fillText(pen.measureText(both).width < box.width - 8 ? both : fitted(name, box.width),
				box.left + 4, box.top + height / 2 + 1);
			pen.restore();
		}
		if (call.unfinished) {
			pen.strokeStyle = colours.ink;
			pen.setLineDash([4, 3]);
			pen.strokeRect(box.left + 0.5, box.top + 0.5, box.width + 2, height - 1);
			pen.setLineDash([]);
		}
		if (!call.kind) return;
		const middle = box.left + box.width / 2;
		pen.fillStyle = pen.strokeStyle = call.kind & OVER_THRESHOLD ? colours.bad : colours.c0;
		pen.lineWidth = 1.5;
		if (box.width > 4) pen.strokeRect(box.left + 0.5, box.top + 0.5, box.width - 1, height - 1);
		pen.fill(new Path2D(`M${middle - 4} 1h8l-4 7z`));
	}

	/** @type {(event: MouseEvent) => ?Call} The nearest call in the lane, or spike above the lanes. */
	callAt({ offsetX, offsetY, pointerType }) {
		let nearest = null, least = pointerType === "touch" ? 20 : 5;
		for (const call of this.calls) {
			const box = this.box(call);
			const inLane = box && offsetY >= box.top && offsetY < box.top + this.laneHeight;
			if (!inLane && !(box && call.kind && offsetY < MARK_HEIGHT)) continue;
			const away = inLane ? Math.max(box.left - offsetX, offsetX - box.left - box.width, 0)
				: Math.abs(box.left + box.width / 2 - offsetX);
			if (away < least) [nearest, least] = [call, away];
		}
		return nearest;
	}

	/** @param {PointerEvent} event */
	press(event) {
		if (event.button !== 0) return;
		this.canvas.setPointerCapture(event.pointerId);
		this.group.dragged = { from: this.timeAt(event), to: this.timeAt(event) };
	}

	/** @param {PointerEvent} event */
	move(event) {
		const call = this.group.dragged ? null : this.callAt(event);
		showTip(call ? describeCall(call) : "", new DOMRect(event.clientX, event.clientY - 8, 0, 16));
		if (!this.group.dragged) return;
		this.group.dragged.to = this.timeAt(event);
		this.group.draw();
	}

	/** @param {PointerEvent} event */
	release(event) {
		if (!this.group.dragged) return;
		const { from, to } = this.group.dragged;
		this.group.dragged = null;
		if (Math.abs(this.x(to) - this.x(from)) > 4)
			return this.group.show(Math.min(from, to), Math.max(from, to));
		this.group.select(this.callAt(event));
		this.announce();
	}

	/** The view is read anew only when the wheel rests.
	 * @param {WheelEvent} event */
	wheel(event) {
		if (!event.ctrlKey) return;
		event.preventDefault();
		const { group } = this;
		group.view = group.zoomed(Math.exp(-clamp(event.deltaY, -50, 50) / 100), this.timeAt(event));
		group.draw();
		clearTimeout(group.wheelTimer);
		group.wheelTimer = setTimeout(() => group.zoom(1), WHEEL_REST_MS);
	}

	/** @type {(step: number, onlySpikes: boolean) => void} Selects the next call in view. */
	step(step, onlySpikes) {
		const { group, calls } = this;
		let at = calls.indexOf(group.selected);
		if (at < 0) {
			const time = group.selected?.start ?? group.view.from;
			at = calls.findIndex((call) => endOf(call) >= time);
			at = (at < 0 ? calls.length - 1 : at) - step;
		}
		do at += step;
		while (calls[at] && onlySpikes && !calls[at].kind);
		if (calls[at]) group.select(calls[at]);
		this.announce();
	}

	/** Describes the selected call beside it, if it is one of this file's. */
	announce() {
		const call = this.group.selected;
		const box = call?.file === this.file && this.box(call);
		const { left, top } = this.canvas.getBoundingClientRect();
		showTip(box ? describeCall(call) : "", box && new DOMRect(left + box.left, top + box.top, box.width, 20));
	}

	/** @param {KeyboardEvent} event */
	key(event) {
		const { group } = this;
		const pan = (by) => {
			const { from, to } = group.view, shift = by * (to - from) / 2;
			group.show(from + shift, to + shift);
		};
		onKeys({
			ArrowLeft: () => this.step(-1, event.shiftKey),
			ArrowRight: () => this.step(1, event.shiftKey),
			Enter: () => group.selected && group.open(spanAround(group.selected), group.selected),
			"+": () => group.zoom(2),
			"=": () => group.zoom(2),
			"-": () => group.zoom(0.5),
			"[": () => pan(-1),
			"]": () => pan(1),
			0: () => group.open(bucketSpan(bucketAt((group.view.from + group.view.to) / 2)), group.selected),
		})(event);
	}
}
