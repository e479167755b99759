//! A `'static` parameter needs `Trace` exactly where a field traces it.

use crate::support::{Ptr, assert_traced};
use chromagc::{Gc, GcLock, GcMap, GcVec, Link, Trace, Weak};
use std::sync::Arc;

#[test]
fn it_may_be_in_the_collections_of_the_heap() {
    #[derive(Trace)]
    struct All<'gc, A: 'static, B: 'static, C: 'static>(
        GcVec<'gc, A>,
        GcMap<'gc, u8, B>,
        Option<Weak<'gc, C>>,
        Ptr<'gc>,
    );

    assert_traced::<All<u8, String, u8>>(
        |m| All(GcVec::new(), GcMap::new(), None, m.ptr()),
        |_, all| all.3.number(),
    );
}

#[test]
fn it_may_be_in_aliases_and_derived_types() {
    type Mutable<'gc, T> = Gc<'gc, GcLock<'gc, T>>;

    #[derive(Trace)]
    struct Node<'gc, T: 'static>(T, Link<'gc, Self>);

    #[derive(Trace)]
    struct Pair<A, B>(A, B);

    #[derive(Trace)]
    struct All<'gc, A: 'static, B: 'static, C: 'static, D: 'static, T>(
        Mutable<'gc, A>,
        Link<'gc, Node<'gc, B>>,
        Pair<C, T>,
        Link<'gc, Pair<D, Self>>,
    );

    assert_traced::<All<u8, u8, u8, u8, Ptr>>(
        |m| All(m.scope.alloc(GcLock::new(1)), Link::empty(), Pair(1, m.ptr()), Link::empty()),
        |_, all| all.2.1.number(),
    );
}

#[test]
fn it_needs_no_trace_in_a_derived_type_that_asks_for_none() {
    struct Foreign;

    #[derive(Trace)]
    struct Shared<T: 'static>(Arc<T>);

    #[derive(Trace)]
    struct Outer<'gc, T: 'static>(Shared<T>, Ptr<'gc>);

    assert_traced::<Outer<Foreign>>(
        |m| Outer(Shared(Arc::new(Foreign)), m.ptr()),
        |_, outer| outer.1.number(),
    );
}

#[test]
fn types_that_share_it_may_lead_to_each_other() {
    #[derive(Trace)]
    struct Vertex<'gc, T: 'static>(T, Vec<Edge<'gc, T>>, Ptr<'gc>);

    #[derive(Trace)]
    struct Edge<'gc, T: 'static>(Link<'gc, Vertex<'gc, T>>);

    #[derive(Trace)]
    struct Graph<'gc, T: 'static>(Vertex<'gc, T>);

    #[derive(Trace, Default)]
    struct Task<'gc, T: 'static>(
        #[trace(skip)] Option<std::task::Poll<T>>,
        Link<'gc, Queue<'gc, T>>,
    );

    #[derive(Trace)]
    struct Queue<'gc, T: 'static>(Task<'gc, T>, Ptr<'gc>);

    assert_traced::<Queue<u8>>(|m| Queue(Task::default(), m.ptr()), |_, queue| queue.1.number());
    assert_traced::<Graph<u8>>(
        |m| Graph(Vertex(1, vec![Edge(Link::empty())], m.ptr())),
        |_, graph| graph.0.2.number(),
    );
}

#[test]
fn it_needs_no_trace_beside_the_type_itself_if_another_field_asks_for_none() {
    struct Foreign;

    #[derive(Trace)]
    struct Children<T: 'static, N>(Option<Arc<T>>, Vec<N>);

    #[derive(Trace)]
    struct Tree<'gc, T: 'static>(Arc<T>, Children<T, Self>, Ptr<'gc>);

    #[derive(Trace)]
    struct Turn<'gc, A: 'static, B: 'static>(Arc<(A, B)>, Link<'gc, Turn<'gc, B, A>>);

    assert_traced::<(Tree<Foreign>, Turn<Foreign, u8>)>(
        |m| {
            let tree = Tree(Arc::new(Foreign), Children(None, Vec::new()), m.ptr());
            (tree, Turn(Arc::new((Foreign, 1)), Link::empty()))
        },
        |_, (tree, _)| tree.2.number(),
    );
}

#[test]
fn it_may_stand_beside_a_macro_that_is_given_the_scope() {
    macro_rules! pointer {
        ($scope:lifetime) => { Ptr<$scope> };
    }

    #[derive(Trace)]
    struct Tagged<T: 'static, V>(Arc<T>, V);

    #[derive(Trace)]
    struct Outer<'gc, T: 'static>(Tagged<T, pointer!('gc)>);

    assert_traced::<Outer<u8>>(
        |m| Outer(Tagged(Arc::new(1), m.ptr())),
        |_, outer| outer.0.1.number(),
    );
}

#[test]
fn an_empty_bound_breaks_a_circle_of_types_that_only_pass_it_on() {
    struct Foreign;

    #[derive(Trace)]
    struct Shared<T: 'static>(Arc<T>);

    #[derive(Trace)]
    #[trace(bound = "")]
    struct Parent<'gc, T: 'static>(Vec<Child<'gc, T>>, Shared<T>, Ptr<'gc>);

    #[derive(Trace)]
    struct Child<'gc, T: 'static>(Link<'gc, Parent<'gc, T>>);

    assert_traced::<Parent<Foreign>>(
        |m| Parent(vec![Child(Link::empty())], Shared(Arc::new(Foreign)), m.ptr()),
        |_, parent| parent.2.number(),
    );
}
