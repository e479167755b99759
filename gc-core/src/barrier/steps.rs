//! The changes of the phase that need no flip. A grace takes its place: the cycle makes the change, and
//! goes on once every scope that may have missed it has ended. In a pause there is none to wait for.
//!
//! `docs/overlap.md` has the argument.

use super::access::Access;
use crate::memory::Page;
use crate::phase::{Marking, Progress};

impl Access<'_> {
    /// Ends the evacuation, unless the program has found more to do. Returns whether it did.
    ///
    /// # Safety
    /// The young cycle did all of its own work, and has done none since, before a grace that has ended.
    pub unsafe fn try_end_young(self) -> bool {
        let done = !self.has_gray_objects();
        if done {
            self.phase().end_young();
        }
        done
    }

    /// Ends the updating of references, unless the program has found more fresh objects. Returns whether it did.
    ///
    /// # Safety
    /// Every root, marked object and gray object was updated, and none has been since, before a grace that has ended.
    pub unsafe fn try_end_updating(self) -> bool {
        let done = !self.has_gray_objects();
        if done {
            self.phase().skip_relocation();
        }
        done
    }

    /// Has threads log under the gate. Returns how many graces must pass before the marking may end.
    ///
    /// # Safety
    /// The caller runs the marking, which has visited every root.
    pub unsafe fn close_marking(self) -> usize {
        self.phase().close_marking();
        match self.phase().progress().marking() {
            // A thread may have read a bad word and not logged it yet, when a store that logs nothing
            // replaces it. The first grace outlasts such stores, and the second those reads.
            Marking::OnLoad => 2,
            Marking::Snapshot | Marking::Off => 1,
        }
    }

    /// Ends the marking, unless the program has logged more. If so, returns what is left to decide on.
    ///
    /// # Safety
    /// The marking has closed, the graces for that have ended, and it has done all of its own work. A
    /// grace passes before anything is swept, and before a forwarding table is retired.
    pub unsafe fn try_end_marking(self) -> Option<Progress> {
        let phase = self.phase();
        let _gate = phase.gate.lock();
        (!self.has_marking_work()).then(|| {
            // In this order, since a heap's first finalizer may be registered between the two.
            let has_finalizers = self.watches.seal();
            phase.end_marking(self.watches.are_needed(), has_finalizers);
            phase.progress()
        })
    }

    /// Lets weak loads trust their references again.
    ///
    /// # Safety
    /// Before a grace that has ended, every reference to a doomed key was cleared, but for interned
    /// strings while finalizers are being decided on.
    pub unsafe fn unblock_weak_loads(self) {
        self.phase().unblock_weak();
    }

    /// Ends the marking for finalizers, unless the program has revived an interned string, and
    /// blocks weak loads again. Returns whether it did.
    ///
    /// # Safety
    /// That marking has done all of its own work.
    pub unsafe fn try_end_finalizing(self) -> bool {
        let _gate = self.phase().gate.lock();
        let done = !self.has_marking_work();
        if done {
            self.phase().end_finalizing();
        }
        done
    }

    /// Says that no word needs a forwarding table.
    ///
    /// # Safety
    /// A marking has healed every word and has concluded, and no relocation has begun since.
    pub unsafe fn skip_relocation(self) {
        self.phase().skip_relocation();
    }

    /// The Arm step of a cycle in place.
    ///
    /// # Safety
    /// The heap heals. No other cycle runs until [`end_in_place`](Self::end_in_place), no collection
    /// has pages, and each step follows the one before and a grace.
    pub unsafe fn arm(self) {
        self.phase().arm();
    }

    /// The Gray step. Returns the white pages. If it `spares_gaps`, those whose gaps are mostly unused are
    /// not among them.
    ///
    /// # Safety
    /// As for [`arm`](Self::arm). The pages are not used after the heap is dropped.
    pub unsafe fn begin_gray(self, spares_gaps: bool) -> Vec<&'static Page> {
        let number = self.phase().next_marking();
        self.each_spare_workspace(|mut work| work.retire());
        // SAFETY: threads give up their buffers as they learn the new epoch, and a grace follows.
        let pages = unsafe { self.space.take_white(number, spares_gaps) };
        self.phase().begin_gray(number);
        pages
    }

    /// The Trace step. Returns the spared pages.
    ///
    /// # Safety
    /// As for [`arm`](Self::arm). The pages are not used after the heap is dropped, and none is swept.
    pub unsafe fn begin_trace(self) -> Vec<&'static Page> {
        // SAFETY: Gray has given the marking two numbers, and the caller only traces the pages.
        let pages = unsafe { self.space.take_spared(self.phase().next_marking() - 1) };
        self.phase().begin_epoch();
        pages
    }

    /// # Safety
    /// The cycle in place has given all of its pages back.
    pub unsafe fn end_in_place(self) {
        self.phase().end_in_place();
    }
}
