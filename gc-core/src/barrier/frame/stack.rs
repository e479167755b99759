//! A thread's stack of frames, and its current buffer.

use super::{Floor, Frame, Mode, Raises};
use crate::barrier::thread::ThreadBarriers;
use crate::object::Word;
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::ptr;

/// A thread keeps this many frames between scopes.
const KEPT: usize = 64;

/// A thread's frames, and how the addresses of its current buffer continue its trail.
pub(in crate::barrier) struct Frames {
    pub(in crate::barrier) outermost: Frame,
    pub(super) innermost: Cell<*const Frame>,
    /// Those of the levels from 1 on. They are in no `Box`, since moving one would assert that it is unique.
    inner: RefCell<Vec<*mut Frame>>,
    /// Where the buffer's private part starts.
    start: Cell<usize>,
    /// What makes an address of the buffer a position, and a pressure. The sums wrap.
    shift: Cell<usize>,
    bias: Cell<u64>,
    pub(in crate::barrier) serial: Cell<u64>,
}

impl Frames {
    pub(in crate::barrier) fn new(origin: Word, is_stressed: bool) -> Self {
        let (innermost, inner, start, shift, bias, serial) = Default::default();
        let outermost = Frame::new(None, origin, is_stressed);
        Self { outermost, innermost, inner, start, shift, bias, serial }
    }

    #[inline(always)]
    pub(super) fn pressure_at(&self, top: usize) -> u64 {
        self.bias.get().wrapping_add(top as u64)
    }

    #[inline(always)]
    pub(super) fn floor_at(&self, top: usize) -> Floor {
        Floor {
            position: top.wrapping_add(self.shift.get()),
            pressure: self.pressure_at(top),
            serial: self.serial.get(),
        }
    }

    /// Starts the outermost scope.
    #[inline(always)]
    pub(in crate::barrier) fn open(&self) {
        let frame = &self.outermost;
        frame.mode.set(Mode::Tracking);
        frame.own_from.set(frame.top.get());
        self.start.set(frame.top.get());
    }

    pub(in crate::barrier) fn set_origin(&self, origin: Word) {
        self.outermost.origin.set(origin);
    }

    /// # Safety
    /// No frame beyond the first `len` inner ones is in use, and the last that stays forgets its child.
    unsafe fn truncate(&self, len: usize) {
        let mut inner = self.inner.borrow_mut();
        if inner.len() > len {
            // SAFETY: `prepare_push` leaked each from a box, and nothing uses it.
            inner.drain(len..).for_each(|frame| drop(unsafe { Box::from_raw(frame) }));
            inner.shrink_to_fit();
            // SAFETY: the frame stays, and only this thread uses it.
            inner.last().inspect(|&&last| unsafe { &*last }.child.set(ptr::null()));
        }
    }
}

impl Drop for Frames {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the frames.
        unsafe { self.truncate(0) };
    }
}

/// The stack as a whole.
impl ThreadBarriers {
    /// # Safety
    /// `this` points to barriers that never move, and has not been used yet.
    pub(crate) unsafe fn settle(this: *const Self) {
        // SAFETY: the barriers are there, and no other thread uses them.
        let frames = unsafe { &(*this).frames };
        frames.outermost.thread.set(this);
        frames.innermost.set(&frames.outermost);
    }

    #[inline(always)]
    pub(crate) fn outermost(&self) -> &Frame {
        &self.frames.outermost
    }

    #[inline(always)]
    pub(crate) fn innermost(&self) -> &Frame {
        // SAFETY: the barriers have been settled, and a frame is freed only once it is not the innermost.
        unsafe { &*self.frames.innermost.get() }
    }

    /// Whether new objects are private.
    #[inline(always)]
    pub(crate) fn is_tracking(&self) -> bool {
        matches!(self.frames.outermost.mode.get(), Mode::Tracking | Mode::Suspended)
    }

    /// The present moment.
    pub(crate) fn now(&self) -> Floor {
        self.frames.floor_at(self.innermost().top.get())
    }

    /// Returns the innermost frame, which is tracking and has a child.
    #[cold]
    #[inline(never)]
    pub(super) fn prepare_push(&self) -> &Frame {
        let (frames, frame) = (&self.frames, self.innermost());
        let restarts = !self.is_tracking();
        if restarts {
            frames.open();
        }
        // The outermost frame forgets its child as it ends, so that a scope with none needs no floor.
        if frame.is_outermost() && (restarts || frame.child.get().is_null()) {
            self.make_untidy();
            frame.raise_to(self.now());
            if !restarts {
                frame.set_quota(0);
            }
        }
        let inner = &mut *frames.inner.borrow_mut();
        if inner.len() == frame.level {
            let child = Frame::new(Some(frame), frame.origin.get(), frame.slack == 0);
            inner.push(Box::into_raw(Box::new(child)));
        }
        frame.child.set(inner[frame.level]);
        frame
    }

    /// Leaves only the outermost frame, and returns what its objects own.
    ///
    /// # Safety
    /// The thread's last scope is ending. So any other frame is of a coroutine that will never go on.
    pub(crate) unsafe fn pop_all(&self) -> isize {
        while !self.innermost().is_outermost() {
            self.share_all();
            // SAFETY: no token is used again.
            unsafe { self.innermost().pop() };
        }
        let frame = self.outermost();
        if frame.writers.take() != 0 {
            self.note_store();
        }
        frame.child.set(ptr::null());
        frame.raises.take();
        // SAFETY: no inner frame is in use.
        unsafe { self.frames.truncate(KEPT) };
        frame.take_owned()
    }

