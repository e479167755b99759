//! Reads the entries as drafts, and checks their references.

use super::any_gc::type_id;
use super::blanks::Blanks;
use super::builder::{Builder, Plan};
use super::error::GraphError;
use super::layout::{FIRST_OBJECT, ROOT, Reference, VERSION};
use super::needs::Needs;
use super::traits::{Drafted, Object, Place, Save};
use crate::inner::Scope;
use serde::de::DeserializeOwned;
use std::any::{TypeId, type_name};
use std::collections::HashMap;

/// The sequence of entries.
pub trait Source {
    /// The next entry, which has this number, unless the sequence has ended.
    fn next<T: DeserializeOwned>(&mut self, entry: u64) -> Result<Option<T>, GraphError>;

    /// Gives up on the entries from this one on. Returns how many there are, or `u64::MAX` if there are
    /// some and the format cannot count them.
    fn skip_rest(&mut self, entry: u64) -> Result<u64, GraphError>;
}

/// What the first reference to an object has said of it.
struct Mention<'gc, M, A> {
    entry: u64,
    type_id: TypeId,
    type_name: fn() -> &'static str,
    read: Read<'gc, M, A>,
}

type Read<'gc, M, A> = fn(&mut Reader<'gc, M, A>) -> Result<Option<Plan<'gc, M>>, GraphError>;

pub struct Reader<'gc, M, A> {
    source: A,
    blanks: Blanks<'gc, M>,
    /// A map, since a reference may claim any number.
    mentions: HashMap<u64, Mention<'gc, M, A>>,
    needs: Needs,
    /// The entry that is being read.
    entry: u64,
    /// How many references have been scanned.
    references: u64,
    /// Whether this entry has had one in a key.
    has_keys: bool,
}

/// A graph that has been read and checked, and has yet to be built.
pub(super) struct Drafts<'gc, M, T: Drafted> {
    blanks: Blanks<'gc, M>,
    plans: Vec<Plan<'gc, M>>,
    order: Vec<usize>,
    root: T::Draft,
}

impl<'gc, M: 'static, T: Save<'gc, M>> Drafts<'gc, M, T> {
    pub(super) fn read<A: Source>(scope: Scope<'gc, M>, mut source: A) -> Result<Self, GraphError> {
        let ended = |entry| GraphError::format(entry, "the sequence ends too early");
        match source.next(0)?.ok_or_else(|| ended(0))? {
            VERSION => {}
            unknown => return Err(GraphError::UnknownVersion(unknown)),
        }
        let root = source.next(ROOT)?.ok_or_else(|| ended(ROOT))?;
        let mut reader = Reader {
            source,
            blanks: Blanks::new(scope),
            mentions: HashMap::new(),
            needs: Needs::default(),
            entry: ROOT,
            references: 0,
            has_keys: false,
        };
        reader.part::<T>(&root, Place::Late)?;
        let plans = reader.read_objects()?;
        Ok(Self { order: reader.needs.order()?, blanks: reader.blanks, plans, root })
    }

    pub(super) fn build(self) -> Result<T, GraphError> {
        Builder::run(self.blanks, self.plans, self.order, self.root)
    }
}

impl<'gc, M: 'static, A: Source> Reader<'gc, M, A> {
    fn read_objects(&mut self) -> Result<Vec<Plan<'gc, M>>, GraphError> {
        let mut plans = Vec::new();
        let unread = loop {
            self.entry += 1;
            let Some(mention) = self.mentions.get(&self.entry) else {
                break self.source.skip_rest(self.entry)?;
            };
            let Some(plan) = (mention.read)(self)? else { break 0 };
            plans.push(plan);
        };
        // A reference that has gone astray leaves its object unreferenced too, but is the cause.
        let end = self.entry.saturating_add(unread);
        match self.mentions.keys().filter(|&&target| target >= end).min() {
            Some(&target) => {
                Err(GraphError::Dangling { entry: self.mentions[&target].entry, target })
            }
            None if unread > 0 => Err(GraphError::Unreferenced { entry: self.entry }),
            None => Ok(plans),
        }
    }

    fn read_object<T: Object<'gc, M> + ?Sized>(
        &mut self,
    ) -> Result<Option<Plan<'gc, M>>, GraphError> {
        let Some(draft) = self.source.next(self.entry)? else { return Ok(None) };
        self.needs.begin_object();
        self.has_keys = false;
        self.part::<T::Owned>(&draft, Place::Fixed)?;
        Ok(Some(Plan::new::<T>(draft, self.has_keys)))
    }

    /// Scans a part of a value.
    pub fn part<T: Save<'gc, M>>(
        &mut self,
        draft: &T::Draft,
        place: Place,
    ) -> Result<(), GraphError> {
        let place = self.blanks.settle::<T>(place);
        T::__scan(draft, self, place)
    }

    pub(super) fn elements<T: Save<'gc, M>>(
        &mut self,
        drafts: &[T::Draft],
        place: Place,
    ) -> Result<(), GraphError> {
        drafts.iter().try_for_each(|draft| self.part::<T>(draft, place))
    }

    /// Scans a key of a collection that lies in `place`.
    pub(super) fn key<K: Save<'gc, M>>(
        &mut self,
        draft: &K::Draft,
        place: Place,
    ) -> Result<(), GraphError> {
        let before = self.references;
        self.part::<K>(draft, place.in_key())?;
        self.has_keys |= self.references != before;
        Ok(())
    }

    pub(super) fn entries<K: Save<'gc, M>, V: Save<'gc, M>>(
        &mut self,
        drafts: &[(K::Draft, V::Draft)],
        place: Place,
    ) -> Result<(), GraphError> {
        drafts.iter().try_for_each(|(key, value)| {
            self.key::<K>(key, place)?;
            self.part::<V>(value, place)
        })
    }

    pub(super) fn reference<T: Object<'gc, M> + ?Sized>(
        &mut self,
        reference: Reference,
        place: Place,
    ) -> Result<(), GraphError> {
        let (entry, target, type_id) = (self.entry, reference.0, type_id::<T>());
        if target < FIRST_OBJECT {
            return Err(GraphError::Dangling { entry, target });
        }
        let mention =
            Mention { entry, type_id, type_name: type_name::<T>, read: Self::read_object::<T> };
        let first = self.mentions.entry(target).or_insert(mention);
        if first.type_id != type_id {
            let (expected, found) = (type_name::<T>(), (first.type_name)());
            return Err(GraphError::Mistyped { entry, target, expected, found });
        }
        self.references += 1;
        self.needs.note(reference, place);
        Ok(())
    }
}
