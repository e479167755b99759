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

/// Chooses among `pages`, which come emptiest first, in a heap with `live` bytes in all.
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
