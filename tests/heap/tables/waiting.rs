//! References that marking meets before their keys.

use chromagc::{Breakpoint, Ephemeron, Gc, Weak};

use super::quiet_heap;
use crate::support::{collectors, hold_at};

const COUNT: usize = 50_000;

#[test]
fn references_that_wait_count_as_a_few_percent_of_the_heap() {
    for collector in collectors::matching(|it| collectors::reaches(it, Breakpoint::MarkEnding)) {
        let heap = quiet_heap(collector);
        let (keys, _weak) = heap.scope(|s| {
            let keys: Vec<_> = (0..COUNT).map(|it| s.alloc(it)).collect();
            let weak: Vec<_> = keys.iter().map(|key| Weak::new(s, key)).collect();
            (s.root(&s.alloc(keys)), s.root(&s.alloc(weak)))
        });
        heap.collect();
        heap.collect();
        drop(keys);
        let before = heap.stats();
        let hold = hold_at(&heap, Breakpoint::MarkEnding);
        let added = heap.stats().table_bytes - before.table_bytes;
        assert!((1..before.used_bytes / 25).contains(&added), "{added} of {}", before.used_bytes);
        drop(hold);
        heap.collect();
        assert!(heap.stats().table_bytes < before.table_bytes + added / 2);
    }
}

/// The keys are neighbors, and each is reached only through the one before it, so all but the first
/// are marked after references have begun to wait for them.
#[test]
fn crowds_of_references_to_neighboring_keys_each_follow_their_own_key() {
    const KEYS: usize = 40;
    for collector in collectors::freeing() {
        let heap = quiet_heap(collector);
        let (_first, _chain, crowd) = heap.scope(|s| {
            let keys: Vec<Gc<'_, usize>> = (0..KEYS).map(|it| s.alloc(it)).collect();
            let link = |it: usize| Ephemeron::new(s, &keys[it], &keys[it + 2]);
            let chain: Vec<_> = (0..KEYS - 2).step_by(2).map(link).collect();
            let note = |it: usize| Ephemeron::new(s, &keys[it % KEYS], &s.alloc(it));
            let crowd: Vec<_> = (0..COUNT).map(note).collect();
            (s.root(&keys[0]), s.root(&s.alloc(chain)), s.root(&s.alloc(crowd)))
        });
        for _ in 0..2 {
            heap.collect();
            heap.scope(|s| {
                for (index, note) in crowd.get(s).iter().enumerate() {
                    let found = note.get(s).map(|(key, value)| (*key, *value));
                    assert_eq!(found, (index % 2 == 0).then_some((index % KEYS, index)));
                }
            });
        }
    }
}
