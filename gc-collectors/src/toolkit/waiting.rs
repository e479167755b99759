//! The references that marking has set aside, because their keys are not marked yet. One is taken
//! up again if its key is marked later, so a chain of ephemerons costs one visit each.

use chromagc_core::internal::{Address, Flag, Grip, Mutex, Object, PAGE, Page, Part, Phase};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::mem;
use std::sync::OnceLock;

/// Tables that one page's keys are spread over, so that none takes long to grow.
const TABLES: usize = 16;

/// For each key, the references that wait for it. Nearly always there is one.
type Table = FxHashMap<Address, (Part, Vec<Part>)>;

/// The references to the keys in one page. They are a unit of the work of clearing.
#[derive(Default)]
pub(super) struct PageKeys(Vec<Table>);

impl PageKeys {
    fn table(&mut self, key: Address) -> &mut Table {
        self.0.resize_with(TABLES, Table::default);
        &mut self.0[key.get() % PAGE * TABLES / PAGE]
    }

    pub(super) fn references(&self) -> impl Iterator<Item = &Part> {
        self.0.iter().flat_map(Table::values).flat_map(|(first, rest)| rest.iter().chain([first]))
    }
}

pub(super) struct Waiting {
    clears_soft: bool,
    page_count: usize,
    /// By page index.
    pages: OnceLock<Box<[Mutex<PageKeys>]>>,
}

impl Waiting {
    pub(super) fn new(page_count: usize, clears_soft: bool) -> Self {
        Self { clears_soft, page_count, pages: OnceLock::new() }
    }

    fn keys_in(&self, page: &Page) -> &Mutex<PageKeys> {
        let all =
            self.pages.get_or_init(|| (0..self.page_count).map(|_| Mutex::default()).collect());
        &all[page.index()]
    }

    /// Whether the reference is to be traced now. If not, it is set aside. `key` is its key, if that
    /// is old.
    ///
    /// # Safety
    /// The part is a reference that the running marking has reached, and the other arguments are its.
    pub(super) unsafe fn keeps(
        &self,
        part: Part,
        grip: Grip,
        key: Option<Object>,
        phase: &Phase,
    ) -> bool {
        let may_clear = self.clears_soft || grip != Grip::Soft;
        let Some(key) = key.filter(|&key| may_clear && phase.is_unmarked(key)) else {
            return true;
        };
        let page = Page::of(key);
        let mut keys = self.keys_in(page).lock();
        // Whoever marks the key after the look below sees the flag, and then waits for the lock.
        // SAFETY: a reference is about to wait for an object of the page.
        unsafe { page.set(Flag::Keys) };
        !phase.is_unmarked(key) || {
            match keys.table(key.address()).entry(key.address()) {
                Entry::Occupied(mut others) => others.get_mut().1.push(part),
                Entry::Vacant(vacant) => _ = vacant.insert((part, Vec::new())),
            }
            false
        }
    }

    /// Gives back the references that were waiting for `key`, which has been marked.
    ///
    /// # Safety
    /// The running marking visits them again.
    #[cold]
    pub(super) unsafe fn wake(&self, key: Object, parts: &mut Vec<Part>) {
        let mut keys = self.keys_in(Page::of(key)).lock();
        if let Some((first, others)) = keys.table(key.address()).remove(&key.address()) {
            parts.push(first);
            parts.extend(others);
        }
    }

    /// Takes the references that are still waiting.
    ///
    /// # Safety
    /// The caller clears each of them, or has the marking visit it again.
    pub(super) unsafe fn take(&self) -> impl Iterator<Item = PageKeys> {
        let pages = self.pages.get().into_iter().flatten().map(|it| mem::take(&mut *it.lock()));
        pages.filter(|keys| !keys.0.is_empty())
    }
}
