//! On what terms a concurrent collector offers its flips, and when it must have one.

use super::pacing::Rule;
use super::sizing::Occupancy;
use chromagc_core::Cause;
use chromagc_core::internal::{Balance, Offer};
use std::time::Duration;

/// A thread that has lost its core in a short scope gets it back in about this time, once the others wait.
const BUDGET: Duration = Duration::from_micros(500);
/// While scopes overlap, an offer only finds out whether they still do. It has the whole budget this often.
const PROBE: Duration = Duration::from_micros(50);
const PATIENT_PERIOD: Duration = Duration::from_secs(1);
/// With no young cycles, all that is allocated takes the heap towards its goal, which is therefore further off.
const GROWTH_IN_PLACE: usize = 3;
/// After a refusal, eden grows by as much again before the next young cycle is offered, within these bounds.
const BACKOFF: [usize; 2] = [4 << 20, 64 << 20];

/// Whether one heap's scopes overlap, as its last offer showed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Overlap {
    /// If they do: the size of eden at which to try a young cycle again.
    retry_at: Option<usize>,
    patient_at: Duration,
}

impl Overlap {
    /// The terms of an offer at the uptime `now`.
    pub fn offer(&mut self, now: Duration) -> Offer {
        if self.retry_at.is_some() && now < self.patient_at + PATIENT_PERIOD {
            return Offer { budget: PROBE, attempts: 1 };
        }
        self.patient_at = now;
        // One long scope is no overlap, and the second attempt comes when it has ended.
        Offer { budget: BUDGET, attempts: if self.retry_at.is_some() { 1 } else { 2 } }
    }

    /// `eden` is what has been allocated since the last young cycle began.
    pub fn note(&mut self, flipped: bool, eden: usize) {
        self.retry_at = (!flipped).then(|| eden + eden.clamp(BACKOFF[0], BACKOFF[1]));
    }

    pub fn retry_at(&self) -> Option<usize> {
        self.retry_at
    }

    /// The size at which a heap with generations is next collected as a whole.
    pub fn goal(&self, last: Occupancy, floor: usize) -> usize {
        last.goal(floor).max(if self.retry_at.is_some() {
            last.live.saturating_mul(GROWTH_IN_PLACE)
        } else {
            0
        })
    }

    /// Whether threads must wait for a cycle that moves, after one in place has left `occupancy` and `memory`.
    pub fn must_compact(
        (cause, rule): (Cause, Rule),
        occupancy: Occupancy,
        memory: &Balance,
    ) -> bool {
        // Gaps serve only small objects, which is enough until an allocation shows otherwise.
        let gaps = if [Rule::FAILED_ALLOCATION, Rule::OVER_LIMIT].contains(&rule) {
            memory.holes
        } else {
            0
        };
        cause == Cause::Stall
            && (occupancy.footprint + gaps).saturating_sub(occupancy.live.max(occupancy.kept))
                > memory.limit / 16
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;

    #[test]
    fn lasting_overlap_costs_a_thread_under_a_hundredth_of_its_time() {
        let (mut overlap, mut waited) = (Overlap::default(), Duration::ZERO);
        // An offer for each 24 MiB, at 1 GiB a second, for ten seconds.
        for step in 0..400 {
            let Offer { budget, attempts } = overlap.offer(Duration::from_millis(25) * step);
            waited += budget * attempts;
            overlap.note(false, step as usize * 24 * MIB);
        }
        assert!(waited < Duration::from_millis(100), "{waited:?}");
    }

    #[test]
    fn young_cycles_back_off_until_one_flip_succeeds() {
        let mut overlap = Overlap::default();
        for (eden, retry_at) in [(1, 5), (20, 40), (1000, 1064)] {
            overlap.note(false, eden * MIB);
            assert_eq!(overlap.retry_at(), Some(retry_at * MIB));
        }
        overlap.note(true, 0);
        assert_eq!((overlap.retry_at(), overlap.offer(Duration::ZERO).attempts), (None, 2));
    }

    #[test]
    fn only_a_stall_in_a_fragmented_heap_insists_on_moving() {
        let must = |cause, rule, lost: usize, holes: usize| {
            let occupancy =
                Occupancy { live: 50 * MIB, kept: 50 * MIB, footprint: (50 + lost) * MIB };
            let memory = Balance { limit: 100 * MIB, holes: holes * MIB, ..Balance::default() };
            Overlap::must_compact((cause, rule), occupancy, &memory)
        };
        let (short, over) = (Rule("short-of-room"), Rule::OVER_LIMIT);
        assert!(must(Cause::Stall, short, 40, 0) && must(Cause::Stall, over, 0, 40));
        assert!(!must(Cause::Stall, short, 0, 40) && !must(Cause::Stall, over, 1, 1));
        assert!(!must(Cause::Allocation, Rule("old-trigger"), 40, 0));
    }
}
