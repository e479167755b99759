use chromagc::{Collector, Heap};

use crate::eval::run;

const MAX_HEAP: usize = 16 << 20;

fn heaps(options: &str) -> impl Iterator<Item = Heap> {
    Collector::ALL.iter().map(move |&collector| {
        println!("collector: {collector}");
        let builder = Heap::builder().collector(collector).max_heap(MAX_HEAP);
        builder.options(options).unwrap().build().unwrap()
    })
}

#[test]
fn garbage_is_collected_two_hundred_calls_deep() {
    for heap in heaps("").filter(|heap| heap.collector() != Collector::Epsilon) {
        assert_eq!(run(&heap, include_str!("garbage.lisp")).unwrap(), "20100");
        assert!(heap.stats().freed_bytes > 8 * MAX_HEAP as u64);
    }
}

#[test]
fn values_survive_a_collection_after_every_step() {
    let source = "
        (define map (lambda (f items) (if items (cons (f (car items)) (map f (cdr items))) ())))
        (define sum (begin (define total 0) (lambda (n) (set! total (+ total (* n n))))))
        (list (map sum (range 1 4)) (= (quote a) (quote a)) (< 2 1) (cons 1 (/ 6 3)))";
    for heap in heaps("verify,stress=1") {
        assert_eq!(run(&heap, source).unwrap(), "((1 5 14) t () (1 . 2))");
    }
}

#[test]
fn mistakes_are_errors() {
    for (source, message) in [
        ("(define f (lambda () (list (f)))) (f)", "levels deep"),
        (&format!("{}{}", "(".repeat(50_000), ")".repeat(50_000)), "levels deep"),
        ("(define all ()) (while t (set! all (cons (range 0 1000) all)))", "out of memory"),
        ("(", "has no )"),
        (")", "has no ("),
        ("(set! x 1)", "x is not defined"),
        ("(if 1)", "(if 1) is malformed"),
        ("(1)", "1 is not a function"),
        ("((lambda (a b) a) 1)", "expected the arguments (a b)"),
        ("(/ 1 0)", "not a 64-bit integer"),
    ] {
        let heap = Heap::builder().max_heap(MAX_HEAP).build().unwrap();
        let error = run(&heap, source).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
