//! Generic types derive, and can be rooted with pointers for their parameters.

use crate::support::{Ptr, assert_traced, sum};
use chromagc::{Gc, Trace};
use std::collections::HashMap;
use std::hash::Hash;
use std::marker::PhantomData;
use std::sync::Arc;

struct Foreign;

#[test]
fn a_generic_type_may_point_to_itself() {
    #[derive(Trace)]
    struct List<'gc, T>(T, Option<Gc<'gc, List<'gc, T>>>);

    assert_traced::<List<Ptr>>(
        |m| List(m.ptr(), Some(m.scope.alloc(List(m.ptr(), None)))),
        |_, list| sum([&list.0, &list.1.as_ref().unwrap().0]),
    );
}

#[test]
fn parameters_may_have_defaults() {
    #[derive(Trace)]
    struct Chunk<T = u8, const N: usize = 3>([T; N]);

    assert_traced::<Chunk<Ptr>>(|m| Chunk([m.ptr(), m.ptr(), m.ptr()]), |_, chunk| sum(&chunk.0));
}

#[test]
fn declared_bounds_hold_in_every_scope() {
    trait Visits<'a> {}
    impl Visits<'_> for Ptr<'_> {}

    #[derive(Trace)]
    struct Table<'gc, K: Hash + Eq + 'gc, V: Trace<'gc>>(HashMap<K, V>, Option<Gc<'gc, Self>>)
    where
        V: Clone + for<'a> Visits<'a>,
        for<'a> K: Visits<'a>,
        Vec<K>: PartialEq<Vec<K>>,
        Self: Sized;

    #[derive(Trace)]
    struct Shadowing<T: for<'gc> Visits<'gc>>(T);

    assert_traced::<Table<Ptr, Ptr>>(
        |m| Table(m.pairs(2), None),
        |_, table| sum(table.0.keys().chain(table.0.values())),
    );
    assert_traced::<Shadowing<Ptr>>(|m| Shadowing(m.ptr()), |_, value| value.0.number());
}

#[test]
fn a_bound_may_equate_an_associated_type_with_a_parameter() {
    #[derive(Trace)]
    struct Source<C: IntoIterator<Item = T>, T>(C, T);

    #[derive(Trace)]
    struct Total<'gc, T: std::ops::Add<Output = T> + Copy, F: Fn(&T) -> T + 'static>(
        T,
        #[trace(skip)] F,
        Ptr<'gc>,
    );

    assert_traced::<Total<usize, fn(&usize) -> usize>>(
        |m| Total(0, |zero| *zero, m.ptr()),
        |_, total| total.1(&total.0) + total.2.number(),
    );
    assert_traced::<Source<Vec<Ptr>, Ptr>>(
        |m| Source(m.many(2), m.ptr()),
        |_, source| sum(&source.0) + source.1.number(),
    );
}

#[test]
fn associated_types_of_a_branded_parameter_are_traced() {
    #[derive(Trace)]
    struct Peeked<C: IntoIterator + Clone>(Option<C::Item>, Vec<<C as IntoIterator>::Item>);

    assert_traced::<Peeked<Vec<Ptr>>>(
        |m| Peeked(Some(m.ptr()), m.many(2)),
        |_, peeked| sum(peeked.0.iter().chain(&peeked.1)),
    );
}

#[test]
fn an_associated_type_may_come_from_any_bound_or_supertrait() {
    trait Sequence: IntoIterator {}
    impl<T> Sequence for Vec<T> {}

    trait Other {}
    impl<T> Other for T {}

    #[derive(Trace)]
    struct First<C: Other + Sequence>(C::Item, C)
    where
        C::Item: Clone;

    #[derive(Trace)]
    struct Nested<C: IntoIterator>(C)
    where
        C::Item: IntoIterator,
        <C::Item as IntoIterator>::Item: Clone;

    assert_traced::<Nested<Vec<Vec<Ptr>>>>(|m| Nested(vec![m.many(2)]), |_, it| sum(&it.0[0]));
    assert_traced::<First<Vec<Ptr>>>(
        |m| First(m.ptr(), m.many(2)),
        |_, it| it.0.number() + sum(&it.1),
    );
}

trait Language {
    type Value<'gc>;
    type Name;
}

impl Language for Foreign {
    type Value<'gc> = Ptr<'gc>;
    type Name = String;
}

#[test]
fn associated_types_of_a_static_parameter_are_traced() {
    #[derive(Trace)]
    struct Binding<'gc, L: Language + 'static>(L::Name, Vec<L::Value<'gc>>);

    assert_traced::<Binding<Foreign>>(|m| Binding("x".into(), m.many(2)), |_, v| sum(&v.1));
}

#[test]
fn a_static_parameter_needs_trace_only_where_it_is_traced() {
    #[derive(Trace)]
    struct Mixed<'gc, A: 'static, B>(Vec<A>, Arc<B>, PhantomData<B>, Ptr<'gc>)
    where
        B: 'static;

    #[derive(Trace)]
    struct Declared<'gc, T: Trace<'gc> + 'static>(T, Ptr<'gc>);

    assert_traced::<Mixed<u8, Foreign>>(
        |m| Mixed(vec![1], Arc::new(Foreign), PhantomData, m.ptr()),
        |_, mixed| mixed.3.number(),
    );
    assert_traced::<Declared<u8>>(|m| Declared(1, m.ptr()), |_, declared| declared.1.number());
}

#[test]
fn a_parameter_may_be_trace_in_every_scope() {
    trait Payload: for<'any> Trace<'any> {}
    impl Payload for u8 {}

    #[derive(Trace)]
    struct Tagged<'gc, A: for<'any> Trace<'any>, B: Payload + 'static>(A, B, Ptr<'gc>);

    assert_traced::<Tagged<u8, u8>>(|m| Tagged(1, 2, m.ptr()), |_, tagged| tagged.2.number());
}

#[test]
fn a_parameter_may_appear_only_in_markers_and_functions() {
    #[derive(Trace)]
    struct Callback<T>(fn(T) -> usize, PhantomData<T>);

    assert_traced::<(Callback<Ptr>, Ptr)>(
        |m| (Callback(|ptr| ptr.number(), PhantomData), m.ptr()),
        |_, (callback, ptr)| callback.0(ptr.clone()),
    );
}

#[test]
fn a_parameter_may_be_unsized() {
    #[derive(Trace)]
    struct Boxed<T: ?Sized>(Box<T>);

    assert_traced::<Boxed<[Ptr]>>(|m| Boxed(m.many(3)), |_, boxed| sum(&boxed.0));
}

#[test]
fn given_bounds_replace_the_inferred_ones() {
    #[derive(Trace)]
    #[trace(bound = "")]
    struct Id<T>(PhantomData<T>);

    #[derive(Trace)]
    #[trace(bound = "T: Trace<'gc>, L::Name: Trace<'gc>")]
    struct Quoted<T, L: Language>(T, std::cmp::Reverse<L::Name>);

    #[derive(Trace)]
    #[trace(bound = T: Trace<'a>, bound = L::Value<'a>: Trace<'a>)]
    struct Bare<'a, T, L: Language>(T, L::Value<'a>);

    assert_traced::<(Id<Foreign>, Quoted<Ptr, Foreign>, Bare<Ptr, Foreign>)>(
        |m| (Id(PhantomData), Quoted(m.ptr(), Default::default()), Bare(m.ptr(), m.ptr())),
        |_, (_, quoted, bare)| sum([&quoted.0, &bare.0, &bare.1]),
    );
}
