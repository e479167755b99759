//! Values and environments.

use std::{fmt, iter};

use chromagc::{Gc, GcFn, GcMap, Link, Scope, Trace};

use crate::Result;

/// Lists that are nested more deeply are printed as `...`.
const PRINTED_DEPTH: usize = 100;

#[derive(Clone, Trace)]
pub enum Value<'gc> {
    /// The empty list, and the only false value.
    Nil,
    Number(i64),
    Symbol(Gc<'gc, str>),
    Pair(Gc<'gc, (Value<'gc>, Value<'gc>)>),
    Lambda(Gc<'gc, Lambda<'gc>>),
    Builtin(GcFn<'gc, [Value<'gc>], Answer<'gc>>),
}

pub type Answer<'gc> = std::result::Result<Value<'gc>, String>;

#[derive(Trace)]
pub struct Lambda<'gc> {
    pub parameters: Value<'gc>,
    /// A list of expressions.
    pub body: Value<'gc>,
    pub env: Gc<'gc, Env<'gc>>,
}

type Variables<'gc> = GcMap<'gc, Gc<'gc, str>, Value<'gc>>;

#[derive(Default, Trace)]
pub struct Env<'gc> {
    pub variables: Variables<'gc>,
    pub outer: Link<'gc, Self>,
}

impl<'gc> Env<'gc> {
    /// Tries `action` on the variables of this environment and those around it, until it answers.
    pub fn find<R>(&self, name: &str, action: impl Fn(&Variables<'gc>) -> Option<R>) -> Result<R> {
        let mut envs = iter::successors(Some(self), |env| env.outer.get_ref());
        envs.find_map(|env| action(&env.variables))
            .ok_or_else(|| format!("{name} is not defined").into())
    }
}

impl<'gc> Value<'gc> {
    pub fn list(s: Scope<'gc>, items: impl DoubleEndedIterator<Item = Self>) -> Answer<'gc> {
        items.rev().try_fold(Self::Nil, |rest, item| Self::pair(s, item, rest))
    }

    pub fn pair(s: Scope<'gc>, first: Self, rest: Self) -> Answer<'gc> {
        s.try_alloc((first, rest)).map(Self::Pair).map_err(|error| error.to_string())
    }

    pub fn split(&self) -> Option<&'gc (Self, Self)> {
        if let Self::Pair(pair) = self { Some(Gc::as_ref(pair)) } else { None }
    }

    pub fn items(&self) -> impl Iterator<Item = &'gc Self> + use<'gc> {
        iter::successors(self.split(), |(_, rest)| rest.split()).map(|(item, _)| item)
    }

    pub fn symbol(&self) -> Result<Gc<'gc, str>> {
        match self {
            Self::Symbol(name) => Ok(name.clone()),
            _ => Err(format!("{self} is not a symbol").into()),
        }
    }

    fn print(&self, f: &mut fmt::Formatter<'_>, depth: usize) -> fmt::Result {
        match self {
            Self::Nil => write!(f, "()"),
            Self::Number(number) => write!(f, "{number}"),
            Self::Symbol(name) => write!(f, "{name}"),
            Self::Lambda(_) | Self::Builtin(_) => write!(f, "<function>"),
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
