//! How one thread tells another that it is about to see that one's private objects.
//!
//! There are two ways in: through a sealed lock, and through a pointer that has been lent. Either *exposes*
//! the owner, which then makes all of its objects shared before it would move or free any.

use super::heap_state::HeapState;
use super::thread::ThreadBarriers;
use crate::base::Mutex;
use crate::memory::Page;
use crate::object::Address;
use crate::phase::LockState;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, fence};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

const TIME_SHIFT: u32 = 16;

/// When guests were last lent objects of a page, or of a heap. The first word holds the last time, above that
/// guest's number. The second holds the last time for any other thread.
type Lendings = [AtomicU64; 2];

pub(super) struct Exposures {
    /// Whether a seal of each thread has been broken, by its number from 1.
    threads: Mutex<Vec<Arc<AtomicBool>>>,
    /// Read by a collection that rewrites places with no lock. Written to expose, which so waits for that.
    rewriting: RwLock<()>,
    /// It advances whenever a thread looks which of its pages have been lent from.
    clock: AtomicU64,
    lent: Lendings,
}

/// One thread's side of it.
pub(super) struct Exposure {
    is_seal_broken: Arc<AtomicBool>,
    /// The thread has allowed for every lending before this time.
    checked_at: std::cell::Cell<u64>,
}

impl Default for Exposures {
    fn default() -> Self {
        let (threads, rewriting, lent) = Default::default();
        Self { threads, rewriting, clock: 1.into(), lent }
    }
}

impl Exposures {
    /// Adds a thread, and gives it the next number.
    pub(super) fn enroll(&self) -> (u64, Exposure) {
        let mut threads = self.threads.lock();
        let is_seal_broken = Arc::<AtomicBool>::default();
        threads.push(is_seal_broken.clone());
        (
            threads.len() as u64,
            Exposure { is_seal_broken, checked_at: self.clock.load(SeqCst).into() },
        )
    }

    pub(super) fn keep_out(&self) -> RwLockReadGuard<'_, ()> {
        self.rewriting.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn expose(&self, note: impl FnOnce()) {
        let _writing = self.rewriting.write().unwrap_or_else(PoisonError::into_inner);
        note();
        // Either the owner sees the note after it deletes a pointer, or this thread sees the deletion.
        fence(SeqCst);
    }
}

/// When a thread other than `thread` was last lent an object.
#[inline(always)]
fn lent_to_another(lent: &Lendings, thread: u64) -> u64 {
    match lent[0].load(SeqCst) {
        0 => 0,
        last if last % (1 << TIME_SHIFT) == thread => lent[1].load(SeqCst),
        last => last >> TIME_SHIFT,
    }
}

/// Exposes the thread that has sealed a lock, unless that is `own`, which is a thread's number or 0.
///
/// # Safety
/// The caller has just taken the lock, in any way, and has not looked at the contents.
#[inline(always)]
pub(crate) unsafe fn break_seal(lock: &LockState, own: impl FnOnce() -> u64) {
    #[cold]
    #[inline(never)]
    fn expose(lock: &LockState, owner: u64) {
        // SAFETY: a sealed lock is in an object, whose heap the borrow keeps alive.
        let exposures = &unsafe { heap_of(lock) }.exposures;
        let flag = exposures.threads.lock()[owner as usize - 1].clone();
        exposures.expose(|| flag.store(true, SeqCst));
        // SAFETY: the owner looks at its flag before it moves or frees anything.
        unsafe { lock.unseal(owner) };
    }

    let owner = lock.seal();
    if owner != 0 && owner != own() {
        expose(lock, owner);
    }
}

/// [`break_seal`] for a reader with no token.
///
/// # Safety
/// As for that.
pub(crate) unsafe fn break_seal_to_peek(lock: &LockState) {
    // SAFETY: `own` is asked only if the lock is sealed, and so in an object. The scope stays open meanwhile.
    unsafe {
        break_seal(lock, || {
            ThreadBarriers::open_in(heap_of(lock).number).map_or(0, |thread| (*thread).number())
        });
    }
}

/// # Safety
/// The lock is in an object.
unsafe fn heap_of(lock: &LockState) -> &HeapState {
    // SAFETY: the object's heap outlives the borrow.
    HeapState::of(unsafe { Page::at(Address::new(lock.address())) })
}

impl ThreadBarriers {
    /// Exposes whichever thread has allocated a place in `page` that this one has been lent. That is not known, so
    /// it stands for every other thread with private objects in the same page.
    pub(crate) fn borrow(&self, page: &Page, address: usize) {
        if self.position_of(address).is_some() {
            return;
        }
        let exposures = &self.access().heap().exposures;
        // A thread that advances the clock meanwhile may have missed the note, and would take it for an old one.
        loop {
            let now = exposures.clock.load(SeqCst);
            let own = now << TIME_SHIFT | self.number();
            if page.lent[0].load(SeqCst) == own || page.lent[1].load(SeqCst) == now {
                return;
            }
            exposures.expose(|| {
                let now = exposures.clock.load(SeqCst);
                for lent in [&exposures.lent, &page.lent] {
                    lent[1].store(lent_to_another(lent, self.number()), SeqCst);
                    lent[0].store(now << TIME_SHIFT | self.number(), SeqCst);
                }
            });
        }
    }

    /// Whether some pointer has been lent to another thread since this thread last looked.
    #[inline(always)]
    pub(crate) fn may_have_lent(&self) -> bool {
        lent_to_another(&self.access().exposures.lent, self.number())
            >= self.exposure.checked_at.get()
    }

    /// Makes all of the thread's objects shared if it has been exposed, and returns whether it has.
    #[inline]
    pub(crate) fn notice_exposure(&self) -> bool {
        let flag = &self.exposure.is_seal_broken;
        let is_exposed = flag.load(SeqCst) && flag.swap(false, SeqCst)
            || self.may_have_lent() && self.has_lent();
        if is_exposed {
            self.share_all();
        }
        is_exposed
    }

    #[cold]
    fn has_lent(&self) -> bool {
        let now = self.access().exposures.clock.fetch_add(1, SeqCst) + 1;
        let since = self.exposure.checked_at.replace(now);
        let (trail, current) = (self.trail.borrow(), self.filled());
        let ranges = trail.stretches().iter().map(|stretch| &stretch.range).chain([&current]);
        ranges.filter(|range| !range.is_empty()).any(|range| {
            // SAFETY: the thread's memory is in this heap.
            lent_to_another(&unsafe { Page::at(Address::new(range.start)) }.lent, self.number())
                >= since
        })
    }
}
