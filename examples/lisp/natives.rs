//! The functions that are written in Rust.

use super::compile::Globals;
use super::eval::call;
use super::gc::{Gc, GcMap, GcVec, Interner, Scope};
use super::value::Value::{self, Nil, Number, Pair, Symbol, Table, True, Vector};
use super::value::{Answer, Key, Native, message};

type Run = for<'gc> fn(Scope<'gc>, &Native<'gc>, &[Value<'gc>], usize) -> Answer<Value<'gc>>;

const NATIVES: &[(&str, Run)] = &[
    ("+", |_, _, arguments, _| arithmetic(arguments, i64::checked_add)),
    ("-", |_, _, arguments, _| arithmetic(arguments, i64::checked_sub)),
    ("*", |_, _, arguments, _| arithmetic(arguments, i64::checked_mul)),
    ("/", |_, _, arguments, _| arithmetic(arguments, i64::checked_div)),
    ("%", |_, _, arguments, _| arithmetic(arguments, i64::checked_rem)),
    ("<", |_, _, arguments, _| numbers(arguments).map(|(a, b)| truth(a < b))),
    ("=", |_, _, arguments, _| match arguments {
        [Symbol(a), Symbol(b)] => Ok(truth(Gc::ptr_eq(a, b))),
        _ => numbers(arguments).map(|(a, b)| truth(a == b)),
    }),
    ("cons", |s, _, arguments, _| match arguments {
        [first, rest] => Value::pair(s, first.clone(), rest.clone()),
        _ => Err("expected two arguments".into()),
    }),
    ("car", |_, _, arguments, _| pair(arguments).map(|(first, _)| first.clone())),
    ("cdr", |_, _, arguments, _| pair(arguments).map(|(_, rest)| rest.clone())),
    ("list", |s, _, arguments, _| Value::list(s, arguments.iter().cloned())),
    ("range", |s, _, arguments, _| {
        numbers(arguments).and_then(|(from, to)| Value::list(s, (from..to).map(Number)))
    }),
    ("symbol", |s, this, arguments, _| {
        let text: String = arguments.iter().map(Value::to_string).collect();
        this.symbols.try_intern(s, &text).map(Symbol).map_err(message)
    }),
    ("vector", |s, _, _, _| s.try_alloc(GcVec::new()).map(Vector).map_err(message)),
    ("table", |s, _, _, _| s.try_alloc(GcMap::new()).map(Table).map_err(message)),
    ("push!", |s, _, arguments, _| match arguments {
        [Vector(vector), value] => vector.try_push(s, value.clone()).map(|()| Nil).map_err(message),
        _ => Err("expected a vector and a value".into()),
    }),
    ("put!", |s, _, arguments, _| match arguments {
        [Table(table), name, value] => {
            table.try_insert(s, key(name)?, value.clone()).map(|_| Nil).map_err(message)
        }
        _ => Err("expected a table, a key and a value".into()),
    }),
    ("get", |s, _, arguments, _| match arguments {
        [Vector(vector), Number(index)] => Ok(vector.get(s, *index as usize).unwrap_or(Nil)),
        [Table(table), name] => Ok(table.get(s, &key(name)?).unwrap_or(Nil)),
        _ => Err("expected a vector and a number, or a table and a key".into()),
    }),
    ("length", |_, _, arguments, _| match arguments {
        [Vector(vector)] => Ok(Number(vector.len() as i64)),
        [Table(table)] => Ok(Number(table.len() as i64)),
        [list] => Ok(Number(list.items().count() as i64)),
        _ => Err("expected one argument".into()),
    }),
    ("map", |s, _, arguments, levels| {
        let [function, list] = arguments else {
            return Err("expected a function and a list".into());
        };
        let results = list.items().map(|item| call_back(s, function, [item.clone()], levels));
        Value::list(s, results.collect::<Answer<Vec<_>>>()?.into_iter())
    }),
    ("sort", |s, _, arguments, levels| {
        let [list, is_less] = arguments else {
            return Err("expected a list and a function".into());
        };
        let is_less =
            |a: &_, b: &_| Ok(call_back(s, is_less, [a, b].map(Value::clone), levels)?.is_true());
        Value::list(s, merge_sort(list.items().cloned().collect(), &is_less)?.into_iter())
    }),
];

/// The globals, with the natives in them.
pub fn globals(s: Scope<'_>) -> Answer<Gc<'_, Globals<'_>>> {
    let symbols = s.try_alloc(Interner::new()).map_err(message)?;
    let globals = s
        .try_alloc(Globals { symbols: symbols.clone(), variables: GcMap::new() })
        .map_err(message)?;
    let define = |name, value| {
        *globals.variable(s, &symbols.try_intern(s, name).map_err(message)?)?.value.write(s) =
            Some(value);
        Answer::Ok(())
    };
    for &(name, run) in NATIVES {
        define(
            name,
            Value::Native(s.try_alloc(Native { run, symbols: symbols.clone() }).map_err(message)?),
        )?;
    }
    define("t", True)?;
    Ok(globals)
}

/// A call from a loop in Rust. The inner scope also frees the bindings of the arguments.
fn call_back<'gc, const COUNT: usize>(
    s: Scope<'gc>,
    function: &Value<'gc>,
    arguments: [Value<'gc>; COUNT],
    levels: usize,
) -> Answer<Value<'gc>> {
    let levels = levels.checked_sub(1).ok_or("evaluation is too many levels deep")?;
    s.inner((function.clone(), arguments), |s, (function, arguments)| {
        call(s, function, COUNT, levels, |index| Ok(arguments[index].clone()))
    })
}

/// Unlike `sort_by`, it can fail, and takes any answers.
fn merge_sort<T>(mut items: Vec<T>, is_less: &impl Fn(&T, &T) -> Answer<bool>) -> Answer<Vec<T>> {
    if items.len() < 2 {
        return Ok(items);
    }
    let mut merged = Vec::with_capacity(items.len());
    let mut back = merge_sort(items.split_off(items.len() / 2), is_less)?.into_iter().peekable();
    for item in merge_sort(items, is_less)? {
        while back.peek().map_or(Ok(false), |next| is_less(next, &item))? {
            merged.extend(back.next());
        }
        merged.push(item);
    }
    merged.extend(back);
    Ok(merged)
}

fn truth<'gc>(holds: bool) -> Value<'gc> {
    if holds { True } else { Nil }
}

fn numbers(arguments: &[Value]) -> Answer<(i64, i64)> {
    if let [Number(a), Number(b)] = *arguments {
        Ok((a, b))
    } else {
        Err("expected two numbers".into())
    }
}

fn arithmetic<'gc>(
    arguments: &[Value],
    operator: fn(i64, i64) -> Option<i64>,
) -> Answer<Value<'gc>> {
    let (a, b) = numbers(arguments)?;
    operator(a, b).map(Number).ok_or_else(|| "the result is not a 64-bit integer".into())
}

fn pair<'a, 'gc>(arguments: &'a [Value<'gc>]) -> Answer<&'a (Value<'gc>, Value<'gc>)> {
    if let [Pair(pair)] = arguments { Ok(pair) } else { Err("expected one pair".into()) }
}

fn key<'gc>(value: &Value<'gc>) -> Answer<Key<'gc>> {
    match value {
        Number(number) => Ok(Key::Number(*number)),
        Symbol(name) => Ok(Key::Symbol(name.clone())),
        _ => Err(message(format_args!("{value} is neither a number nor a symbol"))),
    }
}
