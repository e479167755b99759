//! Runs whole heaps under loom, which tries the orders in which threads can meet and the stale
//! values that they can read. It needs Linux, and heaps that start no thread.

pub(super) mod atomic;
mod clock;
pub(super) mod local;
mod turns;
pub(super) mod waiting;

pub(crate) use local::Local;
pub use turns::{Turns, in_turns};

use loom::thread::{Builder, JoinHandle};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

/// In words. Loom's own stacks are too small for a collection.
const STACK: usize = 1 << 15;

/// Counts executions, so that a static can tell that its loom object has gone.
static EXECUTION: AtomicU64 = AtomicU64::new(0);
static RACING: AtomicBool = AtomicBool::new(false);
static REFUSING: AtomicBool = AtomicBool::new(false);

fn spawn<R: Send + 'static>(body: impl FnOnce() -> R + Send + 'static) -> JoinHandle<R> {
    Builder::new().stack_size(STACK).spawn(body).expect("loom starts no real thread")
}

/// Runs `model` once for each way that its [`race`] can go with at most so many `preemptions`.
pub fn check(preemptions: usize, model: impl Fn() + Copy + Send + Sync + 'static) {
    // Heaps share some statics.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    (builder.max_branches, builder.expect_explicit_explore) = (20_000, true);
    let before = EXECUTION.load(Relaxed);
    builder.check(move || {
        EXECUTION.fetch_add(1, Relaxed);
        clock::simulate(|| spawn(model).join().expect("a panic ends the whole check"));
    });
    let executions = EXECUTION.load(Relaxed) - before;
    assert!(executions > 1, "the model has no race");
    println!("{executions} executions");
}

/// Runs `there` on a new thread and `here` on this one. Only this part of a model is varied.
pub fn race<A: Send + 'static, B>(
    there: impl FnOnce() -> A + Send + 'static,
    here: impl FnOnce() -> B,
) -> (A, B) {
    set_racing(true);
    let (other, own) = (spawn(there), here());
    let other = other.join().expect("a panic ends the whole check");
    set_racing(false);
    (other, own)
}

fn set_racing(on: bool) {
    match (RACING.swap(on, Relaxed), on) {
        (false, true) => loom::explore(),
        (true, false) => loom::stop_exploring(),
        _ => {}
    }
}

/// Refuses each flip that is offered during `body`, as overlapping scopes would.
pub fn refusing_offers(body: impl FnOnce()) {
    REFUSING.store(true, Relaxed);
    body();
    REFUSING.store(false, Relaxed);
}

pub(crate) fn refuses_offers() -> bool {
    REFUSING.load(Relaxed)
}
