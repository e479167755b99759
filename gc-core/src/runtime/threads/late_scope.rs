//! Naming the scope that holds up a flip or a grace.

use std::fmt;
use std::panic::Location;
use std::thread::Thread;
use std::time::Duration;

/// A scope that a flip or a grace has been waiting for.
#[derive(Clone, Debug)]
pub struct LateScope {
    pub thread: Thread,
    pub location: &'static Location<'static>,
    pub waited: Duration,
}

impl fmt::Display for LateScope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.thread.name() {
            Some(name) => write!(f, "thread {name:?}")?,
            None => write!(f, "{:?}", self.thread.id())?,
        }
        write!(f, " has stayed for {:.0?} in the scope opened at {}", self.waited, self.location)
    }
}
