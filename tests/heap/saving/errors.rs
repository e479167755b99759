//! Bad input, full heaps and panics.

use std::collections::HashSet;
use std::hash::{Hash, Hasher};
use std::sync::Mutex;

use chromagc::{Gc, GcLock, GcMap, GcVec, GraphError, Link, Save, Trace, save};
use serde::{Deserialize, Serialize, Serializer};

use super::samples::{Document, version_1};
use super::{Format, from_json, in_every_case};
use crate::support::{MIB, assert_mentions, collectors, heap, panic_message, verified};

#[test]
fn every_truncation_is_an_error() {
    in_every_case(|heap, format| {
        let whole = version_1(format);
        for len in 0..whole.len() {
            let error =
                heap.scope(|s| format.load::<Gc<Document>, _>(s, &whole[..len]).err().unwrap());
            assert!(matches!(error, GraphError::Format { .. }), "{len}: {error}");
            assert_mentions(
                error,
                &[if let Format::Json = format { "EOF" } else { "end of buffer" }],
            );
        }
    });
}

#[test]
fn a_changed_byte_gives_an_error_or_a_graph_that_can_be_saved() {
    in_every_case(|heap, format| {
        let (mut bytes, mut errors) = (version_1(format).to_vec(), 0);
        for (index, bit) in (0..bytes.len()).flat_map(|index| [1, 2, 128].map(|bit| (index, bit))) {
            bytes[index] ^= bit;
            heap.scope(|s| match format.load::<Gc<Document>, _>(s, &bytes) {
                Ok(document) => save(s, &document).check().unwrap(),
                Err(_) => errors += 1,
            });
            bytes[index] ^= bit;
        }
        heap.collect();
        assert!(errors > bytes.len());
    });
}

#[test]
fn each_fault_is_named() {
    #[derive(Trace, Save)]
    struct Node<'gc>(Gc<'gc, str>, Option<Gc<'gc, Self>>);

    let cases: [(&str, &[u8], &[&str]); 8] = [
        ("[2, {}]", &[2, 2, 0], &["unknown version 2", "version 1"]),
        ("[1]", &[1, 1], &["entry 1", "ends too early"]),
        ("[1, 1]", &[2, 1, 1], &["entry 1", "dangling", "object 1"]),
        ("[1, 2, [3, null]]", &[3, 1, 2, 3, 0], &["entry 2", "dangling", "object 3"]),
        (
            r#"[1, 2, [9, null], "a"]"#,
            &[4, 1, 2, 9, 0, 1, b'a'],
            &["entry 2", "dangling", "object 9"],
        ),
        (
            r#"[1, 2, [3, 3], "a"]"#,
            &[4, 1, 2, 3, 1, 3, 1, b'a'],
            &["entry 2", "mistyped", "Node", "`str`"],
        ),
        (r#"[1, 2, [3, 2], "a"]"#, &[4, 1, 2, 3, 1, 2, 1, b'a'], &["entry 2", "cycle"]),
        (r#"[1, 2, [3, null], "a", 0]"#, &[5, 1, 2, 3, 0, 1, b'a', 0], &["refers to entry 4"]),
    ];
    in_every_case(|heap, format| {
        for (json, postcard, words) in cases {
            let bytes = if let Format::Json = format { json.as_bytes() } else { postcard };
            assert_mentions(
                heap.scope(|s| format.load::<Gc<Node>, _>(s, bytes).err().unwrap()),
                words,
            );
        }
    });
}

#[test]
fn collections_are_checked() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let map =
                from_json::<Gc<GcMap<Gc<str>, u8>>>(s, r#"[1, 2, [[3, 0], [4, 0]], "a", "a"]"#);
            assert!(matches!(map, Err(GraphError::Key { entry: 2, .. })));
            assert_mentions(
                from_json::<HashSet<u8>>(s, "[1, [7, 7]]").unwrap_err(),
                &["equal keys"],
            );
            assert_mentions(
                from_json::<[u8; 2]>(s, "[1, [7]]").unwrap_err(),
                &["2 elements has 1"],
            );
        });
    }
}

