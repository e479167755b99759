//! The evaluator of chromagc's Lisp example. A peer supplies the module `pointer` at its crate root.

#[path = "../../../evaluator/stand_in.rs"]
mod gc;
#[path = "../../../../examples/lisp/language.rs"]
#[expect(dead_code, reason = "the program needs no deep stack")]
mod language;

use crate::pointer;
use yardstick::Bench;
use yardstick::spec::fold;

pub fn run(mut bench: Bench, arena: pointer::Arena<'_>) -> ! {
    let s = gc::Scope(arena);
    let globals = language::globals(s).unwrap();
    bench.start();
    let source = format!(
        "(define rounds {}) {}",
        bench.size,
        include_str!("../../../../examples/yardstick/evaluator.lisp")
    );
    bench.finish(fold(0, language::run(s, &globals, &source, 1000).unwrap().parse().unwrap()))
}
