//! A second, simple trace that checks the collector's work, and aborts the process at a fault.

use crate::engine::Cycle;
use chromagc_core::internal::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::time::Duration;

/// A check is left out if overlapping scopes leave no flip on these terms.
const OFFER: Option<Offer> = Some(Offer { budget: Duration::from_micros(500), attempts: 2 });

/// When all marking is over: nothing that the program can reach is doomed, and no word is stale.
pub(super) async fn after_marking(cycle: &mut Cycle<'_>) {
    if !cycle.core().heap.config.verify {
        return;
    }
    let check = |access: Access| Verifier::new(access, true, None).trace();
    match cycle.with_access(|heap| heap.phase().progress().is_in_place()) {
        // Nothing moves, so the program can go on. A flip would hide the races that this looks for.
        true => cycle.with_access(check),
        false => _ = cycle.offer("Pause Verify", OFFER, move |world| check(world.access())).await,
    }
}

/// Every word leads to an object of the generation that its color names, and each old slot that
/// may lead to a young object is watched or remembered.
pub(super) async fn after_collection(cycle: &mut Cycle<'_>) {
    if cycle.core().heap.config.verify {
        let check =
            |world: &mut World| Verifier::new(world.access(), false, remembered(world)).trace();
        cycle.offer("Pause Verify", OFFER, check).await;
    }
}

/// Slots, locks and objects, by address. They are not known in the middle of a young cycle or of one in place.
fn remembered(world: &World) -> Option<FxHashSet<usize>> {
    let (access, phase) = (world.access(), world.access().phase());
    let is_known = phase.stale_young().is_empty() && !phase.progress().is_in_place();
    (phase.is_generational() && is_known).then(|| {
        let mut addresses = FxHashSet::default();
        // SAFETY: the set is only read.
        unsafe { access.remembered() }.for_each(|batch| {
            addresses.extend(batch.items.iter().map(|item| item.address()));
            addresses.extend(batch.parts.iter().map(|lock| lock.address));
        });
        addresses
    })
}

struct Verifier<'a> {
    access: Access<'a>,
    phase: &'a Phase,
    checks_marks: bool,
    remembered: Option<FxHashSet<usize>>,
    /// One bit for each header, by `address / 512`.
    seen: FxHashMap<usize, u64>,
    /// Each with whether it is old.
    stack: Vec<(Object<'a>, bool)>,
}

impl<'a> Verifier<'a> {
    fn new(access: Access<'a>, checks_marks: bool, remembered: Option<FxHashSet<usize>>) -> Self {
        let phase = access.phase();
        Self {
            access,
            phase,
            checks_marks,
            remembered,
            seen: FxHashMap::default(),
            stack: Vec::new(),
        }
    }

    fn trace(mut self) {
        let roots = &self.access.heap().roots;
        for block in (0..roots.block_count()).map(|number| roots.block(number)) {
            // SAFETY: the word is from a root.
            block.slots().for_each(|(slot, _)| unsafe { self.follow(slot.load()) });
        }
        let mut walker = Walker::default();
        while let Some((owner, old)) = self.stack.pop() {
            let access = self.access;
            let visit = |slot: OpenSlot, site| {
                if old {
                    self.check_remembered(owner, slot, site);
                }
                // A reference's slots may lead to the dead while marking is being concluded.
                if !matches!(site, Site::Reference) || !self.phase.progress().is_weak_blocked() {
                    // SAFETY: the word is from a reachable object.
                    unsafe { self.follow(slot.load()) };
                }
            };
            // SAFETY: `follow` has found the object in this heap.
            unsafe { walker.walk(owner, access, visit) };
        }
    }

    fn check_remembered(&self, owner: Object, slot: OpenSlot, site: Site) {
        let (Some(remembered), word) = (&self.remembered, slot.load()) else { return };
        let place = if let Site::Lock(lock) = site { lock.address } else { slot.slot().address() };
        let unwatched = slot.slot().is_mutable() && word.state() == SlotState::UNWATCHED;
        let is_remembered =
            || remembered.contains(&place) || remembered.contains(&owner.address().get());
        assert!(
            !(word.is_young() || unwatched) || is_remembered(),
            "{word:x?} in {owner:x?} is not remembered"
        );
    }

    /// # Safety
    /// The word is from a root or a reachable object.
    unsafe fn follow(&mut self, word: Word) {
        if word.is_null() {
            return;
        }
        let phase = self.phase;
        assert!(word.has_one_color() && word.has(phase.possible()), "{word:x?} has a wrong color");
        // SAFETY: unless the collector is at fault, any heap that holds the address is this one.
        let is_mapped = unsafe { Page::holding(word.address().get()) }.is_some();
        assert!(is_mapped, "{word:x?} leads outside the heap");
        assert!(
            !(self.checks_marks && word.has(phase.stale_old())),
            "marking left {word:x?} stale"
        );
        // SAFETY: this is a flip or nothing moves, and the word is in a root or a reachable object.
        let (object, old) = (unsafe { present_place(word, phase) }, !word.is_young());
        // SAFETY: the place has been found to be in a heap.
        let page = unsafe { Page::at(object) };
        let address = page.canonical(object).get();
        let (seen, bit) = (self.seen.entry(address / 512).or_default(), 1 << (address / 8 % 64));
        if *seen & bit != 0 {
            return;
        }
        *seen |= bit;
        assert!(page.is(Flag::InUse) && self.access.holds(page), "{word:x?} leads to a free page");
        // SAFETY: the page is mapped. Under `verify`, a freed object reads as poison.
        assert!(unsafe { object.header() }.is_plausible(), "{word:x?} leads to no object");
        // SAFETY: a reachable object is present, as far as the checks above can tell.
        let object = unsafe { Object::at(object) };
        assert!(
            !phase.is_good_young(word) || !page.is_old(),
            "{word:x?} is young, but its page is old"
        );
        assert!(
            !(self.checks_marks
                && phase.subject().follows(word)
                && phase.subject().is_doomed(object)),
            "{word:x?} is reachable, but unmarked"
        );
        self.stack.push((object, old));
    }
}
