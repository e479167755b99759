use chromagc::{Gc, Trace};

mod false_checks {
    pub use chromagc::{Rebrand, Trace};

    pub struct Tracer<'gc>(&'gc ());

    impl Tracer<'_> {
        pub fn probe<T>() -> Self {
            Self(&())
        }
        pub fn forbid_drop(self) {}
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
