use chromagc::{Gc, Trace};
use std::marker::PhantomData;

#[derive(Trace)]
struct Reference<'gc>(&'static Gc<'gc, u32>);

#[derive(Trace)]
struct Phantom<'gc>(PhantomData<&'static &'gc ()>);

#[derive(Trace)]
struct Empty<'gc>([&'static &'gc (); 0]);

fn main() {}
