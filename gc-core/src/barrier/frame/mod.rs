//! A *frame*: a thread has one for each of its open scopes that can free what it has allocated.
//!
//! A frame's *floor* is a position on the thread's trail. Only the frame's own code, that of deeper frames and
//! the places that it has listed lead above it. Whatever would break that *raises* the floor.
//! `docs/frames.md` has the argument.

mod stack;

pub(super) use stack::Frames;

use super::thread::ThreadBarriers;
use crate::memory::{Flag, Page};
use crate::object::{Address, Listing, Word, WorkItem};
use std::cell::Cell;
use std::ops::Range;
use std::ptr;

/// What a frame may allocate before it is worth collecting. Deep ones get a share of [`ALL_SLACK`], so that
/// the garbage of a deep recursion grows only with the logarithm of its depth.
const SLACK: Range<usize> = 256..32 << 10;
const ALL_SLACK: usize = 1 << 20;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Mode {
    /// It is the innermost frame, and the thread's new objects are private.
    #[default]
    Tracking,
    /// There is a deeper one.
    Suspended,
    /// It is the outermost and only frame, and has shared its objects. So new ones are shared from the start.
    Escaped,
    /// The same, and it has replaced a pointer. Its stores have nothing more to say.
    Stored,
}

/// A moment in a thread's allocation.
#[derive(Clone, Copy, Default)]
pub(crate) struct Floor {
    pub(crate) position: usize,
    /// The position, and what else a collection could free: owned bytes, large objects and listed places.
    pub(crate) pressure: u64,
    /// The number of the next place to be listed.
    pub(super) serial: u64,
}

impl Floor {
    #[inline(always)]
    pub(crate) fn pressure_after(self, bytes: usize) -> u64 {
        self.pressure + bytes as u64
    }
}

/// The outer frames whose floors must rise. Each finds out when the frame above it ends, and takes that
/// one's floor. So raising any number of them takes constant time.
#[derive(Clone, Copy)]
struct Raises {
    /// Those from this level on.
    from_level: usize,
    /// Those whose floors lie above the first position, and not above the second.
    crossed: (usize, usize),
}

impl Default for Raises {
    fn default() -> Self {
        Self { from_level: usize::MAX, crossed: (usize::MAX, 0) }
    }
}

impl Raises {
    fn with(self, other: Self) -> Self {
        Self {
            from_level: self.from_level.min(other.from_level),
            crossed: (self.crossed.0.min(other.crossed.0), self.crossed.1.max(other.crossed.1)),
        }
    }

    fn concern(self, frame: &Frame) -> bool {
        let floor = frame.floor.get().position;
        frame.level >= self.from_level
            || frame.level > 0 && self.crossed.0 < floor && floor <= self.crossed.1
    }
}

/// What a scope's token points to. The innermost frame holds the allocation buffer, so the token of any other
/// finds no room, and no allocation has to ask which it is.
///
/// A reference to one proves as much as a reference to its thread's barriers.
#[repr(C)]
pub(crate) struct Frame {
    /// The free part of the buffer.
    top: Cell<usize>,
    end: Cell<usize>,
    /// The word of a new object, if its address were 0. It is a copy from the phase.
    origin: Cell<Word>,
    /// Where the buffer's part above the floor starts.
    own_from: Cell<usize>,
    thread: Cell<*const ThreadBarriers>,
    pub(super) mode: Cell<Mode>,
    /// Its end takes more than the fast path. Without this, the last five fields are at their defaults.
    is_untidy: Cell<bool>,
    /// Its write guards of locks that can hold pointers.
    pub(crate) writers: Cell<usize>,
    parent: *const Frame,
    /// The frame of the next level, once that has been made.
    child: Cell<*const Frame>,
    level: usize,
    slack: usize,
    floor: Cell<Floor>,
    /// From this pressure on it is worth collecting, and so are its children as they end.
    due_at: Cell<u64>,
    /// What that allows for beyond the slack, since earlier collections above the floor have kept so much.
    quota: Cell<usize>,
    /// Its floor has risen since it was collected. That may go on, and would lose all that its children leave it.
    was_raised: Cell<bool>,
    /// What the ledger has been told that the objects above its floor own.
    owned: Cell<isize>,
    raises: Cell<Raises>,
    /// Coroutines have ended its scope before a deeper one.
    has_ended: Cell<bool>,
}

