//! Collecting the innermost frame: marking from its result and its listed places, and sliding the survivors
//! down to its floor. No other thread stops, and the marks are the thread's own.

use super::listed::{ENTRY_WEIGHT, Entry};
use super::thread::ThreadBarriers;
use crate::memory::{Buffer, Graveyard, Stretch, Trail, move_object, offsets, sum_owned};
use crate::object::{
    Address, Colors, HEADER, Header, Listing, Object, OpenSlot, Part, PartKind, Slot, Word,
};
use crate::phase::{Grip, Reference, Taken};
use rustc_hash::FxHashMap;
use std::mem;

/// With less room than this after the survivors, allocation goes on in the next stretch. Otherwise every
/// short frame that follows would have to take that anew.
const LEAST_ROOM: usize = 1 << 10;
/// Tables of up to this many entries are kept between collections.
const KEPT: usize = 1 << 12;

/// A thread's tables for collecting its frames.
#[derive(Default)]
pub(super) struct Scratch {
    listing: Listing,
    /// One bit for each position above the floor that a header can have.
    marks: Vec<u64>,
    /// The reachable slots that lead above the floor.
    slots: Vec<Slot>,
    /// The survivors that move, with the headers that forwarding addresses stand in for.
    moves: Vec<(Address, Header)>,
    stretches: Vec<Stretch>,
    /// The frame's listed places, each with the state of its lock if this thread has taken that.
    places: Vec<(Entry, Option<Taken>)>,
    /// Weak pointers whose keys were unmarked when they were reached.
    weak: Vec<Part>,
    /// The same for ephemerons, by the positions of their keys.
    waiting: FxHashMap<usize, Vec<Part>>,
}

/// What a frame's collection has found.
#[derive(Default)]
pub(crate) struct Slid {
    pub(crate) dead: Graveyard,
    /// What the survivors own, and the bytes of the large ones.
    pub(crate) owned: usize,
    pub(crate) large: usize,
    /// What tracing the result and the listed places cost, in bytes.
    pub(crate) root_cost: usize,
}

/// Frees the listed locks. If tracing has panicked or a lock was busy, it gives up on all private objects.
struct Session<'a> {
    thread: &'a ThreadBarriers,
    scratch: &'a mut Scratch,
    has_finished: bool,
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        let thread = self.thread;
        for (entry, taken) in self.scratch.places.drain(..) {
            // SAFETY: the place is below the floor, so it has not moved. Its lock was taken as `taken` says.
            unsafe { entry.lock().zip(taken).inspect(|&(lock, taken)| lock.end_rewrite(taken)) };
        }
        if !self.has_finished {
            thread.share_all();
        }
        let Scratch { listing, marks, slots, moves, weak, .. } = &*self.scratch;
        let sizes = [
            listing.items.capacity(),
            marks.capacity(),
            slots.capacity(),
            moves.capacity(),
            weak.capacity(),
        ];
        if !self.has_finished || sizes.into_iter().any(|size| size > KEPT) {
            mem::take(self.scratch).listing.clear();
        }
    }
}

impl ThreadBarriers {
    /// Frees what is above the floor and cannot be reached. `release` gets the stretches that it empties.
    /// Returns `None` if it has had to make all objects shared.
    ///
    /// # Safety
    /// The innermost frame is an inner one with no guard. Its code keeps no pointer or reference but those that
    /// `result` lists, in a value that it owns.
    pub(crate) unsafe fn slide(
        &self,
        result: &dyn Fn(&mut Listing),
        release: &mut dyn FnMut(Stretch),
    ) -> Option<Slid> {
        let scratch = &mut *self.scratch.borrow_mut();
        let mut session = Session { thread: self, scratch, has_finished: false };
        session.take_places()?;
        let has_links = session.scratch.places.iter().any(|(_, taken)| taken.is_none());
        let _alone = has_links.then(|| self.access().heap().exposures.keep_out());
        // From here on another thread can get above the floor only through a lock that this one holds.
        if self.notice_exposure() {
            return None;
        }
        let (floor, filled, now) =
            (self.innermost().floor().position, self.filled(), self.now().position);
        let mut trail = self.trail.borrow_mut();
        trail.push(filled.start..self.buffer().end, now - filled.len(), false);
        let scratch = &mut *session.scratch;
        scratch.marks.clear();
        scratch.marks.resize((now - floor).div_ceil(64 * HEADER), 0);
        let bad = self.access().phase().bad();
        let mut collection = Collection {
            thread: self,
            trail: &mut trail,
            scratch,
            floor,
            bad,
            found: Slid::default(),
        };
        // SAFETY: the result and the places are all that leads above the floor, and no other thread can get there.
        unsafe {
            collection.mark(result);
            collection.compact(release);
        }
        let found = collection.found;
        drop(trail);
        session.has_finished = true;
        Some(found)
    }
}

