/** How far a click may land from a bar, which is narrower than a finger. */
const SNAP_PX = 12;
/** In percent. The rest is for the scale. */
const BAR_HEIGHT = 74;

/** @type {(counts: Histogram, bucket: number) => boolean} */
const hasSpikes = (counts, bucket) => counts.outliers[bucket] + counts.over[bucket] > 0 ||
	counts.worst.some((call) => bucketAt(call.start) === bucket);

/** @type {(counts: Histogram, bucket: number, step: number) => number} -1 if there is none. */
function nextWithSpikes(counts, bucket, step) {
	for (let next = bucket + step; next >= 0 && next < BUCKETS; next += step)
		if (hasSpikes(counts, next)) return next;
	return -1;
}

/** @type {(counts: Histogram, bucket: number) => string} */
function describeCounts(counts, bucket) {
	const over = counts.over[bucket] ? `, ${whole(counts.over[bucket])} over the threshold` : "";
	const worst = counts.worst.find((call) => bucketAt(call.start) === bucket);
	return counted(counts.outliers[bucket], "outlier") + over +
		(worst ? `\nthe longest call takes ${duration(worst.duration)}` : "");
}

/** @type {(counts: Histogram, peak: number) => HTMLElement[]} */
function histogramBars(counts, peak) {
	const paths = { tint: "", outliers: "", marked: "" };
	const bar = (bucket, height) => `M${bucket + 0.08} 100v${-height}h.84v${height}z`;
	counts.outliers.forEach((outliers, bucket) => {
		const over = counts.over[bucket] > 0;
		if (over) paths.tint += bar(bucket, BAR_HEIGHT);
		if (over || outliers)
			paths[over ? "marked" : "outliers"] += bar(bucket, Math.max(6, (BAR_HEIGHT * outliers) / peak));
	});
	return Object.entries(paths).map(([name, d]) => svg(`path.${name}`, { d }));
}

/**
 * Outliers per bucket, as a slider that opens a bucket on a click or on Enter.
 * @param {Histogram} counts
 * @param {string} name
 * @param {(bucket: number) => void} open
 * @param {Span} [shown] The span that is open.
 * @returns {HTMLElement}
 */
function histogram(counts, name, open, shown) {
	const peak = Math.max(...counts.outliers);
	const place = (ns) => Math.min(ns / wholeTrace.to, 1) * BUCKETS;
	const cursor = svg("rect.cursor", { width: 1, height: 100 });
	const node = html("div.histogram",
		{ role: "slider", tabindex: 0, "aria-label": `Buckets of ${name}`,
			"aria-valuemin": 1, "aria-valuemax": BUCKETS },
		svg("svg", { viewBox: `0 0 ${BUCKETS} 100`, preserveAspectRatio: "none" },
			...histogramBars(counts, peak || 1), cursor,
			shown && svg("rect.shown", { x: place(shown.from) - 0.3, y: 1, height: 98,
				width: place(shown.to) - place(shown.from) + 0.6 })),
		counts.worst.map((call) => html("i.worst", { style: `left:${100 * (bucketAt(call.start) + 0.5) / BUCKETS}%` })),
		html("span.peak", {}, peak ? `up to ${counted(peak, "outlier")} a bucket` : "no outliers"));
	let bucket = 0;

	function select(next) {
		bucket = next < 0 ? bucket : Math.min(next, BUCKETS - 1);
		const text = `Bucket ${bucket + 1}: ${describeSpan(bucketSpan(bucket))}\n` +
			describeCounts(counts, bucket);
		cursor.setAttribute("x", bucket);
		node.setAttribute("aria-valuenow", bucket + 1);
		node.setAttribute("aria-valuetext", text);
		return text;
	}
	function show(next) {
		const box = node.getBoundingClientRect();
		showTip(select(next), new DOMRect(box.left + (box.width * bucket) / BUCKETS, box.top, 0, box.height));
	}
	function pointed(event) {
		const box = node.getBoundingClientRect();
		const at = clamp(Math.floor((BUCKETS * (event.clientX - box.left)) / box.width), 0, BUCKETS - 1);
		for (let away = 0; away <= SNAP_PX * BUCKETS / box.width; away++)
			for (const near of [at - away, at + away]) if (hasSpikes(counts, near)) return near;
		return at;
	}

	node.onpointermove = (event) => show(pointed(event));
	node.onclick = (event) => open(pointed(event));
	node.onfocus = () => show(bucket);
	node.onpointerleave = node.onblur = () => showTip("");
	const step = (by) => (event) => show(event.shiftKey ? bucket + by : nextWithSpikes(counts, bucket, by));
	node.onkeydown = onKeys({ ArrowLeft: step(-1), ArrowRight: step(1), Home: () => show(0),
		End: () => show(BUCKETS - 1), Enter: () => open(bucket), " ": () => open(bucket) });
	select(shown ? bucketAt((shown.from + shown.to) / 2) : nextWithSpikes(counts, -1, 1));
	return node;
}
