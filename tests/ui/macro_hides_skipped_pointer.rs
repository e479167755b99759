// The macro is a pointer where the field is defined, and a number wherever it is expanded again.
use chromagc::{Gc, Trace};
use chromagc_test_macros::first_then;

#[derive(Trace)]
struct Node<'a>(Gc<'a, u32>, #[trace(skip)] first_then!("Gc<'a, u32>", "u32"));

fn main() {}
