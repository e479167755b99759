//! The error of an allocation that does not fit.

use super::threads::LateScope;
use crate::memory::{Balance, Shortage};
use bytesize::ByteSize;
use std::{error, fmt, io};

/// Live data, with what the open scopes have allocated, leaves no room for an allocation. The message
/// gives the sizes and the cause.
///
/// The heap stays usable, and allocation succeeds again as soon as the program has let go of enough.
///
/// ```
/// use chromagc::{Heap, Shortage};
///
/// let heap = Heap::builder().max_heap(8 << 20).build()?;
/// let error = heap.scope(|s| s.try_alloc_str(&"x".repeat(16 << 20)).map(drop)).unwrap_err();
/// assert_eq!((error.shortage(), error.max_heap()), (Shortage::TooBig, 8 << 20));
/// assert!(error.to_string().contains("8.0 MiB"));
/// # Ok::<(), chromagc::ConfigError>(())
/// ```
#[derive(Clone, Debug)]
pub struct OutOfMemory(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    shortage: Shortage,
    requested: usize,
    used: usize,
    limit: usize,
    live: Option<usize>,
    in_scope: usize,
    late: Option<LateScope>,
    refusal: Option<io::ErrorKind>,
}

impl OutOfMemory {
    pub(super) fn new(
        shortage: Shortage,
        requested: usize,
        balance: &Balance,
        live: Option<usize>,
        in_scope: usize,
        late: Option<LateScope>,
        refusal: Option<io::ErrorKind>,
    ) -> Self {
        let (used, limit) = (balance.extent(), balance.limit);
        Self(Box::new(Details { shortage, requested, used, limit, live, in_scope, late, refusal }))
    }

    /// Why there was no room.
    pub fn shortage(&self) -> Shortage {
        self.0.shortage
    }

    /// The size of the object, or of what it owns outside the heap.
    pub fn requested_bytes(&self) -> usize {
        self.0.requested
    }

    /// All that counted towards the limit, garbage included.
    pub fn used_bytes(&self) -> usize {
        self.0.used
    }

    /// The size of what the roots led to, owned bytes included, if that was measured.
    pub fn live_bytes(&self) -> Option<usize> {
        self.0.live
    }

    /// About how much the failing scope had allocated.
    pub fn scope_bytes(&self) -> usize {
        self.0.in_scope
    }

    /// The heap's limit.
    pub fn max_heap(&self) -> usize {
        self.0.limit
    }

    #[cold]
    #[track_caller]
    pub(crate) fn panic(self) -> ! {
        panic!("{self}")
    }
}

impl fmt::Display for OutOfMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let it = &*self.0;
        let [requested, used, limit, in_scope] =
            [it.requested, it.used, it.limit, it.in_scope].map(|bytes| ByteSize(bytes as u64));
        write!(
            f,
            "out of memory: cannot allocate {requested} with {used} in use and a max_heap of {limit}: "
        )?;
        match (it.shortage, &it.late, it.refusal) {
            (Shortage::TooBig, ..) => write!(f, "the object is bigger than the heap"),
            (Shortage::SystemRefused, _, refusal) => {
                let error = refusal.unwrap_or(io::ErrorKind::Unsupported);
                write!(f, "the system refused to map more memory ({error})")
            }
            (Shortage::NeverCollected, ..) => {
                write!(f, "the heap is full, and has never been collected")
            }
            (Shortage::LiveData, ..) => write!(f, "the heap is full of live data"),
            (Shortage::LongScope, ..) => {
                write!(
                    f,
                    "one long scope has allocated {in_scope}, and nothing is collected until it ends; \
                     put its loops in `repeat` and its calls in `inner`, which free their own garbage"
                )
            }
            (Shortage::Fragmented, ..) => {
                write!(f, "the room between live objects is in pieces too small for it")
            }
            (Shortage::LateScope, Some(late), _) => {
                write!(f, "collection is waiting for a late scope, as {late}")
            }
            (Shortage::LateScope, None, _) => write!(f, "collection has been held up"),
            (Shortage::Destructors, ..) => {
                write!(f, "the dead wait for a destructor that does not return")
            }
        }
    }
}

impl error::Error for OutOfMemory {}
