const LANE_HEIGHT = 20, LANES_HEIGHT_MAX = 400, MARK_HEIGHT = 9, STARTS_HEIGHT = 14;
const NARROWEST_NS = 20;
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
const describeCall = (call) =>
	`${data.names[call.id]}\n${duration(call.duration)} (${whole(call.duration)} ns)` +
	`${call.kind ? `: ${KINDS[call.kind]}` : ""}\n` +
	`starts at ${instant(call.start, call.duration / 10)}, depth ${call.depth}`;

/** The timelines of one bucket, which share one stretch of time and one selected call. */
class Timelines {
	/** @param {number} bucket */
	constructor(bucket) {
		this.whole = bucketSpan(bucket);
		this.view = this.whole;
		/** @type {?Call} */
		this.selected = null;
		/** @type {?Span} While the pointer drags over a stretch to zoom to. */
		this.dragged = null;
		/** @type {Timeline[]} */
		this.files = [];
		this.axis = html("div.axis.sticky", {});
	}

	draw() {
		this.axis.replaceChildren(...ticks(this.view));
		const style = getComputedStyle(document.body);
		const colours = Object.fromEntries(["ink", "soft", "band", "c0", "bad"].map(
			(name) => [name, style.getPropertyValue(`--${name}`)]));
		for (const file of this.files) file.draw(colours, this.axis.clientWidth);
	}

	/** @type {(from: number, to: number) => void} */
	show(from, to) {
		const width = Math.min(Math.max(to - from, NARROWEST_NS), this.whole.to - this.whole.from);
		const start = clamp((from + to - width) / 2, this.whole.from, this.whole.to - width);
		this.view = { from: start, to: start + width };
		this.draw();
	}

	/** @type {(factor: number, centre?: number) => void} */
	zoom(factor, centre) {
		const { from, to } = this.view;
		const middle = this.selected ? this.selected.start + this.selected.duration / 2 : NaN;
		centre ??= middle >= from && middle <= to ? middle : (from + to) / 2;
		this.show(centre - (centre - from) / factor, centre + (to - centre) / factor);
	}

	/** @param {Call} call */
	zoomTo(call) {
		this.selected = call;
		this.show(call.start - call.duration, call.start + 2 * call.duration);
	}
}

/** One file's calls, with a lane for each stack depth that has any. */
class Timeline {
	/**
	 * @param {Timelines} group
	 * @param {number} file
	 * @param {Call[]} calls
	 * @param {number[]} starts
	 */
	constructor(group, file, calls, starts) {
		const depths = [...new Set(calls.map((call) => call.depth))].sort((a, b) => a - b);
		Object.assign(this, { group, file, calls, starts });
		this.lanes = new Map(depths.map((depth, lane) => [depth, lane]));
		this.laneHeight = Math.min(LANE_HEIGHT, LANES_HEIGHT_MAX / depths.length);
		this.height = MARK_HEIGHT + depths.length * this.laneHeight + (starts.length && STARTS_HEIGHT);
		this.canvas = html("canvas", {
			tabindex: 0, role: "application", style: `height:${this.height}px`,
			"aria-label": `Calls of ${data.files[file]}; the arrow keys step through them`,
			onpointerdown: (event) => this.press(event),
			onpointermove: (event) => this.move(event),
			onpointerup: (event) => this.release(event),
			onpointercancel: () => (group.dragged = null),
			onpointerleave: () => showTip(""),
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
		const right = Math.min(this.x(call.start + call.duration), this.width);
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

		const band = dragged ?? (selected && { from: selected.start, to: selected.start + selected.duration });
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
		const { from, to } = this.group.whole;
		const cell = (to - from) / this.starts.length, most = Math.max(...this.starts);
		pen.fillStyle = colours.soft;
		pen.globalAlpha = 0.45;
		this.starts.forEach((count, i) => {
			const [left, right] = [i, i + 1].map(
				(edge) => Math.round(clamp(this.x(from + edge * cell), 0, this.width)));
			const height = count && Math.max(1, ((STARTS_HEIGHT - 2) * count) / most);
			pen.fillRect(left, this.height - height, right - left, height);
		});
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
			const name = data.names[call.id], both = `${name}  ${duration(call.duration)}`;
			pen.fillText(pen.measureText(both).width < box.width - 8 ? both : name, box.left + 4,
				box.top + height / 2 + 1);
			pen.restore();
		}
		if (!call.kind) return;
		const middle = box.left + box.width / 2;
		pen.fillStyle = pen.strokeStyle = call.kind & OVER_THRESHOLD ? colours.bad : colours.c0;
		pen.lineWidth = 1.5;
		if (box.width > 4) pen.strokeRect(box.left + 0.5, box.top + 0.5, box.width - 1, height - 1);
		pen.fill(new Path2D(`M${middle - 4} 1h8l-4 7z`));
	}

	/** @type {(event: MouseEvent) => ?Call} The nearest call in the lane, or spike above the lanes. */
	callAt({ offsetX, offsetY }) {
		let nearest = null, least = 5;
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
		this.group.selected = this.callAt(event);
		this.group.draw();
	}

	/** @param {WheelEvent} event */
	wheel(event) {
		if (!event.ctrlKey) return;
		event.preventDefault();
		this.group.zoom(Math.exp(-clamp(event.deltaY, -50, 50) / 100), this.timeAt(event));
	}

	/** @type {(step: number, onlySpikes: boolean) => void} Selects the next call, and shows it. */
	step(step, onlySpikes) {
		const { group, calls } = this;
		const { from, to } = group.view;
		let at = calls.indexOf(group.selected);
		if (at < 0) {
			const time = group.selected?.start ?? from;
			at = calls.findIndex((call) => call.start + call.duration >= time);
			at = (at < 0 ? calls.length - 1 : at) - step;
		}
		do at += step;
		while (calls[at] && onlySpikes && !calls[at].kind);
		if (!calls[at]) return;
		group.selected = calls[at];
		const shift = this.box(calls[at]) ? 0 : calls[at].start - (from + to) / 2;
		group.show(from + shift, to + shift);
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
		const action = {
			ArrowLeft: () => this.step(-1, event.shiftKey),
			ArrowRight: () => this.step(1, event.shiftKey),
			Enter: () => group.selected && group.zoomTo(group.selected),
			"+": () => group.zoom(2),
			"=": () => group.zoom(2),
			"-": () => group.zoom(0.5),
			0: () => group.show(group.whole.from, group.whole.to),
		}[event.key];
		if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
		event.preventDefault();
		action();
		this.announce();
	}
}
