//! A small Lisp whose evaluator is plainly recursive. Garbage is collected at any depth.
//!
//! ```text
//! CHROMAGC=max-heap=16m cargo run --release --example lisp -- examples/lisp/garbage.lisp
//! ```
//!
//! It prints the value of the last expression in the file.

#![forbid(unsafe_code)]

mod builtins;
mod eval;
mod reader;
#[cfg(test)]
mod tests;
mod value;

use std::process::ExitCode;
use std::{env, fs};

use chromagc::HeapBuilder;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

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

fn run_file() -> Result<String> {
    let [path] = &env::args_os().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: lisp FILE".into());
    };
    let source = fs::read_to_string(path)
        .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    eval::run(&HeapBuilder::from_env()?.build()?, &source)
}
