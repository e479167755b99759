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
        let (object, age) = unsafe {
            match header.simple_layout() {
                _ if how.sabotage && work.is_sabotaged() => leave_in_place(object, header),
                Some(layout) if !how.minds_pins => {
                    self.copy(object, header, layout, false, how, work)
                }
                _ => self.copy_carefully(object, header, how, work),
            }
        };
        Evacuated { object, age, first: true }
    }

    /// [`copy`](Self::copy) for any object, including one that has to stay.
    ///
    /// # Safety
    /// The caller has claimed the object, and `header` was its header.
    #[inline(never)]
    unsafe fn copy_carefully(
        &self,
        object: Object,
        header: Header,
        how: Evacuation,
        work: &mut Workspace,
    ) -> (Object, u8) {
        // SAFETY: a claimed object is present.
        let (info, layout) = unsafe { (header.info(), object.layout_as(header.info())) };
        // Looking up the page is a good part of the cost of a copy, so it is avoided.
        let pinned = || how.minds_pins && Page::of(object).is_pinned();
        let stays = layout.padded_size() > MAX_SMALL || pinned();
        // SAFETY: the caller's promise.
        unsafe {
            match stays {
                true => leave_in_place(object, header),
                false => self.copy(object, header, layout, header.needs_burial(info), how, work),
            }
        }
    }

    /// Settles a claim to a small object that may move. Returns its place and its age.
    ///
    /// # Safety
    /// The caller has claimed the object, and the other arguments describe it.
    #[inline(always)]
    unsafe fn copy(
        &self,
        object: Object,
        header: Header,
        layout: Layout,
        needs_burial: bool,
        how: Evacuation,
        work: &mut Workspace,
    ) -> (Object, u8) {
        let Some((copy, young)) = self.find_room(header, layout, how, work) else {
            // SAFETY: the caller's promise.
            return unsafe { leave_in_place(object, header) };
        };
        let header = if young { header.older() } else { header };
        // SAFETY: the claim keeps other threads from the object, and nobody knows of the copy yet.
        unsafe { object.copy_to(copy, layout, header) };
        if needs_burial {
            Page::of(copy).require_burial(copy);
        }
        // SAFETY: a condemned page is kept until its evacuation has ended.
        unsafe { object.header_cell() }.store(Header::forwarding(copy, young).0, Release);
        work.moved_bytes += layout.size();
        (copy, if young { header.age() } else { 0 })
    }

    #[inline(always)]
    fn find_room(
        &self,
        header: Header,
        layout: Layout,
        how: Evacuation,
        work: &mut Workspace,
    ) -> Option<(Object, bool)> {
        if header.age() < how.tenuring_threshold && !work.survivors_full {
            match work.survivors.allocate(&self.space, layout) {
                Some(copy) => return Some((copy, true)),
                None => work.survivors_full = true,
            }
        }
        Some((work.old.allocate(&self.space, layout)?, false))
    }
}

/// Settles a claim by making the object old where it lies.
///
/// # Safety
/// The caller has claimed the object, and `header` was its header.
#[cold]
unsafe fn leave_in_place(object: Object, header: Header) -> (Object, u8) {
    let page = Page::of(object);
    page.marks().set(object, false);
    page.set(Flag::Stayers);
    // SAFETY: a condemned page is kept until its evacuation has ended.
    unsafe { object.header_cell() }.store(header.stayed().0, Release);
    (object, 0)
}
