//! At least 80% of the limit is usable.

use std::iter;

use chromagc::Trace;

use super::buffer;
use crate::support::{KIB, MIB, builder, collectors, litter};

#[test]
fn objects_of_any_size_fill_the_limit() {
    // Each is just too big for some number of them to share a page, or for one to fit in a run.
    let sizes = [KIB, 33 * KIB, 52 * KIB, 64 * KIB, 86 * KIB, 128 * KIB, 256 * KIB, 520 * KIB, MIB];
    for (collector, size) in collectors::freeing().flat_map(|it| sizes.map(|size| (it, size))) {
        let heap = builder(collector, 16 * MIB).build().unwrap();
        let kept: Vec<_> = iter::from_fn(|| buffer(&heap, size).ok()).collect();
        assert!(
            kept.len() * size >= 16 * MIB / 5 * 4,
            "{collector}: {} of {size} bytes",
            kept.len()
        );
    }
}

#[test]
fn small_pinned_buffers_among_garbage_fill_it_too() {
    // No buffer quite fits where as much garbage has been, which is the worst case.
    let cases = [(4 * KIB, 16 * KIB), (KIB, KIB), (4 * KIB, 4 * KIB), (16 * KIB, 40 * KIB)];
    for (collector, (size, garbage)) in
        collectors::freeing().flat_map(|it| cases.map(|case| (it, case)))
    {
        let heap = builder(collector, 8 * MIB).build().unwrap();
        let connect = || {
            heap.scope(|s| {
                litter(s, garbage)?;
                s.try_alloc_slice(iter::repeat_n(0_u8, size)).map(|buffer| s.pin(&buffer))
            })
        };
        let pins: Vec<_> = iter::from_fn(|| connect().ok()).collect();
        assert!(pins.len() * size >= 8 * MIB / 5 * 4, "{collector}: {} of {size}", pins.len());
    }
}

#[derive(Trace)]
#[repr(align(16384))]
struct Aligned([u8; 16 * KIB]);

#[test]
fn a_page_that_gives_back_its_end_keeps_all_of_its_object() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 16 * MIB).build().unwrap();
        let aligned =
            heap.scope(|s| s.root(&s.alloc_slice((0..10).map(|_| Aligned([7; 16 * KIB])))));
        let _filler = buffer(&heap, 9 * MIB).unwrap();
        (0..3).for_each(|_| heap.collect());
        heap.scope(|s| assert!(aligned.get(s).iter().all(|it| it.0 == [7; 16 * KIB])));
    }
}
