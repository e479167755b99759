use std::fs;

use chromagc::{Collector, Heap};

use crate::{COMPILE_ERROR, Failure, RUNTIME_ERROR, STEPS_PER_SCOPE, interpret};

fn heap(collector: Collector, options: &str) -> Heap {
    println!("collector: {collector}");
    Heap::builder().collector(collector).options(options).unwrap().build().unwrap()
}

fn small_heaps() -> impl Iterator<Item = Heap> {
    Collector::ALL.iter().map(|&collector| heap(collector, "max-heap=8m"))
}

fn output(heap: &Heap, source: &str, steps: u32) -> Result<String, Failure> {
    let mut out = Vec::new();
    interpret(heap, source, &mut out, steps).map(|()| String::from_utf8(out).unwrap())
}

#[track_caller]
fn assert_fails(heap: &Heap, source: &str, code: u8, message: &str) {
    let failure = output(heap, source, STEPS_PER_SCOPE).unwrap_err();
    assert!(failure.0 == code && failure.1.contains(message), "{failure:?} from {source:.100}");
}

/// A script gives each line of its output in a comment.
#[test]
fn scripts_print_the_same_with_a_collection_after_every_step() {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/lox/scripts");
    let scripts: Vec<_> = fs::read_dir(directory).unwrap().map(|it| it.unwrap().path()).collect();
    for &collector in Collector::ALL {
        let heap = heap(collector, "verify,stress=1");
        for path in &scripts {
            let source = fs::read_to_string(path).unwrap();
            let expected = source.lines().filter_map(|line| Some(line.split_once("// prints ")?.1));
            let printed = output(&heap, &source, 1).unwrap();
            assert_eq!(Vec::from_iter(printed.lines()), Vec::from_iter(expected), "{path:?}");
        }
        let cycles = heap.stats().collections + heap.stats().young_collections;
        assert!(cycles > 200 || collector == Collector::Epsilon);
    }
}

#[test]
fn deep_stack_survives_collections() {
    let source = r#"
        fun down(n, text) {
            var own = text + "";
            fun get() { return own; }
            if (n == 0) return 0;
            return down(n - 1, own) + (get() == "deep" and 1 or 0);
        }
        print down(600, "deep");"#;
    for &collector in Collector::ALL {
        assert_eq!(output(&heap(collector, "verify,stress=1"), source, 100).unwrap(), "600\n");
    }
}

/// With no limit on its steps, the machine leaves a scope only because the collector asks.
#[test]
fn machine_yields_when_asked() {
    let source = r#"
        var text = "x";
        for (var i = 0; i < 12; i = i + 1) text = text + text;
        var last;
        for (var i = 0; i < 30000; i = i + 1) last = text + "";"#;
    let heap = heap(Collector::Z, "max-heap=1g");
    output(&heap, source, u32::MAX).unwrap();
    assert!(heap.stats().freed_bytes > 0);
}

/// Each round needs a quarter of the heap in one step, before the machine can be asked to yield.
#[test]
fn allocation_is_tried_again_after_a_collection() {
    let source = r#"
        var text = "x";
        for (var i = 0; i < 21; i = i + 1) text = text + text;
        print text + text == "";
        print text + text == "";
        print text + text == "";"#;
    for heap in small_heaps().filter(|heap| heap.collector() != Collector::Epsilon) {
        assert_eq!(output(&heap, source, u32::MAX).unwrap(), "false\n".repeat(3));
    }
}

#[test]
fn outgrowing_the_heap_is_a_run_time_error() {
    let list = r#"
        var text = "x";
        for (var i = 0; i < 9; i = i + 1) text = text + text;
        class Node { init(next) { this.next = next; this.text = text + ""; } }
        for (var list;;) list = Node(list);"#;
    for heap in small_heaps() {
        assert_fails(&heap, list, RUNTIME_ERROR, "out of memory");
    }
    for heap in small_heaps() {
        assert_fails(
            &heap,
            r#"var s = "x"; while (true) s = s + s;"#,
            RUNTIME_ERROR,
            "out of memory",
        );
    }
}

#[test]
fn unbounded_recursion_is_a_run_time_error() {
    for heap in small_heaps() {
        assert_fails(
            &heap,
            "fun f(a, b, c) { f(a, b, c); } f(1, 2, 3);",
            RUNTIME_ERROR,
            "Stack overflow.",
        );
    }
}

#[test]
fn deep_nesting_is_a_compile_error() {
    let heap = Heap::new();
    for level in
        ["(", "{", "-", "a = ", "f(", "if (a) ", "for (;;) ", "fun f() {", "class A { m() {"]
    {
        assert_fails(&heap, &level.repeat(100_000), COMPILE_ERROR, "Can't nest");
    }
    let chains =
        format!("{}print 0{};", "if (false) {} else ".repeat(10_000), " + 1".repeat(10_000));
    assert_eq!(output(&heap, &chains, STEPS_PER_SCOPE).unwrap(), "10000\n");
}

#[test]
fn compile_errors_name_their_cause() {
    let heap = Heap::new();
    for (source, message) in [
        ("\nprint 1", "[line 2] Error at end: Expect ';'"),
        ("print \"open;", "Unterminated string."),
        ("print 1 § 2;", "Unexpected character."),
        ("print .5;", "Expect expression."),
        ("if (true) var a;", "Expect expression."),
        ("var nil;", "Expect variable name."),
        ("a + b = 1;", "Invalid assignment target."),
        ("(a) = 1;", "Invalid assignment target."),
        ("{ var a; var a; }", "Already a variable"),
        ("fun f(a) { var a; }", "Already a variable"),
        ("{ var a = a; }", "its own initializer"),
        ("return;", "top-level code"),
        ("class A { init() { return 1; } }", "from an initializer"),
        ("class A < A {}", "inherit from itself"),
        ("fun f() { this; }", "'this' outside of a class"),
        ("super.m();", "'super' outside of a class"),
        ("class A { m() { super.m(); } }", "with no superclass"),
        (&format!("f({}1);", "1, ".repeat(255)), "more than 255 arguments"),
    ] {
        assert_fails(&heap, source, COMPILE_ERROR, message);
    }
}

#[test]
fn run_time_errors_name_their_cause() {
    let heap = Heap::new();
    for (source, message) in [
        ("fun f() {\n-nil;\n}\nf();", "must be a number.\n[line 2] in f\n[line 4] in script"),
        ("1 < \"2\";", "Operands must be numbers."),
        ("1 + \"2\";", "two numbers or two strings"),
        ("nil + 1;", "two numbers or two strings"),
        ("nil - 1;", "Operands must be numbers."),
        ("print a;", "Undefined variable 'a'."),
        ("a = 1;", "Undefined variable 'a'."),
        ("nil();", "Can only call"),
        ("fun f(a) {} f();", "Expected 1 arguments but got 0."),
        ("clock(1);", "Expected 0 arguments but got 1."),
        ("class A {} A(1);", "Expected 0 arguments but got 1."),
        ("class A {} A().x = 1; A().x;", "Undefined property 'x'."),
        ("class A {} A().m();", "Undefined property 'm'."),
        ("class A {} class B < A { m() { super.m(); } } B().m();", "Undefined property 'm'."),
        ("class A {} A.x;", "Only instances have properties."),
        ("true.x = 1;", "Only instances have fields."),
        ("\"\".m();", "Only instances have methods."),
        ("var A; class B < A {}", "Superclass must be a class."),
    ] {
        assert_fails(&heap, source, RUNTIME_ERROR, message);
    }
}
