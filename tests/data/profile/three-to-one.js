// Usage: node three-to-one.js MILLISECONDS. Three parts of that CPU time in heavy(), one in light().
let sink = 1;

function heavy(steps) {
	let value = sink;
	for (let i = 0; i < 3 * steps; i++) value = Math.imul(value ^ value >>> 7, 31);
	sink = value & 0xffff | 1;
}

function light(steps) {
	let value = sink;
	for (let i = 0; i < steps; i++) value = Math.imul(value ^ value >>> 7, 31);
	sink = value & 0xffff | 1;
}

// Called through a table, as a function that is inlined has no frame of its own.
const parts = [heavy, light];
for (let turn = 0; process.cpuUsage().user < process.argv[2] * 1000; turn++)
	parts[turn % 2](500000 + Math.floor(Math.random() * 500000));
