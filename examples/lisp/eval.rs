//! The evaluator, which recurses in one scope. Each call and each loop is an inner scope, which frees its garbage.

use std::ops::ControlFlow::{Break, Continue};

use super::gc::{Gc, GcLock, Scope};
use super::value::{Answer, Binding, Closure, Code, Env, Value, Variable, message};

/// `levels` is how much deeper it may go, so that it does not overflow the native stack.
pub fn eval<'gc>(
    s: Scope<'gc>,
    code: &Code<'gc>,
    env: &Env<'gc>,
    levels: usize,
) -> Answer<Value<'gc>> {
    let levels = levels.checked_sub(1).ok_or("evaluation is too many levels deep")?;
    match code {
        Code::Constant(value) => Ok(value.clone()),
        Code::Get(Variable::Local(distance)) => Ok(binding(env, *distance).value.read(s).clone()),
        Code::Get(Variable::Global(global)) => {
            let value = global.value.read(s).clone();
            value.ok_or_else(|| message(format_args!("{} is not defined", global.name)))
        }
        Code::Set(variable, value) => {
            let value = eval(s, value, env, levels)?;
            match variable {
                Variable::Local(distance) => *binding(env, *distance).value.write(s) = value,
                Variable::Global(global) => *global.value.write(s) = Some(value),
            }
            Ok(Value::Nil)
        }
        Code::If(parts) => {
            let [test, yes, no] = &**parts;
            eval(s, if eval(s, test, env, levels)?.is_true() { yes } else { no }, env, levels)
        }
        Code::While(parts) => run_loop(s, parts, env, levels),
        Code::Begin(body) => body.iter().try_fold(Value::Nil, |_, code| eval(s, code, env, levels)),
        Code::Lambda(arity, body) => {
            let closure = Closure { arity: *arity, body: body.clone(), env: env.clone() };
            s.try_alloc(closure).map(Value::Closure).map_err(message)
        }
        Code::Call(parts) => {
            let function = eval(s, &parts[0], env, levels)?;
            call(s, function, parts.len() - 1, levels, |index| {
                eval(s, &parts[index + 1], env, levels)
            })
        }
    }
}

fn binding<'a, 'gc>(env: &'a Env<'gc>, distance: usize) -> &'a Binding<'gc> {
    let up = |env: &'a Env<'gc>| env.as_deref().expect("the compiler has counted the bindings");
    (0..distance).fold(up(env), |binding, _| up(&binding.outer))
}

#[inline(never)]
fn run_loop<'gc>(
    s: Scope<'gc>,
    parts: &Gc<'gc, [Code<'gc>; 2]>,
    env: &Env<'gc>,
    levels: usize,
) -> Answer<Value<'gc>> {
    s.repeat((parts.clone(), env.clone()), |s, (parts, env)| {
        let [test, body] = &*parts;
        let turn = || {
            Ok(eval(s, test, &env, levels)?.is_true()
                && eval(s, body, &env, levels).map(|_| true)?)
        };
        match turn() {
            Ok(true) => Continue((parts, env)),
            Ok(false) => Break(Ok(Value::Nil)),
            Err(error) => Break(Err(error)),
        }
    })
}

/// Calls `function` with so many arguments, which it gets from `argument`.
pub fn call<'gc>(
    s: Scope<'gc>,
    function: Value<'gc>,
    count: usize,
    levels: usize,
    mut argument: impl FnMut(usize) -> Answer<Value<'gc>>,
) -> Answer<Value<'gc>> {
    match function {
        Value::Closure(closure) if closure.arity == count => {
            let mut env = closure.env.clone();
            for index in 0..count {
                let binding = Binding { value: GcLock::new(argument(index)?), outer: env };
                env = Some(s.try_alloc(binding).map_err(message)?);
            }
            s.inner((closure, env), |s, (closure, env)| eval(s, &closure.body, &env, levels))
        }
        Value::Closure(closure) => {
            Err(message(format_args!("expected {} arguments", closure.arity)))
        }
        Value::Native(native) => match count {
            1 => (native.run)(s, &native, &[argument(0)?], levels),
            2 => (native.run)(s, &native, &[argument(0)?, argument(1)?], levels),
            _ => (native.run)(
                s,
                &native,
                &(0..count).map(argument).collect::<Answer<Vec<_>>>()?,
                levels,
            ),
        },
        _ => Err(message(format_args!("{function} is not a function"))),
    }
}
