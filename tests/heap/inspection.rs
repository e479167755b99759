//! The census, the path from a root, and the snapshot.

use std::any::type_name;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, mem, thread};

use chromagc::{
    Collector, Ephemeron, Gc, GcLock, Heap, Interner, Link, Soft, Trace, Weak, WeakMap,
};
use serde_json::Value;

use crate::support::{
    List, MIB, Node, assert_mentions, builder, churn, collectors, heap, panic_message,
};

#[derive(Trace)]
enum Shelf<'gc> {
    Stocked { items: Vec<Gc<'gc, Node<'gc>>> },
}

#[derive(Trace)]
struct Store<'gc> {
    locked: GcLock<'gc, (Shelf<'gc>, Link<'gc, Node<'gc>>)>,
    last: Link<'gc, Node<'gc>>,
}

/// Its name has the characters that JSON and HTML give a meaning to.
#[derive(Trace)]
struct Odd<const A: char, const B: char, T>(T);

fn objects<T: ?Sized>(heap: &Heap) -> usize {
    heap.census().get(type_name::<T>()).map_or(0, |count| count.objects)
}

fn fields(heap: &Heap, id: u64) -> Option<Vec<String>> {
    let path = heap.path_to(id)?;
    Some(path.steps().iter().filter_map(|step| Some(step.field()?.to_owned())).collect())
}

/// A snapshot, read by the layout that it declares.
struct Snapshot {
    /// The name and the size of each node but the first.
    nodes: Vec<(String, usize)>,
    /// The holder's name, the sort of edge, its name or index, and the target's name.
    edges: Vec<[String; 4]>,
}

impl Snapshot {
    fn of(heap: &Heap) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        heap.write_snapshot(file.path()).unwrap();
        let json: Value = serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap();
        let meta = &json["snapshot"]["meta"];
        let number = |value: &Value| value.as_u64().unwrap() as usize;
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let rows = |sort: &str| -> Vec<BTreeMap<&str, usize>> {
            let fields = meta[format!("{sort}_fields")].as_array().unwrap();
            let numbers = json[format!("{sort}s")].as_array().unwrap();
            let count = number(&json["snapshot"][format!("{sort}_count")]);
            assert_eq!(numbers.len(), count * fields.len());
            let names = || fields.iter().map(|field| field.as_str().unwrap());
            numbers
                .chunks(fields.len())
                .map(|row| names().zip(row.iter().map(number)).collect())
                .collect()
        };
        let (nodes, edges) = (rows("node"), rows("edge"));
        let name = |node: &BTreeMap<&str, usize>| text(&json["strings"][node["name"]]);
        let holders = || nodes.iter().flat_map(|node| vec![node; node["edge_count"]]);
        assert_eq!(holders().count(), edges.len());
        let edges = holders().zip(&edges).map(|(holder, edge)| {
            let sort = text(&meta["edge_types"][0][edge["type"]]);
            let label = match edge["name_or_index"] {
                index if sort == "element" => index.to_string(),
                string => text(&json["strings"][string]),
            };
            [name(holder), sort, label, name(&nodes[edge["to_node"] / holder.len()])]
        });
        let sizes = nodes[1..].iter().map(|node| (name(node), node["self_size"]));
        Self { nodes: sizes.collect(), edges: edges.collect() }
    }

    #[track_caller]
    fn assert_agrees_with_census(&self, heap: &Heap) {
        let mut totals = BTreeMap::new();
        for (name, size) in &self.nodes {
            let (objects, bytes) = totals.entry(&**name).or_default();
            (*objects, *bytes) = (*objects + 1, *bytes + size);
        }
        let census = heap.census();
        let counts =
            census.types().iter().map(|it| (it.name, (it.objects, it.bytes + it.owned_bytes)));
        assert_eq!(totals, counts.collect());
    }

    fn edges_to(&self, target: &str) -> Vec<[&str; 2]> {
        self.edges
            .iter()
            .filter(|edge| edge[3] == target)
            .map(|edge| [&*edge[1], &*edge[2]])
            .collect()
    }
}

#[test]
fn a_census_counts_what_is_reachable_by_type_and_largest_first() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let list = List::new(&heap, 100);
        let _roots = heap.scope(|s| {
            let buffer = s.alloc(GcLock::new(vec![0_u8; 5000]));
            (s.root(&buffer), s.root(&buffer), s.root(&s.alloc_str("seven!!")))
        });
        churn(&heap, MIB);
        let census = heap.census();
        let rows = census.types().iter().map(|it| (it.name, it.objects, it.bytes, it.owned_bytes));
        let expected = [
            (type_name::<GcLock<Vec<u8>>>(), 1, 8 + size_of::<GcLock<Vec<u8>>>(), 5000),
            (type_name::<Node>(), 100, list.bytes(), 0),
            ("str", 1, 24, 0),
        ];
        assert_eq!(rows.collect::<Vec<_>>(), expected);
        assert_eq!(heap.stats().collections, 0);
    }
}

