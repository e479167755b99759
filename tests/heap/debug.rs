//! Formatting graphs.

use std::cell::RefCell;
use std::fmt::{self, Write};
use std::sync::mpsc;
use std::thread;

use chromagc::{ById, Gc, GcLock, Link, Trace};

use crate::support::{List, Node, collectors, heap};

#[derive(Debug, Trace)]
struct Person<'gc> {
    name: String,
    friends: GcLock<'gc, Vec<Gc<'gc, Self>>>,
}

#[test]
fn ring_of_links_shows_each_node_once() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let first = s.alloc(Node { value: 111, next: Link::empty() });
            first.next.set(s, s.alloc(Node { value: 222, next: Link::new(first.clone()) }));
            for text in [format!("{first:?}"), format!("{first:#?}")] {
                let counts = ["value: 111", "value: 222"].map(|it| text.matches(it).count());
                assert_eq!(counts, [1, 1], "{text}");
            }
        });
    }
}

#[test]
fn cycle_through_locks_ends_even_while_one_is_held() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let [ada, bob] = ["Ada", "Bob"]
                .map(|name| s.alloc(Person { name: name.into(), friends: GcLock::new(vec![]) }));
            ada.friends.write(s).extend([ada.clone(), bob.clone()]);
            bob.friends.write(s).push(ada.clone());
            let counts = |text: String| ["Ada", "Bob"].map(|name| text.matches(name).count());
            assert_eq!(counts(format!("{ada:?}")), [1, 1]);

            let _held = ada.friends.write(s);
            assert_eq!(counts(format!("{ada:?}")), [1, 0]);
        });
    }
}

/// Fails as soon as the text passes `limit` bytes, since it might never end.
#[track_caller]
fn assert_shorter(text: fmt::Arguments<'_>, limit: usize) {
    struct Room(usize);

    impl Write for Room {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0 = self.0.checked_sub(text.len()).ok_or(fmt::Error)?;
            Ok(())
        }
    }

    assert!(Room(limit).write_fmt(text).is_ok(), "the text has over {limit} bytes");
}

#[test]
fn shared_objects_take_linear_text_through_every_kind_of_pointer() {
    #[derive(Debug, Trace)]
    enum Fork<'gc> {
        End,
        Plain([Gc<'gc, Self>; 2]),
        Links([Link<'gc, Self>; 2]),
        Locked(GcLock<'gc, Vec<ById<'gc, Self>>>),
        Slice(Gc<'gc, [Gc<'gc, Self>]>),
    }

    for collector in collectors::all() {
        heap(collector).scope(|s| {
            for kind in 0..4 {
                let top = (0..60).fold(s.alloc(Fork::End), |next, _| {
                    let both = [next.clone(), next];
                    s.alloc(match kind {
                        0 => Fork::Plain(both),
                        1 => Fork::Links(both.map(Link::new)),
                        2 => Fork::Locked(GcLock::new(both.map(ById).into())),
                        _ => Fork::Slice(s.alloc_slice(both)),
                    })
                });
                assert_shorter(format_args!("{top:?}"), 10_000);
            }
            let long = s.alloc("x".repeat(10_000));
            assert_shorter(format_args!("{:?}", s.alloc(vec![long; 1000])), 20_000);
        });
    }
}

#[test]
fn short_shared_objects_show_each_time_with_the_options_given() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let pair = s.alloc((s.alloc(255), s.alloc(String::from("a"))));
            let all = s.alloc([pair.clone(), pair.clone(), pair]);
            assert_eq!(format!("{all:x?}"), r#"[(ff, "a"), (ff, "a"), (ff, "a")]"#);
        });
    }
}

#[test]
fn long_list_is_cut_short() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let list = List::new(&heap, 20_000);
        let text = heap.scope(|s| format!("{:?}", list.head(s).next));
        assert_eq!(text.matches("value").count(), 128);
    }
}

#[test]
fn destructor_of_a_thread_local_can_format() {
    struct Last(Box<dyn Fn()>);

    impl Drop for Last {
        fn drop(&mut self) {
            self.0();
        }
    }

    thread_local!(static LAST: RefCell<Option<Last>> = const { RefCell::new(None) });

    for collector in collectors::all() {
        let (heap, (sender, texts)) = (heap(collector), mpsc::channel());
        let print = move || {
            let text = heap.scope(|s| format!("{:?}", s.alloc(GcLock::new(Link::new(s.alloc(7))))));
            sender.send(text).unwrap();
        };
        let work = move || {
            // Locals are destroyed last to first, so this outlasts all that printing uses.
            LAST.set(Some(Last(Box::new(print))));
            LAST.with_borrow(|last| last.as_ref().unwrap().0());
        };
        thread::spawn(work).join().unwrap();
        assert_eq!(Vec::from_iter(texts), ["GcLock(Link(7))"; 2]);
    }
}