impl Session<'_> {
    /// Finds the places that the frame has listed, and takes their locks, unless one is busy.
    fn take_places(&mut self) -> Option<()> {
        let (floor, places) = (self.thread.innermost().floor(), &mut self.scratch.places);
        let entries = self.thread.listed.entries.borrow();
        let own = entries.iter().rev().take_while(|entry| entry.serial >= floor.serial);
        // Deeper frames have listed some that this one traces anyway.
        places.extend(
            own.filter(|it| it.position < Some(floor.position)).map(|&entry| (entry, None)),
        );
        places.sort_unstable_by_key(|(entry, _)| entry.place.address);
        places.dedup_by_key(|(entry, _)| entry.place.address);
        for (entry, taken) in places {
            // SAFETY: the entry is listed, and so this thread has written its lock in this scope.
            unsafe {
                if let Some(lock) = entry.lock() {
                    *taken = Some(lock.try_rewrite(self.thread.number())?);
                }
            }
        }
        Some(())
    }
}

/// No other thread can reach the objects above the floor, or the listed places, and no guard borrows from them.
/// The trail ends with all of the current buffer.
struct Collection<'a> {
    thread: &'a ThreadBarriers,
    trail: &'a mut Trail,
    scratch: &'a mut Scratch,
    floor: usize,
    bad: Colors,
    found: Slid,
}

/// The word of the marks that holds the bit for an object this far above the floor, and that bit.
#[inline(always)]
fn mark_bit(height: usize) -> (usize, u64) {
    (height / HEADER / 64, 1 << (height / HEADER % 64))
}

fn is_marked(marks: &[u64], height: usize) -> bool {
    let (word, bit) = mark_bit(height);
    marks[word] & bit != 0
}

