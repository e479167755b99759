//! The functions that are written in Rust.

use chromagc::{GcFn, Scope};

use crate::Result;
use crate::value::Value::{self, Nil, Number, Pair, Symbol};
use crate::value::{Answer, Env};

/// Each builtin has captured the symbol `t`, which stands for truth.
type Code<'gc> = fn(Scope<'gc>, &Value<'gc>, &[Value<'gc>]) -> Answer<'gc>;

pub fn global_env<'gc>(s: Scope<'gc>) -> Result<Env<'gc>> {
    let builtins: [(&str, Code<'gc>); _] = [
        ("+", |_, _, arguments| arithmetic(arguments, i64::checked_add)),
        ("-", |_, _, arguments| arithmetic(arguments, i64::checked_sub)),
        ("*", |_, _, arguments| arithmetic(arguments, i64::checked_mul)),
        ("/", |_, _, arguments| arithmetic(arguments, i64::checked_div)),
        ("<", |_, t, arguments| numbers(arguments).map(|(a, b)| truth(t, a < b))),
        ("=", |_, t, arguments| match arguments {
            [Symbol(a), Symbol(b)] => Ok(truth(t, a == b)),
            _ => numbers(arguments).map(|(a, b)| truth(t, a == b)),
        }),
        ("cons", |s, _, arguments| match arguments {
            [first, rest] => Value::pair(s, first.clone(), rest.clone()),
            _ => Err("expected two arguments".into()),
        }),
        ("car", |_, _, arguments| pair(arguments).map(|(first, _)| first.clone())),
        ("cdr", |_, _, arguments| pair(arguments).map(|(_, rest)| rest.clone())),
        ("list", |s, _, arguments| Value::list(s, arguments.iter().cloned())),
        ("range", |s, _, arguments| {
            numbers(arguments).and_then(|(from, to)| Value::list(s, (from..to).map(Number)))
        }),
    ];
    let (env, t) = (Env::default(), s.try_alloc_str("t")?);
    for (name, code) in builtins {
        let builtin = GcFn::try_new(s, Symbol(t.clone()), code)?;
        env.variables.try_insert(s, s.try_alloc_str(name)?, Value::Builtin(builtin))?;
    }
    env.variables.try_insert(s, t.clone(), Symbol(t))?;
    Ok(env)
}

fn truth<'gc>(t: &Value<'gc>, holds: bool) -> Value<'gc> {
    if holds { t.clone() } else { Nil }
}

fn numbers(arguments: &[Value]) -> std::result::Result<(i64, i64), String> {
    if let [Number(a), Number(b)] = *arguments {
        Ok((a, b))
    } else {
        Err("expected two numbers".into())
    }
}

fn arithmetic<'gc>(arguments: &[Value], operator: fn(i64, i64) -> Option<i64>) -> Answer<'gc> {
    let (a, b) = numbers(arguments)?;
    operator(a, b).map(Number).ok_or_else(|| "the result is not a 64-bit integer".into())
}

fn pair<'a, 'gc>(
    arguments: &'a [Value<'gc>],
) -> std::result::Result<&'a (Value<'gc>, Value<'gc>), String> {
    if let [Pair(pair)] = arguments { Ok(pair) } else { Err("expected one pair".into()) }
}
