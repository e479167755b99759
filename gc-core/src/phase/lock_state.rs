//! The word of a `GcLock`: a reader-writer lock, and what the collector knows of its contents.
//!
//! ```text
//!  63         27 26 25      10 9     7  6  5  4  3  2  1  0
//! +-------------+--+----------+-------+--+--+--+--+--+--+--+
//! | stamp       |C | holders  | peeks |Q |P |O |N |W |S |X |
//! +-------------+--+----------+-------+--+--+--+--+--+--+--+
//! ```
//!
//! The stamp is the epoch in which the lock was last taken. Scopes of the next epoch and of the one before
//! may be open beside those of the stamp's. Holders from any earlier one have forgotten their guards, and
//! whoever comes next drops them. Until then, only the writer changes a word that has `X`.

use super::state::Epoch;
use crate::base::primitive::AtomicU64;
use crate::base::{Backoff, cold_path};
use crate::memory::sum_owned;
use crate::object::Part;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// X: held for writing. `holders` is then the writing thread's number, not a count of readers.
const WRITER: u64 = 1 << 0;
/// S: a collector thread is reading the contents.
const SCANNING: u64 = 1 << 1;
/// W: the lock is in an old object, and is not in the remembered set.
const WATCHED: u64 = 1 << 2;
/// N: it is under another lock, which is remembered in its place.
const NESTED: u64 = 1 << 3;
/// O: it has been in an old object.
const OLD: u64 = 1 << 4;
/// P: a writer has prepared the contents in the stamped epoch.
const PREPARED: u64 = 1 << 5;
/// Q: a writer is waiting, so new readers wait too.
const QUEUED: u64 = 1 << 6;
/// Readers with no scope, which know no epoch and cannot be forgotten.
const PEEK: u64 = 1 << 7;
const PEEKS: u64 = 7 * PEEK;
const HOLDER: u64 = 1 << 10;
pub(crate) const MAX_HOLDERS: u64 = (1 << 16) - 1;
const HOLDERS: u64 = MAX_HOLDERS * HOLDER;
/// From this many readers on, further ones join a [crowd](super::Crowds). The rest of the count is for
/// threads that are about to.
const CROWDED: u64 = MAX_HOLDERS.div_ceil(2) * HOLDER;
/// C: one of the holders stands for a crowd.
const HAS_CROWD: u64 = 1 << 26;
const STAMP_SHIFT: u32 = 27;
const STAMP: u64 = u64::MAX << STAMP_SHIFT;
const SEAL_SHIFT: u32 = 48;
const COUNTED: u64 = (1 << SEAL_SHIFT) - 1;

#[derive(Default)]
pub(crate) struct LockState {
    word: AtomicU64,
    /// Its low bits count what the ledger has been told that the contents own, apart from those of locks
    /// inside them. Only the writer or the scanner changes those. Its high bits are the *seal*: the number of
    /// the thread whose private objects the contents may lead to, or 0.
    notes: std::sync::atomic::AtomicU64,
}

/// The word of a lock just before it was taken.
#[derive(Clone, Copy)]
pub(crate) struct Taken(u64);

impl Taken {
    /// From its low byte, which has all that these methods ask.
    pub(crate) fn from_flags(flags: u8) -> Self {
        Self(flags.into())
    }

    /// The lock stays in place until the scope ends, and a change under it must remember it.
    #[inline(always)]
    pub(crate) fn is_watched(self) -> bool {
        self.0 & (WATCHED | NESTED) == WATCHED
    }

    pub(crate) fn is_nested(self) -> bool {
        self.0 & NESTED != 0
    }

    pub(crate) fn is_prepared(self) -> bool {
        self.0 & PREPARED != 0
    }
}

/// Why a lock cannot be taken now.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blocked {
    Collector,
    Writer(u64),
    /// Read guards.
    Readers,
    /// Readers with no guard, which are printing it.
    Peeks,
    /// A writer has it, and is still preparing its contents.
    Preparation,
    /// A writer waits, and goes first.
    Queue,
    /// The word counts many readers already.
    Crowd,
}

/// `word` as it stands in `epoch`.
#[inline(always)]
fn current(word: u64, epoch: Epoch) -> u64 {
    let stamp = epoch.0 << STAMP_SHIFT;
    if word & STAMP == stamp { word } else { restamped(word, stamp) }
}

