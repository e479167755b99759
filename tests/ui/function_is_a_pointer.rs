// The derive is shown function pointers, which it does not trace, and the compiler a `Gc`.
use chromagc::{Gc, Trace};
use chromagc_test_macros::replace_with;

#[derive(Trace)]
#[replace_with(struct Swapped<'gc>(Gc<'gc, fn()>);)]
struct Swapped<'gc>(fn());

fn main() {}
