//! When a thread takes back what its own scopes have allocated, and what becomes of the memory and the dead.

use super::mutator::{HUNGRY, Mutator, PACE};
use crate::barrier::Frame;
use crate::memory::{Buffer, Graveyard, PAGE, Stretch};
use crate::object::{Address, Listing};
use std::mem;
use std::sync::atomic::Ordering::Relaxed;

/// An inner frame gives the heap its empty pages once it has this much to spare.
const MOST_SPARED: usize = 2 * PAGE;
/// Frames that end one after another trace no more than this many bytes of roots for each that they allocate,
/// until the heap is three quarters full.
const ROOTS_PER_BYTE: usize = 8;
/// The dead of outermost scopes wait for more until they own this much, or fill a grave.
const MOST_UNBURIED: usize = 32 << 10;

/// The dead of outermost scopes that have not been queued for their destructors, and what they own.
#[derive(Default)]
pub(super) struct Unburied {
    dead: Graveyard,
    owned: usize,
}

impl Frame {
    /// Ends an inner frame, and first collects it if its parent is due. A frame that is not collected leaves its
    /// garbage to the parent, so that is what bounds it, even if the parent is a loop that never ends.
    ///
    /// # Safety
    /// Its token is not used again. Its code keeps no pointer or reference but those that `result` lists, in a
    /// value that goes to the code of `caller`.
    #[inline(never)]
    pub(crate) unsafe fn leave(&self, result: &dyn Fn(&mut Listing), caller: &Self) {
        struct Pop<'a>(&'a Frame);

        impl Drop for Pop<'_> {
            fn drop(&mut self) {
                // SAFETY: the token is not used again.
                unsafe { self.0.pop() };
            }
        }

        let (pop, mutator, mut dead) = (Pop(self), self.mutator(), Graveyard::default());
        if self.is_innermost() {
            self.update_parent();
            let allocated = mutator.now().pressure - self.floor().pressure;
            if self.parent().is_due(self) && allocated > 0 {
                let root_cost;
                // SAFETY: only the result leads from the frame's code to its objects.
                (dead, root_cost) = unsafe { self.collect(result) };
                let debt = ((root_cost / ROOTS_PER_BYTE) as u64).saturating_sub(allocated);
                if debt > 0 && mutator.room() > mutator.access().ledger().limit / 4 {
                    self.parent().postpone_to(mutator.now().pressure + debt);
                }
            }
        }
        drop(pop);
        caller.touch();
        mutator.run_destructors(dead);
    }

    /// Collects an inner frame between two turns of a loop.
    ///
    /// # Safety
    /// Its code keeps no pointer or reference but those that `state` lists, in a value that it owns.
    #[inline(never)]
    pub(crate) unsafe fn turn(&self, state: &dyn Fn(&mut Listing)) {
        if self.is_innermost() && !self.is_within_slack() {
            // SAFETY: only the state leads from the frame's code to its objects.
            self.mutator().run_destructors(unsafe { self.collect(state) }.0);
        }
    }

    /// Returns the dead, and what tracing its roots has cost.
    ///
    /// # Safety
    /// As for [`turn`](Self::turn), and it is the innermost frame.
    unsafe fn collect(&self, roots: &dyn Fn(&mut Listing)) -> (Graveyard, usize) {
        let mutator = self.mutator();
        mutator.new_burials.flush();
        // A guard that was forgotten has not listed its lock.
        if self.writers.take() != 0 {
            mutator.share_all();
            return Default::default();
        }
        // SAFETY: the frame has no guard, and what it empties is dead and buried.
        let slid = unsafe { mutator.slide(roots, &mut |stretch| mutator.release(stretch)) };
        let Some(slid) = slid else { return Default::default() };
        let change = slid.owned.cast_signed().saturating_sub(self.take_owned());
        self.add_owned(slid.owned.cast_signed());
        mutator.note_growth(change, false);
        mutator.give_pages_back();

        let floor = self.floor();
        let kept = mutator.now().position - floor.position + slid.large + slid.owned;
        mutator.set_pressure(floor.pressure_after(kept));
        self.set_quota(kept + mutator.growth_after(kept + slid.root_cost));
        (slid.dead, slid.root_cost)
    }
}

impl Mutator {
    /// How much a frame may allocate after a collection that has traced so much. Doubling keeps the work linear,
    /// and is given up only as the heap fills.
    fn growth_after(&self, traced: usize) -> usize {
        if traced <= PAGE {
            return traced;
        }
        (self.room() / 2).clamp(traced / 16, traced)
    }

    fn room(&self) -> usize {
        self.access().ledger().balance().whole_room() + self.eden.borrow().spares.bytes()
    }

