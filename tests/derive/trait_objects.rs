//! `rebrand_dyn!` takes traits with parameters, associated types and auto traits.

use crate::support::{Ptr, assert_traced};
use chromagc::{Trace, rebrand_dyn};

#[test]
fn a_trait_may_have_type_and_const_parameters() {
    trait Source<'gc, T: Copy>: Trace<'gc> + Send + Sync {
        fn next(&self) -> T;
    }
    rebrand_dyn!(<T> Source<T>);

    trait Scaled<'gc, T, const N: usize>: Source<'gc, usize> {}
    rebrand_dyn!(Scaled<u8, 3>);
    rebrand_dyn!(Scaled<'gc, Ptr<'gc>, 4>);

    impl<'gc> Source<'gc, usize> for Ptr<'gc> {
        fn next(&self) -> usize {
            self.number()
        }
    }
    impl<'gc, T, const N: usize> Scaled<'gc, T, N> for Ptr<'gc> {}

    assert_traced::<Box<dyn Source<usize>>>(|m| Box::new(m.ptr()), |_, it| it.next());
    assert_traced::<Box<dyn Scaled<u8, 3>>>(|m| Box::new(m.ptr()), |_, it| it.next());
    assert_traced::<Box<dyn Scaled<Ptr, 4>>>(|m| Box::new(m.ptr()), |_, it| it.next());
}

#[test]
fn an_object_may_have_associated_types_and_auto_traits() {
    trait Stream<'gc>: Trace<'gc> {
        type Item;
        fn first(&self) -> Self::Item;
    }
    rebrand_dyn!(Stream<Item = Ptr<'gc>> + Send + Sync);

    trait Plain<'gc>: Stream<'gc, Item = Ptr<'gc>> {}
    rebrand_dyn!(Plain + Send + std::marker::Sync);

    impl<'gc> Stream<'gc> for Ptr<'gc> {
        type Item = Self;
        fn first(&self) -> Self {
            self.clone()
        }
    }
    impl<'gc> Plain<'gc> for Ptr<'gc> {}

    assert_traced::<Box<dyn Stream<Item = Ptr> + Send + Sync>>(
        |m| Box::new(m.ptr()),
        |_, stream| stream.first().number(),
    );
    assert_traced::<Box<dyn Plain + Send + Sync>>(
        |m| Box::new(m.ptr()),
        |_, it| it.first().number(),
    );
}
