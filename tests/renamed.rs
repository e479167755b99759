//! The macros in a crate that depends on `chromagc` under another name.
#![forbid(unsafe_code)]

extern crate chromagc as managed;
// The usual name must lead nowhere.
extern crate core as chromagc;

use managed::{Gc, Heap, Trace, rebrand_dyn};

trait Number<'gc>: Trace<'gc> + Send + Sync {
    fn get(&self) -> u32;
}
rebrand_dyn!(Number);

#[derive(Trace)]
#[trace(crate = managed)]
struct Sum<'gc, T>(Gc<'gc, u32>, T);

impl<'gc> Number<'gc> for Sum<'gc, Gc<'gc, u32>> {
    fn get(&self) -> u32 {
        chromagc::ops::Add::add(*self.0, *self.1)
    }
}

#[test]
fn macros_never_use_the_usual_name() {
    let heap = Heap::new();
    let sum = heap.scope(|s| {
        let sum: Box<dyn Number<'_>> = Box::new(Sum(s.alloc(3), s.alloc(4)));
        s.root(&s.alloc(sum))
    });
    heap.collect();
    assert_eq!(heap.scope(|s| sum.get(s).get()), 7);
}
