//! A pointer in a collection of another crate survives collection.

use crate::containers::{MANY, Seeded};
use crate::support::{Ptr, assert_traced, sum};

#[test]
fn hashbrown_tables_are_traced() {
    use hashbrown::{HashMap, HashSet, HashTable};

    assert_traced::<HashMap<Ptr, Ptr>>(|m| m.pairs(MANY), |_, v| sum(v.keys().chain(v.values())));
    assert_traced::<HashSet<Ptr>>(|m| m.many(MANY), |_, v| sum(v));
    assert_traced::<(HashMap<u8, u8, Seeded>, HashSet<u8, Seeded>)>(
        |m| (HashMap::with_hasher(Seeded(m.ptr())), HashSet::with_hasher(Seeded(m.ptr()))),
        |_, v| sum([&v.0.hasher().0, &v.1.hasher().0]),
    );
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
    assert_traced::<(IndexMap<u8, u8, Seeded>, IndexSet<u8, Seeded>)>(
        |m| (IndexMap::with_hasher(Seeded(m.ptr())), IndexSet::with_hasher(Seeded(m.ptr()))),
        |_, v| sum([&v.0.hasher().0, &v.1.hasher().0]),
    );
}

#[test]
fn a_smallvec_is_traced_inline_and_spilled() {
    for count in [3, MANY] {
        assert_traced::<smallvec::SmallVec<[Ptr; 3]>>(|m| m.many(count), |_, v| sum(v));
    }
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
