//! A function pointer of any signature can be a field.

use crate::support::{Ptr, assert_traced, sum};
use chromagc::{Scope, Trace};
use std::collections::HashMap;

#[test]
fn a_field_may_be_any_function_pointer() {
    #[derive(Trace)]
    enum Value<'gc> {
        Pointer(Ptr<'gc>),
        Native(fn(&[Value<'gc>]) -> usize),
        Skipped(#[trace(skip)] fn(&Self) -> usize),
        AnyScope(for<'a> fn(Scope<'a>, &[Ptr<'a>]) -> Ptr<'a>),
        Lending(Option<for<'a> fn(&'a Ptr<'gc>) -> &'a Ptr<'gc>>),
        Foreign(Option<unsafe extern "C" fn(*const u8, ...)>),
    }

    fn number<'gc>(scope: Scope<'gc>, value: &Value<'gc>, all: &[Value<'gc>]) -> usize {
        let Value::Pointer(ptr) = &all[0] else { unreachable!() };
        match value {
            Value::Native(native) => native(all) - all.len(),
            Value::Skipped(skipped) => skipped(value),
            Value::AnyScope(first) => first(scope, std::slice::from_ref(ptr)).number(),
            Value::Lending(lend) => lend.unwrap()(ptr).number() - ptr.number(),
            Value::Pointer(_) | Value::Foreign(_) => 0,
        }
    }

    assert_traced::<Vec<Value>>(
        |m| {
            vec![
                Value::Pointer(m.ptr()),
                Value::Native(|all| all.len()),
                Value::Skipped(|_| 0),
                Value::AnyScope(|_, all| all[0].clone()),
                Value::Lending(Some(|ptr| ptr)),
                Value::Foreign(None),
            ]
        },
        |m, all| all.iter().map(|value| number(m.scope, value, all)).sum(),
    );
}

#[test]
fn functions_over_borrows_may_be_in_aliases_and_containers() {
    type Native<'gc> = fn(Scope<'gc>, &mut usize, &[Ptr<'gc>]);

    #[derive(Trace)]
    struct Natives<'gc> {
        first: Native<'gc>,
        named: HashMap<&'static str, Native<'gc>>,
        plain: Vec<fn(&'static str) -> usize>,
        arguments: Vec<Ptr<'gc>>,
    }

    assert_traced::<Natives>(
        |m| {
            let first: Native = |_, total, all| *total += sum(&all[..1]);
            let rest: Native = |_, total, all| *total += sum(&all[1..]);
            Natives {
                first,
                named: [("rest", rest)].into(),
                plain: vec![str::len],
                arguments: m.many(3),
            }
        },
        |m, natives| {
            let mut total = natives.plain[0]("");
            (natives.first)(m.scope, &mut total, &natives.arguments);
            natives.named["rest"](m.scope, &mut total, &natives.arguments);
            total
        },
    );
}

#[test]
fn unsafe_and_foreign_functions_may_be_in_aliases_and_containers() {
    type Hook = extern "C" fn(usize) -> usize;

    extern "C" fn same(number: usize) -> usize {
        number
    }

    #[derive(Trace, Default)]
    struct Hooks<'gc> {
        aliased: Option<Hook>,
        listed: Vec<extern "C" fn(usize) -> usize>,
        risky: Vec<(unsafe fn(), unsafe extern "system" fn(*mut u8, usize))>,
        argument: Option<Ptr<'gc>>,
    }

    assert_traced::<Hooks>(
        |m| Hooks {
            aliased: Some(same),
            listed: vec![same],
            risky: vec![],
            argument: Some(m.ptr()),
        },
        |_, hooks| hooks.aliased.unwrap()(hooks.listed[0](sum(&hooks.argument))),
    );
}
