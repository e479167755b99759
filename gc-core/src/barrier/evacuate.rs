//! Moving one object out of a condemned page, with the forwarding address in its old header.
//!
//! A thread claims the object before it copies it. So nobody reads an object that another thread
//! has already decided to leave in place and has begun to change.

use super::Workspace;
use crate::Core;
use crate::memory::{Flag, MAX_SMALL, Page};
use crate::object::{Header, Layout, Object};
use crate::phase::Evacuation;
use crate::sync::Backoff;
use std::sync::atomic::Ordering::{Acquire, Release};

/// Where an object of a condemned page now is.
#[derive(Clone, Copy)]
pub struct Evacuated {
    pub object: Object,
    /// Its age, or 0 if it is old. For all but the first visit, only 0 or not.
    pub age: u8,
    /// The caller decided its place, and must see that its slots are updated.
    pub first: bool,
}

impl Core {
    /// Finds or decides the new place of `object`. `alone` promises that no other thread runs.
    ///
    /// # Safety
    /// The object was reachable when the running evacuation condemned its page.
    #[inline(always)]
    pub unsafe fn evacuate(
        &self,
        object: Object,
        how: Evacuation,
        work: &mut Workspace,
        alone: bool,
    ) -> Evacuated {
        if how.in_place {
            return Evacuated {
                object,
                age: 0,
                first: Page::of(object).marks().set(object, alone),
            };
        }
        // SAFETY: a condemned page is kept until its evacuation has ended.
        let cell = unsafe { object.header_cell() };
        let mut backoff = Backoff::default();
        let header = loop {
            let header = Header(cell.load(Acquire));
            match header.forwarded() {
                Some(_) if header == Header::BUSY => backoff.wait(),
                Some((object, young)) => {
                    return Evacuated { object, age: young.into(), first: false };
                }
                None if header.has_stayed() => return Evacuated { object, age: 0, first: false },
                None if alone => break header,
                None if cell
                    .compare_exchange(header.0, Header::BUSY.0, Acquire, Acquire)
                    .is_ok() =>
                {
                    break header;
                }
                None => {}
            }
        };
        // SAFETY: the object is present, and the claim keeps other threads from it.
        let (info, layout) = unsafe { (header.info(), object.layout_as(header.info())) };
        let Some((copy, young)) = self.find_room(object, header, layout, how, work) else {
            let page = Page::of(object);
            page.marks().set(object, alone);
            page.set(Flag::Stayers);
            cell.store(header.stayed().0, Release);
            return Evacuated { object, age: 0, first: true };
        };
        let header = if young { header.older() } else { header };
        // SAFETY: as above, and nobody knows of the copy until the store below.
        unsafe { object.copy_to(copy, layout, header) };
        if header.needs_burial(info) {
            Page::of(copy).require_burial(copy);
        }
        cell.store(Header::forwarding(copy, young).0, Release);
        work.moved_bytes += layout.size();
        Evacuated { object: copy, age: if young { header.age() } else { 0 }, first: true }
    }

    #[inline(always)]
    fn find_room(
        &self,
        object: Object,
        header: Header,
        layout: Layout,
        how: Evacuation,
        work: &mut Workspace,
    ) -> Option<(Object, bool)> {
        // Looking up the page is a good part of the cost of a copy, so it is avoided.
        let pinned = || how.minds_pins && Page::of(object).is_pinned();
        if layout.padded_size() > MAX_SMALL || pinned() || how.sabotage && work.is_sabotaged() {
            return None;
        }
        if header.age() < how.tenuring_threshold && !work.survivors_full {
            match work.survivors.allocate(&self.space, layout) {
                Some(copy) => return Some((copy, true)),
                None => work.survivors_full = true,
            }
        }
        Some((work.old.allocate(&self.space, layout)?, false))
    }
}
