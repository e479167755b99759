//! The language. It names the heap only as `gc`, so that a benchmark can put `Rc` in its place.

#[path = "compile.rs"]
mod compile;
#[path = "eval.rs"]
mod eval;
#[path = "natives.rs"]
mod natives;
#[path = "reader.rs"]
mod reader;
#[path = "value.rs"]
mod value;

use std::thread;

use super::gc::{self, Scope};
use compile::{Compiler, Globals};
pub use natives::globals;
pub use value::Answer;

/// The most native stack that one level of evaluation takes, even if it is not optimized.
const LEVEL_BYTES: usize = 4 << 10;

/// Runs a program that may go so many `levels` deep, and prints the value of its last expression.
pub fn run<'gc>(
    s: Scope<'gc>,
    globals: &Globals<'gc>,
    source: &str,
    levels: usize,
) -> Answer<String> {
    let code = Compiler::new(s, globals).body(&reader::read(s, &globals.symbols, source)?)?;
    Ok(eval::eval(s, &code, &None, levels)?.to_string())
}

/// Runs `body` on a stack with room for so many levels, and for the compiler.
pub fn with_stack<R: Send>(levels: usize, body: impl FnOnce() -> R + Send) -> R {
    let builder = thread::Builder::new().stack_size((levels + 2000) * LEVEL_BYTES);
    thread::scope(|threads| {
        let evaluator = builder.spawn_scoped(threads, body).expect("there is memory for a stack");
        evaluator.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
