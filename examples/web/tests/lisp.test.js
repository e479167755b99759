import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { gather } from "../site/wasm.js";
import { checks, collectors, examples } from "./modules.js";

const [values, garbage] = ["values", "garbage"].map((name) =>
  readFileSync(new URL(`lisp/${name}.lisp`, examples), "utf8"),
);
const LEVELS = "1000";

/** @type {(turns: number) => [string, string]} The program, and its value. */
const garbageOf = (turns) => [
  garbage.replace("(define turns 20000)", `(define turns ${turns})`),
  `(20100 turn-${turns - 1} (34) (35) (18) (19) ${turns})`,
];

for (const { name, frees, moves } of collectors) {
  test(`Lisp's values survive a collection after every call and every program, on ${name}`, () => {
    const programs = [
      [values, "(((1) (5) (14)) (3 2 1) t () (1 . 2))"],
      garbageOf(40),
      // These use what the first two have left in the globals, while the heap's own cycles move it.
      ...Array.from({ length: 40 }, (_, turn) => [
        `(list (sum 1) (get results ${turn % 20}) (car (cdr (car (cdr (last))))))`,
        `((${15 + turn}) (${(turn % 20) * 2}) 1)`,
      ]),
    ];
    const options = `collector=${name}, verify, stress=1`;
    const { value, error, collections, moved } = gather(
      checks,
      "run_lisp",
      options,
      LEVELS,
      ...programs.map(([it]) => it),
    );
    assert.deepEqual([error, value], [undefined, programs.map(([, it]) => it)]);
    assert.deepEqual(
      [Number(collections) > 20, Number(moved) > 0],
      [frees, moves],
      `${collections} cycles moved ${moved} bytes`,
    );
  });

  test(`Lisp frees garbage two hundred calls deep, on ${name}`, () => {
    // It allocates 40 MB.
    const [source, expected] = garbageOf(400);
    const { value, error } = gather(checks, "run_lisp", `collector=${name}, max-heap=8m`, LEVELS, source);
    assert.deepEqual([error, value], [undefined, [expected]]);
  });
}

test("an overflow of the native stack is a crash with a message", () => {
  const endless = "(define f (lambda () (list (f)))) (f)";
  assert.match(String(gather(checks, "run_lisp", "", LEVELS, endless).error), /levels deep/);
  assert.throws(() => gather(checks, "run_lisp", "", "1000000", endless), /crashed: .*(stack|out of bounds)/);
});
