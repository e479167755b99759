//! `#[trace(owns = f)]` counts what `f` says, and survives whatever `f` does.

use chromagc::{Collector, Gc, GcLock, Heap, Trace};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

const MIB: usize = 1 << 20;

/// A type of another crate, which has no `Trace`.
struct Foreign(Vec<u8>);

impl Foreign {
    fn new(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes))
    }

    fn bytes(&self) -> usize {
        self.0.capacity()
    }
}

fn heaps() -> impl Iterator<Item = Heap> {
    let build = |&it| Heap::builder().collector(it).max_heap(16 * MIB).verify(true).build();
    Collector::ALL.iter().inspect(|it| println!("collector: {it}")).map(build).map(Result::unwrap)
}

fn freeing_heaps() -> impl Iterator<Item = Heap> {
    heaps().filter(|heap| heap.collector().constraints().frees)
}

/// What the reachable objects own, in whole MiB.
fn owned(heap: &Heap) -> usize {
    heap.census().types().iter().map(|it| it.owned_bytes).sum::<usize>() / MIB
}

#[test]
fn every_spelling_counts() {
    macro_rules! define {
        ($name:ident, $owns:expr) => {
            #[derive(Trace)]
            struct $name(#[trace(owns = $owns)] Foreign);
        };
    }
    define!(Defined, |it| it.bytes());

    #[derive(Trace)]
    enum Owner<'gc, T: Sync + 'static> {
        Path(#[trace(owns = Foreign::bytes)] Foreign, Gc<'gc, u8>),
        Closure(
            #[trace(owns = |it| it.try_lock().map_or(0, |it| it.bytes()), skip)] Mutex<Foreign>,
        ),
        Generic(#[trace(skip, owns = Self::bytes)] Vec<T>),
        Shared(#[trace(owns = |it: &Arc<[u8]>| it.len())] Arc<[u8]>),
        Defined(Defined),
    }

    impl<T: Sync> Owner<'_, T> {
        fn bytes(elements: &Vec<T>) -> usize {
            elements.capacity() * size_of::<T>()
        }
    }

    for heap in heaps() {
        let _root = heap.scope(|s| {
            assert!(s.try_alloc(Defined(Foreign::new(32 * MIB))).is_err());
            s.root(&s.alloc(vec![
                Owner::Path(Foreign::new(MIB), s.alloc(1)),
                Owner::Closure(Mutex::new(Foreign::new(MIB))),
                Owner::Generic(Vec::<u8>::with_capacity(MIB)),
                Owner::Shared(vec![0; MIB].into()),
                Owner::Defined(Defined(Foreign::new(MIB))),
            ]))
        });
        heap.collect();
        assert_eq!((owned(&heap), heap.stats().owned_bytes / MIB), (5, 5));
    }
}

#[test]
fn a_type_with_nothing_else_to_trace_counts_inside_containers() {
    #[derive(Trace)]
    struct Image(u32, #[trace(owns = Foreign::bytes)] Foreign);

    let heap = Heap::new();
    let image = || Image(0, Foreign::new(MIB));
    let _root = heap.scope(|s| s.root(&s.alloc((vec![image()], GcLock::new(image())))));
    assert_eq!(owned(&heap), 2);
}

/// Its `owns` function does what the test says, once the test has said it.
#[derive(Trace, Default)]
struct Scripted(#[trace(owns = Script::run)] Arc<Script>);

type Action = Box<dyn FnMut() -> usize + Send>;

#[derive(Default)]
struct Script {
    action: Mutex<Option<Action>>,
    runs: AtomicUsize,
}

impl Script {
    fn set(&self, action: impl FnMut() -> usize + Send + 'static) {
        *self.action.lock().unwrap_or_else(|it| it.into_inner()) = Some(Box::new(action));
    }

    fn run(this: &Arc<Self>) -> usize {
        this.runs.fetch_add(1, Relaxed);
        this.action.lock().unwrap_or_else(|it| it.into_inner()).as_mut().map_or(0, |it| it())
    }
}

/// Has `script` run in an allocation, a write, a collection and a census. Returns what that found.
fn run_everywhere(heap: &Heap, script: &Arc<Script>) -> usize {
    let mut runs = script.runs.load(Relaxed);
    let mut assert_ran = || {
        let before = std::mem::replace(&mut runs, script.runs.load(Relaxed));
        assert!(runs > before, "the function was not called");
    };
    let root = heap.scope(|s| s.root(&s.alloc(GcLock::new(Scripted(script.clone())))));
    assert_ran();
    heap.scope(|s| drop(root.get(s).write(s)));
    assert_ran();
    heap.collect();
    assert_ran();
    owned(heap)
}

#[test]
fn a_panic_counts_as_nothing() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic::resume_unwind(Box::new(()));
        }
    }

    for heap in freeing_heaps() {
        let script = Arc::<Script>::default();
        script.set(|| panic::resume_unwind(Box::new(Bomb)));
        assert_eq!(run_everywhere(&heap, &script), 0);
        script.set(|| MIB);
        assert_eq!(run_everywhere(&heap, &script), 1);
    }
}

#[test]
fn using_a_heap_panics_instead_of_waiting() {
    let uses: [fn(&Heap); 6] = [
        |heap| heap.scope(|_| ()),
        |_| Heap::new().scope(|_| ()),
        |heap| heap.collect(),
        |heap| _ = heap.step(Duration::ZERO),
        |heap| _ = heap.census(),
        |heap| _ = heap.resource(0).charge(1),
    ];
    for heap in freeing_heaps() {
        for use_it in uses {
            let (script, refusals) = (Arc::<Script>::default(), Arc::new(AtomicUsize::new(0)));
            let (handle, refused) = (heap.clone(), refusals.clone());
            script.set(move || {
                let error = panic::catch_unwind(AssertUnwindSafe(|| use_it(&handle))).unwrap_err();
                assert!(error.downcast_ref::<&str>().unwrap().contains("`owns` function"));
                // Reading the figures waits for nothing, so it works.
                assert!(handle.stats().owned_bytes < MIB);
                refused.fetch_add(1, Relaxed);
                0
            });
            run_everywhere(&heap, &script);
            heap.collect();
            assert_eq!(refusals.load(Relaxed), script.runs.load(Relaxed));
        }
    }
}

#[test]
fn dropping_the_last_handle_of_a_heap_runs_no_destructor_in_the_collector() {
    for heap in freeing_heaps() {
        let (script, witness) = (Arc::<Script>::default(), Arc::new(()));
        let mut other = Some(Heap::new());
        other.as_ref().unwrap().scope(|s| _ = s.alloc(witness.clone()));
        let _root = heap.scope(|s| s.root(&s.alloc(Scripted(script.clone()))));
        script.set(move || other.take().map_or(0, |_| 0));
        heap.collect();
        assert!(script.runs.load(Relaxed) > 1);
        assert_eq!(Arc::strong_count(&witness), 2);
    }
}

#[test]
fn absurd_and_changing_answers_leave_the_heap_usable() {
    for heap in freeing_heaps() {
        let script = Arc::<Script>::default();
        let make = || Scripted(script.clone());
        let roots: Vec<_> = heap.scope(|s| (0..100).map(|_| s.root(&s.alloc(make()))).collect());
        let locked = heap.scope(|s| s.root(&s.alloc(GcLock::new(make()))));
        let mut answers =
            [usize::MAX, 0, usize::MAX / 2 + 1, 1, usize::MAX / 2].into_iter().cycle();
        script.set(move || answers.next().unwrap());
        for _ in 0..3 {
            heap.scope(|s| (0..7).for_each(|_| drop(locked.get(s).write(s))));
            heap.collect();
        }
        drop((roots, locked));
        heap.collect();
        assert_eq!((Arc::strong_count(&script), heap.stats().owned_bytes), (1, 0));
        heap.scope(|s| assert!(s.try_alloc(vec![0_u8; 8 * MIB]).is_ok()));
    }
}

#[test]
fn a_function_may_change_its_field_while_objects_move() {
    #[derive(Trace, Default)]
    struct Restless(#[trace(owns = reallocate)] Mutex<Box<u64>>);

    fn reallocate(field: &Mutex<Box<u64>>) -> usize {
        if let Ok(mut number) = field.try_lock() {
            let copy = Box::new(**number);
            drop(std::mem::replace(&mut *number, copy));
        }
        size_of::<u64>()
    }

    for &collector in Collector::ALL.iter().filter(|it| it.constraints().frees) {
        let heap = Heap::builder().collector(collector).stress(2).verify(true).build().unwrap();
        let mut roots = Vec::new();
        for round in 0..100 {
            heap.scope(|s| {
                roots.push((round, s.root(&s.alloc(Restless::default()))));
                for (born, root) in &roots {
                    let object = root.get(s);
                    let mut number = object.0.lock().unwrap();
                    assert_eq!(**number, round - born);
                    **number += 1;
                }
            });
            if round % 7 == 0 {
                assert!(heap.census().types()[0].owned_bytes > 0);
            }
        }
    }
}
