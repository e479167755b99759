//! The evaluator of the Lisp example, beside the same source over `Rc<RefCell>`.
//!
//! ```text
//! cargo bench --bench evaluator             # every case
//! cargo bench --bench evaluator -- loops    # one
//! ```
//!
//! It measures the default collector, with the options in `CHROMAGC`. Times are medians of five, taken in turns.

#![forbid(unsafe_code)]
#![expect(clippy::duplicate_mod, reason = "the same source is built on both")]

#[path = "."]
mod collected {
    use chromagc as gc;
    #[path = "../../examples/lisp/language.rs"]
    pub mod language;
}

#[path = "."]
mod counted {
    #[path = "stand_in.rs"]
    pub mod gc;
    #[path = "../../examples/lisp/language.rs"]
    #[expect(dead_code, reason = "one stack serves both")]
    pub mod language;
    #[path = "rc.rs"]
    mod pointer;
}

use std::env;
use std::time::{Duration, Instant};

use chromagc::{Heap, HeapBuilder};

const ROUNDS: usize = 5;
const LEVELS: usize = 3_100_000;

/// None makes a cycle, which `Rc` would leak.
const CASES: [(&str, &str); 4] = [
    ("calls", "(define fib (lambda (n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))) (fib 31)"),
    ("loops", "(let ((i 0) (sum 0)) (while (< i 5000000) (set! sum (+ sum (% i 7))) (set! i (+ i 1))) sum)"),
    (
        "garbage",
        "(define tree (lambda (depth) (if (= depth 0) () (cons (tree (- depth 1)) (tree (- depth 1))))))
         (define last ())
         (let ((i 0)) (while (< i 2000) (set! last (list (tree 9) (range 0 500))) (set! i (+ i 1))) (length last))",
    ),
    (
        "sorting",
        "(define numbers (map (lambda (n) (% (* n 7919) 20011)) (range 0 20000)))
         (let ((i 0) (least 0))
           (while (< i 12) (set! least (car (sort numbers (lambda (a b) (< a b))))) (set! i (+ i 1))) least)",
    ),
];

/// Programs that build a list whose length is `size`.
const LISTS: [(&str, &str); 2] = [
    (
        "recursion",
        "(define up (lambda (n) (if (= n 0) () (cons n (up (- n 1)))))) (length (up size))",
    ),
    (
        "loop",
        "(let ((all ())) (while (< 0 size) (set! all (cons size all)) (set! size (- size 1))) (length all))",
    ),
];

fn on_heap<M>(heap: Heap<M>, source: &str) -> String {
    use collected::language::{globals, run};
    let globals = heap.scope(|s| s.root(&globals(s.shared()).unwrap()));
    heap.scope(|s| run(s.shared(), &globals.get(s), source, LEVELS).unwrap())
}

fn on_local(source: &str) -> String {
    on_heap(HeapBuilder::from_env().unwrap().build_local().unwrap(), source)
}

fn on_shared(source: &str) -> String {
    on_heap(HeapBuilder::from_env().unwrap().build().unwrap(), source)
}

fn on_rc(source: &str) -> String {
    let s = counted::gc::Scope(Default::default());
    counted::language::run(s, &counted::language::globals(s).unwrap(), source, LEVELS).unwrap()
}

/// The median time of each, in milliseconds, and the value of each.
fn measure<const COUNT: usize>(runs: [&dyn Fn() -> String; COUNT]) -> [(f64, String); COUNT] {
    let mut results = runs.map(|_| (Vec::<Duration>::new(), String::new()));
    for _ in 0..ROUNDS {
        for (run, (times, value)) in runs.iter().zip(&mut results) {
            let start = Instant::now();
            *value = run();
            times.push(start.elapsed());
        }
    }
    results.map(|(mut times, value)| {
        times.sort();
        (times[ROUNDS / 2].as_secs_f64() * 1e3, value)
    })
}

fn main() {
    let only = env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let is_wanted = |(name, _): &(&str, &str)| only.as_ref().is_none_or(|only| only == name);
    collected::language::with_stack(LEVELS / 4, || {
        for (name, source) in CASES.into_iter().filter(is_wanted) {
            let [rc, local, shared] =
                measure([&|| on_rc(source), &|| on_local(source), &|| on_shared(source)]);
            assert!(rc.1 == local.1 && rc.1 == shared.1, "the values differ");
            let [local, shared] = [local.0 / rc.0, shared.0 / rc.0];
            println!(
                "{name:10} Rc {:5.0} ms   local heap {local:.2} of that   shared heap {shared:.2}",
                rc.0
            );
        }
        for (name, source) in LISTS.into_iter().filter(is_wanted) {
            let build = |size| on_shared(&format!("(define size {size}) {source}"));
            let [small, large] = measure([&|| build(100_000), &|| build(1_000_000)]);
            println!(
                "{name:10} a list of {} in {:.0} ms, and of {} in {:.0} ms",
                small.1, small.0, large.1, large.0
            );
        }
    });
}
