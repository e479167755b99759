//! The visitor that `Trace` impls see, which fills a listing.

use super::listing::{Goal, Listing, Part, PartKind};
use super::slot::Slot;
use super::trace::{Brand, Trace};
use super::work_item::WorkItem;
use std::marker::PhantomData;
use std::{fmt, mem, ptr, slice};

/// Elements of a slice that are traced in one go. The rest waits as a [`Part`].
const SLICE_STEP: usize = 256;
/// Containers inside containers that are traced by recursion. Deeper ones wait as a [`Part`].
const MAX_DEPTH: u32 = 16;
/// Measuring a new value stops at this depth. Its first collection measures the rest.
const MAX_MEASURED_DEPTH: u32 = 64;

/// The collector's visitor, which a hand-written [`Trace`] impl shows a value's parts to.
///
/// ```
/// use chromagc::{Gc, Heap, Rebrand, Trace, Tracer};
///
/// struct Packet<'gc> {
///     sender: Gc<'gc, str>,
///     payload: Vec<u8>,
/// }
///
/// // SAFETY: it visits its one pointer in place, and has no `Drop` or interior mutability.
/// unsafe impl<'gc> Trace<'gc> for Packet<'gc> {
///     fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
///         tracer.visit(&self.sender);
///         tracer.owns(self.payload.capacity());
///     }
/// }
///
/// // SAFETY: its one brand is replaced.
/// unsafe impl Rebrand for Packet<'_> {
///     type At<'gc> = Packet<'gc>;
/// }
///
/// let heap = Heap::new();
/// let packet = heap.scope(|s| {
///     s.root(&s.alloc(Packet { sender: s.alloc_str("Ada"), payload: vec![0; 100] }))
/// });
/// heap.collect();
/// heap.scope(|s| assert_eq!(&*packet.get(s).sender, "Ada"));
/// assert_eq!(heap.census().types()[0].owned_bytes, 100);
/// ```
#[repr(transparent)]
pub struct Tracer<'gc> {
    listing: Listing,
    brand: Brand<'gc, ()>,
    not_send: PhantomData<*mut ()>,
}

impl fmt::Debug for Tracer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tracer").finish_non_exhaustive()
    }
}

impl Listing {
    #[inline(always)]
    pub(crate) fn tracer<'gc>(&mut self) -> &mut Tracer<'gc> {
        // SAFETY: `Tracer` is a transparent wrapper of `Listing`.
        unsafe { &mut *ptr::from_mut(self).cast() }
    }

    #[inline(always)]
    fn goes_deeper(&self) -> bool {
        match self.goal {
            Goal::Slots | Goal::NamedSlots => true,
            Goal::Bytes => self.depth < MAX_MEASURED_DEPTH,
            Goal::OuterBytes => false,
        }
    }

    /// The bytes that `value` owns outside the heap, at any depth.
    ///
    /// # Safety
    /// No other thread can reach the value, and no lock in it has a write guard: this looks under
    /// locks without taking them.
    #[inline]
    pub(crate) unsafe fn measure_unshared<'gc, T: Trace<'gc> + ?Sized>(value: &T) -> usize {
        Self::measure(value, Goal::Bytes)
    }

    /// The bytes of the buffers that `value` owns directly.
    #[inline]
    pub(crate) fn measure_outer<'gc, T: Trace<'gc> + ?Sized>(value: &T) -> usize {
        Self::measure(value, Goal::OuterBytes)
    }

    #[inline]
    fn measure<'gc, T: Trace<'gc> + ?Sized>(value: &T, goal: Goal) -> usize {
        // A listing that only measures never allocates, so there is nothing to drop.
        let mut listing = mem::ManuallyDrop::new(Self { goal, ..Self::default() });
        value.trace_pointers(listing.tracer());
        listing.owned
    }
}

