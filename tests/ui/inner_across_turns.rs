// A loop keeps a pointer of one turn for the next, outside its state.
use chromagc::Heap;
use std::ops::ControlFlow::Continue;

fn main() {
    Heap::new().scope(|s| {
        let mut last = None;
        let () = s.repeat((), |i, ()| {
            last = Some(i.alloc(1));
            Continue(())
        });
    });
}
