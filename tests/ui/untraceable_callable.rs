// Each field gets the same advice with `skip` as without it.
use chromagc::{Gc, Trace};

#[derive(Trace)]
struct Closure<'gc>(Box<dyn Fn(Gc<'gc, u32>)>);

#[derive(Trace)]
struct SkippedClosure<'gc>(#[trace(skip)] Box<dyn Fn(Gc<'gc, u32>)>);

#[derive(Trace)]
struct Functions<'gc>(Vec<for<'a> fn(&'a Gc<'gc, u32>) -> &'a u32>);

#[derive(Trace)]
struct SkippedFunctions<'gc>(#[trace(skip)] Vec<for<'a> fn(&'a Gc<'gc, u32>) -> &'a u32>);

fn main() {}
