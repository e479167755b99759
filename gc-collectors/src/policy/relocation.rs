//! Which pages are worth emptying while the program runs.

use chromagc_core::Cause;
use chromagc_core::internal::PAGE;

/// Forwarding tables last until the next marking, so together they take at most this part of the limit.
const TABLE_SHARE: usize = 8;

/// A movable page with live objects, in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub size: usize,
    pub live: usize,
    /// What its forwarding table would take.
    pub table: usize,
}

/// Chooses pages to relocate among `pages`, which come emptiest first, in a heap with `live` bytes in all.
pub(crate) fn worth_relocating<P>(
    pages: impl Iterator<Item = P>,
    describe: impl Fn(&P) -> Candidate,
    cause: Cause,
    live: usize,
    limit: usize,
    fills_holes: bool,
) -> Vec<P> {
    // The fullest page that is moved, in percent, and the least gain that is worth making every word stale.
    let (fullest, least_gain) = match cause {
        Cause::Test => return pages.collect(),
        Cause::Request | Cause::Stall | Cause::ConcurrentModeFailure => (95, 0),
        // Every old word would go stale, which costs the program far more than promoting into holes does.
        Cause::Allocation if fills_holes => (50, 2 * PAGE + live / 2 * 3),
        _ => (50, 2 * PAGE + live / 32),
    };
    let (mut tables, mut gain) = (0, 0);
    let is_worth_it = |page: &P| {
        let Candidate { size, live, table } = describe(page);
        let is_worth_it = live * 100 <= size * fullest && tables + table <= limit / TABLE_SHARE;
        if is_worth_it {
            (tables, gain) = (tables + table, gain + size - live);
        }
        is_worth_it
    };
    let chosen = pages.filter(is_worth_it).collect();
    if gain < least_gain { Vec::new() } else { chosen }
}

/// How many of `pages`, which come emptiest first, are worth evacuating in a heap with `live` bytes in all. No page is
/// free before all have been copied, so the copies must fit in `room`, beside what the program allocates meanwhile.
pub(crate) fn worth_evacuating(
    pages: impl Iterator<Item = Candidate>,
    cause: Cause,
    live: usize,
    room: usize,
) -> usize {
    // The fullest page that is moved, in percent, and the least gain that is worth a pass over the heap.
    let (fullest, least_gain) = match cause {
        Cause::Test => return pages.count(),
        Cause::Request | Cause::Stall => (95, 0),
        _ => (75, 2 * PAGE + live / 8),
    };
    let (mut count, mut copies, mut gain) = (0, 0, 0);
    for Candidate { size, live, .. } in pages {
        if live * 100 > size * fullest || copies + live > room / 4 * 3 {
            break;
        }
        (count, copies, gain) = (count + 1, copies + live, gain + size - live);
    }
    if gain < least_gain { 0 } else { count }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evacuation_takes_pages_with_a_quarter_of_garbage_while_their_copies_fit() {
        let count = |percents: &[usize], cause, room| {
            let page =
                |percent: &usize| Candidate { size: PAGE, live: PAGE / 100 * percent, table: 0 };
            worth_evacuating(percents.iter().map(page), cause, 0, room * PAGE)
        };
        let pages = [10, 10, 10, 70, 80, 99];
        assert_eq!(count(&pages, Cause::Allocation, 100), 4);
        assert_eq!(count(&pages, Cause::Request, 100), 5);
        assert_eq!(count(&pages, Cause::Allocation, 1), 3);
        assert_eq!(count(&pages[2..], Cause::Allocation, 100), 0);
    }
}
