//! A hand-written `Trace` that breaks its duty not to panic, on a thread of the program.

#![expect(unsafe_code, reason = "no safe program can panic while it is traced")]

use std::cell::Cell;
use std::ops::ControlFlow::{Break, Continue};

use chromagc::{Breakpoint, Gc, GcLock, Rebrand, Trace, Tracer};

use crate::support::{Drops, MIB, OnDrop, builder, churn, collectors, panic_message};

thread_local! {
    static ARMED: Cell<bool> = const { Cell::new(false) };
}

struct Faulty<'gc>(Gc<'gc, OnDrop>, Gc<'gc, OnDrop>);

// SAFETY: it visits both pointers in place. The tests arm it only for this thread's own tracing.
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

#[test]
fn a_loop_still_collects_after_tracing_a_result_has_panicked() {
    for collector in collectors::freeing() {
        let drops = Drops::default();
        let heap = builder(collector, 8 * MIB).build().unwrap();
        let token = heap.scope(|s| s.root(&s.alloc(drops.token())));
        heap.scope(|s| {
            s.repeat::<_, ()>((0, token.get(s)), |s, (turn, token)| {
                (0..if turn == 0 { 600 } else { 4 }).for_each(|_| _ = s.alloc([0_u64; 8]));
                if turn == 0 {
                    ARMED.set(true);
                    let fail = || -> Faulty {
                        s.inner(token.clone(), |s, token| {
                            s.alloc(0_u64);
                            Faulty(token.clone(), token)
                        })
                    };
                    assert_eq!(panic_message(fail), "on purpose");
                }
                if turn < 200_000 { Continue((turn + 1, token)) } else { Break(()) }
            })
        });
    }
}

#[test]
fn a_write_ends_although_tracing_the_contents_panics() {
    for collector in collectors::all() {
        let (drops, heap) = (Drops::default(), builder(collector, 64 * MIB).build().unwrap());
        let lock = heap.scope(|s| {
            s.root(&s.alloc(GcLock::new(Faulty(s.alloc(drops.token()), s.alloc(drops.token())))))
        });
        heap.scope(|s| {
            s.inner::<_, ()>(lock.get(s), |s, lock| {
                let _guard = lock.write(s);
                ARMED.set(true);
            });
            assert!(!ARMED.replace(false), "nothing was traced");
            assert!(lock.get(s).try_write(s).is_some());
        });
    }
}
