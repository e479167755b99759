//! Values whose destructors can be observed.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use chromagc::Trace;

/// Runs a closure when it is dropped.
#[derive(Trace)]
pub struct OnDrop(#[trace(skip)] Option<Box<dyn FnOnce() + Send + Sync>>);

impl OnDrop {
    pub fn new(action: impl FnOnce() + Send + Sync + 'static) -> Self {
        Self(Some(Box::new(action)))
    }
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0.take().expect("a value is dropped only once")();
    }
}

/// Counts how often each of a set of tokens has been dropped.
#[derive(Default)]
pub struct Drops(Mutex<Vec<Arc<AtomicU32>>>);

impl Drops {
    pub fn token(&self) -> OnDrop {
        let count = Arc::<AtomicU32>::default();
        self.0.lock().unwrap().push(count.clone());
        OnDrop::new(move || _ = count.fetch_add(1, Relaxed))
    }

    /// The tokens that have not been dropped. Panics if any was dropped twice.
    #[track_caller]
    pub fn alive(&self) -> usize {
        let counts: Vec<_> = self.0.lock().unwrap().iter().map(|it| it.load(Relaxed)).collect();
        assert!(counts.iter().all(|&count| count <= 1), "a token was dropped twice");
        counts.iter().filter(|&&count| count == 0).count()
    }
}
