//! From a hash to the positions of the entries that have it.
//!
//! This is linear hashing over shards. The low bits of a hash choose a shard, and the high bits a
//! place in it, from which probing is linear. Whenever the table has grown by [`PER_SHARD`]
//! entries, the next shard in turn is split, and as it shrinks the splits are undone. Shards hold no
//! pointer, so the collector never looks at them, however randomly they are written.

use super::directory::Directory;
use crate::inner::{Gc, OutOfMemory, Scope, Trace};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::{hint, iter};

/// The places in the first shard when it is new.
const SMALLEST: usize = 32;
/// The places in a shard once there are several, unless hashes collide.
const USUAL: usize = 2048;
/// Entries for each shard. The last one to be split in a round holds twice as many.
const PER_SHARD: usize = USUAL * 13 / 32;
/// A lone shard is made smaller when it has this many places for each record, and for four more. So
/// a small map that is filled and emptied in turn keeps its shard.
const SPARSE: usize = 32;
/// Beyond this, 32 bits of hash are too few to choose a shard and a place.
const MAX_ENTRIES: usize = 1 << 31;

/// What a place holds: a hash above a position plus one, or [`VACANT`].
type Record = u64;
const VACANT: Record = 0;

fn record(hash: u32, position: usize) -> Record {
    u64::from(hash) << 32 | (position as u64 + 1)
}

/// Maps hashes evenly onto `0..len`, by their high bits.
#[inline]
fn scale(hash: u32, len: usize) -> usize {
    ((u64::from(hash) * len as u64) >> 32) as usize
}

fn hash_of(record: Record) -> u32 {
    (record >> 32) as u32
}

/// The owner's lock orders all accesses, and lets one thread at a time change it.
#[derive(Trace)]
#[trace(crate = crate)]
pub(super) struct Index<'gc> {
    splits: AtomicUsize,
    shards: Directory<'gc, [AtomicU64]>,
}

impl<'gc> Index<'gc> {
    pub(super) const fn new() -> Self {
        Self { splits: AtomicUsize::new(0), shards: Directory::new() }
    }

    #[inline]
    fn number(&self, hash: u32) -> usize {
        let last = self.splits.load(Relaxed);
        let mask = (last + 1).next_power_of_two() - 1;
        let number = hash as usize & mask;
        hint::select_unpredictable(number <= last, number, number & mask >> 1)
    }

    #[inline]
    fn shard(&self, scope: Scope<'gc>, number: usize) -> Option<Shard<'gc>> {
        self.shards.get(scope, number).map(Shard::new)
    }

    /// Whether it has been [created](Self::create), and not cleared since. If not, it records nothing.
    #[inline]
    pub(super) fn exists(&self, scope: Scope<'gc>) -> bool {
        self.shard(scope, 0).is_some()
    }

    /// Returns its one shard, which has room for a group's records and more.
    pub(super) fn create(&self, scope: Scope<'gc>) -> Result<Shard<'gc>, OutOfMemory> {
        self.install(scope, 0, SMALLEST)
    }

    /// The positions that are recorded under `hash`.
    #[inline]
    pub(super) fn positions(&self, scope: Scope<'gc>, hash: u32) -> impl Iterator<Item = usize> {
        let shard = self.shard(scope, self.number(hash));
        let mut place = shard.map_or(0, |shard| {
            shard.fetch(hash);
            shard.home(hash)
        });
        iter::from_fn(move || {
            loop {
                let record = shard?.get(place)?;
                place += 1;
                if hash_of(record) == hash {
                    return Some(record as u32 as usize - 1);
                }
            }
        })
    }

    /// The shard for `hash`, with room for one more record. `len` is how many the index has.
    #[inline]
    pub(super) fn reserve(
        &self,
        scope: Scope<'gc>,
        hash: u32,
        len: usize,
    ) -> Result<Shard<'gc>, OutOfMemory> {
        assert!(len < MAX_ENTRIES, "a map holds at most {MAX_ENTRIES} entries");
        if len >= (self.splits.load(Relaxed) + 1) * PER_SHARD {
            self.split(scope)?;
        }
        let number = self.number(hash);
        match self.shard(scope, number) {
            Some(shard) if shard.has_room_for(1) => Ok(shard),
            _ => self.enlarge(scope, number),
        }
    }

    #[cold]
    fn enlarge(&self, scope: Scope<'gc>, number: usize) -> Result<Shard<'gc>, OutOfMemory> {
        let places = self.shard(scope, number).map_or(SMALLEST, |shard| 2 * shard.places.len());
        self.resize(scope, number, places)
    }

    #[cold]
    fn resize(
        &self,
        scope: Scope<'gc>,
        number: usize,
        places: usize,
    ) -> Result<Shard<'gc>, OutOfMemory> {
        let old = self.shard(scope, number);
        let new = self.install(scope, number, places)?;
        if let Some(old) = old {
            new.put_all(old);
        }
        Ok(new)
    }

    /// Gives back a shard, or most of the only one, if `len` records leave that much room. It waits
    /// until they have halved, so that a length that hovers changes nothing. Lasting shards stay, since a
    /// loop would pile them up.
    #[inline]
    pub(super) fn shrink(&self, scope: Scope<'gc>, len: usize) {
        let splits = self.splits.load(Relaxed);
        if len < splits * (PER_SHARD / 2) && !self.shards.is_lasting(scope) {
            self.merge(scope, splits);
        } else if splits == 0
            && self.shard(scope, 0).is_some_and(|it| it.places.len() > SPARSE * (len + 4))
            && !self.shards.is_lasting(scope)
        {
            // If the heap is full, the larger shard serves as well.
            _ = self.resize(scope, 0, (4 * len).next_power_of_two().max(SMALLEST));
        }
    }

    /// Undoes the last split, which made the shard `number`. That allocates nothing. If colliding
    /// hashes leave no room for it, a later removal will find some.
    #[cold]
    fn merge(&self, scope: Scope<'gc>, number: usize) {
        let [kept, last] = [number - (1 << number.ilog2()), number]
            .map(|number| self.shard(scope, number).expect("every shard so far exists"));
        if kept.has_room_for(last.len.load(Relaxed) as usize) {
            kept.put_all(last);
            self.splits.store(number - 1, Relaxed);
            self.shards.remove_last(scope, number);
        }
    }

    #[cold]
    fn split(&self, scope: Scope<'gc>) -> Result<(), OutOfMemory> {
        let number = self.splits.load(Relaxed) + 1;
        let bit = number.ilog2();
        let old = self.shard(scope, number - (1 << bit)).expect("every shard so far exists");
        let halves = [old, self.install(scope, number, old.places.len())?];
        self.splits.store(number, Relaxed);
        // No run of records crosses a vacant place. So from there on, a record that is put back
        // lands among those that have been put back already.
        let start = old.vacancy(0);
        old.len.store(0, Relaxed);
        for place in start..start + old.places.len() {
            if let Some(record) = old.get(place) {
                old.set(place, VACANT);
                halves[(hash_of(record) >> bit & 1) as usize].put(record);
            }
        }
        Ok(())
    }

    fn install(
        &self,
        scope: Scope<'gc>,
        number: usize,
        places: usize,
    ) -> Result<Shard<'gc>, OutOfMemory> {
        // SAFETY: a number holds no pointer.
        let words = unsafe {
            scope.__try_alloc_piece(
                1 + places,
                self.shards.is_lasting(scope),
                |word: *mut AtomicU64| word.write(VACANT.into()),
            )
        }?;
        self.shards.set(scope, number, words.clone())?;
        Ok(Shard::new(Gc::as_ref(&words)))
    }

