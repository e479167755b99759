//! The error of an allocation that does not fit.

use crate::Core;
use crate::threads::LateScope;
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
    cause: Cause,
}

#[derive(Clone, Debug)]
enum Cause {
    TooBig,
    Refused(io::ErrorKind),
    Late(LateScope),
    LongScope(usize),
    Fragmented(usize),
    Uncollected,
    LiveData,
}

impl OutOfMemory {
    pub(crate) fn new(core: &Core, requested: usize, in_this_scope: usize) -> Self {
        let (used, limit) = (core.space.footprint(), core.space.limit);
        let late = core
            .rendezvous
            .overdue_scope()
            .filter(|late| late.thread.id() != std::thread::current().id());
        let cause = match (core.space.refusal(), late) {
            _ if requested > limit => Cause::TooBig,
            (Some(error), _) => Cause::Refused(error),
            _ if in_this_scope > used / 2 => Cause::LongScope(in_this_scope),
            (_, Some(late)) => Cause::Late(late),
            _ if core.space.holes() >= requested => Cause::Fragmented(core.space.holes()),
            _ if core.stats.collections() == 0 => Cause::Uncollected,
            _ => Cause::LiveData,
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
            Cause::TooBig => write!(f, "the object is bigger than the heap"),
            Cause::Refused(error) => write!(f, "the system refused to map more memory ({error})"),
            Cause::Late(late) => write!(f, "collection is waiting for a late scope, as {late}"),
            Cause::LongScope(bytes) => {
                write!(
                    f,
                    "one long scope has allocated {}, and nothing is collected until it ends",
                    size(*bytes)
                )
            }
            Cause::Fragmented(bytes) => {
                write!(f, "the {} between live objects is in pieces too small for it", size(*bytes))
            }
            Cause::Uncollected => write!(f, "the heap is full, and has never been collected"),
            Cause::LiveData => write!(f, "the heap is full of live data"),
        }
    }
}

impl error::Error for OutOfMemory {}
