//! Runs a program in a series of scopes. Between two of them, all that is alive is reachable from
//! three roots: the stack, the globals and the string constants.

mod calls;
mod dispatch;
mod objects;

use std::fmt::Write as _;
use std::io::Write;

use chromagc::{
    Gc, GcFn, GcLock, GcWriteGuard, Heap, OpenStack, OutOfMemory, Root, RootStack, Scope, Static,
};

use crate::bytecode::{Function, Program};
use crate::class::Cache;
use crate::value::Value;

/// An error shows this many of the innermost calls.
const TRACED_FRAMES: usize = 10;

/// Why an instruction did not complete.
enum Fault {
    /// The instruction has had no effect that the program can see, so it can be tried again.
    OutOfMemory(OutOfMemory),
    Error(String),
}

impl From<OutOfMemory> for Fault {
    fn from(error: OutOfMemory) -> Self {
        Self::OutOfMemory(error)
    }
}

type Step<T = ()> = Result<T, Fault>;

#[cold]
fn error<T>(message: impl Into<String>) -> Step<T> {
    Err(Fault::Error(message.into()))
}

#[derive(Clone, Copy)]
struct Frame<'p> {
    function: &'p Function,
    /// The position of the next instruction.
    next: usize,
    /// Where its locals start on the stack.
    base: usize,
}

/// What holds no pointer, and so outlasts scopes with no root.
struct State<'p> {
    program: &'p Program,
    out: &'p mut dyn Write,
    /// Empty once the script has returned.
    frames: Vec<Frame<'p>>,
    caches: Vec<Cache>,
    /// Where strings are joined.
    buffer: String,
}

/// The machine during one scope. It opens its roots once, so instructions take no lock on them.
struct Machine<'a, 'p, 'gc> {
    s: Scope<'gc>,
    state: &'a mut State<'p>,
    stack: OpenStack<'a, 'gc, Value<'gc>>,
    globals: GcWriteGuard<'gc, 'gc, Vec<Option<Value<'gc>>>>,
    strings: &'gc [Gc<'gc, str>],
}

/// A program that has been started. Its host has the thread back between any two scopes.
pub struct Run<'p> {
    heap: &'p Heap,
    state: State<'p>,
    stack: RootStack<Value<'static>>,
    globals: Root<GcLock<'static, Vec<Option<Value<'static>>>>>,
    strings: Root<[Gc<'static, str>]>,
    /// The next instruction has run out of memory once.
    retrying: bool,
}

impl<'p> Run<'p> {
    /// `seconds` is the program's `clock`. The host gives it, since std has none on WebAssembly.
    pub fn start(
        heap: &'p Heap,
        program: &'p Program,
        out: &'p mut dyn Write,
        seconds: fn() -> f64,
    ) -> Result<Self, String> {
        let mut stack = heap.scope(|s| RootStack::<Value<'static>>::new(s));
        let roots = heap.scope(|s| -> Result<_, OutOfMemory> {
            // The script's frame has a slot for a callee, as every frame has.
            stack.open(s).push(Value::Nil);
            let mut globals = vec![None; program.names.len()];
            globals[Program::CLOCK as usize] = Some(clock(s, seconds)?);
            let strings = program.strings.iter().map(|text| s.try_alloc_str(text));
            let strings = s.try_alloc_slice(strings.collect::<Result<Vec<_>, _>>()?)?;
            Ok((s.root(&s.try_alloc(GcLock::new(globals))?), s.root(&strings)))
        });
        let (globals, strings) = roots.map_err(|error| error.to_string())?;

        let script = program.functions.last().expect("the script is a function");
        let frames = vec![Frame { function: script, next: 0, base: 0 }];
        let caches = vec![Cache::default(); program.caches as usize];
        let state = State { program, out, frames, caches, buffer: String::new() };
        Ok(Self { heap, state, stack, globals, strings, retrying: false })
    }

    /// Runs one scope, of at most `steps` calls, loops and allocations. Returns whether the program goes on.
    pub fn resume(&mut self, steps: u32) -> Result<bool, String> {
        let Self { heap, state, stack, globals, strings, retrying } = self;
        let outcome = heap.scope(|s| {
            let (globals, strings) = (Gc::as_ref(&globals.get(s)), Gc::as_ref(&strings.get(s)));
            let (stack, globals) = (stack.open(s), globals.write(s));
            let mut machine = Machine { s, state, stack, globals, strings };
            machine.run(if *retrying { 1 } else { steps })
        });
        *retrying = match outcome {
            Ok(()) => false,
            // Nothing is collected under a scope, but the next one starts with a full collection.
            Err(Fault::OutOfMemory(_)) if !*retrying => {
                state.frames.last_mut().expect("an instruction was running").next -= 1;
                true
            }
            Err(Fault::OutOfMemory(error)) => return Err(state.with_trace(error.to_string())),
            Err(Fault::Error(message)) => return Err(state.with_trace(message)),
        };
        Ok(!state.frames.is_empty())
    }
}

fn clock(s: Scope<'_>, seconds: fn() -> f64) -> Result<Value<'_>, OutOfMemory> {
    let clock = GcFn::try_new(s, Static(seconds), |_, seconds, arguments: &[_]| match arguments {
        [] => Ok(Value::Number(seconds.0())),
        _ => Err(format!("Expected 0 arguments but got {}.", arguments.len())),
    });
    clock.map(Value::Native)
}

impl State<'_> {
    fn with_trace(&self, mut message: String) -> String {
        for Frame { function, next, .. } in self.frames.iter().rev().take(TRACED_FRAMES) {
            let (line, name) = (function.lines[next - 1], self.program.name(function.name));
            _ = write!(message, "\n[line {line}] in {name}");
        }
        if self.frames.len() > TRACED_FRAMES {
            _ = write!(message, "\nand {} more calls", self.frames.len() - TRACED_FRAMES);
        }
        message
    }
}
