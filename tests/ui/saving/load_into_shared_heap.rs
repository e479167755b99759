//! A shared heap gets no object that is not `Send + Sync`.

use chromagc::{Gc, Heap, Save, Trace, load};
use std::cell::Cell;

#[derive(Trace, Save)]
#[save(local)]
struct Counter<'gc>(Gc<'gc, Cell<u8>>);

fn main() {
    Heap::new().scope(|s| {
        let _ = load::<Counter, _, _>(s, serde_json::json!([1, 2, 7]));
        let _ = load::<Gc<Cell<u8>>, _, _>(s, serde_json::json!([1, 2, 7]));
    });
}