impl Collection<'_> {
    #[inline(always)]
    fn target_of(&mut self, word: Word) -> Option<usize> {
        (!word.is_null() && !word.has(self.bad))
            .then(|| self.trail.position_of(word.address().get()))?
    }

    /// How far above the floor a word's target is, if it is there and has not been marked.
    fn unmarked(&mut self, word: Word) -> Option<usize> {
        let height = self.target_of(word)?.checked_sub(self.floor)?;
        (!is_marked(&self.scratch.marks, height)).then_some(height)
    }

    /// # Safety
    /// The listing has only parts of the result, or of a place whose lock this thread has.
    unsafe fn list_roots(&mut self) {
        while let Some(part) = self.scratch.listing.parts.pop() {
            // SAFETY: nothing else uses the part, or any lock inside it.
            unsafe { part.list(&mut self.scratch.listing) };
        }
    }

    /// Also lists anew the places that an outer frame, or this one, still needs.
    ///
    /// # Safety
    /// `result` lists a value that the frame's code owns.
    unsafe fn mark(&mut self, result: &dyn Fn(&mut Listing)) {
        let (thread, serial) = (self.thread, self.thread.innermost().floor().serial);
        let mut needed = Vec::new();
        // SAFETY: this thread has the result, the places and the objects above the floor to itself.
        unsafe {
            for index in 0..self.scratch.places.len() {
                let (entry, first) =
                    (self.scratch.places[index].0, self.scratch.listing.items.len());
                self.scratch.listing.parts.push(entry.place);
                self.list_roots();
                let is_needed = (first..self.scratch.listing.items.len()).any(|item| {
                    let word = self.scratch.listing.items[item].as_slot().open().load();
                    self.target_of(word) > entry.position
                });
                if is_needed {
                    needed.push(Entry { serial, ..entry });
                } else if let Some(lock) = entry.lock().filter(|_| entry.position.is_none()) {
                    lock.unseal(thread.number());
                }
            }
            result(&mut self.scratch.listing);
            self.list_roots();
            // What they own is a measure of the elements that were traced, with pointers or without.
            let listing = &mut self.scratch.listing;
            let traced = (listing.items.len() * HEADER).max(mem::take(&mut listing.owned));
            self.found.root_cost = sum_owned(self.scratch.places.len() * ENTRY_WEIGHT, traced);
            self.drain();
            self.found.owned = sum_owned(0, mem::take(&mut self.scratch.listing.owned));
            self.clear_references();
        }
        let entries = &mut *thread.listed.entries.borrow_mut();
        while let Some(entry) = entries.pop_if(|entry| entry.serial >= serial) {
            thread.listed.forget_recent(&entry);
        }
        entries.append(&mut needed);
    }

    /// # Safety
    /// The listing has only slots and parts that this thread has to itself, each of them once.
    unsafe fn drain(&mut self) {
        // SAFETY: marking adds only those of objects above the floor, when it first reaches them.
        unsafe {
            loop {
                while let Some(item) = self.scratch.listing.items.pop() {
                    self.visit(item.as_slot().open());
                }
                match self.scratch.listing.parts.pop() {
                    Some(part) if part.kind == PartKind::Reference => self.visit_reference(part),
                    Some(part) => part.list(&mut self.scratch.listing),
                    None => return,
                }
            }
        }
    }

    /// # Safety
    /// The slot is reachable, and is visited once.
    #[inline(always)]
    unsafe fn visit(&mut self, slot: OpenSlot) {
        let word = slot.load();
        let Some(height) = self.target_of(word).and_then(|it| it.checked_sub(self.floor)) else {
            return;
        };
        let (scratch, (index, bit)) = (&mut *self.scratch, mark_bit(height));
        scratch.slots.push(slot.slot());
        if scratch.marks[index] & bit == 0 {
            scratch.marks[index] |= bit;
            // SAFETY: the word is good and reachable.
            unsafe { Object::at(word.address()) }.list(&mut scratch.listing);
            if !scratch.waiting.is_empty() {
                scratch.listing.parts.extend(scratch.waiting.remove(&height).into_iter().flatten());
            }
        }
    }

    /// A reference is later than its key and its value, so none below the floor leads above it.
    ///
    /// # Safety
    /// The part is a marked reference whose slots have not been listed.
    unsafe fn visit_reference(&mut self, part: Part) {
        // SAFETY: the reference is in place, and this thread has it to itself.
        let reference = unsafe { Reference::of(part) };
        let [key, value] = [reference.key(), reference.value()].map(OpenSlot::load);
        match self.unmarked(key).filter(|_| reference.grip() != Grip::Soft) {
            // SAFETY: as above.
            None => unsafe { part.list(&mut self.scratch.listing) },
            Some(_) if value.is_null() || value == key => self.scratch.weak.push(part),
            Some(key) => self.scratch.waiting.entry(key).or_default().push(part),
        }
    }

    /// # Safety
    /// Marking is over.
    unsafe fn clear_references(&mut self) {
        if !self.scratch.waiting.is_empty() {
            self.scratch.weak.extend(mem::take(&mut self.scratch.waiting).into_values().flatten());
        }
        while let Some(part) = self.scratch.weak.pop() {
            // SAFETY: the reference is marked. If its key is too, its value is null or that key.
            unsafe {
                let reference = Reference::of(part);
                let is_dead = self.unmarked(reference.key().load()).is_some();
                for slot in [reference.key(), reference.value()] {
                    if is_dead { slot.store(Word::NULL) } else { self.visit(slot) }
                }
            }
        }
    }

    /// Buries the dead, slides the survivors, and has the thread allocate after them.
    ///
    /// # Safety
    /// Marking is over.
    unsafe fn compact(&mut self, release: &mut dyn FnMut(Stretch)) {
        let (floor, space) = (self.floor, &self.thread.access().heap().space);
        let Scratch { marks, slots, moves, stretches, .. } = &mut *self.scratch;
        stretches.extend(self.trail.cut(floor));
        let mut position = stretches.first().map_or(floor, |first| first.position);
        let above_floor =
            |it: &Stretch| it.range.start + floor.saturating_sub(it.position)..it.range.end;
        for stretch in &*stretches {
            let is_dead = |object: Address| {
                let offset = if stretch.is_large { 0 } else { object.get() - stretch.range.start };
                !is_marked(marks, stretch.position + offset - floor)
            };
            // SAFETY: nothing leads to an unmarked object.
            unsafe { self.found.dead.bury_in(above_floor(stretch), is_dead) };
        }

        // The stretch that is being filled, and what is free of it.
        let next_small = |from: usize| (from..stretches.len()).find(|&it| !stretches[it].is_large);
        let mut filling = next_small(0);
        let mut room: Buffer = filling.map_or(0..0, |first| above_floor(&stretches[first]));
        let mut source = stretches.iter().peekable();
        for at in offsets(marks.iter().copied()).map(|height| floor + height) {
            while source.next_if(|stretch| stretch.end() <= at).is_some() {}
            let Some(stretch) = source.peek().filter(|stretch| !stretch.is_large) else { continue };
            let from = Address::new(stretch.range.start + (at - stretch.position));
            // SAFETY: a marked object lies there.
            let object = unsafe { Object::at(from) };
            let (layout, header) = (object.layout(), object.header());
            // At the latest it fits where it is.
            while layout.place(room.start).1 > room.end {
                filling = filling.and_then(|full| next_small(full + 1));
                room = stretches[filling.expect("a survivor fits")].range.clone();
            }
            let to;
            (to, room.start) = layout.place(room.start);
            if to != from {
                moves.push((from, header));
                // SAFETY: only this thread reads the header, and restores it below.
                unsafe { from.write_header(Header::forwarding(to, false)) };
            }
        }
        // SAFETY: no object has moved before every slot has its new word. Each moves down the trail, in order,
        // so it overwrites only the dead and those that have moved.
        unsafe {
            for slot in slots.drain(..).filter(|_| !moves.is_empty()).map(|slot| slot.open()) {
                let word = slot.load();
                word.address()
                    .header()
                    .forwarded()
                    .inspect(|&(to, _)| slot.store(word.moved_to(to)));
            }
            for (from, header) in moves.drain(..) {
                let (to, _) = from.header().forwarded().expect("it has been given a place");
                from.write_header(header);
                move_object(Object::at(from), to);
            }
            space.poison(room.clone());
        }

        if room.len() < LEAST_ROOM
            && let Some(next) = filling.and_then(|full| next_small(full + 1))
        {
            (filling, room) = (Some(next), stretches[next].range.clone());
            // SAFETY: no survivor is left in that stretch.
            unsafe { space.poison(room.clone()) };
        }
        // The order of the survivors no longer matters, so the large ones go last.
        let mut start = filling.map_or(0, |last| stretches[last].range.start);
        for stretch in stretches[..filling.unwrap_or(0)].iter().filter(|it| !it.is_large) {
            position = self.trail.push(stretch.range.clone(), position, false);
        }
        for (number, stretch) in stretches.drain(..).enumerate() {
            if stretch.is_large && is_marked(marks, stretch.position - floor) {
                position = self.trail.push(
                    mem::replace(&mut start, room.start)..room.start,
                    position,
                    false,
                );
                self.found.large += stretch.range.len();
                position = self.trail.push(stretch.range, position, true);
            } else if stretch.is_large || Some(number) > filling {
                release(stretch);
            }
        }
        // SAFETY: the room follows the last survivor in its stretch, and the trail has all the others.
        unsafe { self.thread.switch_buffer(start..room.end, room.start, position) };
    }
}
