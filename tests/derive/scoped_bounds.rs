//! A type's bounds may name its scope.

use crate::support::{Ptr, assert_traced, sum};
use chromagc::Trace;

trait Object<'gc>: Trace<'gc> {}
impl<'gc> Object<'gc> for Ptr<'gc> {}
impl Object<'_> for u8 {}

#[test]
fn a_trait_may_take_the_scope() {
    #[derive(Trace)]
    struct Held<'gc, A: Object<'gc> + From<Ptr<'gc>>, B: Object<'gc> + 'static>(A, B, Ptr<'gc>)
    where
        Ptr<'gc>: Into<A> + Clone;

    assert_traced::<Held<Ptr, u8>>(|m| Held(m.ptr(), 1, m.ptr()), |_, it| sum([&it.0, &it.2]));
}

#[test]
fn an_associated_type_may_be_equated_with_a_pointer() {
    #[derive(Trace)]
    struct Source<'gc, C: IntoIterator<Item = Ptr<'gc>>>(C, Ptr<'gc>);

    assert_traced::<Source<Vec<Ptr>>>(
        |m| Source(m.many(2), m.ptr()),
        |_, source| sum(&source.0) + source.1.number(),
    );
}

#[test]
fn a_skipped_function_may_take_and_give_pointers() {
    #[derive(Trace)]
    struct Mapped<'gc, F: Fn(Ptr<'gc>) -> Ptr<'gc> + 'static>(#[trace(skip)] F, Ptr<'gc>);

    assert_traced::<Mapped<for<'a> fn(Ptr<'a>) -> Ptr<'a>>>(
        |m| Mapped(|ptr| ptr, m.ptr()),
        |_, mapped| mapped.0(mapped.1.clone()).number(),
    );
}

#[test]
fn an_associated_type_may_come_from_a_trait_that_takes_the_scope() {
    trait Language<'gc> {
        type Value: Trace<'gc>;
    }

    #[derive(Trace)]
    struct Lisp;

    impl<'gc> Language<'gc> for Lisp {
        type Value = Ptr<'gc>;
    }

    #[derive(Trace)]
    struct Frame<'gc, L: Language<'gc>>(Vec<L::Value>);

    #[derive(Trace)]
    struct Fixed<'gc, L: Language<'gc> + 'static>(Vec<L::Value>);

    assert_traced::<(Frame<Lisp>, Fixed<Lisp>)>(
        |m| (Frame(m.many(2)), Fixed(m.many(2))),
        |_, (frame, fixed)| sum(&frame.0) + sum(&fixed.0),
    );
}