#[test]
fn the_path_is_a_shortest_one_and_names_nested_fields() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let (store, [near, deep, beside, garbage]) = heap.scope(|s| {
            let node = |next| s.alloc(Node { value: 0, next });
            let [near, deep, beside, garbage] = [(); 4].map(|()| node(Link::empty()));
            let mut items = vec![node(Link::new(near.clone())); 1000];
            items.push(node(Link::new(deep.clone())));
            let locked = GcLock::new((Shelf::Stocked { items }, Link::new(beside.clone())));
            let store = s.alloc(Store { locked, last: Link::new(near.clone()) });
            (s.root(&store), [near, deep, beside, garbage].map(|it| Gc::id(&it)))
        });
        assert_eq!(heap.path_to(garbage), None);
        heap.collect();
        // A forgotten guard hides nothing.
        heap.scope(|s| mem::forget(Gc::as_ref(&store.get(s)).locked.write(s)));
        assert_eq!(fields(&heap, near).unwrap(), ["last"]);
        assert_eq!(fields(&heap, beside).unwrap(), ["locked"]);
        let (store, node) = (type_name::<Store>(), type_name::<Node>());
        assert_eq!(
            heap.path_to(deep).unwrap().to_string(),
            format!("root\n  -> {store} .locked.Stocked.items\n  -> {node} .next\n  -> {node}")
        );
    }
}

#[test]
fn only_what_a_collection_would_keep_counts_as_reachable() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let (_references, key, ids) = heap.scope(|s| {
            let (weak, soft, key) = (s.alloc(1_u8), s.alloc(2_u16), s.alloc(3_u32));
            let (value, second_value, orphan) = (s.alloc(4_u64), s.alloc(5_i8), s.alloc(6_i16));
            let references = s.alloc((
                (Weak::new(s, &weak), Weak::new(s, &key), Soft::new(s, &soft)),
                Ephemeron::new(s, &value, &second_value),
                Ephemeron::new(s, &key, &value),
                Ephemeron::new(s, &weak, &orphan),
            ));
            let ids = [Gc::id(&weak), Gc::id(&soft), Gc::id(&second_value), Gc::id(&orphan)];
            (s.root(&references), s.root(&s.alloc(s.alloc(s.alloc(key)))), ids)
        });
        let reachable = || ids.map(|id| heap.path_to(id).is_some());
        let counted =
            || [objects::<u8>, objects::<u16>, objects::<i8>, objects::<i16>].map(|it| it(&heap));
        assert_eq!((reachable(), counted()), ([false, true, true, false], [0, 1, 1, 0]));
        assert_eq!(fields(&heap, ids[1]).unwrap(), ["(soft)"]);

        let snapshot = Snapshot::of(&heap);
        snapshot.assert_agrees_with_census(&heap);
        let mut to_key = snapshot.edges_to("u32");
        to_key.sort();
        assert_eq!(to_key, [["element", "0"], ["weak", "(weak)"], ["weak", "(weak)"]]);
        assert_eq!(snapshot.edges_to("i8"), [["property", "(ephemeron value)"]]);

        drop(key);
        assert_eq!((reachable(), counted()), ([false, true, false, false], [0, 1, 0, 0]));
    }
}

#[test]
fn the_value_of_an_ephemeron_is_put_down_to_its_key() {
    for collector in collectors::all() {
        // The search meets the map before the key, or after it and a longer way to the value.
        for key_is_near in [false, true] {
            let heap = heap(collector);
            let (_roots, id) = heap.scope(|s| {
                let (key, middle, value) = (s.alloc(1_u8), s.alloc(2_u16), s.alloc(3_u32));
                let (map, names) = (s.alloc(WeakMap::new()), s.alloc(Interner::new()));
                map.insert(s, &key, &middle);
                let rest = (Ephemeron::new(s, &middle, &value), names.intern(s, "name"), names);
                let far = (s.alloc(key.clone()), key_is_near.then(|| value.clone()));
                let far = s.alloc(s.alloc(s.alloc(s.alloc(s.alloc(far)))));
                let near = key_is_near.then(|| s.root(&key));
                ((s.root(&s.alloc((map, rest, far))), near), Gc::id(&value))
            });
            let path = heap.path_to(id).unwrap();
            let steps = Vec::from_iter(path.steps().iter().map(|it| (it.type_name(), it.field())));
            let held = Some("(ephemeron value)");
            assert!(steps.ends_with(&[("u8", held), ("u16", held), ("u32", None)]), "{path}");
            assert_eq!(steps.len() == 3, key_is_near);

            let snapshot = Snapshot::of(&heap);
            snapshot.assert_agrees_with_census(&heap);
            let values = snapshot.edges.iter().filter(|edge| edge[2] == "(ephemeron value)");
            let mut values = Vec::from_iter(values.map(|it| [&*it[0], &*it[1], &*it[3]]));
            values.sort_unstable();
            assert_eq!(values, [["u16", "property", "u32"], ["u8", "property", "u16"]]);
        }
    }
}