    /// # Safety
    /// The stretch has been cut from this thread's trail. Its objects are dead, and have been buried.
    unsafe fn release(&self, stretch: Stretch) {
        let (space, eden) = (&self.access().heap().space, &mut *self.eden.borrow_mut());
        // SAFETY: nothing uses the stretch, and a large one has its run to itself.
        unsafe {
            if !stretch.is_large {
                space.poison(stretch.range.clone());
                eden.spare(stretch.range);
            } else if space.take_back(Address::new(stretch.range.start)) {
                eden.scope_bytes = eden.scope_bytes.saturating_sub(stretch.range.len());
            }
        }
    }

    /// Lets large objects, owned bytes and other threads have the room.
    fn give_pages_back(&self) {
        let (space, spares) = (&self.access().heap().space, &mut self.eden.borrow_mut().spares);
        while spares.bytes() > MOST_SPARED
            && let Some(page) = spares.take(PAGE)
        {
            // SAFETY: the thread has had all of the page, and has buried all that it put there.
            if !unsafe { space.take_back(Address::new(page.start)) } {
                return spares.insert(page);
            }
        }
    }

    #[inline]
    fn run_destructors(&self, dead: Graveyard) {
        if !dead.is_empty() {
            // SAFETY: the dead are this heap's, and only its own thread has a scope of a local one.
            unsafe { self.rendezvous().destructors().run_here(dead) };
        }
    }

    /// Takes back the scope's part of the current buffer, if nothing can lead to it any more. Returns false if it
    /// takes [`rewind_all`](Self::rewind_all) to find that out.
    ///
    /// # Safety
    /// The thread's last scope of the heap is ending, and is not untidy.
    #[inline(always)]
    pub(super) unsafe fn try_rewind(&self) -> bool {
        if self.has_escaped() {
            return true;
        }
        // Another thread can ask for an id or open a scope through a lent pointer, and cannot tell this one.
        let is_sure = !self.may_have_lent() && !self.access().has_identified_in(self.epoch());
        if is_sure {
            // SAFETY: nothing has escaped, and an inner frame or a destructor would have made the scope untidy.
            unsafe { self.rewind() };
        }
        is_sure
    }

    /// The same for any scope.
    ///
    /// # Safety
    /// The thread's last scope of the heap is ending.
    pub(super) unsafe fn rewind_all(&self) {
        self.new_burials.flush();
        let eden = &self.eden;
        let held = mem::take(&mut eden.borrow_mut().scope_bytes);
        let largest = &self.access().heap().ledger().demand.largest_scope;
        if held > largest.load(Relaxed) {
            largest.fetch_max(held, Relaxed);
        }
        eden.borrow_mut().reports = 0;
        // SAFETY: the scope is ending. If nothing has escaped and no other thread has seen its objects, they are
        // dead. Otherwise they stay, with all that listed places lead to.
        unsafe {
            let owned = self.pop_all();
            let is_dead = !self.has_escaped() && !self.notice_exposure();
            self.forget_listed();
            let mut buffer = self.buffer();
            if is_dead {
                buffer = self.bury_all(owned.max(0).cast_unsigned());
            }
            self.trail.borrow_mut().clear();
            self.switch_buffer(buffer.clone(), buffer.start, 0);
            self.set_pressure(0);
        }
    }

    /// Frees all private objects, which own so much. Returns the buffer to go on in.
    ///
    /// # Safety
    /// They are dead, and the caller switches buffers next.
    unsafe fn bury_all(&self, owned: usize) -> Buffer {
        let (filled, mut unburied) = (self.filled(), self.unburied.borrow_mut());
        let (buffer, mut has_spares) = (filled.start..self.buffer().end, false);
        // SAFETY: nothing leads to these objects, or looks at them again.
        unsafe {
            for stretch in self.trail.borrow_mut().cut(0) {
                unburied.dead.bury_in(stretch.range.clone(), |_| true);
                self.release(stretch);
                has_spares = true;
            }
            if !filled.is_empty() {
                unburied.dead.bury_in(filled.clone(), |_| true);
                self.access().space.poison(filled);
            }
        }
        unburied.owned += owned;
        let is_enough = unburied.owned >= MOST_UNBURIED || unburied.dead.has_full_grave();
        drop(unburied);
        if is_enough {
            self.queue_unburied();
            self.signal(PACE | HUNGRY);
        }
        if !has_spares {
            return buffer;
        }
        let spares = &mut self.eden.borrow_mut().spares;
        spares.insert(buffer);
        spares.take(0).unwrap_or_default()
    }

    /// Hands the dead of earlier scopes to their destructors.
    pub(super) fn queue_unburied(&self) {
        let Unburied { dead, owned } = self.unburied.take();
        if !dead.is_empty() || owned > 0 {
            let ledger = self.access().heap().ledger();
            self.flush_owned();
            // Their memory has been taken back, so nothing else would have the driver mind their backlog.
            ledger.count_allocation(dead.size());
            // SAFETY: the dead are this heap's.
            unsafe {
                self.rendezvous().destructors().submit(dead, ledger.owned.condemn_some_young(owned))
            };
        }
    }
}
