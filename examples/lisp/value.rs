//! Values, code and variables.

use std::{fmt, iter};

use super::gc::{Gc, GcLock, GcMap, GcVec, Interner, Scope, Trace};

/// Lists that are nested more deeply are printed as `...`.
const PRINTED_DEPTH: usize = 100;

pub type Answer<T> = Result<T, Box<str>>;

#[derive(Clone, Trace)]
pub enum Value<'gc> {
    /// The empty list, and the only false value.
    Nil,
    True,
    Number(i64),
    Symbol(Gc<'gc, str>),
    Pair(Gc<'gc, (Value<'gc>, Value<'gc>)>),
    Vector(Gc<'gc, GcVec<'gc, Value<'gc>>>),
    Table(Gc<'gc, GcMap<'gc, Key<'gc>, Value<'gc>>>),
    Closure(Gc<'gc, Closure<'gc>>),
    Native(Gc<'gc, Native<'gc>>),
}

#[derive(Clone, PartialEq, Eq, Hash, Trace)]
pub enum Key<'gc> {
    Number(i64),
    Symbol(Gc<'gc, str>),
}

#[derive(Trace)]
pub struct Closure<'gc> {
    pub arity: usize,
    pub body: Gc<'gc, Code<'gc>>,
    pub env: Env<'gc>,
}

/// A function in Rust. It gets the number of levels that evaluation may still descend, in case it calls back.
#[derive(Trace)]
pub struct Native<'gc> {
    pub run: for<'a> fn(Scope<'a>, &Native<'a>, &[Value<'a>], usize) -> Answer<Value<'a>>,
    pub symbols: Gc<'gc, Interner<'gc>>,
}

/// An expression whose variables have been looked up.
#[derive(Trace)]
pub enum Code<'gc> {
    Constant(Value<'gc>),
    Get(Variable<'gc>),
    Set(Variable<'gc>, Gc<'gc, Code<'gc>>),
    If(Gc<'gc, [Code<'gc>; 3]>),
    /// The test, and the body.
    While(Gc<'gc, [Code<'gc>; 2]>),
    Begin(Gc<'gc, [Code<'gc>]>),
    Lambda(usize, Gc<'gc, Code<'gc>>),
    /// The function, and then its arguments.
    Call(Gc<'gc, [Code<'gc>]>),
}

#[derive(Trace)]
pub enum Variable<'gc> {
    /// So many bindings up the environment.
    Local(usize),
    Global(Gc<'gc, Global<'gc>>),
}

pub type Env<'gc> = Option<Gc<'gc, Binding<'gc>>>;

#[derive(Trace)]
pub struct Binding<'gc> {
    pub value: GcLock<'gc, Value<'gc>>,
    pub outer: Env<'gc>,
}

#[derive(Trace)]
pub struct Global<'gc> {
    pub name: Gc<'gc, str>,
    pub value: GcLock<'gc, Option<Value<'gc>>>,
}

impl<'gc> Value<'gc> {
    pub fn list(s: Scope<'gc>, items: impl DoubleEndedIterator<Item = Self>) -> Answer<Self> {
        items.rev().try_fold(Self::Nil, |rest, item| Self::pair(s, item, rest))
    }

    pub fn pair(s: Scope<'gc>, first: Self, rest: Self) -> Answer<Self> {
        s.try_alloc((first, rest)).map(Self::Pair).map_err(message)
    }

    pub fn split(&self) -> Option<&(Self, Self)> {
        if let Self::Pair(pair) = self { Some(pair) } else { None }
    }

    pub fn items(&self) -> impl Iterator<Item = &Self> {
        iter::successors(self.split(), |(_, rest)| rest.split()).map(|(item, _)| item)
    }

    pub fn is_true(&self) -> bool {
        !matches!(self, Self::Nil)
    }

    fn print(&self, f: &mut fmt::Formatter<'_>, depth: usize) -> fmt::Result {
        match self {
            Self::Nil => write!(f, "()"),
            Self::True => write!(f, "t"),
            Self::Number(number) => write!(f, "{number}"),
            Self::Symbol(name) => write!(f, "{name}"),
            Self::Vector(vector) => write!(f, "<vector of {}>", vector.len()),
            Self::Table(table) => write!(f, "<table of {}>", table.len()),
            Self::Closure(_) | Self::Native(_) => write!(f, "<function>"),
            Self::Pair(_) if depth == PRINTED_DEPTH => write!(f, "..."),
            Self::Pair(_) => {
                let (mut rest, mut separator) = (self, "(");
                while let Some((item, next)) = rest.split() {
                    write!(f, "{separator}")?;
                    item.print(f, depth + 1)?;
                    (rest, separator) = (next, " ");
                }
                if let Self::Nil = rest { write!(f, ")") } else { write!(f, " . {rest})") }
            }
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.print(f, 0)
    }
}

#[cold]
pub fn message(error: impl fmt::Display) -> Box<str> {
    error.to_string().into()
}
