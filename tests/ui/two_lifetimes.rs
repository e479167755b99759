use chromagc::{Gc, Trace};

#[derive(Trace)]
struct Bridge<'a, 'b>(Gc<'a, u32>, Gc<'b, u32>);

fn main() {}