#[test]
fn inspection_sees_the_same_graph_at_every_point_of_a_cycle() {
    for collector in collectors::all() {
        for point in collectors::breakpoints(collector) {
            let heap = heap(collector);
            let mut list = List::new(&heap, 3000);
            heap.collect();
            list.thin(&heap, 3);
            list.grow_to(&heap, 1200).unwrap();
            let id =
                heap.scope(|s| Gc::id(&list.head(s).iter().nth(1198).unwrap().next.get().unwrap()));
            let hold = heap.hold_at(point).unwrap();
            // Some objects have moved, and some slots are healed.
            heap.scope(|s| assert_eq!(list.head(s).iter().take(600).count(), 600));
            let check = || {
                assert_eq!(objects::<Node>(&heap), 1200, "{point:?}");
                assert_eq!(heap.path_to(id).unwrap().steps().len(), 1200);
            };
            check();
            assert_eq!(Snapshot::of(&heap).edges_to(type_name::<Node>()).len(), 1200);
            drop(hold);
            heap.collect();
            check();
            list.check(&heap);
        }
    }
}

#[test]
fn a_census_is_exact_while_another_thread_keeps_the_collector_busy() {
    let multi_mapped = collectors::only(Collector::ZSingle).filter(|_| cfg!(target_os = "linux"));
    for (collector, mapped) in
        collectors::freeing().map(|it| (it, false)).chain(multi_mapped.map(|it| (it, true)))
    {
        let heap = builder(collector, 32 * MIB).stress(2).multi_mapping(mapped).build().unwrap();
        let (list, stop) = (List::new(&heap, 2000), AtomicBool::new(false));
        let counts: Vec<_> = thread::scope(|threads| {
            threads.spawn(|| {
                while !stop.load(Relaxed) {
                    heap.scope(|s| assert_eq!(list.head(s).iter().take(500).count(), 500));
                }
            });
            let counts = (0..40).map(|_| objects::<Node>(&heap)).collect();
            stop.store(true, Relaxed);
            counts
        });
        assert_eq!(counts, [2000; 40]);
    }
}

#[test]
fn long_lists_and_wide_slices_need_no_deep_stack() {
    for collector in collectors::only(Collector::Z) {
        let heap = builder(collector, 256 * MIB).build().unwrap();
        let mut list = List::new(&heap, 2);
        let last = heap.scope(|s| Gc::id(&list.head(s).next.get().unwrap()));
        list.grow_to(&heap, 1_000_000).unwrap();
        let _wide = heap.scope(|s| s.root(&s.alloc_slice((0..200_000_u32).map(|it| s.alloc(it)))));
        assert_eq!((objects::<Node>(&heap), objects::<u32>(&heap)), (1_000_000, 200_000));
        assert_mentions(heap.path_to(last).unwrap(), &[".next (999999 times)"]);
    }
}

#[test]
fn a_snapshot_agrees_with_the_census_and_keeps_names_as_text() {
    type Quoted = Odd<'"', '\\', &'static str>;
    for collector in collectors::all() {
        let heap = heap(collector);
        assert!(Snapshot::of(&heap).nodes.is_empty());
        let _list = List::new(&heap, 12_000);
        let _root = heap.scope(|s| {
            let odd: Quoted = Odd("");
            s.root(&s.alloc_slice([s.alloc((s.alloc(odd), String::from("owned")))]))
        });
        let snapshot = Snapshot::of(&heap);
        snapshot.assert_agrees_with_census(&heap);
        assert_mentions(type_name::<Quoted>(), &["\"", "\\", "<", "&"]);
        assert_eq!(snapshot.edges_to(type_name::<Quoted>()), [["element", "0"]]);
        let links = snapshot.edges_to(type_name::<Node>());
        assert_eq!(links.iter().filter(|&&edge| edge == ["property", "next"]).count(), 11_999);
    }
}

#[test]
fn a_snapshot_that_cannot_be_written_is_an_error_and_harms_nothing() {
    for collector in collectors::all() {
        let (heap, folder) = (heap(collector), tempfile::tempdir().unwrap());
        let list = List::new(&heap, 10_000);
        let error = heap.write_snapshot(folder.path().join("missing/a.heapsnapshot")).unwrap_err();
        assert_mentions(error, &["cannot write the snapshot", "a.heapsnapshot"]);
        if cfg!(target_os = "linux") {
            let error = heap.write_snapshot("/dev/full").unwrap_err();
            assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);
        }
        heap.collect();
        list.check(&heap);
    }
}

#[test]
fn inspection_inside_a_scope_panics_and_says_why() {
    let heap = Heap::new();
    assert_mentions(
        panic_message(|| heap.scope(|_| heap.census())),
        &["`census`", "inside a scope"],
    );
}
