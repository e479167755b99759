//! A pointer in any of std's containers survives collection.

use crate::support::{Ptr, assert_traced, sum};
use chromagc::Trace;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::hash::{Hash, Hasher};
use std::io::Cursor;
use std::num::{Saturating, Wrapping};
use std::ops::{Bound, ControlFlow, Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::Poll;
use std::{array, range, vec};

/// More than the collector traces in one step.
pub const MANY: usize = 700;

#[test]
fn both_sides_of_std_enums_are_traced() {
    assert_traced::<[Option<Ptr>; 2]>(|m| [None, Some(m.ptr())], |_, v| sum(v.iter().flatten()));
    assert_traced::<(Result<Ptr, u8>, Result<u8, Ptr>)>(
        |m| (Ok(m.ptr()), Err(m.ptr())),
        |_, v| sum([v.0.as_ref().unwrap(), v.1.as_ref().unwrap_err()]),
    );
    assert_traced::<(ControlFlow<Ptr, u8>, ControlFlow<u8, Ptr>)>(
        |m| (ControlFlow::Break(m.ptr()), ControlFlow::Continue(m.ptr())),
        |_, v| sum(&v.0.clone().break_value()) + sum(&v.1.clone().continue_value()),
    );
    assert_traced::<(Bound<Ptr>, Bound<Ptr>)>(
        |m| (Bound::Included(m.ptr()), Bound::Excluded(m.ptr())),
        |_, v| match v {
            (Bound::Included(a), Bound::Excluded(b)) => sum([a, b]),
            _ => 0,
        },
    );
}

#[test]
fn ranges_and_wrappers_are_traced() {
    assert_traced::<(Range<Ptr>, RangeInclusive<Ptr>)>(
        |m| (m.ptr()..m.ptr(), m.ptr()..=m.ptr()),
        |_, v| sum([&v.0.start, &v.0.end, v.1.start(), v.1.end()]),
    );
    assert_traced::<(RangeFrom<Ptr>, RangeTo<Ptr>, RangeToInclusive<Ptr>)>(
        |m| (m.ptr().., ..m.ptr(), ..=m.ptr()),
        |_, v| sum([&v.0.start, &v.1.end, &v.2.end]),
    );
    assert_traced::<(Reverse<Ptr>, Wrapping<Ptr>, Saturating<Ptr>)>(
        |m| (Reverse(m.ptr()), Wrapping(m.ptr()), Saturating(m.ptr())),
        |_, v| sum([&v.0.0, &v.1.0, &v.2.0]),
    );
}

#[test]
fn polls_cursors_and_the_like_are_traced() {
    assert_traced::<(Poll<Ptr>, Cursor<Ptr>, AssertUnwindSafe<Ptr>, range::RangeInclusive<Ptr>)>(
        |m| {
            let range = range::RangeInclusive { start: m.ptr(), last: m.ptr() };
            (Poll::Ready(m.ptr()), Cursor::new(m.ptr()), AssertUnwindSafe(m.ptr()), range)
        },
        |_, v| match &v.0 {
            Poll::Ready(ready) => sum([ready, v.1.get_ref(), &v.2.0, &v.3.start, &v.3.last]),
            Poll::Pending => 0,
        },
    );
}

#[test]
fn what_is_left_in_an_iterator_is_traced() {
    assert_traced::<(vec::IntoIter<Option<Ptr>>, array::IntoIter<Option<Ptr>, 2>)>(
        |m| {
            let mut rests =
                (vec![None, Some(m.ptr())].into_iter(), [None, Some(m.ptr())].into_iter());
            rests.0.next();
            rests.1.next();
            rests
        },
        |_, v| sum(v.0.as_slice().iter().chain(v.1.as_slice()).flatten()),
    );
}

#[test]
fn tuples_are_traced_up_to_twelve() {
    assert_traced::<(Ptr,)>(|m| (m.ptr(),), |_, v| v.0.number());
    assert_traced::<Vec<(Ptr, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, Ptr)>>(
        |m| vec![(m.ptr(), 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, m.ptr())],
        |_, v| sum([&v[0].0, &v[0].11]),
    );
}

#[test]
fn sequences_are_traced() {
    assert_traced::<[Ptr; MANY]>(|m| array::from_fn(|_| m.ptr()), |_, v| sum(v));
    assert_traced::<Box<Ptr>>(|m| Box::new(m.ptr()), |_, v| v.number());
    assert_traced::<Box<[Ptr]>>(|m| m.many(MANY), |_, v| sum(v));
    assert_traced::<Vec<Ptr>>(|m| m.many(MANY), |_, v| sum(v));
    assert_traced::<LinkedList<Ptr>>(|m| m.many(MANY), |_, v| sum(v));
    assert_traced::<BinaryHeap<Ptr>>(|m| m.many(MANY), |_, v| sum(v));
}

#[test]
fn both_halves_of_a_wrapped_deque_are_traced() {
    assert_traced::<VecDeque<Ptr>>(
        |m| {
            let mut queue: VecDeque<_> = m.many(MANY);
            queue.push_front(m.ptr());
            assert!(!queue.as_slices().1.is_empty());
            queue
        },
        |_, v| sum(v),
    );
}

#[test]
fn keys_and_values_are_traced() {
    assert_traced::<HashSet<Ptr>>(|m| m.many(MANY), |_, v| sum(v));
    assert_traced::<BTreeSet<Ptr>>(|m| m.many(MANY), |_, v| sum(v));
    assert_traced::<HashMap<Ptr, Ptr>>(|m| m.pairs(MANY), |_, v| sum(v.keys().chain(v.values())));
    assert_traced::<BTreeMap<Ptr, Ptr>>(|m| m.pairs(MANY), |_, v| sum(v.keys().chain(v.values())));
    assert_traced::<(HashMap<u8, Ptr>, BTreeMap<Ptr, u8>)>(
        |m| ([(1, m.ptr())].into(), [(m.ptr(), 1)].into()),
        |_, v| sum(v.0.values().chain(v.1.keys())),
    );
}

/// Counts each time that it is hashed, compared or dereferenced.
#[derive(Trace)]
struct Watched<'gc>(Ptr<'gc>, Arc<AtomicUsize>);

