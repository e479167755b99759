//! The sizes and the tenuring of a young generation that is collected in pauses.

use super::average::Average;
use super::settings::Settings;
use super::sizing::{GROWTH, Goals, Occupancy};
use super::survival::Survival;
use chromagc_core::internal::{Balance, PAGE, Tenuring};

/// The heap grows beyond its live set's share while more than one byte in this many survives.
const EDEN_PER_SURVIVOR: usize = 32;
/// It does so up to this size.
const MAX_FLOOR: usize = 256 << 20;
/// Or up to this one, while nearly all survive.
const BLIND_FLOOR: usize = 96 << 20;

/// `parts` in `whole` of `bytes`.
fn share(bytes: usize, parts: usize, whole: usize) -> usize {
    (bytes as u128 * parts as u128 / whole.max(1) as u128).try_into().unwrap_or(usize::MAX)
}

pub(crate) struct Generations {
    pub settings: Settings,
    /// Eden and both survivor spaces.
    pub young: usize,
    /// A pause goal may keep the young generation from using all of its size.
    pub young_cap: usize,
    /// How big the old generation may become before it is collected.
    pub old: usize,
    pub last: Occupancy,
    /// Sizes follow survival. A collector that sizes for goals of its own turns this off.
    pub adapts: bool,
    /// The size of both generations, however little lives.
    floor: usize,
    factor: f64,
    tenuring_threshold: u8,
    promoted: Average,
}

impl Generations {
    pub fn new(settings: &Settings) -> Self {
        let mut this = Self {
            settings: settings.clone(),
            young: 0,
            young_cap: usize::MAX,
            old: 0,
            last: Occupancy::default(),
            adapts: true,
            floor: settings.floor(),
            factor: GROWTH,
            tenuring_threshold: settings.oldest_age(),
            promoted: Average::default(),
        };
        this.resize(Occupancy::default(), GROWTH);
        this
    }

    /// The most that the young generation may take beside what is live.
    pub fn young_ceiling(&self) -> usize {
        (self.settings.limit().saturating_sub(self.last.footprint) / 2).max(2 * PAGE)
    }

    /// Gives the old generation `factor` times its live size, and the young one its share.
    pub fn resize(&mut self, occupancy: Occupancy, factor: f64) {
        let (settings, (parts, old_parts)) = (&self.settings, self.settings.young_to_old());
        let (floor, limit) = (self.floor, settings.limit());
        let old = (occupancy.live as f64 * factor) as usize;
        let [least, most] = [floor, limit].map(|heap| share(heap, parts, parts + old_parts));
        let young = settings.young_size.unwrap_or(share(old, parts, old_parts).clamp(least, most));
        self.last = occupancy;
        self.factor = factor;
        self.young = young.max(2 * PAGE).min(self.young_ceiling());
        self.old = old.max(floor.saturating_sub(self.young)).max(4 * PAGE).min(limit - self.young);
    }

    /// The heap's present size.
    pub fn capacity(&self) -> usize {
        self.old + self.young
    }

    /// Changes the heap's size by `factor`, but not to less than `min-heap` or its live set asks for.
    pub fn scale(&mut self, factor: f64) {
        let size = (self.capacity() as f64 * factor) as usize;
        let floor = if factor < 1.0 { size.min(self.floor) } else { size };
        self.floor = floor.clamp(self.settings.floor(), self.settings.limit());
        self.resize(self.last, self.factor);
    }

    pub fn young_in_use(&self) -> usize {
        let least =
            share(self.capacity(), self.settings.min_young_percent.unwrap_or(0) as usize, 100);
        self.young.min(self.young_cap.max(least))
    }

    pub fn survivor_space(&self) -> usize {
        self.young_in_use() / (self.settings.survivor_ratio.unwrap_or(8) as usize).saturating_add(2)
    }

    pub fn eden(&self) -> usize {
        self.young_in_use() - 2 * self.survivor_space()
    }

    /// For an old generation that is collected in a pause.
    pub fn goals(&self) -> Goals {
        // The room that the guarantee keeps free is extra, or a small old generation would rule out every young pause.
        let goal = match self.settings.guarantees_promotion() {
            true => self
                .old
                .max(((self.last.live as f64 * self.factor) as usize).saturating_add(self.young)),
            false => self.old,
        };
        let old_at = self.last.trigger(self.settings.limit(), goal, self.young);
        Goals::new(self.eden(), old_at, self.last)
    }

    /// The promotion guarantee: whether the old generation is likely to hold what
    /// a young cycle would promote. If not, that cycle should be a full one. Where no promotion may
    /// fail, that is all that is young.
    pub fn can_promote(&self, memory: &Balance) -> bool {
        let expected = match self.settings.guarantees_promotion() {
            true => memory.footprint().saturating_sub(memory.old + memory.backlog),
            false => memory.eden.min(self.promoted.padded(3.0) as usize),
        };
        self.goals().old_at.saturating_sub(memory.old).min(memory.room()) >= expected
    }

