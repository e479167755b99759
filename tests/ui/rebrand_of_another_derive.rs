// One derive makes `Keeper<fn(Gc<'static, u32>)>` `Trace` in every scope. Another, whose `Trace` is
// false, would rebrand it, and so hand a scope's pointers to code that may keep them.
use chromagc::{Gc, Trace};
use chromagc_test_macros::replace_with;

mod only_trace {
    pub use chromagc::{__derive, Trace, Tracer};

    pub unsafe trait Rebrand {
        type At<'gc>;
        fn check_parameters(_: &Tracer<'_>);
    }
}

mod only_rebrand {
    pub use chromagc::{__derive, Rebrand, Tracer};

    pub unsafe trait Trace<'gc> {
        fn trace_pointers(&self, _: &mut Tracer<'gc>);
        fn is_inert() -> bool
        where
            Self: Sized;
    }
}

#[derive(Trace)]
#[trace(crate = only_trace)]
struct Keeper<T>(T);

#[derive(Trace)]
#[trace(crate = only_rebrand)]
#[replace_with(type Alias<'gc> = Keeper<fn(Gc<'gc, u32>)>;)]
struct Alias<'gc>(u8);

fn main() {}
