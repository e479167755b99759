//! Options that would be ignored, or would apply to the wrong type.

use chromagc::{Gc, Save, Trace};

#[derive(Trace, Save)]
#[serde(try_from = "u8")]
struct Converted<'gc>(Gc<'gc, u8>);

#[derive(Trace, Save)]
struct Custom<'gc>(#[serde(with = "module")] Gc<'gc, u8>);

#[derive(Trace, Save)]
struct Defaulted<'gc>(#[serde(default = "function")] Option<Gc<'gc, u8>>);

#[derive(Trace, Save)]
#[save(shared)]
struct Unknown<'gc>(Gc<'gc, u8>);

#[derive(Trace, Save)]
#[serde(untagged)]
enum Ambiguous<'gc> {
    Number(i64),
    Text(Gc<'gc, str>),
}

fn main() {}
