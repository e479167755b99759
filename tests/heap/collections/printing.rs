//! `Debug` for the collections, which has no scope.

use std::fmt::{self, Write};
use std::ops::ControlFlow::{Break, Continue};
use std::sync::mpsc;
use std::thread;

use chromagc::{Gc, GcLock, GcMap, GcOnce, GcVec, Scope, Trace};

use crate::support::{MIB, builder, collectors, heap, verified};

#[test]
fn contents_show_as_those_of_std_do() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let root = heap.scope(|s| {
            let (vec, map) = (GcVec::new(), GcMap::new());
            assert_eq!(format!("{vec:?} {map:?}"), "[] {}");
            vec.extend(s, (0..100).map(|number| s.alloc(number)));
            map.insert(s, s.alloc_str("a"), 10);
            map.insert(s, s.alloc_str("b"), 11);
            assert_eq!(format!("{vec:#x?}"), format!("{:#x?}", Vec::from_iter(0..100)));
            s.root(&s.alloc((vec, map)))
        });
        heap.collect();
        heap.scope(|s| {
            let both = Gc::as_ref(&root.get(s));
            let expected = format!(r#"({:?}, {{"a": 10, "b": 11}})"#, Vec::from_iter(0..100));
            assert_eq!(format!("{both:?}"), expected);
            let lent = thread::scope(|threads| threads.spawn(|| format!("{both:?}")).join());
            assert_eq!(lent.unwrap(), expected);
        });
    }
}

#[test]
fn what_is_being_changed_shows_as_locked() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let (vec, map) = (s.alloc(GcVec::new()), s.alloc(GcMap::new()));
            vec.extend(s, 0..10);
            map.insert(s, 1, 2);
            assert_eq!(vec.update(s, 0, |_| format!("{vec:?}")).unwrap(), "[<locked>, 8, 9]");
            assert_eq!(map.update(s, &1, |_| format!("{map:?}")).unwrap(), "{<locked>}");
            vec.retain(s, |_| format!("{vec:?}") == "[<locked>]");
            assert_eq!(vec.len(), 10);
            let outer = s.alloc(GcLock::new(GcVec::new()));
            let guard = outer.write(s);
            guard.push(s, 7);
            assert_eq!(format!("{guard:?}"), "[7]");
        });
    }
}

#[test]
fn another_thread_than_a_local_heaps_gets_the_length() {
    for collector in collectors::all() {
        builder(collector, 64 * MIB).build_local().unwrap().scope(|s| {
            let vec = GcVec::new();
            vec.push(s, 7);
            let lent = thread::scope(|threads| threads.spawn(|| format!("{vec:?}")).join());
            assert_eq!([format!("{vec:?}"), lent.unwrap()], ["[7]", "GcVec { len: 1, .. }"]);
        });
    }
}

#[derive(Debug, Trace)]
enum Value<'gc> {
    Shared(Gc<'gc, Self>),
    Text(Gc<'gc, str>),
    List(GcVec<'gc, Self>),
    Table(GcMap<'gc, usize, Self>),
    Lazy(GcOnce<'gc, (Self, Self)>),
}

impl<'gc> Value<'gc> {
    fn empty(kind: usize) -> Self {
        match kind {
            0 => Self::List(GcVec::new()),
            1 => Self::Table(GcMap::new()),
            _ => Self::Lazy(GcOnce::new()),
        }
    }

    fn fill(&self, s: Scope<'gc>, [a, b]: [Self; 2]) {
        match self {
            Self::List(list) => list.extend(s, [a, b]),
            Self::Table(table) => _ = (table.insert(s, 0, a), table.insert(s, 1, b)),
            Self::Lazy(cell) => cell.set(s, (a, b)).unwrap(),
            _ => unreachable!(),
        }
    }
}

/// Fails as soon as the text passes `limit` bytes, since it might never end.
fn text_within(value: &impl fmt::Debug, limit: usize) -> String {
    struct Room(String, usize);

    impl Write for Room {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() <= self.1 { Ok(()) } else { Err(fmt::Error) }
        }
    }

    let mut room = Room(String::new(), limit);
    write!(room, "{value:?}").expect("the text is short");
    room.0
}

#[test]
fn cyclic_shared_and_deep_graphs_take_linear_text() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let text = || Value::Text(s.alloc_str("end"));
            for kind in 0..3 {
                let ring = s.alloc(Value::empty(kind));
                ring.fill(s, [Value::Shared(ring.clone()), text()]);
                assert_eq!(text_within(&*ring, 100).matches("end").count(), 1);

                let forks = (0..50).fold(s.alloc(text()), |next, _| {
                    let fork = s.alloc(Value::empty(kind));
                    fork.fill(s, [next.clone(), next].map(Value::Shared));
                    fork
                });
                assert!(text_within(&forks, 10_000).contains("end"));

                let nest = (0..5000).fold(text(), |inner, _| {
                    let outer = Value::empty(kind);
                    outer.fill(s, [inner, text()]);
                    outer
                });
                assert!(text_within(&nest, 10_000).contains(".."));
            }
            let (vec, long) = (GcVec::new(), s.alloc_str(&"x".repeat(10_000)));
            vec.extend(s, vec![long; 1000]);
            assert!(text_within(&vec, 20_000).len() > 10_000);
        });
    }
}

#[test]
fn loop_that_prints_still_frees_its_garbage() {
    for collector in collectors::all() {
        verified(collector, 8 * MIB).scope(|s| {
            let vec = s.alloc(GcVec::<Gc<[u32; 256]>>::new());
            let () = s.repeat((0_u32, vec), |s, (turn, vec)| {
                vec.push(s, s.alloc([turn; 256]));
                assert!(format!("{:?}", vec).starts_with(&format!("[[{turn}, ")));
                (0..20).for_each(|_| _ = s.alloc([0_u8; 1000]));
                vec.clear(s);
                if turn < 1000 { Continue((turn + 1, vec)) } else { Break(()) }
            });
        });
    }
}

#[test]
fn inner_scope_moves_no_piece_that_another_thread_is_printing() {
    /// Stops at the first element, until it is told to go on.
    struct Slow(String, Option<(mpsc::Sender<()>, mpsc::Receiver<()>)>);

    impl Write for Slow {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            if let Some((stopped, resumed)) = self.1.take_if(|_| text != "[") {
                stopped.send(()).unwrap();
                _ = resumed.recv();
            }
            self.0.write_str(text)
        }
    }

    for collector in collectors::all() {
        let heap = builder(collector, 64 * MIB).verify(true).stress(1 << 30).build().unwrap();
        heap.scope(|s| {
            let vec = s.alloc(GcVec::<u64>::new());
            let ((stop, stopped), (resume, resumed)) = (mpsc::channel(), mpsc::channel());
            let (mut printing, lent) = (Some(Slow(String::new(), Some((stop, resumed)))), &*vec);
            let text = thread::scope(|threads| {
                let mut printer = None;
                let () = s.inner(vec.clone(), |s, vec| {
                    s.alloc([u64::MAX; 100]);
                    vec.extend(s, 0..5);
                    let mut slow = printing.take().unwrap();
                    printer =
                        Some(threads.spawn(move || write!(slow, "{lent:?}").map(|()| slow.0)));
                    stopped.recv().unwrap();
                });
                s.alloc([u64::MAX; 200]);
                drop(resume);
                printer.unwrap().join().unwrap()
            });
            assert_eq!(text.unwrap(), "[0, 1, 2, 3, 4]");
        });
    }
}
