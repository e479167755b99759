//! Running listeners in the order of the events, outside pauses, the collector's locks and its
//! workers.
//!
//! A heap that has a thread for destructors has another for this. Otherwise the program's threads
//! run listeners between scopes. Like a destructor, a listener waits for no destructor or listener.

use super::Event;
use crate::Core;
use crate::destructors::{LINGER, as_destructor, contain, in_destructor};
use crate::sync::{Condvar, Mutex};
use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};
use std::{mem, thread};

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
pub(super) enum Item {
    Announce(Event),
    Record(Event),
    Flush,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Item>,
    /// Taken by the thread that is delivering.
    sinks: Option<Vec<Box<dyn Sink>>>,
    delivered: u64,
    queued: u64,
    has_thread: bool,
    closed: bool,
}

#[derive(Default)]
struct Mail {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
pub struct Events {
    mail: OnceLock<Box<Mail>>,
    /// No thread has been called for the last event. Written under the lock.
    unattended: AtomicBool,
    lost: AtomicU64,
}

impl Events {
    /// Called at most once, before the heap is used.
    pub fn listen(&self, sinks: Vec<Box<dyn Sink>>) {
        if !sinks.is_empty() {
            self.mail.get_or_init(Box::default).state.lock().sinks = Some(sinks);
        }
    }

    #[inline]
    pub fn are_heard(&self) -> bool {
        self.mail.get().is_some()
    }

    pub(crate) fn lost(&self) -> u64 {
        self.lost.load(Relaxed)
    }

    /// Only queues the event, so it may be called in a flip and under any lock.
    pub(super) fn push(&self, item: Item) {
        let Some(mail) = self.mail.get() else { return };
        let state = &mut *mail.state.lock();
        if state.queue.len() < CAPACITY {
            self.enqueue(state, item);
        } else if let Item::Record(_) = item {
            self.lost.fetch_add(1, Relaxed);
        }
    }

    fn enqueue(&self, state: &mut State, item: Item) {
        if !state.closed {
            state.queue.push_back(item);
            state.queued += 1;
            self.unattended.store(true, Relaxed);
        }
    }

    /// The mail, if some of it waits and there is no thread for it but the program's.
    #[inline]
    fn call_thread(&self, core: &Core) -> Option<&Mail> {
        let mail = self.unattended.load(Relaxed).then(|| self.mail.get())??;
        let mut state = mail.state.lock();
        if !state.has_thread && core.config.destructor_thread {
            let core = core.this.upgrade().expect("the caller has the core");
            let thread = thread::Builder::new().name("chromagc-events".into());
            let serve = move || {
                crate::host::use_all_cores();
                core.events.serve()
            };
            state.has_thread = thread.spawn(serve).is_ok();
        }
        if !state.has_thread {
            return Some(mail);
        }
        self.unattended.store(false, Relaxed);
        mail.changed.notify_all();
        None
    }

    /// From any thread, outside a flip: sees that some thread will deliver what is queued.
    pub fn dispatch(&self, core: &Core) {
        if self.call_thread(core).is_some() {
            core.rendezvous.signal_all();
        }
    }

    /// From a program thread between scopes: delivers what is queued, or has it delivered.
    #[inline]
    pub fn attend(&self, core: &Core) {
        if let Some(mail) = self.call_thread(core).filter(|_| !in_destructor()) {
            let waiting = mail.state.lock().queue.len();
            _ = (0..waiting).all(|_| self.deliver_one(mail));
        }
    }

    fn serve(&self) {
        let Some(mail) = self.mail.get() else { return };
        loop {
            while self.deliver_one(mail) {}
            let (mut state, since) = (mail.state.lock(), Instant::now());
            while state.queue.is_empty() || state.sinks.is_none() {
                if state.closed || (state.queue.is_empty() && since.elapsed() >= LINGER) {
                    state.has_thread = false;
                    return;
                }
                state = mail.changed.wait(state, LINGER);
            }
        }
    }

    /// Returns false if nothing is queued, or another delivery is under way.
    fn deliver_one(&self, mail: &Mail) -> bool {
        let mut state = mail.state.lock();
        let idle = state.queue.is_empty();
        let Some(mut sinks) = state.sinks.take_if(|_| !idle) else { return false };
        let item = state.queue.pop_front();
        self.unattended.store(!state.queue.is_empty() && !state.has_thread, Relaxed);
        let last = state.closed && state.queue.is_empty();
        drop(state);
        as_destructor(|| {
            for sink in &mut sinks {
                contain(|| match &item {
                    Some(Item::Announce(event)) => sink.announce(event),
                    Some(Item::Record(event)) => sink.record(event),
                    Some(Item::Flush) | None => sink.flush(),
                });
            }
            if last {
                mem::take(&mut sinks).into_iter().for_each(|sink| contain(|| drop(sink)));
            }
        });
        state = mail.state.lock();
        (state.sinks, state.delivered) = (Some(sinks), state.delivered + 1);
        mail.changed.notify_all();
        true
    }

    /// From a program thread: returns true once the sinks have had every event so far and have
    /// flushed, or at once from a destructor or a listener. Returns false at the deadline.
    pub fn flush(&self, core: &Core, deadline: Option<Instant>) -> bool {
        let Some(mail) = self.mail.get() else { return true };
        let mut state = mail.state.lock();
        if !matches!(state.queue.back(), Some(Item::Flush)) {
            self.enqueue(&mut state, Item::Flush);
        }
        let end = state.queued;
        drop(state);
        loop {
            self.attend(core);
            let state = mail.state.lock();
            if state.delivered >= end || in_destructor() {
                return true;
            } else if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return false;
            }
            drop(mail.changed.wait(state, Duration::from_millis(1)));
        }
    }

    /// Takes no more events, delivers all that is left, and drops the sinks.
    pub(crate) fn close(&self) {
        let Some(mail) = self.mail.get() else { return };
        let mut state = mail.state.lock();
        self.enqueue(&mut state, Item::Flush);
        state.closed = true;
        drop(state);
        loop {
            while self.deliver_one(mail) {}
            let state = mail.state.lock();
            // The thread that is delivering goes on to the end.
            if state.delivered == state.queued || in_destructor() {
                return;
            }
            drop(mail.changed.wait(state, Duration::from_millis(1)));
        }
    }
}