    /// How the next young cycle treats its survivors.
    pub fn tenuring(&self) -> Tenuring {
        Tenuring::ByAge { threshold: self.tenuring_threshold, room: self.survivor_space() }
    }

    /// After a full collection: gives the old generation `factor` times its live size.
    pub fn end_full(&mut self, occupancy: Occupancy, factor: f64) {
        self.resize(occupancy, factor);
        // A forecast that rules out every young cycle would never be corrected by one.
        self.promoted.add(self.promoted.mean() / 2.0);
    }

    /// Copying costs by the survivor, so a bigger eden pays while many survive.
    fn fit_floor(&mut self, survivors: &Survival) {
        // When all survive, as objects with finalizers do, nothing suggests that more time would help.
        let most =
            if survivors.bytes() > survivors.condemned / 10 * 9 { BLIND_FLOOR } else { MAX_FLOOR };
        let (least, most) = (self.settings.floor(), most.min(self.settings.limit()));
        if self.adapts
            && self.settings.young_size.is_none()
            && survivors.condemned >= self.eden() / 2
        {
            let dense = survivors.bytes() > survivors.condemned / EDEN_PER_SURVIVOR;
            self.floor =
                if dense { self.floor / 2 * 3 } else { self.floor / 16 * 15 }.min(most).max(least);
            self.resize(self.last, self.factor);
        }
    }

    /// Dynamic tenuring: the next cycle promotes from the first age at which the survivors, counted
    /// from the youngest, pass their target.
    pub fn end_young(&mut self, survivors: &Survival) {
        let target = self.survivor_space() / 100
            * self.settings.target_survivor_ratio.unwrap_or(50) as usize;
        let (oldest, mut total) = (self.settings.oldest_age(), 0);
        let over_target = |&age: &u8| {
            total += survivors.by_age[usize::from(age)];
            total > target
        };
        self.tenuring_threshold = (1..oldest).find(over_target).unwrap_or(oldest);
        self.promoted.add(survivors.promoted() as f64);
        self.fit_floor(survivors);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;

    /// A heap of 100 MiB, with ten times that for its limit.
    fn sized(settings: Settings) -> Generations {
        let (min_heap, max_heap) = (Some(100 * MIB), Some(1000 * MIB));
        Generations::new(&Settings { min_heap, max_heap, ..settings })
    }

    fn bounded(min_young_percent: Option<u32>, max_young_percent: Option<u32>) -> Generations {
        sized(Settings { min_young_percent, max_young_percent, ..Settings::default() })
    }

    #[test]
    fn young_percentages_bound_what_a_pause_goal_asks_for() {
        for (least, most, expected) in [
            (None, None, [1, 33]),
            (Some(10), None, [10, 33]),
            (Some(40), None, [40, 40]),
            (None, Some(60), [1, 60]),
            (Some(5), Some(20), [5, 20]),
        ] {
            let mut sizes = bounded(least, most);
            let young = [MIB, usize::MAX].map(|cap| {
                sizes.young_cap = cap;
                sizes.young_in_use() / MIB
            });
            assert_eq!(young, expected, "{least:?} to {most:?}");
        }
    }

    #[test]
    fn young_percentage_is_of_the_size_that_the_live_set_gives_the_heap() {
        let (mut sizes, live) = (bounded(None, Some(20)), 200 * MIB);
        sizes.resize(Occupancy { live, kept: live, footprint: live }, GROWTH);
        assert_eq!((sizes.young, sizes.old), (100 * MIB, 400 * MIB));
    }

    #[test]
    fn heap_is_scaled_between_its_minimum_and_its_limit() {
        let mut sizes = sized(Settings::default());
        for (factor, expected) in [(2.0, 200), (0.75, 150), (100.0, 1000), (0.01, 100)] {
            sizes.scale(factor);
            assert_eq!(sizes.capacity(), expected * MIB);
        }
    }

    #[test]
    fn guarantee_counts_survivors_and_all_of_eden_if_no_promotion_may_fail() {
        // The old generation has 66 MiB. Eden holds 20, and a survivor space 3.
        let memory = |old| {
            let (limit, eden) = (1000 * MIB, 20 * MIB);
            Balance { limit, eden, old: old * MIB, pages: (old + 23) * MIB, ..Balance::default() }
        };
        let strict =
            sized(Settings { handle_promotion_failure: Some(false), ..Settings::default() });
        assert!(strict.can_promote(&memory(43)) && !strict.can_promote(&memory(44)));
        assert!(sized(Settings::default()).can_promote(&memory(65)));
    }
}
