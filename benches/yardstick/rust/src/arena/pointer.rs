//! gc-arena as the pointer of the evaluator. That runs in one `mutate`, so nothing is collected.

use gc_arena::{Collect, Gc, Mutation};

pub type Pointer<'gc, T> = &'gc T;

struct Untraced<T>(T);

// SAFETY: the one arena of these values is never collected, and the process ends without dropping it.
unsafe impl<'gc, T> Collect<'gc> for Untraced<T> {}

#[derive(Clone, Copy)]
pub struct Arena<'gc>(pub &'gc Mutation<'gc>);

impl<'gc> Arena<'gc> {
    pub fn alloc<T: 'gc>(self, value: T) -> &'gc T {
        &Gc::as_ref(Gc::new(self.0, Untraced(value))).0
    }

    pub fn alloc_slice<T: 'gc>(self, items: Vec<T>) -> &'gc [T] {
        self.alloc(items)
    }

    pub fn alloc_str(self, text: &str) -> &'gc str {
        self.alloc(text.to_owned())
    }
}
