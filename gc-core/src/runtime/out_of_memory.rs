//! The error of an allocation that does not fit.

use super::monitor::Monitor;
use super::threads::LateScope;
use crate::memory::Space;
use bytesize::ByteSize;
use std::{error, fmt, io};

/// An allocation would take the heap past its limit. The message gives the sizes and the cause.
///
/// The heap stays usable, and the next scope starts with a full collection.
///
/// ```
/// let heap = chromagc::Heap::builder().max_heap(8 << 20).build()?;
/// let error = heap.scope(|s| s.try_alloc(vec![0u8; 16 << 20]).map(drop)).unwrap_err();
/// assert!(error.to_string().contains("8.0 MiB"));
/// # Ok::<(), chromagc::ConfigError>(())
/// ```
#[derive(Clone, Debug)]
pub struct OutOfMemory(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    requested: usize,
    used: usize,
    limit: usize,
    cause: Reason,
}

#[derive(Clone, Debug)]
enum Reason {
    TooBig,
    Refused(io::ErrorKind),
    Late(LateScope),
    LongScope(usize),
    Fragmented(usize),
    Uncollected,
    LiveData,
}

impl OutOfMemory {
    pub(crate) fn new(
        space: &Space,
        monitor: &Monitor,
        late: Option<LateScope>,
        requested: usize,
        in_this_scope: usize,
    ) -> Self {
        let ledger = &space.ledger;
        let (used, limit) = (ledger.footprint(), ledger.limit);
        let late = late.filter(|late| late.thread.id() != std::thread::current().id());
        let cause = match (space.refusal(), late) {
            _ if requested > limit => Reason::TooBig,
            (Some(error), _) => Reason::Refused(error),
            _ if in_this_scope > used / 2 => Reason::LongScope(in_this_scope),
            (_, Some(late)) => Reason::Late(late),
            _ if ledger.holes() >= requested => Reason::Fragmented(ledger.holes()),
            _ if monitor.stats.collections() == 0 => Reason::Uncollected,
            _ => Reason::LiveData,
        };
        Self(Box::new(Details { requested, used, limit, cause }))
    }

    #[cold]
    #[track_caller]
    pub(crate) fn panic(self) -> ! {
        panic!("{self}")
    }
}

impl fmt::Display for OutOfMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |bytes: usize| ByteSize(bytes as u64);
        let Details { requested, used, limit, ref cause } = *self.0;
        let (requested, used, limit) = (size(requested), size(used), size(limit));
        write!(
            f,
            "out of memory: cannot allocate {requested} with {used} in use and a max_heap of {limit}: "
        )?;
        match cause {
            Reason::TooBig => write!(f, "the object is bigger than the heap"),
            Reason::Refused(error) => write!(f, "the system refused to map more memory ({error})"),
            Reason::Late(late) => write!(f, "collection is waiting for a late scope, as {late}"),
            Reason::LongScope(bytes) => {
                write!(
                    f,
                    "one long scope has allocated {}, and nothing is collected until it ends",
                    size(*bytes)
                )
            }
            Reason::Fragmented(bytes) => {
                write!(f, "the {} between live objects is in pieces too small for it", size(*bytes))
            }
            Reason::Uncollected => write!(f, "the heap is full, and has never been collected"),
            Reason::LiveData => write!(f, "the heap is full of live data"),
        }
    }
}

impl error::Error for OutOfMemory {}
