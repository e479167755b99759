//! The values of a running program.

use std::io::{self, Write};

use chromagc::{Gc, GcFn, GcLock, Link, Trace};

use crate::bytecode::Program;
use crate::class::{BoundMethod, Class, Instance};

/// A local variable that a closure has captured.
pub type Variable<'gc> = Gc<'gc, GcLock<'gc, Value<'gc>>>;

/// None of the objects owns memory outside the heap, so none needs a destructor.
///
/// The tag and every payload are whole words, so that the compiler keeps a value in two registers.
#[derive(Trace)]
#[repr(u64)]
pub enum Value<'gc> {
    Nil,
    False,
    True,
    Number(f64),
    String(Gc<'gc, str>),
    Closure(Gc<'gc, Closure<'gc>>),
    Native(GcFn<'gc, [Value<'gc>], Result<Value<'gc>, String>>),
    Class(Gc<'gc, Class<'gc>>),
    Instance(Gc<'gc, Instance<'gc>>),
    Method(Gc<'gc, BoundMethod<'gc>>),
    /// What the slot of a local holds from when it is first captured. Programs never see it.
    Captured(Variable<'gc>),
}

#[derive(Trace)]
pub struct Closure<'gc> {
    /// A position in [`Program::functions`].
    pub function: usize,
    /// Empty if there are none.
    pub captures: Link<'gc, [Variable<'gc>]>,
}

impl Value<'_> {
    pub fn bool(truth: bool) -> Self {
        if truth { Self::True } else { Self::False }
    }

    pub fn is_truthy(&self) -> bool {
        !matches!(self, Self::Nil | Self::False)
    }

    pub fn print(&self, program: &Program, out: &mut dyn Write) -> io::Result<()> {
        let name = |closure: &Closure| program.name(program.functions[closure.function].name);
        match self {
            Self::Nil => writeln!(out, "nil"),
            Self::False => writeln!(out, "false"),
            Self::True => writeln!(out, "true"),
            Self::Number(value) => writeln!(out, "{value}"),
            Self::String(value) => writeln!(out, "{value}"),
            Self::Closure(closure) => writeln!(out, "<fn {}>", name(closure)),
            Self::Native(_) => writeln!(out, "<native fn>"),
            Self::Class(class) => writeln!(out, "{}", program.name(class.name)),
            Self::Instance(it) => writeln!(out, "{} instance", program.name(it.class.name)),
            Self::Method(bound) => writeln!(out, "<fn {}>", name(&bound.method)),
            Self::Captured(_) => unreachable!("reading a local looks through its capture"),
        }
    }
}

/// Marks the branch that calls it as seldom taken.
#[cold]
#[inline(always)]
fn cold_path() {}

/// As derived, but always inlined, and with no jump table for a number. Most instructions clone.
impl Clone for Value<'_> {
    #[inline(always)]
    fn clone(&self) -> Self {
        if let Self::Number(number) = *self {
            return Self::Number(number);
        }
        cold_path();
        match self {
            Self::Nil => Self::Nil,
            Self::False => Self::False,
            Self::True => Self::True,
            Self::Number(it) => Self::Number(*it),
            Self::String(it) => Self::String(it.clone()),
            Self::Closure(it) => Self::Closure(it.clone()),
            Self::Native(it) => Self::Native(it.clone()),
            Self::Class(it) => Self::Class(it.clone()),
            Self::Instance(it) => Self::Instance(it.clone()),
            Self::Method(it) => Self::Method(it.clone()),
            Self::Captured(it) => Self::Captured(it.clone()),
        }
    }
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Nil, Self::Nil) | (Self::False, Self::False) | (Self::True, Self::True) => true,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::String(a), Self::String(b)) => a == b,
            (Self::Closure(a), Self::Closure(b)) => Gc::ptr_eq(a, b),
            (Self::Native(a), Self::Native(b)) => a.ptr_eq(b),
            (Self::Class(a), Self::Class(b)) => Gc::ptr_eq(a, b),
            (Self::Instance(a), Self::Instance(b)) => Gc::ptr_eq(a, b),
            (Self::Method(a), Self::Method(b)) => Gc::ptr_eq(a, b),
            _ => false,
        }
    }
}
