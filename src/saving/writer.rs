//! Numbers the objects, and writes the entries.

use super::blanks::Blanks;
use super::discard::Discard;
use super::error::GraphError;
use super::layout::{FIRST_OBJECT, ROOT, Reference, VERSION, entry_of};
use super::needs::Needs;
use super::traits::{Object, Place, Save};
use crate::inner::{Gc, Scope, Shared};
use serde::ser::{Error, Serialize, SerializeSeq, Serializer};
use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::{fmt, ptr};

/// `value` and all that it leads to, as something that serde can write. [`load`](crate::load) reads it.
///
/// The manual's page `docs/saving.md` has the layout and the limits.
///
/// ```
/// chromagc::Heap::new().scope(|s| {
///     let name = s.alloc_str("shared");
///     let json = serde_json::to_string(&chromagc::save(s, &vec![name.clone(), name]));
///     assert_eq!(json.unwrap(), r#"[1,[2,2],"shared"]"#);
/// });
/// ```
pub fn save<'a, 'gc, T: Save<'gc, M>, M: 'static>(
    scope: Scope<'gc, M>,
    value: &'a T,
) -> Saved<'a, 'gc, T, M> {
    Saved { scope, value }
}

/// A graph that implements `Serialize`. [`save`] makes it.
///
/// Serializing it reads each lock of the graph, and so panics if this thread is writing one.
///
/// ```
/// chromagc::Heap::new().scope(|s| assert!(chromagc::save(s, &s.alloc(7_u8)).check().is_ok()));
/// ```
#[must_use = "nothing is written until this is given to a serializer"]
pub struct Saved<'a, 'gc, T, M = Shared> {
    scope: Scope<'gc, M>,
    value: &'a T,
}

impl<'gc, T: Save<'gc, M>, M: 'static> Saved<'_, 'gc, T, M> {
    /// Goes through the graph and writes nothing, for a format whose errors have no message.
    ///
    /// # Errors
    /// If the graph has a cycle that could not be loaded, or a `Serialize` impl fails.
    pub fn check(&self) -> Result<(), GraphError> {
        self.count(false).map(drop)
    }

    /// The number of entries, which many formats need before the first.
    fn count(&self, is_human_readable: bool) -> Result<u64, GraphError> {
        let mut writer = Writer::new(self.scope);
        let written =
            writer.write_entries(self.value, &mut Discard { is_human_readable }, u64::MAX);
        written.map_err(|error| GraphError::format(writer.entry, error))?;
        writer.finish()
    }
}

impl<'gc, T: Save<'gc, M>, M: 'static> Serialize for Saved<'_, 'gc, T, M> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let len = self.count(out.is_human_readable()).map_err(S::Error::custom)?;
        let (mut entries, mut writer) =
            (out.serialize_seq(Some(len as usize))?, Writer::new(self.scope));
        writer.write_entries(self.value, &mut entries, len)?;
        match writer.len() == len {
            true => writer.finish().map_err(S::Error::custom).and_then(|_| entries.end()),
            false => Err(S::Error::custom(GraphError::Changed)),
        }
    }
}

impl<T, M> fmt::Debug for Saved<'_, '_, T, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Saved").finish_non_exhaustive()
    }
}

/// An object of any type that has a number and no entry yet.
trait Queued<'gc, M, Q: SerializeSeq> {
    fn write_entry(&self, writer: &Writer<'gc, M, Q>, entries: &mut Q) -> Result<(), Q::Error>;
}

impl<'gc, M: 'static, Q: SerializeSeq, T: Object<'gc, M> + ?Sized> Queued<'gc, M, Q>
    for Gc<'gc, T>
{
    fn write_entry(&self, writer: &Writer<'gc, M, Q>, entries: &mut Q) -> Result<(), Q::Error> {
        entries.serialize_element(&Entry { object: &**self, writer })
    }
}