#[inline]
fn restamped(word: u64, stamp: u64) -> u64 {
    const LATER: u64 = 1 << STAMP_SHIFT;
    const EARLIER: u64 = LATER.wrapping_neg();
    match (word & STAMP).wrapping_sub(stamp) {
        LATER | EARLIER if word & WRITER != 0 => word,
        // A scope of another epoch may now see a pointer that the last writer's preparation has not logged.
        // The stamp stays, or it could lapse under a reader of the later epoch.
        LATER => word & !PREPARED,
        EARLIER => word & !(STAMP | PREPARED) | stamp,
        _ => word & (WATCHED | NESTED | OLD | PEEKS) | stamp,
    }
}

impl LockState {
    pub(crate) const fn new() -> Self {
        Self { word: AtomicU64::new(0), notes: std::sync::atomic::AtomicU64::new(0) }
    }

    /// # Safety
    /// `lock` was listed from a `GcLock` that stays in place for `'a`.
    #[inline]
    pub(crate) unsafe fn of<'a>(lock: Part) -> &'a Self {
        // SAFETY: the lock is in place, and the state is a `GcLock`'s first field.
        unsafe { &*ptr::with_exposed_provenance(lock.address) }
    }

    #[inline(always)]
    pub(crate) fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    #[inline(always)]
    pub(crate) fn counted(&self) -> usize {
        (self.notes.load(Relaxed) & COUNTED) as usize
    }

    /// Sets what the contents own, and returns the change.
    #[inline(always)]
    pub(crate) fn recount(&self, bytes: usize) -> isize {
        let (before, bytes) = (self.notes.load(Relaxed), COUNTED.min(sum_owned(0, bytes) as u64));
        self.notes.store(before & !COUNTED | bytes, Relaxed);
        bytes.wrapping_sub(before & COUNTED) as isize
    }

    /// The number of the thread that has sealed the lock, or 0.
    #[inline(always)]
    pub(crate) fn seal(&self) -> u64 {
        self.notes.load(Acquire) >> SEAL_SHIFT
    }

    /// # Safety
    /// The caller is the writer, and has broken any other thread's seal. The lock is in an object and under
    /// no other lock, and is unsealed before the caller's scope ends.
    #[inline]
    pub(crate) unsafe fn set_seal(&self, thread: u64) {
        self.notes.store(self.notes.load(Relaxed) & COUNTED | thread << SEAL_SHIFT, Relaxed);
    }

    /// Removes the seal, if it is that thread's.
    ///
    /// # Safety
    /// That thread will neither move nor free anything that the contents lead to.
    pub(crate) unsafe fn unseal(&self, thread: u64) {
        let unseal = |notes| (notes >> SEAL_SHIFT == thread).then_some(notes & COUNTED);
        _ = self.notes.fetch_update(Release, Relaxed, unseal);
    }

    /// For a change of the contents that does not take the lock, and so would leave a preparation from
    /// another epoch in force. With the lock borrowed uniquely, any holder has forgotten its guard.
    #[inline]
    pub(crate) fn reset(&mut self) {
        self.word.store(self.word.load(Relaxed) & (WATCHED | NESTED | OLD), Relaxed);
    }

    /// Changes the word by `step`, which sees it as it stands in `epoch`.
    #[inline(always)]
    fn take(
        &self,
        epoch: Epoch,
        step: impl Fn(u64) -> Result<u64, Blocked>,
    ) -> Result<Taken, Blocked> {
        let mut word = self.word.load(Relaxed);
        loop {
            let before = current(word, epoch);
            match self.word.compare_exchange_weak(word, step(before)?, Acquire, Relaxed) {
                Ok(_) => return Ok(Taken(before)),
                Err(changed) => word = changed,
            }
        }
    }

    /// `overtake` passes a waiting writer, which a thread that already reads must do. `squeeze`
    /// passes the usual count, for a reader that then joins the crowd.
    ///
    /// # Safety
    /// `epoch` is the present one of the lock's heap, or an open scope's: any other would drop its holders.
    #[inline(always)]
    pub(crate) unsafe fn try_read(
        &self,
        epoch: Epoch,
        overtake: bool,
        squeeze: bool,
    ) -> Result<Taken, Blocked> {
        self.take(epoch, |word| match word {
            _ if word & WRITER != 0 => Err(Blocked::Writer((word & HOLDERS) / HOLDER)),
            _ if word & CROWDED != 0 && (!squeeze || word & HOLDERS == HOLDERS) => {
                Err(Blocked::Crowd)
            }
            _ if word & QUEUED != 0 && !overtake => Err(Blocked::Queue),
            _ => Ok(word + HOLDER),
        })
    }

