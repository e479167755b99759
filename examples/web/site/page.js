// The controls. Each run has a worker of its own, so nothing that a script does can spoil the next run.

import { showCensus } from "./census.js";
import { clearChart, extendChart } from "./chart.js";
import { find, show } from "./dom.js";
import { append } from "./output.js";
import { gather } from "./wasm.js";

const sample = find("sample", HTMLSelectElement);
const collector = find("collector", HTMLSelectElement);
const limit = find("limit", HTMLSelectElement);
const source = find("source", HTMLTextAreaElement);
const output = find("output", HTMLElement);
const runButton = find("run", HTMLButtonElement);
const stopButton = find("stop", HTMLButtonElement);

/** @type {Worker | undefined} */
let worker;

/** @type {(status: string, error?: string) => void} */
function end(status, error = "") {
  worker?.terminate();
  worker = undefined;
  stopButton.disabled = true;
  show("status", status);
  show("error", error);
}

/** @param {MessageEvent<import("./worker.js").Report>} event */
function showReport({ target, data: report }) {
  if (target !== worker) return;
  extendChart(report.samples);
  if (report.census !== undefined) showCensus(report.census);
  if (report.output) {
    output.textContent = append(output.textContent, report.output);
    output.scrollTop = output.scrollHeight;
  }
  if (report.hasEnded) end(report.error === undefined ? "Finished" : "Failed", report.error);
}

/** @param {WebAssembly.Module} module */
function run(module) {
  end("Running");
  clearChart();
  showCensus("");
  output.textContent = "";
  stopButton.disabled = false;
  worker = new Worker("worker.js", { type: "module" });
  worker.onmessage = showReport;
  worker.onerror = (event) => end("Failed", event.message ?? "Cannot load worker.js. Is the server running?");
  const options = `collector=${collector.value}, max-heap=${limit.value}`;
  worker.postMessage({ module, options, source: source.value });
}

/** @param {string} path */
async function load(path) {
  const response = await fetch(path).catch((cause) => {
    throw new Error(`Cannot load ${path}. Is the server running?`, { cause });
  });
  if (!response.ok) throw new Error(`Cannot load ${path}: ${response.status} ${response.statusText}`);
  return response;
}

async function loadSample() {
  const name = sample.value;
  const text = await (await load(`samples/${name}.lox`)).text();
  if (name === sample.value) source.value = text;
}

async function start() {
  clearChart();
  const [module] = await Promise.all([WebAssembly.compileStreaming(load("lox_web.wasm")), loadSample()]);
  const { collector: names = [], default: defaults = [] } = gather(module, "list_collectors");
  collector.append(...names.map((name) => new Option(name, name, false, defaults.includes(name))));
  sample.onchange = () => loadSample().catch(fail);
  runButton.onclick = () => run(module);
  stopButton.onclick = () => end("Stopped");
  runButton.disabled = false;
  end("Ready");
}

/** @param {Error} error */
function fail(error) {
  end("Failed", error.message);
}

start().catch(fail);
