//! The visitor that `Trace` impls see, which fills a listing.

use super::listing::{DISCARD, Goal, Listing, Measure, Part, PartKind};
use super::slot::Slot;
use super::trace::{Brand, Trace};
use super::work_item::WorkItem;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::{fmt, mem, ptr, slice};

/// Elements of a container that are traced in one go. The rest waits as a [`Part`].
const SLICE_STEP: usize = 256;
/// Containers inside containers that are traced by recursion. Deeper ones wait as a [`Part`].
const MAX_DEPTH: u32 = 16;
/// Measuring a new value stops at this depth. Its first collection measures the rest.
const MAX_MEASURED_DEPTH: u32 = 64;
/// Measuring a value after a write visits at most this many elements.
const MAX_REMEASURED: usize = 32;

/// The collector's visitor, which a hand-written [`Trace`] impl shows a value's parts to.
///
/// Only such an impl is ever lent one, so the duties of that unsafe trait bind every call. Above all,
/// each argument is a part of the value being traced, and never a copy or a temporary: the tracer may
/// come back to it after the call. The page `types` of the manual shows how to trace a container.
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

    /// Whether tracing is to visit `count` elements of a container. `may_own` says whether their type
    /// has a destructor.
    #[inline(always)]
    fn enters(&mut self, count: usize, may_own: bool) -> bool {
        let fits = match self.goal {
            Goal::Slots | Goal::NamedSlots => return true,
            _ if !may_own || count == 0 => return false,
            Goal::Bytes => self.depth < MAX_MEASURED_DEPTH,
            Goal::SomeBytes => self.elements + count <= MAX_REMEASURED,
        };
        if fits {
            self.elements += count
        } else {
            self.skipped += 1
        }
        fits
    }

    /// The bytes that `value` owns outside the heap, at any depth.
    ///
    /// # Safety
    /// No other thread can reach the value, and no lock in it has a write guard: this looks under
    /// locks without taking them.
    #[inline]
    pub(crate) unsafe fn measure_unshared<'gc, T: Trace<'gc> + ?Sized>(value: &T) -> Measure {
        Self::measure(value, Goal::Bytes)
    }

    /// As much of that as can be had in constant time, without what is under locks.
    #[inline]
    pub(crate) fn measure_some<'gc, T: Trace<'gc> + ?Sized>(value: &T) -> Measure {
        Self::measure(value, Goal::SomeBytes)
    }

    #[inline]
    fn measure<'gc, T: Trace<'gc> + ?Sized>(value: &T, goal: Goal) -> Measure {
        // A listing that only measures never allocates, so there is nothing to drop.
        let mut listing = mem::ManuallyDrop::new(Self { goal, ..Self::default() });
        value.trace_pointers(listing.tracer());
        Measure {
            bytes: listing.owned.saturating_add(listing.under_locks),
            skipped: listing.skipped,
            is_partial: listing.met_unknown || listing.skipped > 0,
        }
    }
}

/// What `malloc` takes for a block: its size word, rounded up to 16 bytes, and 32 at least.
#[inline(always)]
fn with_overhead(bytes: usize) -> usize {
    if bytes == 0 { 0 } else { (bytes.saturating_add(23) & !15).max(32) }
}

