//! The shapes and the options that the derive takes.

use chromagc::{Gc, GcVec, Link, Save, Trace, load, save};
use serde::{Deserialize, Serialize};
use serde_json::{json, to_value};

use super::{from_json, in_every_case};
use crate::support::{assert_mentions, collectors, heap};

#[derive(Debug, PartialEq, Serialize, Deserialize, Trace)]
#[serde(try_from = "u8")]
struct Even(u8);

impl TryFrom<u8> for Even {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, Self::Error> {
        number.is_multiple_of(2).then_some(Self(number)).ok_or("it is odd")
    }
}

#[derive(Trace, Save)]
#[serde(transparent)]
struct Name<'h>(Gc<'h, str>);

#[derive(Trace, Save)]
#[serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Shape<'gc> {
    EmptySet,
    Group {
        #[serde(alias = "title")]
        full_name: Name<'gc>,
        #[serde(default)]
        parts: Vec<Self>,
        owner: Link<'gc, Self>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        size: Option<Even>,
    },
}

#[test]
fn options_of_serde_shape_the_output() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let (full_name, parts) = (Name(s.alloc_str("a")), vec![Shape::EmptySet]);
            let group = Shape::Group { full_name, parts, owner: Link::empty(), size: None };
            let entry = json!({"kind": "group", "fullName": 2, "parts": [{"kind": "empty_set"}], "owner": null});
            assert_eq!(to_value(save(s, &group)).unwrap(), json!([1, entry, "a"]));

            let older = json!([1, {"size": 4, "title": 2, "kind": "group"}, "b"]);
            let Ok(Shape::Group { full_name, parts, owner, size }) = load(s, older) else { panic!() };
            assert_eq!((&*full_name.0, parts.len(), owner.is_empty(), size), ("b", 0, true, Some(Even(4))));

            let odd = from_json::<Shape>(s, r#"[1, {"kind": "group", "title": 2, "size": 3}, "b"]"#);
            assert_mentions(odd.err().unwrap(), &["entry 1", "it is odd"]);
        });
    }
}

#[test]
fn a_skipped_variant_shifts_no_other() {
    #[derive(Trace, Save)]
    enum Value<'gc> {
        #[serde(skip)]
        Native(fn()),
        Text(Gc<'gc, str>),
        Symbol(Gc<'gc, str>),
        #[serde(other)]
        Unknown,
    }

    in_every_case(|heap, format| {
        heap.scope(|s| {
            let values =
                [Value::Text(s.alloc_str("a")), Value::Symbol(s.alloc_str("b")), Value::Unknown];
            let [Value::Text(a), Value::Symbol(b), Value::Unknown] = format.copy(s, &values) else {
                panic!("a variant has become another")
            };
            assert_eq!((&*a, &*b), ("a", "b"));
        });
    });
}

#[test]
fn fields_may_be_reordered() {
    #[derive(Trace, Save)]
    struct Person<'gc> {
        age: Gc<'gc, u8>,
        name: Gc<'gc, str>,
    }

    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let person: Person = from_json(s, r#"[1, {"name": 2, "age": 3}, "Ada", 36]"#).unwrap();
            assert_eq!((&*person.name, *person.age), ("Ada", 36));
        });
    }
}

#[test]
fn types_may_be_generic_and_lead_to_each_other() {
    #[derive(Trace, Save)]
    struct Pair<T, const N: usize>([T; N], u8)
    where
        T: Default;

    #[derive(Trace, Save)]
    #[save(bound = "T: Clone")]
    struct Owner<'gc, T> {
        values: GcVec<'gc, T>,
        pets: Pair<Link<'gc, Pet<'gc, T>>, 1>,
    }

    #[derive(Trace, Save)]
    #[save(bound = "T: Clone")]
    struct Pet<'gc, T>(Gc<'gc, Owner<'gc, T>>);

    in_every_case(|heap, format| {
        heap.scope(|s| {
            let owner = s.alloc(Owner { values: GcVec::new(), pets: Pair([Link::empty()], 7) });
            owner.values.push(s, s.alloc_str("a"));
            owner.pets.0[0].set(s, s.alloc(Pet(owner.clone())));

            let copy = format.copy(s, &owner);
            assert_eq!((copy.values.get(s, 0).as_deref(), copy.pets.1), (Some("a"), 7));
            assert!(Gc::ptr_eq(&copy.pets.0[0].get().unwrap().0, &copy));
        });
    });
}

#[test]
fn equal_objects_stay_apart_even_if_they_have_no_size() {
    in_every_case(|heap, format| {
        heap.scope(|s| {
            let (one, twin) = (s.alloc(()), s.alloc(()));
            let [one, twin, again] = format.copy(s, &[one.clone(), twin, one]);
            assert!(Gc::ptr_eq(&one, &again) && !Gc::ptr_eq(&one, &twin));
        });
    });
}
