// The modules that `.ci/wasm` has built.

import { readFileSync } from "node:fs";
import { gather } from "../site/wasm.js";

export const examples = new URL("../../", import.meta.url);

/** @param {string} name */
function compile(name) {
  const path = new URL(`../target/web/wasm32-unknown-unknown/release/${name}.wasm`, examples);
  return new WebAssembly.Module(readFileSync(path));
}

export const lox = compile("lox_web");
export const checks = compile("checks");

/** @type {(texts: string[] | undefined) => any[]} */
export function parseAll(texts) {
  if (!texts) throw new Error("The module has sent none.");
  return texts.map((text) => JSON.parse(text));
}

/** @type {{name: string, frees: boolean, moves: boolean}[]} */
export const collectors = parseAll(gather(checks, "list_checks").collector);