impl<'gc> Tracer<'gc> {
    /// Visits the pointers of `value`, which must be part of the value being traced.
    #[inline(always)]
    pub fn visit<T: Trace<'gc> + ?Sized>(&mut self, value: &T) {
        value.trace_pointers(self);
    }

    /// Counts `bytes` that the value owns outside the heap towards pacing and the heap's limit. Call it
    /// once for each allocation: it adds what the allocator takes beside each.
    #[inline(always)]
    pub fn owns(&mut self, bytes: usize) {
        self.owns_each(1, bytes);
    }

    /// Counts `count` allocations of `bytes` each.
    #[inline(always)]
    pub(crate) fn owns_each(&mut self, count: usize, bytes: usize) {
        self.listing.owned =
            self.listing.owned.saturating_add(self.block(bytes).saturating_mul(count));
    }

    /// Counts one share of an allocation that has so many `owners`.
    #[inline(always)]
    pub(crate) fn owns_share(&mut self, bytes: usize, owners: usize) {
        self.listing.owned = self.listing.owned.saturating_add(self.block(bytes) / owners);
    }

    #[inline(always)]
    fn block(&self, bytes: usize) -> usize {
        if self.listing.is_exact { bytes } else { with_overhead(bytes) }
    }

    /// Says that the value holds a `T` which is neither visited nor counted. If that has a destructor it
    /// may own memory, so the heap watches the memory of the process.
    #[inline(always)]
    pub fn passes_over<T: ?Sized>(&mut self) {
        if mem::needs_drop::<T>() {
            self.listing.met_unknown = true;
        }
    }

    /// Measures the contents of a lock, apart from those of any lock inside it.
    #[inline]
    pub(crate) fn measure_locked<T: Trace<'gc>>(&mut self, contents: &T) -> usize {
        let outside = mem::take(&mut self.listing.owned);
        contents.trace_pointers(self);
        let inside = mem::replace(&mut self.listing.owned, outside);
        self.listing.under_locks = self.listing.under_locks.saturating_add(inside);
        inside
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

    /// Visits each element, now or later. A long slice is visited in steps, so that tracing can stop
    /// between, and deeply nested ones need no deep stack.
    ///
    /// The elements must be part of the value being traced.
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

        if T::is_inert() || size_of::<T>() == 0 {
            return self.passes_over::<T>();
        }
        if !self.listing.enters(elements.len(), mem::needs_drop::<T>()) {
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
        }
        if self.listing.wants_slots() {
            self.listing.elements += now.len();
        }
        self.listing.depth += 1;
        for element in now {
            element.trace_pointers(self);
        }
        self.listing.depth -= 1;
    }

    /// Visits what `container` owns outside itself, by calling `contents` now or later. Deeply
    /// nested containers thus need no deep stack.
    ///
    /// `container` must be part of the value being traced, and so not a reference or a view that was made
    /// for the call. `contents` has the duties of [`Trace::trace_pointers`], and runs as one step.
    #[inline]
    pub fn visit_contents<C>(&mut self, container: &C, contents: fn(&C, &mut Self)) {
        if self.listing.enters(1, true) {
            self.enter(container, contents);
        }
    }

    /// Visits the elements that iterating over `container` lends, now or later. Deeply nested containers
    /// need no deep stack, and a long one is visited in steps if its iterator has a `size_hint`.
    ///
    /// `steps` is what a whole iteration costs: the length, or the capacity of a hash table. It decides
    /// only whether the elements are measured after each write.
    ///
    /// # Safety
    /// `container` is part of the value being traced, and the iteration has the duties of
    /// [`Trace::trace_pointers`]. The iterator may be kept after this call, go on from another thread, and
    /// be forgotten without being dropped, so it must be sound to treat it as `Send`.
    #[inline]
    pub unsafe fn visit_elements<C, T: Trace<'gc>>(&mut self, container: &C, steps: usize)
    where
        for<'a> &'a C: IntoIterator<Item = &'a T>,
    {
        self.visit_many::<C, T>(container, steps, |container, tracer| {
            tracer.visit_items(container.into_iter(), |element, tracer| tracer.visit(element));
        });
    }

    /// [`visit_elements`](Self::visit_elements) for the keys and values of a map.
    ///
    /// # Safety
    /// As for `visit_elements`.
    #[inline]
    pub unsafe fn visit_entries<C, K: Trace<'gc>, V: Trace<'gc>>(&mut self, map: &C, steps: usize)
    where
        for<'a> &'a C: IntoIterator<Item = (&'a K, &'a V)>,
    {
        self.visit_many::<C, (K, V)>(map, steps, |map, tracer| {
            tracer.visit_items(map.into_iter(), |(key, value), tracer| {
                tracer.visit(key);
                tracer.visit(value);
            });
        });
    }

    /// [`visit_contents`](Self::visit_contents) for elements of type `T`, which take so many `steps`.
    #[inline]
    pub(crate) fn visit_many<C, T: Trace<'gc>>(
        &mut self,
        container: &C,
        steps: usize,
        contents: fn(&C, &mut Self),
    ) {
        if T::is_inert() {
            self.passes_over::<T>();
        } else if self.listing.enters(steps, mem::needs_drop::<T>()) {
            self.enter(container, contents);
        }
    }

    /// Calls `visit` with each item, which `items` borrows from the container that is being visited. A long one is
    /// visited in steps, so that tracing can stop between.
    #[inline]
    pub(crate) fn visit_items<I: Iterator>(&mut self, mut items: I, visit: fn(I::Item, &mut Self)) {
        /// The container may be gone when this is discarded, so it must not count as a borrow.
        type Rest<'gc, I> = MaybeUninit<(I, fn(<I as Iterator>::Item, &mut Tracer<'gc>))>;

        /// # Safety
        /// It gets the box of `visit_items`. Unless it is to discard that, the container is unchanged.
        unsafe fn list<I: Iterator>(address: usize, extra: usize, listing: &mut Listing) {
            // SAFETY: the address is that box's, which was initialized, and this is its one use.
            unsafe {
                let rest = Box::from_raw(ptr::with_exposed_provenance_mut::<Rest<'_, I>>(address));
                if extra != DISCARD {
                    let (items, visit) = *rest.assume_init();
                    listing.tracer().visit_items(items, visit);
                }
            }
        }

        let left = items.size_hint().0;
        if self.listing.goal != Goal::Slots || left <= SLICE_STEP {
            self.listing.elements += if self.listing.wants_slots() { left } else { 0 };
            return items.for_each(|item| visit(item, self));
        }
        // The rest goes below what these items defer, so that the stack does not come to hold all of that.
        let place = self.listing.parts.len();
        items.by_ref().take(SLICE_STEP).for_each(|item| visit(item, self));
        self.listing.elements += SLICE_STEP;
        // SAFETY: `list` takes over such a box.
        let rest = unsafe { Part::boxed(Box::new(Rest::new((items, visit))), list::<I>) };
        self.listing.parts.insert(place, rest);
    }

    #[inline]
    fn enter<C>(&mut self, container: &C, contents: fn(&C, &mut Self)) {
        /// # Safety
        /// A `C` lies at `address`, and `contents` is the address of a function for it.
        unsafe fn list<C>(address: usize, contents: usize, listing: &mut Listing) {
            let contents = ptr::with_exposed_provenance::<()>(contents);
            // SAFETY: `enter` exposed a function pointer of exactly this type.
            let contents =
                unsafe { mem::transmute::<*const (), fn(&C, &mut Tracer<'_>)>(contents) };
            // SAFETY: `Part::list`'s caller keeps the container in place.
            contents(unsafe { &*ptr::with_exposed_provenance(address) }, listing.tracer());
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
