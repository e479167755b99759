//! What is saved has the brand of the scope that saves it.

use chromagc::{Heap, save};

fn main() {
    Heap::new().scope(|one| {
        let number = one.alloc(7_u8);
        Heap::new().scope(|other| save(other, &number).check().unwrap());
    });
}
