//! An outermost scope whose stores stay among its own objects takes its memory back as it ends.

use super::*;
use crate::support::wait_until;

#[test]
fn stores_among_its_own_objects_leave_nothing() {
    for heap in small() {
        for round in 0..TURNS {
            heap.scope(|s| {
                let (cell, vector) = (s.alloc(Cell::default()), s.alloc(GcVec::new()));
                let turns = if round % 100 == 0 { 300 } else { 1 };
                (0..turns).for_each(|turn| vector.push(s, fresh(s, turn)));
                s.alloc_slice((0..turns as usize * 50).map(|_| 0_u64));
                s.inner::<_, ()>(cell, |s, cell| *cell.write(s) = Some(fresh(s, 1)));
            });
        }
        assert!(heap.stats().committed_bytes <= 4 * MIB && heap.stats().moved_bytes == 0);
    }
}

#[test]
fn its_destructors_run_with_no_collection() {
    for heap in collectors::only(chromagc::Collector::Epsilon).map(|it| verified(it, 8 * MIB)) {
        let drops = Drops::default();
        (0..TURNS).for_each(|_| heap.scope(|s| _ = (garbage(s), s.alloc(drops.token()))));
        wait_until("most have been dropped", || drops.alive() < 300);
    }
}

#[test]
fn the_last_few_destructors_wait_for_a_collection_or_the_end() {
    for collector in collectors::freeing() {
        let (heap, drops) = (builder(collector, 8 * MIB).build_local().unwrap(), Drops::default());
        heap.scope(|s| _ = s.alloc(drops.token()));
        heap.collect();
        assert_eq!(drops.alive(), 0);
        heap.scope(|s| _ = s.alloc(drops.token()));
        drop(heap);
        assert_eq!(drops.alive(), 0);
    }
}
