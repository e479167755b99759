// The heap's memory over the last seconds, and its totals.

import { find, show, size } from "./dom.js";

/**
 * @typedef {object} Sample As `src/watch.rs` sends it.
 * @property {number} seconds
 * @property {number} young
 * @property {number} old
 * @property {number} committed
 * @property {number} allocated
 * @property {number} moved
 * @property {number} youngCycles
 * @property {number} oldCycles
 */

const SECONDS_SHOWN = 4;
const NOTHING = { seconds: 0, young: 0, old: 0, committed: 0, allocated: 0, moved: 0, youngCycles: 0, oldCycles: 0 };

/** @type {Sample[]} */
let samples = [];

export function clearChart() {
  samples = [];
  extendChart([NOTHING]);
}

/** @param {Sample[]} fresh */
export function extendChart(fresh) {
  const last = fresh.at(-1);
  if (!last) return;
  const start = Math.max(0, last.seconds - SECONDS_SHOWN);
  const end = Math.max(last.seconds, 1);
  samples = samples.concat(fresh).filter((sample) => sample.seconds >= start);
  const most = Math.max(1 << 20, ...samples.map((it) => Math.max(it.committed, it.young + it.old)));
  // Half an octave at a time, so that the axis seldom jumps and is never mostly empty.
  const octave = 2 ** Math.ceil(Math.log2(most));
  const top = most <= octave * 0.75 ? octave * 0.75 : octave;

  // The picture's coordinates run from 0 to 100, and the ticks of collections lie below that.
  /** @param {Sample} sample */
  const x = (sample) => (((sample.seconds - start) / (end - start)) * 100).toFixed(2);
  /** @param {(sample: Sample) => number} bytes */
  const line = (bytes) => "M" + samples.map((it) => `${x(it)},${(100 - (bytes(it) / top) * 100).toFixed(2)}`).join(" ");
  /** @param {(sample: Sample) => number} bytes */
  const area = (bytes) => `${line(bytes)}V100H${x(samples[0])}Z`;
  /** @type {(count: "youngCycles" | "oldCycles", y: number) => string} */
  const ticks = (count, y) =>
    samples.map((it, index) => (it[count] > samples[index - 1]?.[count] ? `M${x(it)},${y}v4` : "")).join("");

  const paths = {
    committed: area((it) => it.committed),
    young: area((it) => it.old + it.young),
    old: area((it) => it.old),
    "young-ticks": ticks("youngCycles", 102),
    "old-ticks": ticks("oldCycles", 107),
  };
  for (const [id, path] of Object.entries(paths)) find(id, SVGPathElement).setAttribute("d", path);

  const texts = {
    top: size(top),
    middle: size(top / 2),
    start: `${start.toFixed(1)} s`,
    end: `${end.toFixed(1)} s`,
    used: size(last.young + last.old),
    allocated: size(last.allocated),
    moved: size(last.moved),
    "young-cycles": last.youngCycles.toLocaleString(),
    "old-cycles": last.oldCycles.toLocaleString(),
  };
  for (const [id, text] of Object.entries(texts)) show(id, text);
}
