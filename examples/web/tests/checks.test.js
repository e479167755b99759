// Runs what the crate `checks` lists.

import assert from "node:assert/strict";
import { test } from "node:test";
import { gather } from "../site/wasm.js";
import { checks, parseAll } from "./modules.js";

/** @type {{name: string, collector: string, panic: string}[]} */
const listed = parseAll(gather(checks, "list_checks").check);

for (const { name, collector, panic } of listed) {
  test(`${name} on ${collector}`, (t) => {
    const run = () => gather(checks, "run_check", name, collector);
    if (panic) assert.throws(run, new RegExp(panic));
    else run().note?.forEach((note) => t.diagnostic(note));
  });
}
