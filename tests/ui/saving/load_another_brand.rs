//! What is loaded has the brand of the scope that loads it.

use chromagc::{Gc, Heap, load};

fn main() {
    let _: Gc<'static, u8> = Heap::new().scope(|s| load(s, serde_json::json!([1, 2, 7])).unwrap());
}
