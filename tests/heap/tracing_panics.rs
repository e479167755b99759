//! A hand-written `Trace` that breaks its duty not to panic, on a thread of the program.

#![expect(unsafe_code, reason = "no safe program can panic while it is traced")]

use std::cell::Cell;

use chromagc::{Breakpoint, Gc, GcLock, Rebrand, Trace, Tracer};

use crate::support::{Drops, MIB, OnDrop, builder, churn, collectors, panic_message};

thread_local! {
    static ARMED: Cell<bool> = const { Cell::new(false) };
}

struct Faulty<'gc>(Gc<'gc, OnDrop>, Gc<'gc, OnDrop>);

// SAFETY: it visits both pointers in place. The test arms it only for a lock's first write.
unsafe impl<'gc> Trace<'gc> for Faulty<'gc> {
    fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
        tracer.visit(&self.0);
        assert!(!ARMED.replace(false), "on purpose");
        tracer.visit(&self.1);
    }
}

// SAFETY: its one brand is replaced.
unsafe impl Rebrand for Faulty<'_> {
    type At<'gc> = Faulty<'gc>;
}

#[test]
fn lock_whose_preparation_panics_is_free_and_is_visited_again() {
    for collector in collectors::matching(collectors::relocates_concurrently) {
        let heap = builder(collector, 64 * MIB).gc_threads(0).verify(true).build().unwrap();
        let drops = Drops::default();
        let lock = heap.scope(|s| {
            s.root(&s.alloc(GcLock::new(Faulty(s.alloc(drops.token()), s.alloc(drops.token())))))
        });
        let hold = heap.hold_at(Breakpoint::YoungStarted);
        let hold = hold.or_else(|| heap.hold_at(Breakpoint::MarkStarted)).unwrap();
        heap.scope(|s| {
            let lock = lock.get(s);
            ARMED.set(true);
            assert_eq!(panic_message(|| drop(lock.write(s))), "on purpose");
            assert!(lock.try_read(s).is_some());
        });
        drop(hold);
        churn(&heap, 16 * MIB);
        heap.collect();
        assert_eq!(drops.alive(), 2);
    }
}
