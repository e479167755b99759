use chromagc::{Gc, Scope, Trace, alloc_dyn};

trait Shape<'gc>: Trace<'gc> + Send + Sync {}

impl Shape<'_> for u8 {}

unsafe fn risky<T>(value: T) -> T {
    value
}

fn unsafe_arguments(s: Scope<'_>) {
    alloc_dyn!(risky(s), risky(1_u8) => dyn Shape<'_>);
}

fn dereferences(s: Scope<'_>) {
    alloc_dyn!(s, String::new() => str);
}

fn changes_scope<'a, 'b>(s: Scope<'a>) -> Gc<'a, dyn Shape<'b>> {
    alloc_dyn!(s, 1_u8 => dyn Shape<'b>)
}

fn main() {}
