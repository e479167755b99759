use chromagc::{Gc, Trace};
use std::collections::HashMap;

#[derive(Trace)]
struct Holder<'gc>(HashMap<u32, u32, Gc<'gc, u32>>);

fn main() {}