impl<'gc> Tracer<'gc> {
    /// Visits the pointers of `value`, which must be part of the value being traced.
    #[inline(always)]
    pub fn visit<T: Trace<'gc> + ?Sized>(&mut self, value: &T) {
        value.trace_pointers(self);
    }

    /// Counts `bytes` that the value owns outside the heap towards pacing and the heap's limit.
    #[inline(always)]
    pub fn owns(&mut self, bytes: usize) {
        self.listing.owned = self.listing.owned.saturating_add(bytes);
    }

    /// `visit` for a field that heap inspection can name.
    #[doc(hidden)]
    #[inline(always)]
    pub fn visit_field<T: Trace<'gc> + ?Sized>(&mut self, name: &'static str, value: &T) {
        let named = self.listing.goal == Goal::NamedSlots;
        if named {
            self.name_field(Some(name));
        }
        value.trace_pointers(self);
        if named {
            self.name_field(None);
        }
    }

    #[cold]
    fn name_field(&mut self, name: Option<&'static str>) {
        let listing = &mut self.listing;
        listing.fields.push((name, listing.items.len(), listing.parts.len()));
    }

    /// Visits each element. A long slice is visited in steps, so that tracing can stop between.
    #[doc(hidden)]
    #[inline]
    pub fn visit_slice<T: Trace<'gc>>(&mut self, elements: &[T]) {
        /// # Safety
        /// `len` elements of type `T` lie at `address`.
        unsafe fn list<'gc, T: Trace<'gc>>(address: usize, len: usize, listing: &mut Listing) {
            // SAFETY: `visit_slice` took both from a slice, which `Part::list`'s caller keeps.
            let all =
                unsafe { slice::from_raw_parts(ptr::with_exposed_provenance::<T>(address), len) };
            let tracer: &mut Tracer<'gc> = listing.tracer();
            tracer.visit_slice(all);
        }

        if T::is_inert() || size_of::<T>() == 0 || !self.listing.goes_deeper() {
            return;
        }
        let mut now = elements;
        if self.listing.wants_slots() {
            let step = if self.listing.depth < MAX_DEPTH { SLICE_STEP } else { 0 };
            // Halving leaves parts that other threads can take.
            while now.len() > step {
                let (front, back) = now.split_at(now.len() / 2);
                // SAFETY: `list` takes the address and the length of a slice of `T`.
                self.defer(unsafe {
                    Part::new(PartKind::Plain, back.as_ptr(), back.len(), list::<T>)
                });
                now = front;
            }
        } else if !mem::needs_drop::<T>() {
            return;
        }
        self.listing.depth += 1;
        for element in now {
            element.trace_pointers(self);
        }
        self.listing.depth -= 1;
    }

    /// Visits what `container` owns outside itself, by calling `contents` now or later. Deeply
    /// nested containers thus need no deep stack.
    #[doc(hidden)]
    #[inline]
    pub fn visit_contents<C>(&mut self, container: &C, contents: fn(&C, &mut Self)) {
        /// # Safety
        /// A `C` lies at `address`, and `contents` is the address of a function for it.
        unsafe fn list<C>(address: usize, contents: usize, listing: &mut Listing) {
            let contents = ptr::with_exposed_provenance::<()>(contents);
            // SAFETY: `visit_contents` exposed a function pointer of exactly this type.
            let contents =
                unsafe { mem::transmute::<*const (), fn(&C, &mut Tracer<'_>)>(contents) };
            // SAFETY: `Part::list`'s caller keeps the container in place.
            contents(unsafe { &*ptr::with_exposed_provenance(address) }, listing.tracer());
        }

        if !self.listing.goes_deeper() {
            return;
        }
        if self.listing.wants_slots() && self.listing.depth >= MAX_DEPTH {
            let contents = (contents as *const ()).expose_provenance();
            // SAFETY: `list` takes the addresses of a `C` and of such a function.
            return self
                .defer(unsafe { Part::new(PartKind::Plain, container, contents, list::<C>) });
        }
        self.listing.depth += 1;
        contents(container, self);
        self.listing.depth -= 1;
    }

    #[inline(always)]
    pub(crate) fn slot(&mut self, slot: Slot) {
        if self.listing.wants_slots() {
            self.listing.items.push(WorkItem::slot(slot));
        }
    }

    #[inline(always)]
    pub(crate) fn defer(&mut self, part: Part) {
        self.listing.parts.push(part);
    }

    #[inline(always)]
    pub(crate) fn listing(&self) -> &Listing {
        &self.listing
    }
}
