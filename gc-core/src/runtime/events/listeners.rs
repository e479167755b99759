//! Handing events to listeners, in their order.

use super::Event;
use crate::base::callback::contain;
use crate::base::{Instant, Mutex};
use crate::runtime::delivery::{Delivery, Recipient};
use std::mem;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

/// Events that may wait for a slow listener. Later ones are lost.
const CAPACITY: usize = 1 << 14;

/// Where events go. It is dropped with the heap.
pub trait Sink: Send {
    /// A cycle or a concurrent phase has begun.
    fn announce(&mut self, _: &Event) {}

    fn record(&mut self, event: &Event);

    /// Writes out what it has held back.
    fn flush(&mut self) {}
}

/// A call to each sink.
pub(in crate::runtime) enum Call {
    Announce(Event),
    Record(Event),
    Flush,
    Drop,
}

/// Calls are delivered one at a time, so the lock is never waited for.
struct Sinks(Mutex<Vec<Box<dyn Sink>>>);

impl Recipient for Sinks {
    type Item = Call;
    const THREAD: &'static str = "chromagc-events";
    const IN_ORDER: bool = true;

    fn receive(&self, call: Call, _: Option<Instant>) -> Option<Call> {
        let mut sinks = mem::take(&mut *self.0.lock());
        for sink in &mut sinks {
            contain(|| match &call {
                Call::Announce(event) => sink.announce(event),
                Call::Record(event) => sink.record(event),
                Call::Flush | Call::Drop => sink.flush(),
            });
        }
        match call {
            Call::Drop => sinks.into_iter().for_each(|sink| contain(|| drop(sink))),
            _ => *self.0.lock() = sinks,
        }
        None
    }
}

pub struct Events {
    heap: u64,
    may_start_thread: bool,
    /// Set if anything listens.
    delivery: OnceLock<Arc<Delivery<Sinks>>>,
    lost: AtomicU64,
}

impl Events {
    pub(crate) fn new(heap: u64, may_start_thread: bool) -> Self {
        Self { heap, may_start_thread, delivery: OnceLock::new(), lost: AtomicU64::new(0) }
    }

    /// Called at most once, before the heap is used.
    pub fn listen(&self, sinks: Vec<Box<dyn Sink>>) {
        if !sinks.is_empty() {
            let sinks = Sinks(Mutex::new(sinks));
            self.delivery.get_or_init(|| Delivery::new(sinks, self.heap, self.may_start_thread));
        }
    }

    #[inline]
    pub fn are_heard(&self) -> bool {
        self.delivery.get().is_some()
    }

    pub(crate) fn lost(&self) -> u64 {
        self.lost.load(Relaxed)
    }

    /// Only queues the call, so it may be made in a flip and under any lock.
    pub(in crate::runtime) fn push(&self, call: Call) {
        let Some(delivery) = self.delivery.get() else { return };
        if delivery.len() < CAPACITY {
            delivery.push(call);
        } else if let Call::Record(_) = call {
            self.lost.fetch_add(1, Relaxed);
        }
    }

    /// See [`Delivery::needs_program`].
    pub(crate) fn need_program(&self) -> bool {
        self.delivery.get().is_some_and(Delivery::needs_program)
    }

    /// From a program thread between scopes: delivers what is queued until the deadline, or has it
    /// delivered.
    #[inline]
    pub fn attend(&self, deadline: Option<Instant>) {
        if let Some(delivery) = self.delivery.get() {
            delivery.attend(|all| all, deadline);
        }
    }

    /// Waits until the sinks have had every event so far, and have flushed. Returns false at the
    /// deadline.
    pub fn flush(&self, deadline: Option<Instant>) -> bool {
        let Some(delivery) = self.delivery.get() else { return true };
        // Past the capacity a flush still fits, but a stuck listener does not collect them for ever.
        if delivery.len() < 2 * CAPACITY {
            delivery.push(Call::Flush);
        }
        delivery.finish(deadline)
    }

    /// Takes no more events, delivers all that are left, and drops the sinks.
    pub(crate) fn close(&self) {
        if let Some(delivery) = self.delivery.get() {
            delivery.push(Call::Drop);
            delivery.close();
        }
    }
}
