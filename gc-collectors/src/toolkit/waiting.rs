//! The references that marking has set aside, because their keys are not marked yet.
//!
//! They are chained through their own links, so they take no memory but the heads of the chains. A
//! page has one chain for the keys in each [`BUCKET`]. When one of those keys is marked, the marker
//! takes the whole chain as one part, and sets aside again those that wait for another. A bucket has
//! room for few keys, so that happens a bounded number of times to each reference, in any order.

use chromagc_core::internal::*;
use std::sync::OnceLock;
use std::{iter, mem};

/// The bytes of a page that share a chain. The heads take 3% as much as a page that has any.
const BUCKET: usize = 256;
/// A head is the address of the first reference, and above it one bit for each part of the bucket
/// that has a key. So marking an object that is no key seldom disturbs the chain.
const KEY_BITS: usize = (u64::BITS - ADDRESS_BITS) as usize;
const ADDRESS: u64 = u64::MAX >> KEY_BITS;

type Heads = [u64; PAGE / BUCKET];

/// The address of a chain's first reference, or 0.
fn first_of(head: u64) -> usize {
    Address::from_bits(head & ADDRESS).get()
}

/// The references to the keys in one page. They are a unit of the work of clearing.
pub(super) struct PageKeys {
    heads: Box<Heads>,
    _charge: Charge,
}

impl PageKeys {
    fn new(heap: &HeapState) -> Self {
        let _charge = Charge::new(&heap.space.ledger, Table::References, size_of::<Heads>());
        Self { heads: Box::new([0; PAGE / BUCKET]), _charge }
    }

    /// The head of the key's chain, and the key's bit in it.
    fn head(&mut self, key: Object) -> (&mut u64, u64) {
        let offset = key.address().get() % PAGE;
        (&mut self.heads[offset / BUCKET], (ADDRESS + 1) << (offset % BUCKET * KEY_BITS / BUCKET))
    }

    /// Unlinks each reference as it gives it.
    ///
    /// # Safety
    /// No old object has moved or been buried since they were set aside, and the caller takes them all.
    pub(super) unsafe fn into_references(self) -> impl Iterator<Item = Part> {
        // SAFETY: the references are in place, and whoever has the heads has the chains.
        let chain = |head: u64| unsafe {
            let mut next = Reference::part_at(first_of(head));
            iter::from_fn(move || next.take().inspect(|&part| next = Reference::of(part).unlink()))
        };
        (0..self.heads.len()).flat_map(move |bucket| chain(self.heads[bucket]))
    }
}

type Entry = Mutex<Option<PageKeys>>;

pub(super) struct Waiting {
    clears_soft: bool,
    page_count: usize,
    /// By page index.
    pages: OnceLock<(Box<[Entry]>, Charge)>,
}

impl Waiting {
    pub(super) fn new(page_count: usize, clears_soft: bool) -> Self {
        Self { clears_soft, page_count, pages: OnceLock::new() }
    }

    fn keys_in(&self, page: &Page, heap: &HeapState) -> &Entry {
        let (all, _) = self.pages.get_or_init(|| {
            let all: Box<[_]> = (0..self.page_count).map(|_| Entry::default()).collect();
            let charge = Charge::new(&heap.space.ledger, Table::References, size_of_val(&*all));
            (all, charge)
        });
        &all[page.index()]
    }

    /// Whether the reference is to be traced now. If not, it is set aside. `key` is its key, if marking
    /// follows that.
    ///
    /// # Safety
    /// The part is a reference that the running marking has reached, and that is in no chain. The key
    /// and the heap are its.
    pub(super) unsafe fn keeps(&self, part: Part, key: Option<Object>, access: Access) -> bool {
        // SAFETY: the reference is a marked object, so it is in place.
        let (reference, subject) = (unsafe { Reference::of(part) }, access.phase().subject());
        let may_clear = self.clears_soft || reference.grip() != Grip::Soft;
        let Some(key) = key.filter(|&key| may_clear && subject.is_doomed(key)) else {
            return true;
        };
        let page = Page::of(key);
        let mut keys = self.keys_in(page, &access).lock();
        // Whoever marks the key after the look below sees the flag, and then waits for the lock.
        // SAFETY: a reference is about to wait for an object of the page.
        unsafe { page.set(Flag::Keys) };
        !subject.is_doomed(key) || {
            let (head, bit) = keys.get_or_insert_with(|| PageKeys::new(&access)).head(key);
            // SAFETY: the lock gives this thread the chain, which is woken or cleared before the sweep.
            unsafe { reference.link(first_of(*head)) };
            *head = *head & !ADDRESS | bit | Address::new(part.address).bits();
            false
        }
    }

    /// Gives back the chain of the references that may be waiting for `key`, which has been marked.
    ///
    /// # Safety
    /// The running marking visits each of them again.
    #[cold]
    pub(super) unsafe fn wake(&self, key: Object) -> Option<Part> {
        let mut keys = self.pages.get()?.0[Page::of(key).index()].lock();
        let (head, bit) = keys.as_mut()?.head(key);
        let first = if *head & bit == 0 { 0 } else { first_of(mem::take(head)) };
        // SAFETY: nothing old moves or dies while marking runs.
        unsafe { Reference::part_at(first) }
    }

    /// Takes the references that are still waiting.
    ///
    /// # Safety
    /// The caller clears each of them, or has the marking visit it again.
    pub(super) unsafe fn take(&self) -> impl Iterator<Item = PageKeys> {
        self.pages.get().into_iter().flat_map(|(all, _)| all).filter_map(|it| it.lock().take())
    }
}