    /// The shard and the place of an entry's record, if the index exists.
    fn find(&self, scope: Scope<'gc>, hash: u32, position: usize) -> Option<(Shard<'gc>, usize)> {
        let shard = self.shard(scope, self.number(hash))?;
        let mut place = shard.home(hash);
        while shard.get(place).expect("the entry has a record") != record(hash, position) {
            place += 1;
        }
        Some((shard, place))
    }

    pub(super) fn note_move(&self, scope: Scope<'gc>, hash: u32, from: usize, to: usize) {
        self.find(scope, hash, from).inspect(|&(shard, place)| shard.set(place, record(hash, to)));
    }

    pub(super) fn remove(&self, scope: Scope<'gc>, hash: u32, position: usize) {
        let Some((shard, mut gap)) = self.find(scope, hash, position) else { return };
        let mut place = gap + 1;
        // Each later record of the run moves into the gap, unless that lies before its home.
        while let Some(record) = shard.get(place) {
            if shard.wrap(place.wrapping_sub(shard.home(hash_of(record)))) >= place - gap {
                shard.set(gap, record);
                gap = place;
            }
            place += 1;
        }
        shard.set(gap, VACANT);
        shard.len.store(shard.len.load(Relaxed) - 1, Relaxed);
    }

    pub(super) fn clear(&self, scope: Scope<'gc>) {
        self.splits.store(0, Relaxed);
        self.shards.clear(scope);
    }
}

/// A ring of places. Their number is a power of two, and some are always vacant.
#[derive(Clone, Copy)]
pub(super) struct Shard<'gc> {
    len: &'gc AtomicU64,
    places: &'gc [AtomicU64],
}

impl<'gc> Shard<'gc> {
    #[inline]
    fn new(words: &'gc [AtomicU64]) -> Self {
        Self { len: &words[0], places: &words[1..] }
    }

    #[inline]
    fn has_room_for(self, records: usize) -> bool {
        let places = self.places.len();
        let spare = if places < USUAL { places / 4 } else { places / 16 };
        self.len.load(Relaxed) as usize + records <= places - spare
    }

    #[inline]
    fn home(self, hash: u32) -> usize {
        scale(hash, self.places.len())
    }

    /// Loads the home of `hash` in a shard of the usual size. Its address does not depend on the
    /// shard's length, so the two cache misses overlap.
    #[inline]
    fn fetch(self, hash: u32) {
        hint::black_box(self.places.get(scale(hash, USUAL)).map(|it| it.load(Relaxed)));
    }

    #[inline]
    fn wrap(self, place: usize) -> usize {
        place & (self.places.len() - 1)
    }

    #[inline]
    fn get(self, place: usize) -> Option<Record> {
        Some(self.places[self.wrap(place)].load(Relaxed)).filter(|&record| record != VACANT)
    }

    #[inline]
    fn set(self, place: usize, record: Record) {
        self.places[self.wrap(place)].store(record, Relaxed);
    }

    /// The first vacant place from `place` on.
    #[inline]
    fn vacancy(self, mut place: usize) -> usize {
        while self.get(place).is_some() {
            place += 1;
        }
        place
    }

    #[inline]
    fn put(self, record: Record) {
        self.set(self.vacancy(self.home(hash_of(record))), record);
        self.len.store(self.len.load(Relaxed) + 1, Relaxed);
    }

    fn put_all(self, other: Self) {
        (0..other.places.len()).filter_map(|place| other.get(place)).for_each(|it| self.put(it));
    }

    #[inline]
    pub(super) fn insert(self, hash: u32, position: usize) {
        self.put(record(hash, position));
    }
}
