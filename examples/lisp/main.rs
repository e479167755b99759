//! A small Lisp whose evaluator is plainly recursive, in one scope. Garbage is freed at any depth.
//!
//! ```text
//! CHROMAGC=max-heap=16m cargo run --release --example lisp -- examples/lisp/garbage.lisp
//! ```
//!
//! It prints the value of the last expression in the file.

#![forbid(unsafe_code)]

mod language;
#[cfg(test)]
mod tests;

use std::error::Error;
use std::process::ExitCode;
use std::{env, fs};

use chromagc::{self as gc, Heap, HeapBuilder};
use language::Answer;

const LEVELS: usize = 30_000;

fn main() -> ExitCode {
    match run_file() {
        Ok(value) => {
            println!("{value}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("lisp: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run_file() -> Result<String, Box<dyn Error>> {
    let [path] = &env::args_os().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: lisp FILE".into());
    };
    let source = fs::read_to_string(path)
        .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let heap = HeapBuilder::from_env()?.build()?;
    Ok(language::with_stack(LEVELS, || run(&heap, &source, LEVELS)).map_err(String::from)?)
}

/// The globals are the one root, with which a host could run further programs in later scopes.
fn run<M>(heap: &Heap<M>, source: &str, levels: usize) -> Answer<String> {
    let globals = heap.scope(|s| language::globals(s.shared()).map(|globals| s.root(&globals)))?;
    heap.scope(|s| language::run(s.shared(), &globals.get(s), source, levels))
}