    /// # Safety
    /// The word counts a read by the caller, who is done with the contents.
    #[inline(always)]
    pub(crate) unsafe fn end_read(&self) {
        self.word.fetch_sub(HOLDER, Release);
    }

    /// [`try_read`](Self::try_read) of a lock that nobody holds or waits for. Returns its flags.
    ///
    /// # Safety
    /// `epoch` is that of this thread's open scope, and no other thread changes the word meanwhile.
    #[inline(always)]
    pub(crate) unsafe fn read_alone(&self, epoch: Epoch) -> Option<u8> {
        const IN_USE: u64 = WRITER | SCANNING | QUEUED | HOLDERS | HAS_CROWD;
        let (mut word, stamp) = (self.word.load(Relaxed), epoch.0 << STAMP_SHIFT);
        if (word ^ stamp) & (STAMP | IN_USE) != 0 {
            cold_path();
            if word & IN_USE != 0 {
                return None;
            }
            word = word & (WATCHED | NESTED | OLD | PEEKS) | stamp;
        }
        self.word.store(word + HOLDER, Release);
        Some(word as u8)
    }

    /// # Safety
    /// As for [`end_read`](Self::end_read), and no other thread changes the word meanwhile.
    #[inline(always)]
    pub(crate) unsafe fn end_read_alone(&self) {
        self.word.store(self.word.load(Relaxed) - HOLDER, Release);
    }

    /// [`write_at_once`](Self::write_at_once), which also takes a free and unwatched lock that `needs_no_preparing`.
    ///
    /// # Safety
    /// `epoch` is that of this thread's open scope, and no other thread changes the word meanwhile.
    #[inline(always)]
    pub(crate) unsafe fn write_alone(
        &self,
        epoch: Epoch,
        thread: u64,
        needs_no_preparing: impl FnOnce() -> bool,
    ) -> bool {
        let (mut word, ready) = (self.word.load(Relaxed), epoch.0 << STAMP_SHIFT | PREPARED);
        if word & !OLD != ready {
            cold_path();
            if word & !(STAMP | PREPARED | OLD) != 0 || !needs_no_preparing() {
                return false;
            }
            word = word & OLD | ready;
        }
        self.word.store(word | WRITER | (thread * HOLDER), Release);
        true
    }

    /// Has the caller's read stand for a crowd. Returns false if another does already.
    ///
    /// # Safety
    /// The word counts a read by the caller.
    pub(super) unsafe fn claim_crowd(&self) -> bool {
        self.word.fetch_or(HAS_CROWD, Relaxed) & HAS_CROWD == 0
    }

    /// # Safety
    /// The lock has a crowd, all of which is done with the contents.
    pub(super) unsafe fn end_crowd(&self) {
        self.word.fetch_sub(HAS_CROWD + HOLDER, Release);
    }

    /// Takes a lock for writing if that needs nothing else: it is free, prepared and unwatched.
    ///
    /// # Safety
    /// `epoch` is the present one of the lock's heap, or an open scope's: any other would drop its holders.
    #[inline(always)]
    pub(crate) unsafe fn write_at_once(&self, epoch: Epoch, thread: u64) -> bool {
        let ready = epoch.0 << STAMP_SHIFT | PREPARED | self.word.load(Relaxed) & OLD;
        self.word
            .compare_exchange(ready, ready | WRITER | (thread * HOLDER), Acquire, Relaxed)
            .is_ok()
    }

    /// # Safety
    /// `epoch` is the present one of the lock's heap, or an open scope's: any other would drop its holders.
    /// The caller remembers a lock that was watched, and prepares one that was not prepared.
    #[inline]
    pub(crate) unsafe fn try_write(&self, epoch: Epoch, thread: u64) -> Result<Taken, Blocked> {
        self.take(epoch, |word| match word {
            _ if word & WRITER != 0 => Err(Blocked::Writer((word & HOLDERS) / HOLDER)),
            _ if word & HOLDERS != 0 => Err(Blocked::Readers),
            _ if word & PEEKS != 0 => Err(Blocked::Peeks),
            _ if word & SCANNING != 0 => Err(Blocked::Collector),
            _ => Ok(epoch.0 << STAMP_SHIFT | word & (OLD | PREPARED) | WRITER | (thread * HOLDER)),
        })
    }

    /// Says that the calling writer has healed and logged all of the contents.
    ///
    /// # Safety
    /// The caller is the writer, and has done so in this epoch.
    pub(crate) unsafe fn mark_prepared(&self) {
        self.word.store(self.word.load(Relaxed) | PREPARED, Release);
    }

