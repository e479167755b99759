//! Files of each version of the layout. They are never rewritten, since every release must read them.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::net::SocketAddrV4;

use chromagc::{ById, Gc, GcLock, GcMap, GcOnce, GcVec, Link, Save, Scope, Static, Trace, Weak};

use super::{Format, from_json, in_every_case};

pub fn version_1(format: Format) -> &'static [u8] {
    match format {
        Format::Json => include_bytes!("samples/version-1.json").trim_ascii_end(),
        Format::Postcard => include_bytes!("samples/version-1.postcard"),
    }
}

#[derive(Trace, Save)]
pub struct Node<'gc> {
    tag: Gc<'gc, str>,
    parent: Link<'gc, Self>,
    children: GcVec<'gc, Gc<'gc, Self>>,
    attributes: GcLock<'gc, HashMap<String, String>>,
    line: u32,
    #[serde(skip)]
    listeners: GcVec<'gc, fn()>,
}

#[derive(Clone, Trace, Save)]
pub enum Value<'gc> {
    Nil,
    Number(f64),
    List(Gc<'gc, [Self]>),
    Cell { cell: Gc<'gc, GcLock<'gc, Self>> },
}

#[derive(Trace, Save)]
pub struct Document<'gc> {
    top: Gc<'gc, Node<'gc>>,
    focus: Weak<'gc, Node<'gc>>,
    data: GcMap<'gc, ById<'gc, Node<'gc>>, Value<'gc>>,
    names: BTreeMap<Gc<'gc, str>, Link<'gc, Node<'gc>>>,
    tags: BTreeSet<Gc<'gc, str>>,
    history: VecDeque<(u8, Box<Link<'gc, Node<'gc>>>)>,
    ends: [Option<Link<'gc, Node<'gc>>>; 2],
}

fn document<'gc>(s: Scope<'gc>) -> Gc<'gc, Document<'gc>> {
    let (list, item) = (s.alloc_str("ul"), s.alloc_str("li"));
    let node = |tag: &Gc<'gc, str>, parent, line| {
        let (children, attributes, listeners) = Default::default();
        s.alloc(Node { tag: tag.clone(), parent, children, attributes, line, listeners })
    };
    let top = node(&list, Link::empty(), 1);
    let [first, last] = [2, 300].map(|line| node(&item, Link::new(top.clone()), line));
    top.children.push(s, first.clone());
    top.children.push(s, last.clone());
    top.listeners.push(s, || ());
    last.attributes.write(s).insert("class".into(), "é".into());
    let (cell, data) = (s.alloc(GcLock::new(Value::Nil)), GcMap::new());
    let elements = [Value::Nil, Value::Number(0.5), Value::Cell { cell: cell.clone() }];
    *cell.write(s) = Value::List(s.alloc_slice(elements));
    data.insert(s, ById(first.clone()), Value::Cell { cell });
    s.alloc(Document {
        focus: Weak::new(s, &last),
        data,
        names: [(item.clone(), Link::new(first.clone()))].into(),
        tags: [list, item].into(),
        history: [(7, Box::new(Link::new(last)))].into(),
        ends: [None, Some(Link::new(first))],
        top,
    })
}

fn check<'gc>(s: Scope<'gc>, document: &Document<'gc>) {
    let top = &document.top;
    let [first, last] = [0, 1].map(|index| top.children.get(s, index).unwrap());
    let leads = |link: &Link<'gc, Node<'gc>>, to| Gc::ptr_eq(&link.get().unwrap(), to);
    assert_eq!((&*top.tag, top.children.len(), top.listeners.len()), ("ul", 2, 0));
    assert_eq!((&*first.tag, first.line, last.line), ("li", 2, 300));
    assert!(top.parent.is_empty() && leads(&first.parent, top) && leads(&last.parent, top));
    assert!(Gc::ptr_eq(&first.tag, &last.tag));
    assert_eq!(last.attributes.read(s)["class"], "é");
    assert!(Gc::ptr_eq(&document.focus.upgrade(s).unwrap(), &last));
    assert!(leads(&document.names["li"], &first));
    assert!(Gc::ptr_eq(document.tags.get("ul").unwrap(), &top.tag));
    assert!(matches!(&document.history[0], (7, link) if leads(link, &last)));
    assert!(matches!(&document.ends, [None, Some(link)] if leads(link, &first)));

    let Some(Value::Cell { cell }) = document.data.get(s, &ById(first.clone())) else { panic!() };
    let Value::List(list) = cell.read(s).clone() else { panic!() };
    let [Value::Nil, Value::Number(0.5), Value::Cell { cell: inner }] = &*list else { panic!() };
    assert!(Gc::ptr_eq(inner, &cell));
}

#[test]
fn version_1_is_read() {
    in_every_case(|heap, format| {
        let root =
            heap.scope(|s| s.root(&format.load::<Gc<Document>, _>(s, version_1(format)).unwrap()));
        heap.collect();
        heap.scope(|s| check(s, &root.get(s)));
    });
}

#[test]
fn version_1_is_written_after_objects_have_moved() {
    in_every_case(|heap, format| {
        let root = heap.scope(|s| s.root(&document(s)));
        heap.collect();
        let bytes = heap.scope(|s| format.save(s, &root.get(s)));
        assert_eq!(bytes, version_1(format));
    });
}

#[test]
fn a_graph_is_loaded_in_an_inner_scope() {
    in_every_case(|heap, format| {
        heap.scope(|s| {
            let document: Gc<Document> = s.inner((), |s, ()| {
                s.alloc_slice(0..100_000_u32);
                format.load(s, version_1(format)).unwrap()
            });
            check(s, &document);
        });
    });
}

#[test]
fn cells_that_are_set_once_and_foreign_types_keep_their_layout() {
    #[derive(Trace, Save)]
    struct Peer<'gc>(
        GcOnce<'gc, Gc<'gc, Self>>,
        [GcOnce<'gc, Option<u8>>; 2],
        Gc<'gc, Static<SocketAddrV4>>,
    );

    const JSON: &str = r#"[1,2,[3,[4,null],5],2,null,"10.0.0.1:80"]"#;
    in_every_case(|heap, format| {
        heap.scope(|s| {
            let peer = format.copy(s, &from_json::<Gc<Peer>>(s, JSON).unwrap());
            assert!(Gc::ptr_eq(peer.0.get().unwrap(), &peer) && peer.2.port() == 80);
            assert_eq!(peer.1.each_ref().map(GcOnce::get), [Some(&None), None]);
            assert_eq!(Format::Json.save(s, &peer), JSON.as_bytes());
        });
    });
}
