//! Layer 6: making a heap from its options.

mod check;
mod from_text;
mod observers;
#[cfg(feature = "options")]
mod options;
mod tuning;

use crate::heap::Heap;
use crate::inner::{Collector, ConfigError, Handle, Local, Settings};
use crate::observe::Observers;

/// Makes a [`Heap`].
///
/// ```
/// use chromagc::{Collector, Heap};
///
/// let heap = Heap::builder().collector(Collector::G1).max_heap(64 << 20).build()?;
/// assert_eq!(heap.collector(), Collector::G1);
/// # Ok::<(), chromagc::ConfigError>(())
/// ```
///
/// The manual's page on [options](crate::manual::options) lists each, as a method, as text and as a HotSpot flag.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct HeapBuilder {
    collector: Collector,
    settings: Settings,
    observers: Observers,
}

impl Heap {
    /// A shared heap with the default options, as from `Heap::builder().build()`.
    /// [`HeapBuilder::from_env`] takes them from the environment instead.
    pub fn new() -> Self {
        Self::builder().build().expect("the default options are valid, and name no file")
    }

    /// Starts from the default options.
    pub fn builder() -> HeapBuilder {
        HeapBuilder::default()
    }
}

impl Default for Heap {
    fn default() -> Self {
        Self::new()
    }
}

impl HeapBuilder {
    /// How the heap is collected.
    pub fn collector(mut self, collector: Collector) -> Self {
        self.collector = collector;
        self.settings.par_new = false;
        self
    }

    /// The limit on the heap, its tables, and what its objects own outside it. A heap is sized to its live
    /// data, not to this limit.
    ///
    /// A scope may pass it by the garbage that it cannot get at, and the next one waits until that has been
    /// collected. Memory behind a skipped field, a cell or a mutex does not count, but its growth starts
    /// collections.
    pub fn max_heap(mut self, bytes: usize) -> Self {
        self.settings.max_heap = Some(bytes);
        self
    }

    /// Checks the whole heap after each collection, and aborts the process at a fault. It is slow.
    pub fn verify(mut self, on: bool) -> Self {
        self.settings.verify = on;
        self
    }

    /// Collects whenever a thread has left this many scopes, moves all that it can, and makes some
    /// copies fail. With two generations that is a young collection, and at least every eighth
    /// time an old one too. The program goes on at a different point of each, and waits for none
    /// that another thread's scope holds up. For some of the time, `Z`, `ZSingle` and `Shenandoah` collect in place as
    /// if scopes overlapped. Every inner scope is collected as it ends. 0 turns it off.
    pub fn stress(mut self, period: u32) -> Self {
        self.settings.stress = period;
        self
    }

    /// How many threads collect. With 0 the heap starts no thread: the program's own threads do
    /// the work in slices between scopes, or in [`Heap::step`].
    pub fn gc_threads(mut self, threads: usize) -> Self {
        self.settings.gc_threads = Some(threads);
        self
    }

    /// Maps the heap once for each color, as the first ZGC did.
    pub fn multi_mapping(mut self, on: bool) -> Self {
        self.settings.multi_mapping = on;
        self
    }

    /// A heap that any thread may use.
    ///
    /// # Errors
    /// If a value is out of range, two options conflict, or the collector would ignore an option.
    /// Also if the [`log`](Self::log) or the [`timeline`](Self::timeline) cannot be opened, or if a
    /// feature that the options need is off. After an error, no file has been created or changed.
    pub fn build(self) -> Result<Heap, ConfigError> {
        // SAFETY: the heap is not local, and its kind is `Shared`.
        unsafe { self.build_kind(false) }
    }

    /// A heap that stays on this thread, and admits values that are not `Send` or `Sync`.
    ///
    /// # Errors
    /// As for [`build`](Self::build).
    pub fn build_local(self) -> Result<Heap<Local>, ConfigError> {
        // SAFETY: the heap is local, and its kind is `Local`.
        unsafe { self.build_kind(true) }
    }

    /// # Safety
    /// `M` is `Local` if and only if `local` is set.
    unsafe fn build_kind<M>(self, local: bool) -> Result<Heap<M>, ConfigError> {
        check::all(self.collector, &self.settings)?;
        let sinks = self.observers.start(self.collector, self.settings.limit())?;
        // SAFETY: the settings have been checked, and `Local` keeps a heap and its clones on this thread.
        let handle = unsafe { Handle::new(self.collector, &self.settings, local) };
        handle.monitor().events.listen(sinks);
        // SAFETY: `M` says whether the handle is local.
        Ok(unsafe { Heap::from_handle(handle) })
    }
}
