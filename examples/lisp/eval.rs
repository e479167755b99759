//! The evaluator. It holds roots on the native stack, and opens a short scope for each step. No
//! scope is open when it recurses, so the collector can run between any two steps.

use std::thread;

use chromagc::{Gc, Heap, Link, Root, Scope, ValueRoot};

use crate::value::{Env, Lambda, Value};
use crate::{Result, builtins, reader};

/// The evaluator must not overflow the native stack.
const MAX_DEPTH: usize = 10_000;
const STACK_SIZE: usize = MAX_DEPTH * (16 << 10);

type Kept = ValueRoot<Value<'static>>;
type KeptEnv = Root<Env<'static>>;

/// An expression, taken apart as far as one scope can.
enum Form {
    Done(Kept),
    If(Kept, Kept, Kept),
    While(Kept, Vec<Kept>),
    Begin(Vec<Kept>),
    Define(Root<str>, Kept),
    Set(Root<str>, Kept),
    Call(Kept, Vec<Kept>),
}

/// What is left of a call once its arguments have been passed.
enum Called {
    Builtin(Kept),
    Lambda(Vec<Kept>, KeptEnv),
}

/// Runs a program, and prints the value of its last expression.
pub fn run(heap: &Heap, source: &str) -> Result<String> {
    let (program, env) = heap.scope(|s| -> Result<_> {
        let env = s.try_alloc(builtins::global_env(s)?)?;
        Ok((keep_items(s, &reader::read(s, source)?), s.root(&env)))
    })?;
    let value = thread::scope(|threads| {
        let evaluator = thread::Builder::new().stack_size(STACK_SIZE);
        let evaluator = evaluator.spawn_scoped(threads, || eval_all(heap, &program, &env, 0))?;
        evaluator.join().expect("the evaluator does not panic")
    })?;
    Ok(heap.scope(|s| value.get(s).to_string()))
}

fn eval(heap: &Heap, expression: &Kept, env: &KeptEnv, depth: usize) -> Result<Kept> {
    if depth == MAX_DEPTH {
        return Err(format!("evaluation is more than {MAX_DEPTH} levels deep").into());
    }
    let eval = |expression| eval(heap, expression, env, depth + 1);
    let holds = |test| eval(test).map(|it| heap.scope(|s| !matches!(it.get(s), Value::Nil)));
    match heap.scope(|s| analyze(s, expression.get(s), env.get(s)))? {
        Form::Done(value) => Ok(value),
        Form::If(ref test, ref yes, ref no) => eval(if holds(test)? { yes } else { no }),
        Form::While(ref test, ref body) => {
            while holds(test)? {
                eval_all(heap, body, env, depth + 1)?;
            }
            Ok(nil(heap))
        }
        Form::Begin(ref body) => eval_all(heap, body, env, depth + 1),
        Form::Define(ref name, ref value) => {
            let value = eval(value)?;
            heap.scope(|s| {
                env.get(s).variables.try_insert(s, name.get(s), value.get(s)).map(drop)
            })?;
            Ok(value)
        }
        Form::Set(ref name, ref value) => {
            let value = eval(value)?;
            heap.scope(|s| {
                let name = &*name.get(s);
                env.get(s)
                    .find(name, |variables| variables.update(s, name, |it| *it = value.get(s)))
            })?;
            Ok(value)
        }
        Form::Call(ref function, ref arguments) => {
            let function = eval(function)?;
            let arguments = arguments.iter().map(eval).collect::<Result<_>>()?;
            match heap.scope(|s| call(s, function.into_inner(s), arguments))? {
                Called::Builtin(value) => Ok(value),
                Called::Lambda(body, env) => eval_all(heap, &body, &env, depth + 1),
            }
        }
    }
}

fn eval_all(heap: &Heap, body: &[Kept], env: &KeptEnv, depth: usize) -> Result<Kept> {
    body.iter().try_fold(nil(heap), |_, expression| eval(heap, expression, env, depth))
}

fn nil(heap: &Heap) -> Kept {
    heap.scope(|s| Kept::new(s, Value::Nil))
}

fn keep_items<'gc>(s: Scope<'gc>, list: &Value<'gc>) -> Vec<Kept> {
    list.items().map(|item| s.root_value(item.clone())).collect()
}

#[inline(never)]
fn analyze<'gc>(s: Scope<'gc>, expression: Value<'gc>, env: Gc<'gc, Env<'gc>>) -> Result<Form> {
    let keep = |value: &Value<'gc>| s.root_value(value.clone());
    let Some((head, rest)) = expression.split() else {
        return Ok(Form::Done(match &expression {
            Value::Symbol(name) => keep(&env.find(name, |variables| variables.get(s, name))?),
            _ => keep(&expression),
        }));
    };
    let keyword = if let Value::Symbol(name) = head { &**name } else { "" };
    Ok(match (keyword, &rest.items().collect::<Vec<_>>()[..], rest.split()) {
        ("quote", [value], _) => Form::Done(keep(value)),
        ("if", [test, yes, no], _) => Form::If(keep(test), keep(yes), keep(no)),
        ("while", _, Some((test, body))) => Form::While(keep(test), keep_items(s, body)),
        ("begin", ..) => Form::Begin(keep_items(s, rest)),
        ("define", [name, value], _) => Form::Define(s.root(&name.symbol()?), keep(value)),
        ("set!", [name, value], _) => Form::Set(s.root(&name.symbol()?), keep(value)),
        ("lambda", _, Some((parameters, body))) => {
            let lambda = Lambda { parameters: parameters.clone(), body: body.clone(), env };
            Form::Done(keep(&Value::Lambda(s.try_alloc(lambda)?)))
        }
        ("quote" | "if" | "while" | "define" | "set!" | "lambda", ..) => {
            return Err(format!("{expression} is malformed").into());
        }
        _ => Form::Call(keep(head), keep_items(s, rest)),
    })
}

#[inline(never)]
fn call<'gc>(s: Scope<'gc>, function: Value<'gc>, arguments: Vec<Kept>) -> Result<Called> {
    let arguments: Vec<_> = arguments.into_iter().map(|it| it.into_inner(s)).collect();
    match function {
        Value::Builtin(builtin) => Ok(Called::Builtin(s.root_value(builtin.call(s, &arguments)?))),
        Value::Lambda(lambda) if lambda.parameters.items().count() == arguments.len() => {
            let env =
                s.try_alloc(Env { outer: Link::new(lambda.env.clone()), ..Env::default() })?;
            for (parameter, argument) in lambda.parameters.items().zip(arguments) {
                env.variables.try_insert(s, parameter.symbol()?, argument)?;
            }
            Ok(Called::Lambda(keep_items(s, &lambda.body), s.root(&env)))
        }
        Value::Lambda(lambda) => {
            Err(format!("expected the arguments {}", lambda.parameters).into())
        }
        _ => Err(format!("{function} is not a function").into()),
    }
}