impl Frame {
    pub(super) fn new(parent: Option<&Self>, origin: Word, is_stressed: bool) -> Self {
        let level = parent.map_or(0, |parent| parent.level + 1);
        let slack = (ALL_SLACK / (level + 1)).clamp(SLACK.start, SLACK.end);
        Self {
            top: Cell::default(),
            end: Cell::default(),
            origin: Cell::new(origin),
            own_from: Cell::default(),
            thread: Cell::new(parent.map_or(ptr::null(), |parent| parent.thread.get())),
            mode: Cell::default(),
            is_untidy: Cell::default(),
            writers: Cell::default(),
            parent: parent.map_or(ptr::null(), ptr::from_ref),
            child: Cell::default(),
            level,
            slack: if is_stressed { 0 } else { slack },
            floor: Cell::default(),
            due_at: Cell::default(),
            quota: Cell::default(),
            was_raised: Cell::default(),
            owned: Cell::default(),
            raises: Cell::default(),
            has_ended: Cell::default(),
        }
    }

    /// The thread's barriers, for a use that gives the program no pointer and stores none.
    #[inline(always)]
    pub(crate) fn thread(&self) -> &ThreadBarriers {
        // SAFETY: the barriers own the frame, and have been settled in their place.
        unsafe { &*self.thread.get() }
    }

    /// The same, with the provenance of all that [`settle`](ThreadBarriers::settle) was given.
    #[inline(always)]
    pub(crate) fn thread_pointer(&self) -> *const ThreadBarriers {
        self.thread.get()
    }

    /// Comes with every other use of a token. Its code may keep what it gets, so no deeper frame may free that.
    #[inline(always)]
    pub(crate) fn touch(&self) {
        if self.mode.get() == Mode::Suspended {
            self.raise_deeper();
        }
    }

    #[cold]
    #[inline(never)]
    fn raise_deeper(&self) {
        self.thread().raise(Raises { from_level: self.level + 1, ..Raises::default() });
    }

    /// A place of `size` bytes, and a word for it, if this frame has a buffer with room.
    ///
    /// # Safety
    /// `size` is a multiple of 8, and at most `MAX_INLINE`.
    #[inline(always)]
    pub(crate) unsafe fn bump(&self, size: usize) -> Option<(usize, Word)> {
        let start = self.top.get();
        (start + size <= self.end.get()).then(|| {
            self.top.set(start + size);
            (start, self.origin.get().plus(start))
        })
    }

    /// Whether this is the innermost frame, and `address` is above its floor in the current buffer.
    #[inline(always)]
    pub(super) fn owns(&self, address: usize) -> bool {
        self.own_from.get() <= address && address < self.end.get()
    }

    #[inline(always)]
    pub(crate) fn is_outermost(&self) -> bool {
        self.level == 0
    }

    #[inline(always)]
    pub(crate) fn is_innermost(&self) -> bool {
        self.mode.get() != Mode::Suspended
    }

    pub(crate) fn floor(&self) -> Floor {
        self.floor.get()
    }

    /// # Panics
    /// If it is the outermost frame.
    #[inline(always)]
    pub(crate) fn parent(&self) -> &Self {
        // SAFETY: a frame is freed no sooner than those of deeper levels.
        unsafe { self.parent.as_ref() }.expect("it is an inner frame")
    }

    /// Whether the innermost frame has reached the pressure at which `self` is due.
    #[inline(always)]
    pub(crate) fn is_due(&self, innermost: &Self) -> bool {
        innermost.thread().frames.pressure_at(innermost.top.get()) >= self.due_at.get()
    }

    /// Sets what it may allocate beyond its slack before it is due.
    pub(crate) fn set_quota(&self, quota: usize) {
        self.is_untidy.set(true);
        self.was_raised.set(false);
        self.quota.set(if self.slack == 0 { 0 } else { quota });
        self.due_at.set(self.floor.get().pressure_after(self.slack + self.quota.get()));
    }

    /// Whether it holds less than is worth collecting it for, though its children are collected.
    pub(crate) fn is_within_slack(&self) -> bool {
        self.thread().now().pressure < self.floor.get().pressure_after(self.slack)
    }

    pub(crate) fn postpone_to(&self, pressure: u64) {
        if self.slack != 0 {
            self.due_at.update(|due_at| due_at.max(pressure));
        }
    }

    pub(crate) fn add_owned(&self, bytes: isize) {
        self.is_untidy.set(true);
        self.owned.update(|owned| owned.saturating_add(bytes));
    }

    pub(crate) fn take_owned(&self) -> isize {
        self.owned.take()
    }

    /// What was above the old floor becomes the parent's.
    fn raise_to(&self, floor: Floor) {
        if !self.is_outermost() {
            self.parent().add_owned(self.take_owned());
        }
        self.floor.set(floor);
        self.set_quota(0);
        self.was_raised.set(true);
        self.due_at.set(floor.pressure);
    }

