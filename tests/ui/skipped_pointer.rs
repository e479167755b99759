use chromagc::{Gc, Trace};

#[derive(Trace)]
struct Direct<'gc>(#[trace(skip)] Gc<'gc, u32>);

#[derive(Trace)]
enum Generic<T> {
    Hidden(#[trace(skip)] T),
}

fn main() {}
