// Runs one script, and reports to the page a few times a second. The page stops it by ending the worker.

import { append } from "./output.js";
import { call } from "./wasm.js";

/**
 * @typedef {object} Report What has happened since the last one.
 * @property {string} output
 * @property {import("./chart.js").Sample[]} samples
 * @property {string} [census]
 * @property {string} [error]
 * @property {boolean} [hasEnded]
 */

const REPORT_MS = 50;
/** The heap is looked at between scopes, so they are kept short. */
const STEPS_PER_SCOPE = "1000";

/** @type {Report} */
let report = { output: "", samples: [] };
let reportedAt = -Infinity;

/** @type {(topic: string, text: string) => void} */
function receive(topic, text) {
  if (topic === "output") report.output = append(report.output, text, 100_000);
  if (topic === "census" || topic === "error") report[topic] = text;
  if (topic !== "sample") return;
  report.samples.push(JSON.parse(text));
  if (performance.now() - reportedAt >= REPORT_MS) {
    postMessage(report);
    [report, reportedAt] = [{ output: "", samples: [] }, performance.now()];
  }
}

/** @param {MessageEvent<{module: WebAssembly.Module, options: string, source: string}>} event */
onmessage = ({ data: { module, options, source } }) => {
  try {
    call(module, "run_lox", [options, STEPS_PER_SCOPE, source], receive);
  } catch (error) {
    report.error = /** @type {Error} */ (error).message;
  }
  postMessage({ ...report, hasEnded: true });
};
