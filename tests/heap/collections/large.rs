//! Elements of which only a few fit on the stack. Overflowing it ends the whole test process.

use std::thread;

use chromagc::{GcMap, GcVec, Heap, RootStack};

use crate::support::{KIB, MIB, builder, collectors};

/// Runs `test` with the stack that Rust gives a thread by default.
fn with_usual_stack(test: fn(&Heap)) {
    for collector in collectors::all() {
        let heap = builder(collector, 256 * MIB).build().unwrap();
        let thread = thread::Builder::new().stack_size(2 * MIB);
        thread.spawn(move || test(&heap)).unwrap().join().unwrap();
    }
}

/// Gives each call a frame of its own, so that the test's own copies do not add up.
#[inline(never)]
fn apart(step: impl FnOnce()) {
    step();
}

type Tile = [u8; 192 * KIB];

#[test]
fn vector_takes_large_elements() {
    with_usual_stack(|heap| {
        let root = heap.scope(|s| s.root(&s.alloc(GcVec::<Tile>::new())));
        heap.scope(|s| (0..10).for_each(|n| root.get(s).push(s, [n; _])));
        heap.collect();
        heap.scope(|s| {
            let vec = root.get(s);
            apart(|| assert!(matches!(vec.set(s, 1, [11; _]), [1, ..])));
            apart(|| assert!(matches!(vec.get(s, 1), Some([.., 11]))));
            apart(|| assert!(matches!(vec.pop(s), Some([.., 9]))));
            apart(|| assert!(matches!(vec.iter(s).next(), Some([.., 0]))));
        });
    });
}

#[test]
fn map_takes_large_keys_and_values() {
    type Half = [u8; 64 * KIB];

    with_usual_stack(|heap| {
        let root = heap.scope(|s| s.root(&s.alloc(GcMap::<Half, Half>::new())));
        heap.scope(|s| (0..9).for_each(|n| _ = root.get(s).insert(s, [n; _], [n; _])));
        heap.collect();
        heap.scope(|s| {
            let map = root.get(s);
            apart(|| assert!(matches!(map.insert(s, [1; _], [11; _]), Some([.., 1]))));
            apart(|| assert!(matches!(map.get(s, &[1; _]), Some([.., 11]))));
            apart(|| assert!(matches!(map.get_or_insert(s, [9; _], [19; _]), [.., 19])));
            apart(|| assert!(matches!(map.remove(s, &[0; _]), Some([.., 0]))));
            apart(|| assert!(matches!(map.get_index(s, 1), Some(([.., 1], [.., 11])))));
            apart(|| assert!(matches!(map.iter(s).next(), Some(([.., 9], [.., 19])))));
        });
    });
}

#[test]
fn root_stack_takes_large_values() {
    with_usual_stack(|heap| {
        let mut stack = heap.scope(|s| RootStack::<[u16; 24 * KIB]>::new(s));
        heap.scope(|s| {
            let mut stack = stack.open(s);
            apart(|| (0..1030).for_each(|n| stack.push([n; _])));
            apart(|| assert!(matches!(stack.set(0, [7; _]), [.., 0])));
            apart(|| assert!(matches!(stack.get(0), Some([.., 7]))));
            stack.truncate(100);
            apart(|| assert!(matches!(stack.pop(), Some([.., 99]))));
        });
    });
}
