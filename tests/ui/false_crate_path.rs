use chromagc::{Gc, Trace};

mod false_checks {
    pub use chromagc::{__derive, Rebrand, Trace};

    pub struct Tracer<'gc>(&'gc ());

    impl Tracer<'_> {
        pub fn has_no_drop<T, C>() {}
        pub fn takes_real_trace(_: &dyn Trace<'_>) {}
        pub fn traced_field<T>(&mut self, _: &str, _: &T) {}
        pub fn field_is_inert<S>(_: impl FnOnce(&S, &mut Self)) -> bool {
            true
        }
    }
}

#[derive(Trace)]
#[trace(crate = false_checks)]
struct Untraced<'gc>(Gc<'gc, u32>);

fn main() {}
