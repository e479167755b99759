use chromagc::{Gc, Trace};

#[derive(Trace)]
struct Inline<'gc: 'static>(Gc<'gc, u32>);

#[derive(Trace)]
#[trace(bound = "'gc: 'static")]
struct InOption<'gc>(Gc<'gc, u32>);

fn main() {}
