//! Pacing by something scarcer than memory.

use chromagc_core::internal::Core;
use chromagc_core::{Rebrand, Trace, Tracer};
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

struct Account {
    core: Weak<Core>,
    allowance: usize,
    /// How far use stands above its lowest point since it last called for a collection.
    growth: AtomicUsize,
}

/// Something scarce that objects hold, such as file descriptors, whose use starts collections.
///
/// Store a [`Charge`] beside each thing. Whenever the units in use have grown by the allowance, the
/// next scope to start waits for a full collection and its destructors. So use stays within about
/// the most that was ever live plus one allowance for each thread, if scopes are short. A resource
/// is no limit, and refuses nothing.
///
/// ```
/// use std::fs::File;
///
/// let heap = chromagc::Heap::new();
/// let descriptors = heap.resource(100);
/// for _ in 0..2000 {
///     let file = File::open(std::env::current_exe()?)?;
///     heap.scope(|s| _ = s.alloc((file, descriptors.charge(1))));
/// }
/// assert!(heap.stats().collections > 0);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct Resource(Arc<Account>);

impl Resource {
    pub(super) fn new(core: Weak<Core>, allowance: usize) -> Self {
        Self(Arc::new(Account { core, allowance, growth: AtomicUsize::new(0) }))
    }

    /// Counts `units` as in use until the charge is dropped. It needs no scope, and does not wait
    /// for the collection that it may call for.
    pub fn charge(&self, units: usize) -> Charge {
        let Account { core, allowance, growth } = &*self.0;
        let within = |before: usize| before.checked_add(units).filter(|sum| sum < allowance);
        let grow = |before| within(before).or(Some(0));
        let (Ok(before) | Err(before)) = growth.fetch_update(Relaxed, Relaxed, grow);
        if within(before).is_none()
            && let Some(core) = core.upgrade()
        {
            core.ledger().demand.requested.store(true, Relaxed);
            core.rendezvous.signal_all();
        }
        Charge { resource: self.clone(), units }
    }
}

impl UnwindSafe for Resource {}
impl RefUnwindSafe for Resource {}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resource").field("allowance", &self.0.allowance).finish_non_exhaustive()
    }
}

/// Units of a [`Resource`], which are in use until this is dropped.
///
/// ```
/// use chromagc::{Charge, Heap, Trace};
///
/// #[derive(Trace)]
/// struct Texture {
///     handle: u32,
///     video_memory: Charge,
/// }
///
/// let heap = Heap::new();
/// let video_memory = heap.resource(256 << 20);
/// heap.scope(|s| _ = s.alloc(Texture { handle: 1, video_memory: video_memory.charge(300 << 20) }));
/// // That is over the allowance, so the next scope waits for a collection.
/// heap.scope(|_| assert!(heap.stats().collections > 0));
/// ```
#[derive(Debug)]
#[must_use = "the units are given back when this is dropped"]
pub struct Charge {
    resource: Resource,
    units: usize,
}

impl Drop for Charge {
    fn drop(&mut self) {
        let shrink = |growth: usize| Some(growth.saturating_sub(self.units));
        _ = self.resource.0.growth.fetch_update(Relaxed, Relaxed, shrink);
    }
}

macro_rules! leaves {
    ($($ty:ty),*) => {$(
        // SAFETY: the type holds no pointer and no borrow.
        unsafe impl<'gc> Trace<'gc> for $ty {
            fn trace_pointers(&self, _: &mut Tracer<'gc>) {}
        }

        // SAFETY: the type has no brand.
        unsafe impl Rebrand for $ty {
            type At<'gc> = Self;
        }
    )*};
}

leaves!(Resource, Charge);
