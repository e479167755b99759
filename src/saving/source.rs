//! Takes the entries from a `Deserializer`.

use super::error::GraphError;
use super::reader::{Drafts, Source};
use super::traits::Save;
use crate::inner::Scope;
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, IgnoredAny, SeqAccess};
use std::fmt;
use std::marker::PhantomData;

/// Reads a graph that [`save`](crate::save) has written, and builds it in the heap.
///
/// `T` is the type that was saved. The manual's page `docs/saving.md` has the layout and the limits.
///
/// ```
/// use chromagc::{Gc, Heap};
///
/// Heap::new().scope(|s| {
///     let mut input = serde_json::Deserializer::from_str(r#"[1, [2, 2], "shared"]"#);
///     let names: Vec<Gc<str>> = chromagc::load(s, &mut input).unwrap();
///     assert!(Gc::ptr_eq(&names[0], &names[1]));
/// });
/// ```
///
/// # Errors
/// If the input is not such a graph, or the heap is full. What was built is then garbage.
pub fn load<'gc, 'de, T: Save<'gc, M>, M: 'static, D: Deserializer<'de>>(
    scope: Scope<'gc, M>,
    input: D,
) -> Result<T, GraphError> {
    let mut cause = None;
    let drafts = input.deserialize_seq(Visitor { scope, cause: &mut cause, root: PhantomData });
    drafts.map_err(|error| cause.unwrap_or_else(|| GraphError::format(0, error)))?.build()
}

struct Visitor<'a, 'gc, M, T> {
    scope: Scope<'gc, M>,
    /// Some formats keep nothing of an error that is not their own.
    cause: &'a mut Option<GraphError>,
    root: PhantomData<T>,
}

impl<'de, 'gc, M: 'static, T: Save<'gc, M>> de::Visitor<'de> for Visitor<'_, 'gc, M, T> {
    type Value = Drafts<'gc, M, T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a saved graph, which is a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
        Drafts::read(self.scope, Entries(entries, PhantomData))
            .map_err(|error| de::Error::custom(self.cause.insert(error)))
    }
}

struct Entries<'de, A>(A, PhantomData<&'de ()>);

impl<'de, A: SeqAccess<'de>> Source for Entries<'de, A> {
    fn next<T: DeserializeOwned>(&mut self, entry: u64) -> Result<Option<T>, GraphError> {
        self.0.next_element().map_err(|error| GraphError::format(entry, error))
    }

    fn skip_rest(&mut self, entry: u64) -> Result<u64, GraphError> {
        let (hint, mut count) = (self.0.size_hint(), 0);
        while let Some(Skipped(is_skipped)) = self.next(entry + count)? {
            count += 1;
            if !is_skipped {
                return Ok(hint.map_or(u64::MAX, |hint| count.max(hint as u64)));
            }
        }
        Ok(count)
    }
}

/// Whether an entry of unknown type could be passed over, as in a format that describes itself.
struct Skipped(bool);

impl<'de> Deserialize<'de> for Skipped {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(Self(IgnoredAny::deserialize(input).is_ok()))
    }
}
