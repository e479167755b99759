//! What a collector can do. The checks of the web example ask the same.

use chromagc::Collector;
use chromagc_collectors::Movement;

pub fn frees(collector: Collector) -> bool {
    collector.constraints().frees
}

pub fn moves(collector: Collector) -> bool {
    collector.constraints().movement != Movement::Never
}

/// Whether objects move while the program runs.
pub fn relocates_concurrently(collector: Collector) -> bool {
    collector.constraints().movement == Movement::Concurrent
}
