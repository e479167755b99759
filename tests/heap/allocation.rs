//! Objects of unusual alignment, length and depth.

use std::panic::{self, AssertUnwindSafe};
use std::thread;

use chromagc::{Gc, Link, Trace};

use crate::support::{
    Drops, KIB, List, MIB, address, builder, churn, collectors, heap, panic_message,
};

#[derive(Trace)]
#[repr(align(4096))]
struct PageAligned<'gc>(Gc<'gc, usize>);

#[derive(Trace)]
#[repr(align(256))]
struct AlignedNothing;

#[test]
fn alignment_holds_wherever_objects_move() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let mut roots: Vec<_> = heap.scope(|s| {
            let group = |index: usize| {
                let aligned = || PageAligned(s.alloc(index));
                s.alloc_str(&"x".repeat(index));
                let sized = (s.alloc(aligned()), s.alloc(AlignedNothing));
                let slices =
                    (s.alloc_slice([aligned(), aligned()]), s.alloc_slice([AlignedNothing]));
                (index, s.root(&s.alloc((sized, slices))))
            };
            (0..256).map(group).collect()
        });
        for round in 1..5 {
            heap.scope(|s| {
                for (index, root) in &roots {
                    let ((single, nothing), (several, nothings)) = Gc::as_ref(&root.get(s));
                    for value in several.iter().chain([&**single]) {
                        assert_eq!((address(value) % 4096, *value.0), (0, *index));
                    }
                    assert_eq!([address(&**nothing) % 256, address(&nothings[0]) % 256], [0, 0]);
                }
            });
            roots.retain(|(index, _)| index % (1 << round) == 0);
            churn(&heap, 8 * MIB);
            heap.collect();
        }
    }
}

#[test]
fn empty_objects_keep_distinct_identities() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let root = heap.scope(|s| {
            let empties = (0..100).map(|_| (s.alloc(()), s.alloc_str("")));
            s.root(&s.alloc_slice(empties))
        });
        let ids = || -> Vec<_> {
            heap.scope(|s| root.get(s).iter().flat_map(|(a, b)| [Gc::id(a), Gc::id(b)]).collect())
        };
        let mut before = ids();
        heap.collect();
        assert_eq!(ids(), before);
        before.sort_unstable();
        before.dedup();
        assert_eq!(before.len(), 200);
    }
}

/// Claims a length, whatever it yields.
struct Liar<I>(I, usize);

impl<I: Iterator> Iterator for Liar<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.1, Some(self.1))
    }
}

impl<I: Iterator> ExactSizeIterator for Liar<I> {}

#[test]
fn iterator_that_lies_about_its_length_does_no_harm() {
    for collector in collectors::freeing() {
        for (claimed, actual) in [(10, 3), (3, 10), (0, 5), (5, 0), (100_000, 7)] {
            let (heap, drops) = (heap(collector), Drops::default());
            // A panic and a slice of what was yielded are both harmless.
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
                heap.scope(|s| {
                    let items = (0..actual).map(|index| (s.alloc(index), drops.token()));
                    s.root(&s.alloc_slice(Liar(items, claimed)))
                })
            }));
            heap.collect();
            if let Ok(root) = outcome {
                let values: Vec<usize> =
                    heap.scope(|s| root.get(s).iter().map(|it| *it.0).collect());
                assert!(values.len() <= actual && values.iter().copied().eq(0..values.len()));
                assert_eq!(drops.alive(), values.len());
            }
            heap.collect();
            assert_eq!(drops.alive(), 0, "claimed {claimed}, yielded {actual}");
        }
    }
}

#[test]
fn iterator_that_panics_halfway_leaks_nothing() {
    for collector in collectors::freeing() {
        for len in [10, 40_000] {
            let (heap, drops) = (heap(collector), Drops::default());
            let neighbors = heap.scope(|s| {
                let before = s.alloc(1_u64);
                let item = |index| {
                    assert!(index < len / 2, "on purpose");
                    (s.alloc(drops.token()), drops.token())
                };
                assert_eq!(panic_message(|| s.alloc_slice((0..len).map(item))), "on purpose");
                [before, s.alloc(2)].map(|number| s.root(&number))
            });
            heap.collect();
            assert_eq!(drops.alive(), 0);
            assert_eq!(heap.scope(|s| neighbors.map(|root| *root.get(s))), [1, 2]);
        }
    }
}

#[test]
fn length_that_overflows_is_out_of_memory() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            // In bytes, these wrap to a small size, or do so once a header or padding is added.
            for len in [usize::MAX, usize::MAX / 8 + 2, usize::MAX / 8, usize::MAX / 16] {
                assert!(s.try_alloc_slice((0..len).map(|_| 0_u64)).is_err(), "length {len}");
            }
            assert!(s.try_alloc_slice((0..usize::MAX).map(|_| 0_u8)).is_err());
            assert_eq!(*s.alloc_slice([1_u8, 2]), [1, 2]);
        });
    }
}

const TEN_MILLION: usize = 10_000_000;

#[test]
#[ignore = "slow; CI runs it"]
fn list_of_ten_million_nodes_is_collected_on_a_small_stack() {
    for collector in collectors::all() {
        let on_small_stack = thread::Builder::new().stack_size(128 * KIB).spawn(move || {
            let heap = builder(collector, 1024 * MIB).build().unwrap();
            let list = List::new(&heap, TEN_MILLION);
            heap.collect();
            list.check(&heap);
        });
        on_small_stack.unwrap().join().unwrap();
    }
}

#[test]
#[ignore = "slow; CI runs it"]
fn array_of_ten_million_pointers_is_traced_to_its_end() {
    for collector in collectors::all() {
        let heap = builder(collector, 1024 * MIB).build().unwrap();
        let array = heap.scope(|s| {
            let common = s.alloc(usize::MAX);
            s.root(&s.alloc_slice((0..TEN_MILLION).map(|_| Link::new(common.clone()))))
        });
        heap.collect();
        let is_special = |index: usize| index % 1000 == 999;
        for index in (0..TEN_MILLION).filter(|&index| is_special(index)) {
            heap.scope(|s| array.get(s)[index].set(s, s.alloc(index)));
        }
        churn(&heap, 64 * MIB);
        heap.collect();
        heap.scope(|s| {
            for (index, link) in array.get(s).iter().enumerate() {
                let expected = if is_special(index) { index } else { usize::MAX };
                assert_eq!(link.get_ref(), Some(&expected));
            }
        });
    }
}

#[test]
fn value_that_owns_a_long_chain_of_boxes_needs_no_deep_stack() {
    #[derive(chromagc::Trace)]
    struct Chain(Option<Box<Chain>>);
    impl Drop for Chain {
        fn drop(&mut self) {
            while let Some(mut next) = self.0.take() {
                self.0 = next.0.take();
            }
        }
    }

    for collector in collectors::freeing() {
        let heap = heap(collector);
        let chain = (0..200_000).fold(Chain(None), |rest, _| Chain(Some(Box::new(rest))));
        let _root = heap.scope(|s| s.root(&s.alloc(chain)));
        heap.collect();
        // Each box counts as the allocator's smallest block.
        assert_eq!(heap.stats().owned_bytes, 200_000 * 32);
    }
}
