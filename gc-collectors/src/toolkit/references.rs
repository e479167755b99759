//! Deciding on weak and soft pointers, ephemerons, finalizers and phantoms.
//!
//! 1. Marking sets aside each reference whose key is unmarked, and takes it up again if the key is
//!    marked later. So a chain of ephemerons costs one visit each.
//! 2. Those that are left are cleared. Meanwhile the program's loads go by the marks.
//! 3. A flip ends that, so that no load which saw an old key can find it marked in step 4.
//! 4. Unmarked objects that have finalizers are marked, with all that they lead to. Steps 2 and 3
//!    are repeated for the references found there, and for interned strings, which waited for this.
//! 5. Those objects are delivered, and so are the phantoms of what is still unmarked.

use super::mark::Marker;
use crate::engine::{Cycle, Job, Worker, each};
use chromagc_core::internal::*;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::mem;
use std::sync::{Arc, OnceLock};

/// Tables that one page's keys are spread over, so that none takes long to grow.
const TABLES: usize = 16;

/// For each key, the references that wait for it. Nearly always there is one.
type Table = FxHashMap<Object, (Part, Vec<Part>)>;

/// The references to the keys in one page. They are a unit of the work of clearing.
#[derive(Default)]
struct Waiting(Vec<Table>);

impl Waiting {
    fn table(&mut self, key: Object) -> &mut Table {
        self.0.resize_with(TABLES, Table::default);
        &mut self.0[key.address() % PAGE * TABLES / PAGE]
    }

    fn parts(&self) -> impl Iterator<Item = &Part> {
        self.0.iter().flat_map(Table::values).flat_map(|(first, rest)| rest.iter().chain([first]))
    }
}

pub(super) struct References {
    clears_soft: bool,
    pages: usize,
    /// By page index.
    waiting: OnceLock<Box<[Mutex<Waiting>]>>,
}

impl References {
    pub(super) fn new(pages: usize, clears_soft: bool) -> Self {
        Self { clears_soft, pages, waiting: OnceLock::new() }
    }

    fn waiting_in(&self, page: &Page) -> &Mutex<Waiting> {
        let all = self.waiting.get_or_init(|| (0..self.pages).map(|_| Mutex::default()).collect());
        &all[page.index()]
    }

    /// Whether the reference is to be traced now. `key` is its key, if that is old.
    pub(super) fn keeps(
        &self,
        part: Part,
        reference: &Reference,
        key: Option<Object>,
        phase: &Phase,
    ) -> bool {
        let may_clear = self.clears_soft || reference.grip != Grip::Soft;
        let Some(key) = key.filter(|&key| may_clear && phase.is_unmarked(key)) else {
            return true;
        };
        let page = Page::of(key);
        let mut waiting = self.waiting_in(page).lock();
        // Whoever marks the key after the look below sees the flag, and then waits for the lock.
        page.set(Flag::Keys);
        !phase.is_unmarked(key) || {
            match waiting.table(key).entry(key) {
                Entry::Occupied(mut others) => others.get_mut().1.push(part),
                Entry::Vacant(vacant) => _ = vacant.insert((part, Vec::new())),
            }
            false
        }
    }

    /// Gives back the references that were waiting for `key`, which has been marked.
    #[cold]
    pub(super) fn wake(&self, key: Object, parts: &mut Vec<Part>) {
        if let Some((first, others)) = self.waiting_in(Page::of(key)).lock().table(key).remove(&key)
        {
            parts.push(first);
            parts.extend(others);
        }
    }

    /// Clears the references that are still waiting, and then lets loads go by that.
    async fn clear(&self, cycle: &mut Cycle<'_>) {
        let pages = self.waiting.get().into_iter().flatten().map(|it| mem::take(&mut *it.lock()));
        let clearing = consume(pages.filter(|waiting| !waiting.0.is_empty()), |waiting, worker| {
            let mut undecided = Batch::default();
            for &part in waiting.parts() {
                // SAFETY: marking found the reference, and nothing old has moved or died since.
                let reference = unsafe { Reference::of(part) };
                if reference.grip == Grip::Interned && worker.core.phase().finalizing {
                    undecided.parts.push(part);
                } else {
                    for slot in [reference.key(), reference.value()] {
                        slot.store(Word::NULL.with_state(WATCHED));
                    }
                }
            }
            worker.core.to_mark.drain_from(&mut undecided);
        });
        cycle.run(clearing).await;
        let unblock = |world: &mut World| world.change_phase(|phase| phase.weak_blocked = false);
        cycle.flip("Pause References", unblock).await;
    }
}

/// [`each`] by value, so that freeing the items is part of the shared work.
fn consume<T: Default + Send + 'static>(
    items: impl IntoIterator<Item = T>,
    visit: impl Fn(T, &mut Worker) + Send + Sync + 'static,
) -> Arc<dyn Job> {
    each(items.into_iter().map(Mutex::new).collect(), move |item, worker| {
        visit(mem::take(&mut *item.lock()), worker)
    })
}

/// The job of passing `end` the watches whose objects are unmarked. The others are put back.
fn ending(
    core: &Core,
    strength: Strength,
    end: impl Fn(Vec<Watch>, &Core) + Send + Sync + 'static,
) -> Arc<dyn Job> {
    consume(core.watches.take(strength), move |mut watches, &mut Worker { core, .. }| {
        watches.retain(Watch::is_wanted);
        let has_ended = |watch: &mut Watch| {
            let word = watch.slot().load();
            !word.has(YOUNG) && core.phase().is_unmarked(word.object())
        };
        let ended: Vec<_> = watches.extract_if(.., has_ended).collect();
        core.watches.extend(strength, watches);
        if !ended.is_empty() {
            end(ended, core);
        }
    })
}

fn deliver(watches: Vec<Watch>) {
    watches.into_iter().for_each(Watch::deliver);
}

/// Ends the marking for finalizers, unless the program has revived an interned string.
fn try_to_end_finalizing(world: &mut World) -> bool {
    world.core.to_mark.is_empty() && {
        world.change_phase(|phase| (phase.finalizing, phase.weak_blocked) = (false, true));
        true
    }
}

impl Marker {
    pub(super) async fn process_references(self: &Arc<Self>, cycle: &mut Cycle<'_>) {
        if !cycle.core().phase().weak_blocked {
            return;
        }
        cycle.phase("Concurrent Process Non-Strong References");
        self.references.clear(cycle).await;
        if cycle.core().phase().finalizing {
            self.finalize(cycle).await;
        }
        cycle.run(ending(cycle.core(), Strength::Phantom, |ended, _| deliver(ended))).await;
    }

    async fn finalize(self: &Arc<Self>, cycle: &mut Cycle<'_>) {
        let lists = Arc::new(Mutex::new(Vec::new()));
        let found = lists.clone();
        // All are chosen before any is marked, so those that lead to each other arrive together.
        let choosing = ending(cycle.core(), Strength::Final, move |ended, core| {
            let objects = ended.iter().map(|watch| Slot::all_of(watch.slot().load().object()));
            core.to_mark.push(Batch { slots: objects.collect(), parts: Vec::new() });
            found.lock().push(ended);
        });
        cycle.run(choosing).await;
        loop {
            cycle.run(self.clone()).await;
            if cycle.flip("Pause Finalizers", try_to_end_finalizing).await {
                break;
            }
        }
        self.references.clear(cycle).await;
        let lists = mem::take(&mut *lists.lock());
        cycle.run(consume(lists, |ended, _| deliver(ended))).await;
    }
}