    /// Makes new readers wait for the calling writer, or ends that.
    ///
    /// # Safety
    /// `epoch` is the present one of the lock's heap, or an open scope's: any other would drop its holders.
    pub(crate) unsafe fn set_queued(&self, epoch: Epoch, queued: bool) {
        _ = self.take(epoch, |word| match word & WRITER {
            0 => Ok(word & !QUEUED | if queued { QUEUED } else { 0 }),
            _ => Err(Blocked::Writer(0)),
        });
    }

    /// Returns whether the lock has been in an old object.
    ///
    /// # Safety
    /// The caller is the writer, and is done with the contents.
    #[inline(always)]
    pub(crate) unsafe fn end_write(&self) -> bool {
        let word = self.word.load(Relaxed);
        self.word.store(word & !(WRITER | HOLDERS), Release);
        word & OLD != 0
    }

    /// Takes a free lock, in order to correct its pointers for objects that move. Scans wait meanwhile.
    ///
    /// # Safety
    /// This thread has written the lock in its open scope, so the stamp does not lapse.
    pub(crate) unsafe fn try_rewrite(&self, thread: u64) -> Option<Taken> {
        let take = |word| {
            (word & (WRITER | SCANNING | PEEKS | HOLDERS) == 0)
                .then_some(word & !PREPARED | WRITER | (thread * HOLDER))
        };
        self.word.fetch_update(Acquire, Relaxed, take).ok().map(Taken)
    }

    /// # Safety
    /// [`try_rewrite`](Self::try_rewrite) gave the caller `before`, and it is done with the contents.
    pub(crate) unsafe fn end_rewrite(&self, before: Taken) {
        self.word.store(before.0, Release);
    }

    pub(crate) fn try_peek(&self) -> bool {
        let free = |word| (word & WRITER == 0 && word & PEEKS != PEEKS).then_some(word + PEEK);
        self.word.fetch_update(Acquire, Relaxed, free).is_ok()
    }

    /// # Safety
    /// The caller began a peek, and is done with the contents.
    pub(crate) unsafe fn end_peek(&self) {
        self.word.fetch_sub(PEEK, Release);
    }

    /// Keeps writers out, unless one is in and has prepared the contents.
    /// Returns whether the lock is now watched, if that was
    /// asked. An outermost lock with readers is not: they took it as one that needs no remembering.
    ///
    /// # Safety
    /// `epoch` is the present one of the lock's heap, or an open scope's: any other would drop its holders.
    /// If `watch` is set, the lock is in an old object, and `nested` says whether it is under another.
    #[inline]
    pub(crate) unsafe fn begin_scan(
        &self,
        epoch: Epoch,
        watch: bool,
        nested: bool,
    ) -> Option<bool> {
        let watches =
            |word| watch && (nested || word & HOLDERS == 0 || word & (WATCHED | NESTED) == WATCHED);
        let mut backoff = Backoff::default();
        loop {
            let taken = self.take(epoch, |word| match word {
                // Its tracing may yet panic, and leave the contents for this scan.
                _ if word & (WRITER | PREPARED) == WRITER => Err(Blocked::Preparation),
                _ if word & WRITER != 0 => Err(Blocked::Writer(0)),
                _ if word & SCANNING != 0 => Err(Blocked::Collector),
                _ if watches(word) => {
                    Ok(word & !NESTED | SCANNING | WATCHED | OLD | if nested { NESTED } else { 0 })
                }
                _ => Ok(word | SCANNING),
            });
            match taken {
                Ok(Taken(word)) => return Some(watches(word)),
                Err(Blocked::Collector | Blocked::Preparation) => backoff.wait(),
                Err(_) => return None,
            }
        }
    }

    /// # Safety
    /// The caller began a scan, and is done with the contents.
    #[inline]
    pub(crate) unsafe fn end_scan(&self) {
        self.word.fetch_and(!SCANNING, Release);
    }

    /// Whether the next change under this outermost lock will remember it.
    pub(crate) fn is_watched(&self) -> bool {
        Taken(self.word.load(Relaxed)).is_watched()
    }

    /// Ends the watch on a lock. Returns whether there was one.
    ///
    /// # Safety
    /// The caller reads or scans the lock, and remembers it if this returns true.
    pub(crate) unsafe fn unwatch(&self) -> bool {
        self.word.load(Relaxed) & WATCHED != 0
            && self.word.fetch_and(!WATCHED, Relaxed) & WATCHED != 0
    }
}
