//! Formatting graphs.

use chromagc::{Gc, GcLock, Link, Trace};

use crate::support::{Node, collectors, heap};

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
