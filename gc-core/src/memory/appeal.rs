//! The question that a thread puts to the policy when an allocation would pass the limit.

use super::ledger::Balance;

/// Why an allocation found no room. [`OutOfMemory`](crate::OutOfMemory) has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shortage {
    /// What the program can reach leaves too little.
    LiveData,
    /// That would leave enough, but for what the open scope has allocated. Only `repeat` and `inner`
    /// free anything under a scope.
    LongScope,
    /// The request is larger than the limit.
    TooBig,
    /// There is room, in pieces that are too small, between objects that cannot be moved.
    Fragmented,
    /// Garbage has passed the limit, and another thread's scope has kept it from being collected for
    /// five seconds.
    LateScope,
    /// Garbage has passed the limit, and waits for a destructor that does not return.
    Destructors,
    /// The system refused to map more memory.
    SystemRefused,
    /// The collector frees nothing.
    NeverCollected,
}

#[derive(Clone, Copy, Debug)]
pub struct Appeal {
    pub size: usize,
    /// It is a small object, which could use a hole.
    pub fits_holes: bool,
    /// The scope lies within another thread's, so its end lets nothing be collected.
    pub is_guest: bool,
    /// What the scope has allocated so far.
    pub in_scope: usize,
    /// What a survey has just found alive.
    pub live: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    /// What the scope may still allocate. The appeal fails if that is less than its size.
    pub room: usize,
    /// How far past the limit that is.
    pub overdraft: usize,
    /// What is to blame once the room is used up.
    pub shortage: Shortage,
}

pub type Judge = dyn Fn(&Balance, &Appeal) -> Verdict + Send + Sync;
