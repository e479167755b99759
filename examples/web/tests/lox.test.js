// The page's own module, under node.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { gather } from "../site/wasm.js";
import { collectors, examples, lox, parseAll } from "./modules.js";

const scripts = new URL("lox/scripts/", examples);

for (const { name, frees, moves } of collectors) {
  test(`Lox's scripts print the same with a collection after every step, on ${name}`, () => {
    let [cycles, moved, lines] = [0, 0, 0];
    for (const file of readdirSync(scripts)) {
      const source = readFileSync(new URL(file, scripts), "utf8");
      const expected = [...source.matchAll(/\/\/ prints (.*)/g)].map(([, line]) => `${line}\n`);
      const { output, error, sample } = gather(lox, "run_lox", `collector=${name}, verify, stress=1`, "1", source);
      assert.deepEqual([output?.join(""), error], [expected.join(""), undefined], file);
      const last = parseAll(sample).at(-1);
      cycles += last.youngCycles + last.oldCycles;
      moved += last.moved;
      lines += expected.length;
    }
    assert.ok(lines > 50, `${lines} lines`);
    assert.deepEqual([cycles > 200, moved > 0], [frees, moves], `${cycles} cycles moved ${moved} bytes`);
  });

  test(`Lox reports a full heap and a full stack, on ${name}`, () => {
    /** @param {string} source */
    const errorOf = (source) => String(gather(lox, "run_lox", `collector=${name}, max-heap=8m`, "1000", source).error);
    const node = `class Node { init(next) { this.next = next; this.text = "${"x".repeat(4000)}" + ""; } }`;
    assert.match(errorOf(`${node} for (var list;;) list = Node(list);`), /out of memory/);
    assert.match(errorOf("fun f(a, b, c) { f(a, b, c); } f(1, 2, 3);"), /Stack overflow/);
  });
}

test("Lox's compiler refuses deep nesting before the stack overflows", () => {
  for (const level of ["(", "{", "a = ", "f(", "for (;;) ", "fun f() {", "class A { m() {"]) {
    assert.match(String(gather(lox, "run_lox", "", "1", level.repeat(5000)).error), /Can't nest/);
  }
});
