//! The options of a heap.

use crate::observe::Observers;
use crate::{Collector, ConfigError, Heap, Local};
use chromagc_collectors::Settings;

/// Makes a [`Heap`]. Options can also be given [as text](Self::options).
///
/// ```
/// use chromagc::{Collector, Heap};
///
/// let heap = Heap::builder().collector(Collector::Serial).max_heap(64 << 20).build()?;
/// # Ok::<(), chromagc::ConfigError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct HeapBuilder(Settings, pub(crate) Observers);

impl HeapBuilder {
    /// The default is [`Collector::Z`].
    pub fn collector(mut self, collector: Collector) -> Self {
        self.0.collector = collector;
        self
    }

    /// The limit on the heap and on what its objects own outside it, from 8 MiB to 16 TiB.
    ///
    /// The default is a quarter of the memory that the machine or cgroup allows. A heap is sized to
    /// its live data, not to this limit.
    pub fn max_heap(mut self, bytes: usize) -> Self {
        self.0.max_heap = Some(bytes);
        self
    }

    /// Checks the whole heap after each collection, and aborts the process at a fault. It is slow.
    pub fn verify(mut self, on: bool) -> Self {
        self.0.verify = on;
        self
    }

    /// Collects whenever a thread has left this many scopes, moves all that it can, and makes some
    /// copies fail. 0 turns it off.
    pub fn stress(mut self, period: u32) -> Self {
        self.0.stress = period;
        self
    }

    /// How many threads collect. With 0 the heap starts no thread: the program's own threads do
    /// the work in slices between scopes, or in [`Heap::step`].
    pub fn gc_threads(mut self, threads: usize) -> Self {
        self.0.gc_threads = Some(threads);
        self
    }

    /// Maps the heap once for each color, as the first ZGC did. Only for [`Collector::ZSingle`] on
    /// Linux.
    pub fn multi_mapping(mut self, on: bool) -> Self {
        self.0.multi_mapping = on;
        self
    }

    /// A heap that any thread may use.
    ///
    /// # Errors
    /// If a value is out of range, or the collector would ignore an option.
    pub fn build(self) -> Result<Heap, ConfigError> {
        self.1.attach(self.check().map(Heap::shared)?)
    }

    /// A heap that stays on this thread, and admits values that are not `Send` or `Sync`.
    ///
    /// # Errors
    /// As for [`build`](Self::build).
    pub fn build_local(self) -> Result<Heap<Local>, ConfigError> {
        self.1.attach(self.check().map(Heap::local)?)
    }

    fn check(&self) -> Result<&Settings, ConfigError> {
        use Collector::*;
        let Settings { collector, max_heap, gc_threads, multi_mapping, .. } = self.0;
        let refuse = |message: String| Err(ConfigError::new(message));
        if max_heap.is_some_and(|bytes| {
            !(Settings::SMALLEST_LIMIT..=Settings::LARGEST_LIMIT).contains(&bytes)
        }) {
            return refuse("max-heap must be from 8 MiB to 16 TiB".into());
        }
        if gc_threads.is_some_and(|threads| threads > 0)
            && !matches!(collector, Parallel | Cms | G1 | ZSingle | Z)
        {
            return refuse(format!("gc-threads must be 0 for {collector}, which starts no thread"));
        }
        if multi_mapping && (collector != ZSingle || cfg!(not(target_os = "linux"))) {
            return refuse("multi-mapping is only for z-single on Linux".into());
        }
        Ok(&self.0)
    }
}
