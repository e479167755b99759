//! The recursive evaluator of the Lisp example, in one scope. The size is how often it runs its program.

#[path = "../lisp/language.rs"]
#[expect(dead_code, reason = "the program needs no deep stack")]
mod language;

use chromagc::{self as gc, Heap};

use crate::arithmetic::Checksum;
use crate::measure::{Measurement, measure};

const LEVELS: usize = 1000;

pub fn run<M>(heap: &Heap<M>, rounds: u64) -> Measurement {
    let globals =
        heap.scope(|s| s.root(&language::globals(s.shared()).expect("the heap is empty")));
    measure(heap, Checksum::default(), |checksum| {
        let source = format!("(define rounds {rounds}) {}", include_str!("evaluator.lisp"));
        let value = heap.scope(|s| language::run(s.shared(), &globals.get(s), &source, LEVELS));
        checksum.fold(value.expect("the program is right").parse().expect("its value is a number"));
    })
}
