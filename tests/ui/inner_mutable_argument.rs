// A borrow is no argument, since the outer code would get what is put there.
use chromagc::Heap;

fn main() {
    Heap::new().scope(|s| {
        let mut pointers = vec![s.alloc(0)];
        let () = s.inner(&mut pointers, |_, _| ());
    });
}
