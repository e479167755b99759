//! The Lox language, as a bytecode virtual machine whose objects live in a chromagc heap.
//!
//! ```text
//! cargo run --release --example lox -- examples/lox/benchmarks/trees.lox
//! ```
//!
//! It exits with 65 after a compile error, and with 70 after a run-time error.

#![forbid(unsafe_code)]

mod bytecode;
mod class;
mod compiler;
mod scanner;
#[cfg(test)]
mod tests;
mod value;
mod vm;

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::LazyLock;
use std::time::Instant;
use std::{env, fs};

use chromagc::{Heap, HeapBuilder};

const USAGE: u8 = 64;
const COMPILE_ERROR: u8 = 65;
const RUNTIME_ERROR: u8 = 70;
const IO_ERROR: u8 = 74;

/// A scope also ends after this many calls, loops and allocations, since the `stress` option
/// collects only when scopes end.
const STEPS_PER_SCOPE: u32 = 1000;

/// An exit code, and the message for it.
type Failure = (u8, String);

fn main() -> ExitCode {
    let outcome = match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [path] => run_file(path.as_ref()),
        _ => Err((USAGE, "usage: lox FILE".into())),
    };
    outcome.map_or_else(
        |(code, message)| {
            eprintln!("{message}");
            code.into()
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run_file(path: &Path) -> Result<(), Failure> {
    let heap = HeapBuilder::from_env()
        .and_then(HeapBuilder::build)
        .map_err(|error| (USAGE, format!("lox: {error}")))?;
    let source = fs::read(path)
        .map_err(|error| (IO_ERROR, format!("lox: cannot read {}: {error}", path.display())))?;
    let source = String::from_utf8(source)
        .map_err(|error| (COMPILE_ERROR, format!("lox: {}: {error}", path.display())))?;
    let stdout = io::stdout().lock();
    let mut out = BufWriter::with_capacity(if stdout.is_terminal() { 0 } else { 8192 }, stdout);
    let outcome = interpret(&heap, &source, &mut out, STEPS_PER_SCOPE);
    out.flush().map_err(|error| (IO_ERROR, format!("lox: cannot print: {error}"))).and(outcome)
}

fn interpret(heap: &Heap, source: &str, out: &mut dyn Write, steps: u32) -> Result<(), Failure> {
    let program = compiler::compile(source).map_err(|message| (COMPILE_ERROR, message))?;
    let failure = |message| (RUNTIME_ERROR, message);
    let mut run = vm::Run::start(heap, &program, out, seconds).map_err(failure)?;
    while run.resume(steps).map_err(failure)? {}
    Ok(())
}

fn seconds() -> f64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_secs_f64()
}