#[test]
fn a_claimed_number_reserves_nothing() {
    let huge = postcard::to_stdvec(&(usize::MAX / 16 + 1)).unwrap();
    let (object, format) = ([&[3, 1, 2], &huge[..], &[0; 9]].concat(), Format::Postcard);
    for collector in collectors::all() {
        verified(collector, 8 * MIB).scope(|s| {
            assert_mentions(format.load::<Gc<str>, _>(s, &object).unwrap_err(), &["end of buffer"]);
            assert_mentions(
                format.load::<Gc<[u64]>, _>(s, &object).unwrap_err(),
                &["end of buffer"],
            );
            assert_mentions(
                format.load::<Gc<GcVec<u8>>, _>(s, &object).unwrap_err(),
                &["end of buffer"],
            );
            let (entries, reference) =
                ([&huge[..], &[1, 2, 0]].concat(), [&[2, 1], &huge[..]].concat());
            assert_mentions(format.load::<Gc<u8>, _>(s, &entries).unwrap_err(), &["entry 3"]);
            assert_mentions(format.load::<Gc<u8>, _>(s, &reference).unwrap_err(), &["dangling"]);
        });
    }
}

#[test]
fn a_reference_is_not_cut_to_32_bits() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let error = from_json::<(Gc<u8>, Gc<u8>)>(s, "[1, [2, 4294967298], 7]").unwrap_err();
            assert_mentions(error, &["dangling", "4294967298"]);
        });
    }
}

#[test]
fn a_graph_that_does_not_fit_leaves_the_heap_usable() {
    /// Each element takes a kibibyte, and little input.
    #[derive(Clone, Trace, Save)]
    struct Wide<'gc>(Link<'gc, str>, #[serde(skip)] [[u64; 32]; 4]);

    let count = 32 << 10;
    let elements = format!("[1, 2, [{}]]", vec!["[null]"; count].join(","));
    let references = (2..count + 2).map(|entry| entry.to_string()).collect::<Vec<_>>().join(",");
    let objects = format!("[1, [{references}]{}]", ",[null]".repeat(count));
    for collector in collectors::freeing() {
        let heap = verified(collector, 8 * MIB);
        for error in [
            heap.scope(|s| from_json::<Vec<Gc<Wide>>>(s, &objects).err()),
            heap.scope(|s| from_json::<Vec<Wide>>(s, &elements.replacen("2, ", "", 1)).err()),
            heap.scope(|s| from_json::<Gc<[Wide]>>(s, &elements).err()),
            heap.scope(|s| from_json::<Gc<GcVec<Wide>>>(s, &elements).err()),
            heap.scope(|s| from_json::<Gc<GcLock<Vec<Wide>>>>(s, &elements).err()),
        ] {
            assert!(matches!(error, Some(GraphError::OutOfMemory(_))), "{error:?}");
            assert_mentions(error.unwrap(), &["out of memory", "8.0 MiB"]);
        }
        let sample = version_1(Format::Json);
        assert!(heap.scope(|s| Format::Json.load::<Gc<Document>, _>(s, sample).is_ok()));
    }
}

#[test]
fn a_key_that_panics_leaves_whole_objects() {
    #[derive(PartialEq, Eq, Serialize, Deserialize, Trace, Save)]
    struct Key(String);

    impl Hash for Key {
        fn hash<H: Hasher>(&self, _: &mut H) {
            panic!("no hash for {}", self.0);
        }
    }

    for collector in collectors::all() {
        let heap = heap(collector);
        heap.scope(|s| {
            let load = || from_json::<Gc<GcLock<HashSet<Gc<Key>>>>>(s, r#"[1, 2, [3], "a"]"#);
            assert_eq!(panic_message(load), "no hash for a");
        });
        heap.collect();
        assert_eq!(heap.scope(|s| *from_json::<Gc<u8>>(s, "[1, 2, 7]").unwrap()), 7);
    }
}

#[test]
fn a_graph_that_grows_while_it_is_saved_is_an_error() {
    type Action = Box<dyn FnMut() + Send>;

    #[derive(Deserialize, Trace, Save)]
    struct Hook {
        #[serde(skip)]
        action: Mutex<Option<Action>>,
    }

    impl Serialize for Hook {
        fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
            self.action.lock().unwrap().as_mut().unwrap()();
            out.serialize_unit()
        }
    }

    for collector in collectors::all() {
        let heap = heap(collector);
        let (list, handle) =
            (heap.scope(|s| s.root(&s.alloc(GcVec::<Gc<u8>>::new()))), heap.clone());
        heap.scope(|s| {
            let saved = list.get(s);
            let grow = move || handle.scope(|s| list.get(s).push(s, s.alloc(0)));
            let graph = (Hook { action: Mutex::new(Some(Box::new(grow))) }, saved);
            assert_mentions(serde_json::to_string(&save(s, &graph)).unwrap_err(), &["changed"]);
        });
    }
}