    /// Starts a frame inside the innermost, whichever that is.
    ///
    /// # Safety
    /// The result is used only until it is [popped](Self::pop) or the thread's last scope has ended.
    #[inline(always)]
    pub(crate) unsafe fn push(&self) -> &Self {
        let frames = &self.thread().frames;
        let is_ready = self.mode.get() == Mode::Tracking && !self.child.get().is_null();
        let parent = if is_ready { self } else { self.thread().prepare_push() };
        // SAFETY: the child has been made, and is not freed while a scope is open.
        let (child, top) = (unsafe { &*parent.child.get() }, parent.top.get());
        let floor = frames.floor_at(top);
        child.top.set(top);
        child.end.set(parent.end.replace(0));
        child.origin.set(parent.origin.get());
        child.own_from.set(top);
        child.floor.set(floor);
        child.due_at.set(floor.pressure_after(child.slack));
        parent.mode.set(Mode::Suspended);
        frames.innermost.set(child);
        child
    }

    /// Ends an inner frame if that takes nothing more, and its parent is not due.
    ///
    /// # Safety
    /// Its token is not used again, if this returns true.
    #[inline(always)]
    pub(crate) unsafe fn try_pop(&self) -> bool {
        // SAFETY: only inner frames are popped, and a parent outlasts its child.
        let parent = unsafe { &*self.parent };
        let is_simple = self.is_tidy() && !parent.is_due(self);
        if is_simple {
            self.hand_back(parent);
        }
        is_simple
    }

    /// Ends an inner frame and frees all of its objects, if it is easy to see that they are dead and need no burial.
    ///
    /// # Safety
    /// Its code keeps no pointer or reference but those that `result` lists. Its token is not used again, if this
    /// returns true.
    #[inline(always)]
    pub(crate) unsafe fn try_discard(&self, result: impl FnOnce(&mut Listing)) -> bool {
        let (thread, own) = (self.thread(), self.own_from.get()..self.top.get());
        // SAFETY: the range is in the current buffer.
        let has_burials = || unsafe { Page::at(Address::new(own.start)) }.is(Flag::Burials);
        let is_simple = self.is_tidy()
            && self.slack != 0
            && thread.frames.serial.get() == self.floor.get().serial
            && !thread.may_have_lent()
            && !(thread.access().has_identified_in(thread.epoch())
                && !own.is_empty()
                && has_burials());
        if !is_simple {
            return false;
        }
        let listing = &mut *thread.listing();
        result(listing);
        let leads_in = |item: &WorkItem| {
            // SAFETY: the result is in place.
            own.contains(&unsafe { item.as_slot().open() }.load().address().get())
        };
        let is_dead = listing.parts.is_empty() && !listing.items.iter().any(leads_in);
        if is_dead {
            self.top.set(own.start);
            // SAFETY: nothing leads to those objects.
            unsafe { thread.access().space.poison(own) };
            self.hand_back(self.parent());
        }
        is_dead
    }

    /// Whether it is the innermost frame, all of its objects are in one buffer, and none has a destructor.
    #[inline(always)]
    fn is_tidy(&self) -> bool {
        self.mode.get() == Mode::Tracking && !self.is_untidy.get() && self.writers.get() == 0
    }

    #[inline(always)]
    pub(crate) fn make_untidy(&self) {
        self.is_untidy.set(true);
    }

    #[inline(always)]
    fn hand_back(&self, parent: &Self) {
        parent.top.set(self.top.get());
        parent.end.set(self.end.get());
        parent.mode.set(Mode::Tracking);
        self.thread().frames.innermost.set(parent);
    }

    /// Tells the parent of the innermost frame all that it must know, but for what that owns.
    pub(crate) fn update_parent(&self) {
        let (parent, raises) = (self.parent(), self.raises.take());
        if raises.concern(parent) {
            parent.raise_to(self.floor.get());
        }
        parent.raises.update(|own| own.with(raises));
        parent.is_untidy.set(true);
        parent.quota.update(|quota| quota.max(self.quota.get()));
        let slack = if parent.was_raised.get() { 0 } else { parent.slack };
        parent.postpone_to(parent.floor.get().pressure_after(slack + parent.quota.get()));
    }

    /// Ends an inner frame, and leaves its objects to its parent.
    ///
    /// # Safety
    /// Its token is not used again.
    pub(crate) unsafe fn pop(&self) {
        let thread = self.thread();
        // A guard that was forgotten has not listed its lock.
        if self.writers.take() != 0 || !self.is_innermost() {
            thread.share_all();
        }
        self.has_ended.set(true);
        let mut frame = self;
        while frame.is_innermost() && frame.has_ended.take() {
            frame.update_parent();
            frame.parent().add_owned(frame.take_owned());
            frame.quota.set(0);
            frame.was_raised.set(false);
            frame.is_untidy.set(false);
            frame.hand_back(frame.parent());
            frame = frame.parent();
        }
        thread.find_own_part();
    }
}
