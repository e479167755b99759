//! The machine of `examples/lox` as a WebAssembly module, for the page in `site`. `./serve` builds and serves that.

#[path = "../../lox/bytecode.rs"]
mod bytecode;
#[path = "../../lox/class.rs"]
mod class;
#[path = "../../lox/compiler/mod.rs"]
mod compiler;
mod host;
#[path = "../../lox/scanner.rs"]
mod scanner;
#[path = "../../lox/value.rs"]
mod value;
#[path = "../../lox/vm/mod.rs"]
mod vm;
mod watch;

use std::error::Error;
use std::io::{self, Write};
use std::time::Duration;

use chromagc::{Collector, Heap};

use watch::Watch;

/// No thread collects beside the machine, so the machine gives running cycles this much for each of its steps. They
/// would end without it, but later, and WebAssembly never gives back the memory that fills meanwhile.
const WORK_PER_STEP: Duration = Duration::from_nanos(10);

/// Sends the name of each `collector`, and that of the `default` one.
// SAFETY: no other symbol has this name.
#[unsafe(no_mangle)]
extern "C" fn list_collectors() {
    Collector::ALL.iter().for_each(|collector| host::send("collector", collector.name()));
    host::send("default", Collector::default().name());
}

/// Takes a heap's options, the most steps in a scope, and a script. Sends its `output`, what [`Watch`] sees, and
/// an `error` if it fails.
// SAFETY: no other symbol has this name.
#[unsafe(no_mangle)]
extern "C" fn run_lox() {
    if let Err(error) = interpret(&host::begin()) {
        host::send("error", error.to_string());
    }
}

fn interpret(arguments: &[String]) -> Result<(), Box<dyn Error>> {
    let [options, steps, source] = arguments else {
        return Err("expected options, a number of steps and a script".into());
    };
    let (heap, steps) = (Heap::builder().options(options)?.build()?, steps.parse()?);
    let (program, mut output) = (compiler::compile(source)?, Output);
    let mut run = vm::Run::start(&heap, &program, &mut output, host::seconds)?;
    let mut watch = Watch::new(&heap);
    loop {
        match run.resume(steps) {
            Ok(true) => {
                heap.step(WORK_PER_STEP * steps);
                watch.look_if_due();
            }
            end => {
                watch.look();
                return Ok(end.map(drop)?);
            }
        }
    }
}

/// It has no buffer, so a trap loses nothing that was printed.
struct Output;

impl Write for Output {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        host::send("output", text);
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
