//! Every shape of struct and enum derives, and keeps its pointers alive.

use crate::support::{Ptr, assert_traced, sum};
use chromagc::{Gc, GcLock, Link, Scope, Trace, rebrand_dyn};
use chromagc_test_macros::{first_then, replace_with};
use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::Arc;

#[derive(Trace)]
enum Json<'gc> {
    Leaf(Ptr<'gc>),
    Array(Vec<Json<'gc>>),
    Member(Box<Member<'gc>>),
}

#[derive(Trace)]
struct Member<'gc> {
    key: String,
    value: Json<'gc>,
}

impl Json<'_> {
    fn sum(&self) -> usize {
        match self {
            Self::Leaf(leaf) => leaf.number(),
            Self::Array(elements) => elements.iter().map(Self::sum).sum(),
            Self::Member(member) => member.value.sum(),
        }
    }
}

#[test]
fn recursive_types_are_traced_at_any_depth() {
    assert_traced::<Json>(
        |m| {
            (0..100).fold(Json::Leaf(m.ptr()), |value, _| {
                let member = Box::new(Member { key: "key".into(), value });
                Json::Array(vec![Json::Member(member), Json::Leaf(m.ptr())])
            })
        },
        |_, json| json.sum(),
    );
}

struct Foreign(usize);

#[derive(Trace)]
enum Never {}

#[derive(Trace)]
struct Unit;

#[derive(Trace)]
enum Variants<'heap> {
    Unit,
    Braces {},
    Parentheses(),
    Tuple(#[trace(skip)] Foreign, Ptr<'heap>),
    Named {
        #[cfg(false)]
        absent: Missing,
        #[cfg_attr(true, trace(skip))]
        foreign: Foreign,
        r#type: Ptr<'heap>,
    },
    Empty(Option<Never>, Unit),
}

#[test]
fn every_kind_of_variant_is_traced() {
    use Variants::*;
    assert_traced::<Vec<Variants>>(
        |m| {
            let named = Named { foreign: Foreign(0), r#type: m.ptr() };
            let empty = Empty(None, self::Unit);
            vec![Unit, Braces {}, Parentheses(), Tuple(Foreign(0), m.ptr()), named, empty]
        },
        |_, all| {
            let number = |variant: &Variants| match variant {
                Tuple(foreign, ptr) | Named { foreign, r#type: ptr } => foreign.0 + ptr.number(),
                _ => 0,
            };
            all.iter().map(number).sum()
        },
    );
}

#[test]
fn only_types_with_nothing_to_trace_are_inert() {
    #[derive(Trace)]
    struct Plain(u8, [(f64, Option<char>); 3], Unit, #[trace(skip)] PhantomData<Foreign>);

    #[derive(Trace)]
    struct Pair<A, B>(A, B);

    assert!(Plain::is_inert() && Never::is_inert() && Pair::<u8, Plain>::is_inert());
    assert!(!Pair::<u8, Ptr>::is_inert() && !Pair::<String, u8>::is_inert());
    assert!(!Variants::is_inert() && !Json::is_inert());
}

#[test]
fn a_packed_struct_may_skip_every_field() {
    #[derive(Trace)]
    #[repr(C, packed)]
    struct Packed(#[trace(skip)] u8, #[trace(skip)] usize);

    assert_traced::<(Packed, Ptr)>(
        |m| (Packed(1, 1), m.ptr()),
        |_, (packed, ptr)| usize::from(packed.0) * packed.1 * ptr.number(),
    );
}

#[test]
fn fields_can_be_moved_out_and_may_have_destructors() {
    #[derive(Trace)]
    struct Handle(usize);

    impl Drop for Handle {
        fn drop(&mut self) {}
    }

    #[derive(Trace)]
    struct Owner<'gc>(Handle, Ptr<'gc>);

    assert_traced::<(Handle, Ptr)>(
        |m| {
            let Owner(handle, ptr) = Owner(Handle(0), m.ptr());
            (handle, ptr)
        },
        |_, (handle, ptr)| handle.0 + ptr.number(),
    );
}

trait Object<'gc>: Trace<'gc> + Send + Sync {
    fn number(&self) -> usize;
}
rebrand_dyn!(Object);

impl<'gc> Object<'gc> for Ptr<'gc> {
    fn number(&self) -> usize {
        Ptr::number(self)
    }
}

#[test]
fn trait_objects_are_traced() {
    #[derive(Trace)]
    struct Holder<'gc>(Box<dyn Object<'gc> + 'gc>);

    assert_traced::<Holder>(|m| Holder(Box::new(m.ptr())), |_, holder| holder.0.number());
    assert_traced::<Box<dyn Object>>(|m| Box::new(m.ptr()), |_, object| object.number());
}

#[test]
fn an_unsized_tail_is_traced() {
    #[derive(Trace)]
    struct Tailed<'gc, T: ?Sized>(Ptr<'gc>, T);

    assert_traced::<Box<Tailed<[Ptr]>>>(
        |m| Box::new(Tailed(m.ptr(), [m.ptr(), m.ptr()])),
        |_, tailed| tailed.0.number() + sum(&tailed.1),
    );
}

#[test]
fn functions_and_markers_may_name_the_scope() {
    type Native<'gc> = fn(Scope<'gc>, Ptr<'gc>) -> usize;

    #[derive(Trace)]
    struct Call<'gc> {
        function: Native<'gc>,
        #[trace(skip)]
        borrowing: for<'a> fn(&Ptr<'a>) -> usize,
        arguments: [Ptr<'gc>; 2],
        marker: PhantomData<fn(Cell<&'gc ()>)>,
    }

    assert_traced::<Call>(
        |m| Call {
            function: |_, ptr| ptr.number(),
            borrowing: |ptr| ptr.number(),
            arguments: [m.ptr(), m.ptr()],
            marker: PhantomData,
        },
        |m, Call { function, borrowing, arguments: [a, b], .. }| {
            function(m.scope, a.clone()) + borrowing(b)
        },
    );
}

#[test]
fn a_type_with_no_lifetime_may_hold_functions_of_any_scope() {
    #[derive(Trace)]
    struct Natives {
        #[trace(skip)]
        boxed: Box<dyn for<'gc> Fn(&Ptr<'gc>) -> usize + Send + Sync>,
        shared: Arc<dyn for<'gc> Fn(&Ptr<'gc>) -> usize + Send + Sync>,
    }

    assert_traced::<(Natives, [Ptr; 2])>(
        |m| {
            let (boxed, shared) = (|it: &Ptr| it.number(), |it: &Ptr| it.number());
            (Natives { boxed: Box::new(boxed), shared: Arc::new(shared) }, [m.ptr(), m.ptr()])
        },
        |_, (natives, [a, b])| (natives.boxed)(a) + (natives.shared)(b),
    );
}