    /// Raises the floors that `raises` names. The innermost one rises to the top, and others to that one.
    pub(super) fn raise(&self, raises: Raises) {
        let frame = self.innermost();
        frame.is_untidy.set(true);
        frame.raises.update(|own| own.with(raises));
        if raises.concern(frame) {
            frame.raise_to(self.now());
            self.find_own_part();
        }
    }

    /// For a pointer that needs no token, from a private place to a later private object.
    pub(in crate::barrier) fn raise_between(&self, place: usize, target: usize) {
        self.raise(Raises { crossed: (place, target), ..Raises::default() });
    }

    /// Raises every floor, and makes every object of the thread shared.
    #[inline]
    pub(crate) fn share_all(&self) {
        self.escaped.set(true);
        // A trail, a list and an inner frame each make the scope untidy.
        if self.is_untidy() {
            self.forget_private();
        }
        if self.outermost().is_innermost() {
            self.outermost().own_from.set(usize::MAX);
            self.outermost().mode.set(if self.has_stored() { Mode::Stored } else { Mode::Escaped });
        }
    }

    #[inline(never)]
    fn forget_private(&self) {
        self.trail.borrow_mut().clear();
        // SAFETY: with no trail, nothing that the places lead to is moved or freed.
        unsafe { self.forget_listed() };
        if !self.outermost().is_innermost() {
            self.frames.start.set(self.innermost().top.get());
            self.raise(Raises { from_level: 0, ..Raises::default() });
        }
    }

    pub(super) fn find_own_part(&self) {
        let (frame, start) = (self.innermost(), self.frames.start.get());
        if !self.is_tracking() {
            return;
        }
        let floor = if frame.is_outermost() { 0 } else { frame.floor.get().position };
        frame
            .own_from
            .set(start + floor.saturating_sub(start.wrapping_add(self.frames.shift.get())));
    }

    /// The position of a place in a private object.
    #[inline]
    pub(crate) fn position_of(&self, address: usize) -> Option<usize> {
        if !self.is_tracking() {
            None
        } else if self.filled().contains(&address) {
            Some(address.wrapping_add(self.frames.shift.get()))
        } else {
            self.trail.borrow_mut().position_of(address)
        }
    }

    /// The position of a word's target, if that is private. A stale word may have any address.
    #[inline]
    pub(in crate::barrier) fn target_of(&self, word: Word) -> Option<usize> {
        let is_good = !word.is_null() && !word.has(self.access().phase().bad());
        is_good.then(|| self.position_of(word.address().get()))?
    }

    /// The frame that would free what lies at `position`.
    pub(in crate::barrier) fn frame_at(&self, position: usize) -> &Frame {
        let inner = &self.frames.inner.borrow()[..self.innermost().level];
        // SAFETY: these frames are in use, and so are not freed.
        let at = |&frame: &*mut Frame| unsafe { &*frame };
        let level = inner.partition_point(|frame| at(frame).floor.get().position <= position);
        inner[..level].last().map_or(self.outermost(), at)
    }

    /// What the open scope has filled of the current buffer.
    #[inline(always)]
    pub(crate) fn filled(&self) -> Range<usize> {
        self.frames.start.get()..self.innermost().top.get()
    }

    /// What is free of the current buffer.
    #[inline(always)]
    pub(crate) fn buffer(&self) -> Range<usize> {
        let frame = self.innermost();
        frame.top.get()..frame.end.get()
    }

    /// Moves the ends of the free part, within one page.
    ///
    /// # Safety
    /// It stays the end of the current buffer, and nothing else uses it.
    #[inline(always)]
    pub(crate) unsafe fn set_buffer(&self, free: Range<usize>) {
        let frame = self.innermost();
        frame.top.set(free.start);
        frame.end.set(free.end);
    }

    /// Takes back what the outermost frame has filled of the current buffer.
    ///
    /// # Safety
    /// There is no other frame, and those objects are dead and need no burial.
    #[inline(always)]
    pub(crate) unsafe fn rewind(&self) {
        self.outermost().top.set(self.frames.start.get());
    }

    /// Goes on in another buffer, which begins at `position` on the trail and is filled up to `top`.
    ///
    /// # Safety
    /// The buffer is in one page, in the good view, and nothing else uses its free part. It is empty, or for new
    /// objects. The trail holds all other private objects, and ends at `position`.
    pub(crate) unsafe fn switch_buffer(&self, buffer: Range<usize>, top: usize, position: usize) {
        let (frames, before) = (&self.frames, self.now());
        let beside_trail = before.pressure.wrapping_sub(before.position as u64);
        frames.shift.set(position.wrapping_sub(buffer.start));
        frames
            .bias
            .set(beside_trail.wrapping_add(position as u64).wrapping_sub(buffer.start as u64));
        frames.start.set(buffer.start);
        // SAFETY: nothing else uses the free part.
        unsafe { self.set_buffer(top..buffer.end) };
        self.innermost().is_untidy.set(true);
        self.find_own_part();
    }

    /// Counts something beside the trail that a collection of the innermost frame could free.
    #[inline]
    pub(crate) fn add_pressure(&self, bytes: usize) {
        self.frames.bias.update(|bias| bias.wrapping_add(bytes as u64));
    }

    pub(crate) fn set_pressure(&self, pressure: u64) {
        self.frames.bias.set(pressure.wrapping_sub(self.innermost().top.get() as u64));
    }
}
