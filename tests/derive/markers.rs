//! A parameter of which no value is stored needs no `Trace`.

use crate::support::{Ptr, assert_traced, sum};
use chromagc::{Gc, Link, Trace};
use std::marker::PhantomData;

struct Foreign;

#[derive(Trace)]
struct Handle<T>(usize, PhantomData<T>);

#[test]
fn a_phantom_parameter_needs_no_trace() {
    #[derive(Trace)]
    struct Tagged<'gc, A: ?Sized, B, T> {
        value: T,
        next: Link<'gc, Tagged<'gc, A, B, T>>,
        first: PhantomData<fn(&A)>,
        #[trace(skip)]
        second: PhantomData<B>,
    }

    assert_traced::<(Handle<Foreign>, Tagged<[Foreign], Foreign, Ptr>)>(
        |m| {
            let (first, second) = (PhantomData, PhantomData);
            (Handle(0, PhantomData), Tagged { value: m.ptr(), next: Link::empty(), first, second })
        },
        |_, (handle, tagged)| handle.0 + tagged.value.number(),
    );
}

#[test]
fn a_marker_in_a_field_may_name_the_scope() {
    #[derive(Trace)]
    struct Node<'gc>(Handle<Node<'gc>>, Ptr<'gc>);

    assert_traced::<Node>(|m| Node(Handle(0, PhantomData), m.ptr()), |_, node| node.1.number());
}

#[test]
fn a_phantom_parameter_that_is_bounded_by_trace_is_rebranded() {
    #[derive(Trace)]
    #[trace(bound = "T: Trace<'gc>")]
    struct Id<T>(PhantomData<T>);

    assert_traced::<(Id<Ptr>, Ptr)>(|m| (Id(PhantomData), m.ptr()), |_, pair| pair.1.number());
}

#[test]
fn a_parameter_that_only_names_types_needs_no_trace() {
    trait Dialect {
        type Operator;
        type Value<'gc>;
    }

    impl Dialect for Foreign {
        type Operator = u8;
        type Value<'gc> = Ptr<'gc>;
    }

    #[derive(Trace)]
    struct Term<'gc, D: Dialect>(D::Operator, Vec<D::Value<'gc>>, Option<Gc<'gc, Self>>);

    #[derive(Trace)]
    struct Token<D: Dialect>(std::cmp::Reverse<D::Operator>);

    assert_traced::<(Term<Foreign>, Token<Foreign>)>(
        |m| (Term(1, m.many(2), None), Token(Default::default())),
        |_, (term, _)| sum(&term.1),
    );
}
