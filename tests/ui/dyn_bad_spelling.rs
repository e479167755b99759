use chromagc::{Trace, rebrand_dyn};

trait Source<'gc, T>: Trace<'gc> {}
rebrand_dyn!(dyn Source<'gc, u32>);
rebrand_dyn!(<T: Clone> Source<T>);

fn main() {}
