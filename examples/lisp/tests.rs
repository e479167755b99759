use chromagc::{Collector, Heap, HeapBuilder};

use crate::language::with_stack;
use crate::{LEVELS, run};

const MAX_HEAP: usize = 16 << 20;

fn builders() -> impl Iterator<Item = HeapBuilder> {
    Collector::ALL.iter().map(|&collector| {
        println!("collector: {collector}");
        Heap::builder().collector(collector).max_heap(MAX_HEAP)
    })
}

#[test]
fn gigabytes_are_freed_two_hundred_calls_deep() {
    let (source, value) =
        (include_str!("garbage.lisp"), "(20100 turn-19999 (34) (35) (18) (19) 20000)");
    for builder in builders() {
        with_stack(LEVELS, || {
            assert_eq!(run(&builder.clone().build().unwrap(), source, LEVELS).unwrap(), value);
            assert_eq!(run(&builder.build_local().unwrap(), source, LEVELS).unwrap(), value);
        });
    }
}

#[test]
fn values_survive_a_collection_after_every_call() {
    let source = include_str!("values.lisp");
    for builder in builders() {
        let heap = builder.options("verify,stress=1").unwrap().build().unwrap();
        assert_eq!(run(&heap, source, 100).unwrap(), "(((1) (5) (14)) (3 2 1) t () (1 . 2))");
    }
}

#[test]
fn mistakes_are_errors() {
    for (source, message) in [
        ("(define f (lambda () (list (f)))) (f)", "levels deep"),
        ("(define f (lambda (x) (map f (list x)))) (f 1)", "levels deep"),
        (&format!("{}{}", "(".repeat(50_000), ")".repeat(50_000)), "levels deep"),
        ("(define all ()) (while t (set! all (cons (range 0 1000) all)))", "out of memory"),
        ("(", "has no )"),
        (")", "has no ("),
        ("x", "x is not defined"),
        ("(if 1)", "(if 1) is malformed"),
        ("(let (x) x)", "(let (x) x) is malformed"),
        ("(1)", "1 is not a function"),
        ("((lambda (a b) a) 1)", "expected 2 arguments"),
        ("(/ 1 0)", "not a 64-bit integer"),
    ] {
        let heap = Heap::builder().max_heap(MAX_HEAP).build().unwrap();
        let error = with_stack(LEVELS, || run(&heap, source, LEVELS)).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}
