//! Deadlines.

use std::time::Instant;

/// Whether a deadline has come. `None` never does, and costs no look at the clock.
pub(crate) fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}
