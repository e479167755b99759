//! Moving one object out of a condemned page, with the forwarding address in its old header.
//!
//! A thread claims the object before it copies it. So nobody reads an object that another thread
//! has already decided to leave in place and has begun to change.

use super::workspace::Workspace;
use crate::base::Backoff;
use crate::memory::{Flag, MAX_SMALL, Page};
use crate::object::{Address, Header, Layout, MAX_AGE, Object, WorkItem};
use crate::phase::Evacuation;
use std::sync::atomic::Ordering::{Acquire, Release};

/// Where an object of a condemned page now is.
#[derive(Clone, Copy)]
pub struct Evacuated<'a> {
    pub object: Object<'a>,
    /// Its age, or 0 if it is old. For all but the first visit, only 0 or not.
    pub age: u8,
    /// The caller decided its place, and must see that its slots are updated.
    pub first: bool,
}

/// The sole right to read an object of a condemned page, and the duty to give it a place.
struct Claimed {
    from: Address,
    /// What its header was before the claim.
    header: Header,
}

impl<'a> Workspace<'a> {
    /// Finds or decides the new place of the object that was at `from`.
    ///
    /// # Safety
    /// The running evacuation condemned its page, and it had not been buried then. `how` is that
    /// evacuation's. If `alone`, no other thread uses the heap. If the result is `first`, the caller
    /// sees that the evacuation visits the object.
    #[inline(always)]
    pub unsafe fn evacuate(
        &mut self,
        from: Address,
        how: Evacuation,
        alone: bool,
    ) -> Evacuated<'a> {
        // SAFETY: each place below is one that a claim has ended with, or the object's own if no
        // object moves. It is kept until the evacuation has ended, which takes a grace.
        let at = |place, age, first| Evacuated { object: unsafe { Object::at(place) }, age, first };
        if how.in_place {
            // SAFETY: the page is this heap's, the mark names an object, and `first` has it traced.
            return at(from, 0, unsafe { Page::at(from).marks().set(from, alone) });
        }
        // SAFETY: a condemned page is kept until its evacuation has ended.
        let cell = unsafe { from.header_cell() };
        let mut backoff = Backoff::default();
        let header = loop {
            let header = Header(cell.load(Acquire));
            let claim = || cell.compare_exchange(header.0, Header::CLAIMED.0, Acquire, Acquire);
            match header.forwarded() {
                Some(_) if header == Header::CLAIMED => backoff.wait(),
                Some((place, young)) => return at(place, young.into(), false),
                None if header.has_stayed() => return at(from, 0, false),
                None if alone || claim().is_ok() => break header,
                None => {}
            }
        };
        let claimed = Claimed { from, header };
        // SAFETY: the header is the unburied object's own, and gives the layout that `copy` needs.
        let (place, age) = unsafe {
            match header.simple_layout() {
                _ if how.sabotage && self.buffers.is_sabotaged() => claimed.leave_in_place(),
                Some(layout) if !how.minds_pins => self.copy(claimed, layout, false, how),
                _ => self.copy_carefully(claimed, how),
            }
        };
        at(place, age, true)
    }

    /// Where an object is, given its address before the running evacuation of old pages began.
    ///
    /// A fresh object has no mark, and its page cannot be parsed, so the pass that updates references would miss it.
    /// But every word that leads to it is stale, so whoever heals the first one hands it to that pass.
    ///
    /// # Safety
    /// The address is from a stale word in a reachable slot of this heap.
    #[inline(never)]
    pub(super) unsafe fn forward(&mut self, from: Address) -> Object<'a> {
        // SAFETY: the address is in this heap. The pass visits each marked object of a condemned page in its new
        // place. No other page's objects move, and a fresh page's marks serve only to queue each object once.
        unsafe {
            let (phase, page) = (self.access.phase(), Page::at(from));
            if page.is(Flag::Condemned) {
                return self.evacuate(from, phase.evacuation(), false).object;
            }
            if !phase.subject().traces(page) && page.marks().set(from, false) {
                self.buffers.gray.items.push(WorkItem::object(from));
            }
            Object::at(from)
        }
    }

    /// [`copy`](Self::copy) for any object, including one that has to stay.
    #[inline(never)]
    fn copy_carefully(&mut self, claimed: Claimed, how: Evacuation) -> (Address, u8) {
        let Claimed { from, header } = claimed;
        // SAFETY: a claimed object lies at its old place, and `header` describes it.
        let (info, layout) = unsafe { (header.info(), from.layout_as(header.info())) };
        // Looking up the page is a good part of the cost of a copy, so it is avoided.
        // SAFETY: the object is in this heap.
        let pinned = || how.minds_pins && unsafe { Page::at(from) }.is_pinned();
        if layout.padded_size() > MAX_SMALL || pinned() {
            return claimed.leave_in_place();
        }
        // SAFETY: the object is small and not pinned, and both figures come from its header.
        unsafe { self.copy(claimed, layout, header.needs_burial(info), how) }
    }

    /// Ends a claim by copying the object, if there is room. Returns its place and its age.
    ///
    /// # Safety
    /// The object is small and not pinned, and `layout` and `needs_burial` describe it.
    #[inline(always)]
    unsafe fn copy(
        &mut self,
        claimed: Claimed,
        layout: Layout,
        needs_burial: bool,
        how: Evacuation,
    ) -> (Address, u8) {
        // SAFETY: the header is the claimed object's own.
        let age = unsafe { claimed.header.age() };
        let Some((copy, young)) = self.find_room(age, layout, how) else {
            return claimed.leave_in_place();
        };
        // SAFETY: the claim keeps other threads from the object, and nobody knows of the copy before
        // the old header leads to it. A condemned page is kept until its evacuation has ended.
        unsafe {
            let grows = young && age < MAX_AGE;
            let header = if grows { claimed.header.grow_older() } else { claimed.header };
            claimed.from.copy_to(copy, layout, header);
            if needs_burial {
                Page::at(copy).require_burial(copy);
            }
            claimed.from.header_cell().store(Header::forwarding(copy, young).0, Release);
        }
        self.count_moved(layout.size());
        (copy, if young { (age + 1).min(MAX_AGE) } else { 0 })
    }

    /// A place for a copy, and whether it is young.
    #[inline(always)]
    fn find_room(&mut self, age: u8, layout: Layout, how: Evacuation) -> Option<(Address, bool)> {
        if age < how.tenuring_threshold && !self.buffers.survivors_full {
            // SAFETY: the buffers serve only this heap.
            match unsafe { self.buffers.survivors.allocate(&self.access.space, layout) } {
                Some(copy) => return Some((copy, true)),
                None => self.buffers.survivors_full = true,
            }
        }
        Some((self.allocate_old(layout)?, false))
    }
}

impl Claimed {
    /// Ends the claim by making the object old where it lies.
    #[cold]
    fn leave_in_place(self) -> (Address, u8) {
        // SAFETY: the object lies in a condemned page, which is kept until its evacuation has ended.
        // The mark and the flag keep it after that, and the claimant has the object traced.
        unsafe {
            let page = Page::at(self.from);
            page.marks().set(self.from, false);
            page.set(Flag::Stayers);
            self.from.header_cell().store(self.header.with_stayed(true).0, Release);
        }
        (self.from, 0)
    }
}
