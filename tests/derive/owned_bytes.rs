//! Memory that a value owns outside the heap counts towards the heap's limit.

use chromagc::{Collector, Heap, Trace};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::ffi::{CString, OsString};
use std::io::{self, BufReader, BufWriter, Cursor};
use std::path::PathBuf;
use std::sync::Arc;

const MIB: usize = 1 << 20;
const LIMIT: usize = 16 * MIB;
/// Words in a MiB.
const WORDS: usize = MIB / 8;

/// How many values one scope can allocate, giving up at four times the limit in MiB.
fn fitting<T: for<'gc> Trace<'gc> + Send + Sync>(
    collector: Collector,
    make: impl Fn() -> T,
) -> usize {
    let heap = Heap::builder().collector(collector).max_heap(LIMIT).build().unwrap();
    heap.scope(|s| (0..4 * LIMIT / MIB).take_while(|_| s.try_alloc(make()).is_ok()).count())
}

#[track_caller]
fn assert_owns_about_a_mib<T: for<'gc> Trace<'gc> + Send + Sync>(make: impl Fn() -> T) {
    for &collector in Collector::ALL {
        let count = fitting(collector, &make);
        assert!((4..=20).contains(&count), "{collector:?} fitted {count} in 16 MiB");
    }
}

#[test]
fn text_counts() {
    assert_owns_about_a_mib(|| String::with_capacity(MIB));
    assert_owns_about_a_mib(|| OsString::with_capacity(MIB));
    assert_owns_about_a_mib(|| PathBuf::with_capacity(MIB));
    assert_owns_about_a_mib(|| CString::new(vec![b'x'; MIB]).unwrap());
    assert_owns_about_a_mib(|| Cow::<str>::Owned(String::with_capacity(MIB)));
    assert_owns_about_a_mib(|| "x".repeat(MIB).into_boxed_str());
}

#[test]
fn buffers_count() {
    assert_owns_about_a_mib(|| BufReader::with_capacity(MIB, io::empty()));
    assert_owns_about_a_mib(|| BufWriter::with_capacity(MIB, io::sink()));
    assert_owns_about_a_mib(|| Cursor::new(vec![0_u8; MIB]));
    assert_owns_about_a_mib(|| String::from_utf8(vec![0xff; MIB]));
    assert_owns_about_a_mib(|| bytes::Bytes::from(vec![0; MIB]));
    assert_owns_about_a_mib(|| bytes::BytesMut::with_capacity(MIB));
}

#[test]
fn shared_bytes_do_not_count_for_each_owner() {
    let shared = bytes::Bytes::from(vec![0; MIB]);
    for &collector in Collector::ALL {
        assert_eq!(fitting(collector, || shared.clone()), 4 * LIMIT / MIB, "{collector:?}");
    }
}

#[test]
fn collections_count_their_capacity() {
    assert_owns_about_a_mib(|| Vec::<u64>::with_capacity(WORDS));
    assert_owns_about_a_mib(|| VecDeque::<u64>::with_capacity(WORDS));
    assert_owns_about_a_mib(|| BinaryHeap::<u64>::with_capacity(WORDS));
    assert_owns_about_a_mib(|| HashSet::<u64>::with_capacity(WORDS * 3 / 4));
    assert_owns_about_a_mib(|| HashMap::<u32, u32>::with_capacity(WORDS * 3 / 4));
}

#[test]
fn collections_of_nodes_count_their_elements() {
    let blocks = || (0..1024u32).map(|key| (key, [0u8; 1020]));
    assert_owns_about_a_mib(|| blocks().collect::<LinkedList<_>>());
    assert_owns_about_a_mib(|| blocks().collect::<BTreeMap<_, _>>());
    assert_owns_about_a_mib(|| blocks().collect::<BTreeSet<_>>());
}

#[test]
fn nested_owners_count() {
    #[derive(Trace)]
    struct Buffers(u8, Option<HashMap<u8, Box<[String]>>>);

    assert_owns_about_a_mib(|| Buffers(0, Some([(0, [String::with_capacity(MIB)].into())].into())));
}

#[test]
fn an_arc_counts_its_share() {
    assert_owns_about_a_mib(|| Arc::<[u8]>::from(vec![0; MIB]));
    let shared = Arc::<[u8]>::from(vec![0; MIB]);
    for &collector in Collector::ALL {
        assert_eq!(fitting(collector, || shared.clone()), 4 * LIMIT / MIB, "{collector:?}");
    }
}