/// One walk over a graph, whose entries go to a `Q`.
pub struct Writer<'gc, M, Q: SerializeSeq> {
    blanks: Blanks<'gc, M>,
    /// By the address of the value, which stays for the scope.
    references: RefCell<HashMap<usize, Reference>>,
    queue: RefCell<VecDeque<Box<dyn Queued<'gc, M, Q> + 'gc>>>,
    needs: RefCell<Needs>,
    /// The entry that is being written.
    entry: u64,
}

impl<'gc, M: 'static, Q: SerializeSeq> Writer<'gc, M, Q> {
    fn new(scope: Scope<'gc, M>) -> Self {
        let (references, queue, needs) = Default::default();
        Self { blanks: Blanks::new(scope), references, queue, needs, entry: ROOT }
    }

    /// Writes no more than `limit` entries.
    fn write_entries<T: Save<'gc, M>>(
        &mut self,
        root: &T,
        entries: &mut Q,
        limit: u64,
    ) -> Result<(), Q::Error> {
        entries.serialize_element(&VERSION)?;
        entries.serialize_element(&self.part(root, Place::Late))?;
        for entry in FIRST_OBJECT..limit {
            let Some(object) = self.queue.get_mut().pop_front() else { break };
            self.entry = entry;
            self.needs.get_mut().begin_object();
            object.write_entry(self, entries)?;
        }
        Ok(())
    }

    /// How many entries have a number.
    fn len(&self) -> u64 {
        entry_of(self.references.borrow().len())
    }

    /// Checks that what has been written can be loaded, and returns the number of entries.
    fn finish(self) -> Result<u64, GraphError> {
        self.needs.borrow().order().map(|_| self.len())
    }

    pub(super) fn scope(&self) -> Scope<'gc, M> {
        self.blanks.scope
    }

    /// A part of a value, as serde takes it.
    pub fn part<'a, T: Save<'gc, M>>(
        &'a self,
        value: &'a T,
        place: Place,
    ) -> Part<'a, 'gc, M, Q, T> {
        Part { value, writer: self, place: self.blanks.settle::<T>(place) }
    }

    pub(super) fn elements<'a, T: Save<'gc, M> + 'a, S: Serializer>(
        &self,
        elements: impl IntoIterator<Item = &'a T>,
        place: Place,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        out.collect_seq(elements.into_iter().map(|element| self.part(element, place)))
    }

    pub(super) fn entries<'a, K: Save<'gc, M> + 'a, V: Save<'gc, M> + 'a, S: Serializer>(
        &self,
        entries: impl IntoIterator<Item = (&'a K, &'a V)>,
        place: Place,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        let entry = |(key, value)| (self.part(key, place.in_key()), self.part(value, place));
        out.collect_seq(entries.into_iter().map(entry))
    }

    /// The number of the object, which joins the queue if it is new.
    pub(super) fn reference<T: Object<'gc, M> + ?Sized>(
        &self,
        object: &Gc<'gc, T>,
        place: Place,
    ) -> Reference {
        let (next, address) = (Reference(self.len()), ptr::from_ref(Gc::as_ref(object)).addr());
        let reference = *self.references.borrow_mut().entry(address).or_insert_with(|| {
            self.queue.borrow_mut().push_back(Box::new(object.clone()));
            next
        });
        self.needs.borrow_mut().note(reference, place);
        reference
    }
}

pub struct Part<'a, 'gc, M, Q: SerializeSeq, T> {
    value: &'a T,
    writer: &'a Writer<'gc, M, Q>,
    place: Place,
}

impl<'gc, M: 'static, Q: SerializeSeq, T: Save<'gc, M>> Serialize for Part<'_, 'gc, M, Q, T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.value.__write(self.writer, self.place, out)
    }
}

struct Entry<'a, 'gc, M, Q: SerializeSeq, T: ?Sized> {
    object: &'a T,
    writer: &'a Writer<'gc, M, Q>,
}

impl<'gc, M: 'static, Q: SerializeSeq, T: Object<'gc, M> + ?Sized> Serialize
    for Entry<'_, 'gc, M, Q, T>
{
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.object.write_object(self.writer, out)
    }
}
