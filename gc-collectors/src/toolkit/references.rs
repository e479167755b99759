//! Deciding on weak and soft pointers, ephemerons, finalizers and phantoms.
//!
//! 1. Marking sets aside each reference whose key is unmarked, and takes it up again if the key is
//!    marked later. So a chain of ephemerons costs one visit each.
//! 2. Those that are left are cleared. Meanwhile the program's loads go by the marks.
//! 3. A flip ends that, so that no load which saw an old key can find it marked in step 4.
//! 4. Unmarked objects that have finalizers are marked, with all that they lead to.
//! 5. Phantoms of what is still unmarked are delivered.

use super::mark::Marker;
use crate::engine::{Cycle, Job, each};
use chromagc_core::internal::*;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Tables that references are spread over, so that none takes long to grow or to clear.
const SHARDS: usize = 256;

/// The references to one key. Nearly always there is one.
type Waiting = (Part, Vec<Part>);

pub(super) struct References {
    clears_soft: bool,
    by_key: std::sync::OnceLock<Box<[Mutex<HashMap<Object, Waiting>>]>>,
}

impl References {
    pub(super) fn new(clears_soft: bool) -> Self {
        Self { clears_soft, by_key: Default::default() }
    }

    fn shard(&self, key: Object) -> &Mutex<HashMap<Object, Waiting>> {
        let shards = self.by_key.get_or_init(|| (0..SHARDS).map(|_| Mutex::default()).collect());
        &shards[key.address() / 4096 % SHARDS]
    }

    /// Whether the reference is to be traced now. `key` is its key, if that is old.
    pub(super) fn keeps(
        &self,
        part: Part,
        reference: &Reference,
        key: Option<Object>,
        phase: &Phase,
    ) -> bool {
        let Some(key) =
            key.filter(|&key| phase.is_unmarked(key) && (self.clears_soft || !reference.soft))
        else {
            return true;
        };
        let mut shard = self.shard(key).lock();
        // Whoever marks the key after the look below sees the flag, and then waits for the lock.
        Page::of(key).set(Flag::Keys);
        !phase.is_unmarked(key) || {
            match shard.entry(key) {
                Entry::Occupied(mut others) => others.get_mut().1.push(part),
                Entry::Vacant(vacant) => _ = vacant.insert((part, Vec::new())),
            }
            false
        }
    }

    /// Gives back the references that were waiting for `key`, which has been marked.
    #[cold]
    pub(super) fn wake(&self, key: Object, parts: &mut Vec<Part>) {
        if let Some((first, others)) = self.shard(key).lock().remove(&key) {
            parts.push(first);
            parts.extend(others);
        }
    }

    /// The job of clearing the references that are still waiting.
    fn clearing(&self) -> Arc<dyn Job> {
        let shards =
            self.by_key.get().into_iter().flatten().map(|shard| mem::take(&mut *shard.lock()));
        each(shards.filter(|shard| !shard.is_empty()).collect(), |shard, _| {
            for part in shard.values().flat_map(|(first, others)| others.iter().chain([first])) {
                // SAFETY: marking found the reference, and nothing old has moved or died since.
                let reference = unsafe { Reference::of(*part) };
                for slot in [reference.key(), reference.value()] {
                    slot.store(Word::NULL.with_state(WATCHED));
                }
            }
        })
    }
}

/// The watches of one strength whose objects are unmarked. The others are put back.
async fn take_ended(cycle: &mut Cycle<'_>, strength: Strength) -> Vec<Watch> {
    let ended = Arc::new(Mutex::new(Vec::new()));
    let (lists, shared) =
        (cycle.core().watches.take(strength).into_iter().map(Mutex::new).collect(), ended.clone());
    let sort = each(lists, move |list: &Mutex<Vec<Watch>>, worker| {
        for watch in mem::take(&mut *list.lock()) {
            let word = watch.root.slot().load();
            if word.has(YOUNG) || !worker.core.phase().is_unmarked(word.object()) {
                worker.core.watches.add(strength, watch);
            } else {
                shared.lock().push(watch);
            }
        }
    });
    cycle.run(sort).await;
    mem::take(&mut *ended.lock())
}

impl Marker {
    pub(super) async fn process_references(self: &Arc<Self>, cycle: &mut Cycle<'_>) {
        if !cycle.core().phase().weak_blocked {
            return;
        }
        cycle.phase("Concurrent Process Non-Strong References");
        cycle.run(self.references.clearing()).await;
        cycle
            .flip("Pause References", |world| {
                world.change_phase(|phase| phase.weak_blocked = false)
            })
            .await;

        let mut finalizable = take_ended(cycle, Strength::Final).await;
        let objects =
            finalizable.iter().map(|watch| Slot::all_of(watch.root.slot().load().object()));
        cycle.core().to_mark.push(Batch { slots: objects.collect(), parts: Vec::new() });
        self.finalizing.store(true, Relaxed);
        cycle.run(self.clone()).await;
        cycle.run(self.references.clearing()).await;
        finalizable.iter_mut().for_each(|watch| watch.root.set_weak(false));

        let mut notices = Graveyard::default();
        for Watch { root, notice } in take_ended(cycle, Strength::Phantom).await {
            drop(root);
            notices.notify(Box::new(|| notice(None)));
        }
        for Watch { root, notice } in finalizable {
            notices.notify(Box::new(|| notice(Some(root))));
        }
        cycle.core().destructors.submit(cycle.core(), notices, 0);
    }
}
