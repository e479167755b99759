//! The events that a listener sees.

use std::panic::Location;
use std::thread::Thread;
use std::time::Duration;

/// Something that the collector has done. It is reported when it has ended, so a cycle comes after
/// its pauses and phases.
///
/// ```
/// use chromagc::{Collector, Event, EventKind, Heap};
///
/// let (sender, events) = std::sync::mpsc::channel();
/// let listener = move |event: &Event| _ = sender.send(event.clone());
/// let heap = Heap::builder().collector(Collector::Serial).listener(listener).build()?;
/// heap.collect();
/// let pause = events.try_recv().unwrap();
/// assert_eq!((pause.kind, pause.name), (EventKind::Pause, "Pause Full"));
/// # Ok::<(), chromagc::ConfigError>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// What sort of thing happened.
    pub kind: EventKind,
    /// Its name, such as `Pause Young (Mixed)` or `Concurrent Mark`. The names follow a collector's
    /// design, and may change with it. The log has HotSpot's word for it where that differs.
    pub name: &'static str,
    /// The cycle that it is part of. Cycles are numbered from 0 as they begin.
    pub cycle: Option<u64>,
    /// Why that cycle ran.
    pub cause: Option<Cause>,
    /// The rule of the policy that started that cycle, such as `eden-full`. The manual's page on memory
    /// lists them. Like [`name`](Self::name), they may change.
    pub rule: Option<&'static str>,
    /// When it began, as a [`Stats::uptime`](crate::Stats::uptime).
    pub start: Duration,
    /// How long it took. A failure takes no time.
    pub duration: Duration,
    /// The heap when it began. For a late scope, when it was reported.
    pub before: Usage,
    /// The heap when it ended.
    pub after: Usage,
    /// The size of the young objects that became old meanwhile.
    pub promoted_bytes: usize,
    /// The size of the objects that survived and stayed young, if a young collection ended
    /// meanwhile.
    pub survivor_bytes: usize,
    /// The thread that stalled, or whose scope was late or long.
    pub thread: Option<Thread>,
    /// Where a late or long scope was opened.
    pub location: Option<&'static Location<'static>>,
    /// About how much a long scope has allocated and not freed.
    pub scope_bytes: usize,
}

impl Event {
    /// When it ended, as a [`Stats::uptime`](crate::Stats::uptime).
    pub fn end(&self) -> Duration {
        self.start + self.duration
    }
}

/// The sorts of [`Event`].
///
/// ```
/// use chromagc::{EventKind, Heap};
///
/// let (sender, kinds) = std::sync::mpsc::channel();
/// Heap::builder().listener(move |event| _ = sender.send(event.kind)).build()?.collect();
/// assert!(kinds.try_iter().any(|kind| kind == EventKind::Cycle));
/// # Ok::<(), chromagc::ConfigError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EventKind {
    /// No scope could be open: for a change of phase, or for a whole collection.
    Pause,
    /// A phase of a cycle that ran beside the program, or in slices between its scopes.
    Concurrent,
    /// A whole cycle: a `Minor Collection` of the young generation, or a `Major Collection`.
    Cycle,
    /// A thread waited for memory before it entered a scope.
    Stall,
    /// A scope has kept a pause waiting for 10 ms or more. It is reported when it ends, and before
    /// that at growing intervals if another thread is waiting. One that keeps a concurrent phase waiting
    /// is reported after a second.
    LateScope,
    /// Survivors found no room, so their pages became old as they were.
    EvacuationFailure,
    /// Memory ran out before a concurrent cycle had ended, so a full collection follows.
    ConcurrentModeFailure,
    /// One scope holds 64 MiB, or a quarter of `max_heap`, that it has allocated. The collector can free
    /// none of that until it ends, though `Scope::repeat` and `Scope::inner` can. It is reported again
    /// at each fourfold.
    LongScope,
}

/// Why a cycle ran.
///
/// ```
/// use chromagc::{Cause, Event, Heap};
///
/// let (sender, causes) = std::sync::mpsc::channel();
/// Heap::builder().listener(move |event: &Event| _ = sender.send(event.cause)).build()?.collect();
/// assert_eq!(causes.recv(), Ok(Some(Cause::Request)));
/// # Ok::<(), chromagc::ConfigError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// A generation reached the size at which it is collected.
    Allocation,
    /// A thread is waiting for memory.
    Stall,
    /// Memory ran out before a concurrent cycle had ended.
    ConcurrentModeFailure,
    /// The program asked, or is short of something that dead objects hold.
    Request,
    /// Memory may have died, and the program allocates too little for that to start a cycle.
    Idle,
    /// The `stress` option, or a `Breakpoint`.
    Test,
}

/// The memory of a heap at one moment. The fields are as in [`Stats`](crate::Stats).
///
/// ```
/// let (sender, usages) = std::sync::mpsc::channel();
/// let heap = chromagc::Heap::builder().listener(move |event| _ = sender.send(event.after)).build()?;
/// let _root = heap.scope(|s| s.root(&s.alloc([0_u8; 1000])));
/// heap.collect();
/// assert!(usages.try_iter().last().unwrap().used_bytes() >= 1000);
/// # Ok::<(), chromagc::ConfigError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Bytes in use in the young generation.
    pub young_bytes: usize,
    /// Bytes in use in the old generation, or in the only one.
    pub old_bytes: usize,
    /// Bytes that objects own outside the heap.
    pub owned_bytes: usize,
    /// Bytes that the heap has from the operating system.
    pub committed_bytes: usize,
}

impl Usage {
    /// Bytes in use in both generations.
    pub fn used_bytes(&self) -> usize {
        self.young_bytes + self.old_bytes
    }
}
