//! A second, simple trace that checks the collector's work, and aborts the process at a fault.

use super::walk::{Site, Walker, present_place};
use crate::engine::Cycle;
use chromagc_core::internal::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// In the flip that ends marking: all that the program can reach is marked, and no word is stale.
pub(super) fn after_marking(core: &Core) {
    if core.config.verify {
        Verifier::new(core, true).trace();
    }
}

/// Every word leads to an object of the generation that its color names, and each old slot that
/// may lead to a young object is watched or remembered.
pub(super) async fn after_collection(cycle: &mut Cycle<'_>) {
    if cycle.core().config.verify {
        cycle.flip("Pause Verify", |world| Verifier::new(world.core, false).trace()).await;
    }
}

struct Verifier<'a> {
    core: &'a Core,
    phase: &'a Phase,
    checks_marks: bool,
    /// Slots, locks and objects, by address. Not known in the middle of a young cycle.
    remembered: Option<FxHashSet<usize>>,
    /// One bit for each header, by `address / 512`.
    seen: FxHashMap<usize, u64>,
    /// Each with whether it is old.
    stack: Vec<(Object, bool)>,
}

impl<'a> Verifier<'a> {
    fn new(core: &'a Core, checks_marks: bool) -> Self {
        let phase = core.phase();
        let remembered = (phase.generational && phase.stale_young == 0).then(|| {
            let mut addresses = FxHashSet::default();
            core.remembered.for_each(|batch| {
                addresses.extend(batch.slots.iter().map(|slot| slot.address()));
                addresses.extend(batch.parts.iter().map(|lock| lock.address));
            });
            addresses
        });
        Self {
            core,
            phase,
            checks_marks,
            remembered,
            seen: FxHashMap::default(),
            stack: Vec::new(),
        }
    }

    fn trace(mut self) {
        for block in (0..self.core.roots.block_count()).map(|number| self.core.roots.block(number))
        {
            let skips_weak = self.checks_marks;
            block
                .slots()
                .filter(|&(_, weak)| !(weak && skips_weak))
                .for_each(|(slot, _)| self.follow(slot.load()));
        }
        let mut walker = Walker::default();
        while let Some((owner, old)) = self.stack.pop() {
            let epoch = self.phase.epoch;
            let visit = |slot: OpenSlot, site| {
                if old {
                    self.check_remembered(owner, slot, site);
                }
                // A reference's slots may lead to the dead while marking is being concluded.
                if !matches!(site, Site::Reference)
                    || !(self.checks_marks || self.phase.weak_blocked)
                {
                    self.follow(slot.load());
                }
            };
            // SAFETY: this is a flip, and `follow` has found a header at the address.
            unsafe { walker.walk(owner, epoch, visit) };
        }
    }

    fn check_remembered(&self, owner: Object, slot: OpenSlot, site: Site) {
        let (Some(remembered), word) = (&self.remembered, slot.load()) else { return };
        let place = if let Site::Lock(lock) = site { lock.address } else { slot.slot.address() };
        let unwatched = slot.slot.is_mutable() && !word.has(WATCHED);
        let is_remembered = || remembered.contains(&place) || remembered.contains(&owner.address());
        assert!(
            !(word.has(YOUNG) || unwatched) || is_remembered(),
            "{word:x?} in {owner:x?} is not remembered"
        );
    }

    fn follow(&mut self, word: Word) {
        if word.is_null() {
            return;
        }
        let phase = self.phase;
        let colors = if phase.heals {
            phase.young | phase.stale_young | OLD
        } else {
            phase.young | phase.old
        };
        assert!(
            (word.0 & (YOUNG | OLD)).is_power_of_two() && word.has(colors),
            "{word:x?} has a wrong color"
        );
        assert!(
            Page::holding(word.object().address()).is_some(),
            "{word:x?} leads outside the heap"
        );
        assert!(!(self.checks_marks && word.has(phase.stale_old)), "marking left {word:x?} stale");
        // SAFETY: this is a flip, and the word is in a root or a reachable object.
        let (object, old) = (unsafe { present_place(word, phase) }, !word.has(YOUNG));
        let page = Page::of(object);
        let address = page.in_view(object.address(), 0);
        let (seen, bit) = (self.seen.entry(address / 512).or_default(), 1 << (address / 8 % 64));
        if *seen & bit != 0 {
            return;
        }
        *seen |= bit;
        assert!(
            page.is(Flag::InUse) && std::ptr::eq(page.core(), self.core),
            "{word:x?} leads to a free page"
        );
        // SAFETY: the page is mapped. Under `verify`, a freed object reads as poison.
        assert!(unsafe { object.header() }.is_plausible(), "{word:x?} leads to no object");
        assert!(
            !word.has(phase.young) || !page.is_old(),
            "{word:x?} is young, but its page is old"
        );
        assert!(
            !(self.checks_marks && old && phase.is_unmarked(object)),
            "{word:x?} is reachable, but unmarked"
        );
        self.stack.push((object, old));
    }
}
