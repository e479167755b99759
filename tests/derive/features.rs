//! A pointer in a collection of another crate survives collection.

use crate::containers::MANY;
use crate::support::{Ptr, assert_traced, sum};

#[test]
fn hashbrown_tables_are_traced() {
    use hashbrown::{HashMap, HashSet, HashTable};

    assert_traced::<HashMap<Ptr, Ptr>>(|m| m.pairs(MANY), |_, v| sum(v.keys().chain(v.values())));
    assert_traced::<HashSet<Ptr>>(|m| m.many(MANY), |_, v| sum(v));
    assert_traced::<HashTable<Ptr>>(
        |m| {
            let mut table = HashTable::new();
            table.insert_unique(0, m.ptr(), |_| 0);
            table
        },
        |_, v| sum(v),
    );
}

#[test]
fn indexmap_tables_are_traced() {
    use indexmap::{IndexMap, IndexSet};

    assert_traced::<IndexMap<Ptr, Ptr>>(|m| m.pairs(MANY), |_, v| sum(v.keys().chain(v.values())));
    assert_traced::<IndexSet<Ptr>>(|m| m.many(MANY), |_, v| sum(v));
}

#[test]
fn a_smallvec_is_traced_inline_and_spilled() {
    for count in [3, MANY] {
        assert_traced::<smallvec::SmallVec<[Ptr; 3]>>(|m| m.many(count), |_, v| sum(v));
    }
}

#[test]
fn an_arrayvec_is_traced_up_to_its_length() {
    use arrayvec::{ArrayString, ArrayVec};

    assert_traced::<(ArrayVec<Ptr, MANY>, ArrayString<4>)>(
        |m| (m.many(MANY - 1), ArrayString::new()),
        |_, v| sum(&v.0),
    );
}

#[test]
fn a_thin_vec_is_traced() {
    assert_traced::<thin_vec::ThinVec<Ptr>>(|m| m.many(MANY), |_, v| sum(v));
}

#[test]
fn both_sides_of_an_either_are_traced() {
    use either::Either::{self, Left, Right};

    assert_traced::<(Vec<Either<Ptr, u8>>, Vec<Either<u8, Ptr>>)>(
        |m| (vec![Left(m.ptr())], vec![Right(m.ptr())]),
        |_, v| sum(v.0[0].as_ref().left()) + sum(v.1[0].as_ref().right()),
    );
}

#[test]
fn an_fx_hasher_may_be_a_field() {
    use rustc_hash::{FxBuildHasher, FxHashSet};

    assert_traced::<(FxHashSet<Ptr>, FxBuildHasher)>(
        |m| (m.many(MANY), FxBuildHasher),
        |_, v| sum(&v.0),
    );
}

#[test]
fn slot_maps_are_traced() {
    use slotmap::{DefaultKey, DenseSlotMap, SecondaryMap, SlotMap, SparseSecondaryMap};

    slotmap::new_key_type! {
        #[derive(chromagc::Trace)]
        struct Key;
    }

    #[derive(chromagc::Trace, Default)]
    struct Maps<'gc> {
        keys: Vec<Key>,
        plain: SlotMap<Key, Ptr<'gc>>,
        dense: DenseSlotMap<DefaultKey, Ptr<'gc>>,
        secondary: SecondaryMap<Key, Ptr<'gc>>,
        sparse: SparseSecondaryMap<Key, Ptr<'gc>>,
    }

    assert_traced::<Maps>(
        |m| {
            let mut maps = Maps::default();
            for _ in 0..MANY {
                let key = maps.plain.insert(m.ptr());
                maps.dense.insert(m.ptr());
                maps.secondary.insert(key, m.ptr());
                maps.sparse.insert(key, m.ptr());
                maps.keys.push(key);
            }
            maps
        },
        |_, maps| {
            let by_key = |&key| [&maps.plain[key], &maps.secondary[key], &maps.sparse[key]];
            sum(maps.keys.iter().flat_map(by_key).chain(maps.dense.values()))
        },
    );
}
