//! The evaluator of `examples/lisp`.

#[path = "../../../lisp/language.rs"]
#[expect(dead_code, reason = "`with_stack` needs a thread")]
mod language;

use chromagc::{self as gc, Heap};

use crate::host;

/// Takes a heap's options, the most levels of evaluation, and programs, which it runs in a scope each with the same
/// globals. Sends the `value` or the `error` of each, and then the heap's `collections` and the bytes it has `moved`.
// SAFETY: no other symbol has this name.
#[unsafe(no_mangle)]
extern "C" fn run_lisp() {
    let [options, levels, programs @ ..] = &host::begin()[..] else {
        panic!("expected options, a number of levels and programs")
    };
    let heap = Heap::builder().options(options).unwrap().build().unwrap();
    let globals = heap.scope(|s| s.root(&language::globals(s).unwrap()));
    for program in programs {
        match heap.scope(|s| language::run(s, &globals.get(s), program, levels.parse().unwrap())) {
            Ok(value) => host::send("value", value),
            Err(error) => host::send("error", String::from(error)),
        }
    }
    host::send("collections", heap.stats().collections.to_string());
    host::send("moved", heap.stats().moved_bytes.to_string());
}
