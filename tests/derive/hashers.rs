//! A map or a set takes any `'static` hasher, with no `Trace`.

use crate::containers::MANY;
use crate::support::{Ptr, assert_traced, sum};
use chromagc::{Link, Trace};
use indexmap::{IndexMap, IndexSet};
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, RandomState};

#[derive(Default)]
struct Foreign;

impl BuildHasher for Foreign {
    type Hasher = DefaultHasher;

    fn build_hasher(&self) -> DefaultHasher {
        DefaultHasher::new()
    }
}

#[test]
fn every_table_takes_one_as_a_static_parameter() {
    #[derive(Trace)]
    struct Tables<'gc, S: 'static> {
        std: (HashMap<Ptr<'gc>, Ptr<'gc>, S>, HashSet<Ptr<'gc>, S>),
        brown: (hashbrown::HashMap<Ptr<'gc>, Ptr<'gc>, S>, hashbrown::HashSet<Ptr<'gc>, S>),
        index: (IndexMap<Ptr<'gc>, Ptr<'gc>, S>, IndexSet<Ptr<'gc>, S>),
    }

    assert_traced::<Tables<Foreign>>(
        |m| Tables {
            std: (m.pairs(MANY), m.many(MANY)),
            brown: (m.pairs(MANY), m.many(MANY)),
            index: (m.pairs(MANY), m.many(MANY)),
        },
        |_, Tables { std, brown, index }| {
            let entries = std.0.iter().chain(&brown.0).chain(&index.0);
            sum(entries.flat_map(<[_; 2]>::from).chain(&std.1).chain(&brown.1).chain(&index.1))
        },
    );
}

#[test]
fn a_parameter_in_a_hasher_is_static_without_saying_so() {
    #[derive(Trace)]
    struct Plain<T, S, H>(HashSet<T, S>, Vec<HashSet<T, BuildHasherDefault<H>>>);

    #[derive(Trace)]
    struct Bounded<'gc, S: Trace<'gc>>(HashSet<Ptr<'gc>, S>);

    #[derive(Trace)]
    struct AlsoHeld<T, S>(HashSet<T, S>, S);

    assert_traced::<Plain<Ptr, Foreign, DefaultHasher>>(
        |m| Plain(m.many(3), vec![m.many(3)]),
        |_, v| sum(&v.0) + sum(&v.1[0]),
    );
    assert_traced::<Bounded<RandomState>>(|m| Bounded(m.many(3)), |_, v| sum(&v.0));
    assert_traced::<AlsoHeld<Ptr, RandomState>>(
        |m| AlsoHeld(m.many(3), RandomState::new()),
        |_, v| sum(&v.0),
    );
}

#[test]
fn it_may_be_in_a_recursive_type_or_behind_an_alias() {
    type Set<T, S> = HashSet<T, S>;

    #[derive(Trace)]
    struct Tree<'gc, S: 'static>(
        IndexMap<u8, Link<'gc, Self>, S>,
        HashMap<u8, Self, S>,
        Leaf<'gc, S>,
    );

    #[derive(Trace)]
    struct Leaf<'gc, S: 'static>(Set<Ptr<'gc>, S>);

    assert_traced::<Tree<Foreign>>(
        |m| Tree(IndexMap::default(), HashMap::default(), Leaf(m.many(3))),
        |_, tree| sum(&tree.2.0),
    );
}

#[test]
fn it_may_be_an_associated_type() {
    trait Config {
        type Hasher;
    }

    impl Config for Foreign {
        type Hasher = Self;
    }

    #[derive(Trace)]
    struct Table<'gc, C: Config>(HashSet<Ptr<'gc>, C::Hasher>);

    assert_traced::<Table<Foreign>>(|m| Table(m.many(3)), |_, table| sum(&table.0));
}