impl<'gc> std::ops::Deref for Watched<'gc> {
    type Target = Ptr<'gc>;

    fn deref(&self) -> &Ptr<'gc> {
        self.1.fetch_add(1, Relaxed);
        &self.0
    }
}

impl Hash for Watched<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.number().hash(state);
    }
}

impl PartialEq for Watched<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.number() == other.number()
    }
}

impl Eq for Watched<'_> {}

impl PartialOrd for Watched<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Watched<'_> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.number().cmp(&other.number())
    }
}

#[test]
fn tracing_runs_no_code_of_the_user() {
    let calls = Arc::new(AtomicUsize::new(0));
    assert_traced::<(HashSet<Watched>, BTreeSet<Watched>, BinaryHeap<Watched>)>(
        |m| {
            let keys = || (0..20).map(|_| Watched(m.ptr(), calls.clone()));
            let sets = (keys().collect(), keys().collect(), keys().collect());
            assert!(calls.swap(0, Relaxed) > 0);
            sets
        },
        |_, v| {
            assert_eq!(calls.load(Relaxed), 0);
            sum(v.0.iter().chain(&v.1).chain(&v.2).map(|key| &key.0))
        },
    );
}

#[test]
fn tracing_does_not_wait_for_a_locked_mutex() {
    let mutex = Arc::new(std::sync::Mutex::new(String::new()));
    let _held = mutex.lock().unwrap();
    assert_traced::<(Arc<std::sync::Mutex<String>>, Ptr)>(
        |m| (mutex.clone(), m.ptr()),
        |_, v| v.1.number(),
    );
}
