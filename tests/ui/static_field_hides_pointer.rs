use chromagc::{Gc, Static, Trace};

#[derive(Trace)]
struct Holder<'gc>(Vec<Static<Gc<'gc, u32>>>);

fn main() {}
