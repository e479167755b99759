// An `Object<'static>` could be stored in any scope, and come out of a root as that scope's.
use chromagc::{Gc, Trace, rebrand_dyn};

trait Object<'gc>: for<'any> Trace<'any> {
    fn keep(&self, pointer: Gc<'gc, u32>);
}
rebrand_dyn!(Object);

trait Generic<'gc, T>: Object<'gc> {}
rebrand_dyn!(<T> Generic<T>);

fn main() {}