#[test]
fn links_and_locks_are_traced_as_fields() {
    #[derive(Trace)]
    struct Node<'gc>(Link<'gc, Ptr<'gc>>, GcLock<'gc, Vec<Gc<'gc, Ptr<'gc>>>>);

    assert_traced::<Node>(
        |m| Node(Link::new(m.scope.alloc(m.ptr())), GcLock::new(vec![m.scope.alloc(m.ptr())])),
        |m, node| node.0.get().unwrap().number() + node.1.read(m.scope)[0].number(),
    );
}

#[test]
fn the_real_field_is_traced_when_a_macro_hides_it() {
    #[derive(Trace)]
    #[replace_with(struct Swapped<'gc>(PhantomData<&'gc ()>, Ptr<'gc>);)]
    struct Swapped<'gc>(PhantomData<&'gc ()>, u32);

    #[derive(Trace)]
    struct Changing<'a>(PhantomData<&'a ()>, first_then!("Ptr<'a>", "u32"));

    assert_traced::<Vec<Swapped>>(|m| vec![Swapped(PhantomData, m.ptr())], |_, v| v[0].1.number());
    assert_traced::<Vec<Changing>>(
        |m| vec![Changing(PhantomData, m.ptr())],
        |_, v| v[0].1.number(),
    );
}

#[test]
fn lengths_and_discriminants_may_be_any_const_expression() {
    #[derive(Trace)]
    struct Chunk<const N: usize = { if cfg!(unix) { 1 } else { 2 } }>([u8; N]);

    #[derive(Trace)]
    #[repr(u8)]
    enum Buffer<'gc> {
        Full(
            [Ptr<'gc>; if cfg!(test) { 2 } else { 3 }],
            Chunk<
                {
                    let n = 1;
                    n + n
                },
            >,
        ) = match 1 {
            0 => 1,
            _ => 2,
        },
    }

    assert_traced::<Buffer>(
        |m| Buffer::Full([m.ptr(), m.ptr()], Chunk([0; 2])),
        |_, Buffer::Full(pointers, _)| sum(pointers),
    );
}
