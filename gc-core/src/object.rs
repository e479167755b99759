//! An object in the heap: `[metadata] header value`.
//!
//! | Header | Meaning |
//! |---|---|
//! | age, address of a `TypeInfo` | An ordinary object. |
//! | age, address of an `Identity`, `INFLATED` | Its id has been asked for. |
//! | either, and `STAYED` | It could not be evacuated from its condemned page. |
//! | `FORWARDED` alone | A thread is copying it. |
//! | address, `FORWARDED`, perhaps `TO_YOUNG` | It has been evacuated to that address. |

use crate::color::ADDRESS_BITS;
use crate::memory::Page;
use crate::primitive::AtomicUsize;
use crate::tracer::Listing;
use crate::type_info::{Shape, TypeInfo};
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

/// The size of a header, and the alignment of every object.
pub const HEADER: usize = 8;
/// The highest age that a header can hold.
pub const MAX_AGE: u8 = 15;

const FORWARDED: usize = 1;
const INFLATED: usize = 2;
const TO_YOUNG: usize = 2;
const STAYED: usize = 4;
const AGE_SHIFT: u32 = 60;
const POINTER: usize = (1 << AGE_SHIFT) - 8;

/// The room that an object takes.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// Bytes before the header.
    pub before: usize,
    /// Bytes from the header on.
    pub after: usize,
    /// Of the value, which follows the header.
    pub align: usize,
}

impl Layout {
    #[inline(always)]
    fn plain(size: usize) -> Self {
        Self { before: 0, after: size, align: HEADER }
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        self.before + self.after
    }

    /// Bytes that hold the object at any address.
    #[inline(always)]
    pub fn padded_size(self) -> usize {
        self.size() + self.align - HEADER
    }

    /// The first place for the object at or after `address`, and where it then ends.
    #[inline(always)]
    pub fn place(self, address: usize) -> (Object, usize) {
        debug_assert!(address.is_multiple_of(HEADER));
        let value = (address + self.before + self.align) & !(self.align - HEADER);
        (Object(value - HEADER), value - HEADER + self.after)
    }
}

/// What a header points to once the object has an id. It is freed with the object.
struct Identity {
    info: &'static TypeInfo,
    id: u64,
}

/// The contents of a header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header(pub(crate) usize);

impl Header {
    pub(crate) const BUSY: Self = Self(FORWARDED);

    #[inline(always)]
    pub(crate) fn new(info: &'static TypeInfo) -> Self {
        Self(ptr::from_ref(info).expose_provenance())
    }

    #[inline(always)]
    pub(crate) fn forwarding(to: Object, young: bool) -> Self {
        Self(to.0 | FORWARDED | if young { TO_YOUNG } else { 0 })
    }

    /// Where the object went, and whether it is still young. The address is null while it is busy.
    #[inline(always)]
    pub fn forwarded(self) -> Option<(Object, bool)> {
        (self.0 & FORWARDED != 0).then_some((Object(self.0 & POINTER), self.0 & TO_YOUNG != 0))
    }

    /// Whether it could be an object's, as far as that shows without following it.
    pub fn is_plausible(self) -> bool {
        self.forwarded().is_none() && (1..1 << ADDRESS_BITS).contains(&(self.0 & POINTER))
    }

    #[inline(always)]
    pub(crate) fn has_stayed(self) -> bool {
        self.0 & STAYED != 0
    }

    pub(crate) fn stayed(self) -> Self {
        Self(self.0 | STAYED)
    }

    #[inline(always)]
    pub(crate) fn age(self) -> u8 {
        (self.0 >> AGE_SHIFT) as u8
    }

    #[inline(always)]
    pub(crate) fn older(self) -> Self {
        debug_assert!(self.age() < MAX_AGE);
        Self(self.0 + (1 << AGE_SHIFT))
    }

    fn identity(self) -> Option<*mut Identity> {
        (self.0 & INFLATED != 0).then(|| ptr::with_exposed_provenance_mut(self.0 & POINTER))
    }

    /// # Safety
    /// The header is not a forwarding one, and its object has not been buried.
    #[inline(always)]
    pub unsafe fn info(self) -> &'static TypeInfo {
        match self.identity() {
            // SAFETY: an identity is freed only when its object is buried.
            Some(identity) => unsafe { (*identity).info },
            // SAFETY: `new` exposed a static `TypeInfo`.
            None => unsafe { &*ptr::with_exposed_provenance(self.0 & POINTER) },
        }
    }

    /// The layout, if the object has no id and its type is [simple](TypeInfo::simple_size).
    ///
    /// # Safety
    /// As for `info`.
    #[inline(always)]
    pub(crate) unsafe fn simple_layout(self) -> Option<Layout> {
        // SAFETY: the caller's promise.
        let size = if self.0 & INFLATED == 0 { unsafe { self.info() }.simple_size } else { 0 };
        (size != 0).then_some(Layout::plain(size))
    }

    /// Whether the object must be buried when it dies.
    #[inline(always)]
    pub(crate) fn needs_burial(self, info: &TypeInfo) -> bool {
        info.drop.is_some() || self.0 & INFLATED != 0
    }

    /// # Safety
    /// The object is dead, and this is the one call for it.
    pub(crate) unsafe fn free_identity(self) {
        if let Some(identity) = self.identity() {
            // SAFETY: `Object::id` made the box, and only the dead object's header points to it.
            drop(unsafe { Box::from_raw(identity) });
        }
    }
}

/// The address of an object's header. The methods that read through it share one condition:
/// the object is *present*, that is initialized there, and neither moved away nor buried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Object(usize);

impl Object {
    #[inline(always)]
    pub const fn at(address: usize) -> Self {
        Self(address)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0
    }

    #[inline(always)]
    pub(crate) fn value(self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.0 + HEADER)
    }

    /// # Safety
    /// An object was put here, and its memory has not been reused.
    #[inline(always)]
    pub(crate) unsafe fn header_cell<'a>(self) -> &'a AtomicUsize {
        // SAFETY: pages are exposed mappings, and a published header is only accessed atomically.
        unsafe { &*ptr::with_exposed_provenance(self.0) }
    }

    /// # Safety
    /// An object was put here, and its memory has not been reused.
    #[inline(always)]
    pub unsafe fn header(self) -> Header {
        // SAFETY: the caller's promise.
        Header(unsafe { self.header_cell() }.load(Acquire))
    }

    /// # Safety
    /// The place is allocated to the caller, and no other thread knows of it.
    #[inline(always)]
    pub(crate) unsafe fn write_header(self, header: Header) {
        // SAFETY: the caller's promise.
        unsafe { ptr::with_exposed_provenance_mut::<AtomicUsize>(self.0).write(header.0.into()) }
    }

    /// The word before the header, which exists unless the shape is `Sized`.
    #[inline(always)]
    pub(crate) fn metadata_place(self) -> *mut usize {
        ptr::with_exposed_provenance_mut(self.0 - HEADER)
    }

    /// # Safety
    /// The object is present, and `info` describes it.
    #[inline(always)]
    pub(crate) unsafe fn metadata(self, info: &TypeInfo) -> usize {
        // SAFETY: unsized objects get the word when they are allocated, and it never changes.
        if info.shape == Shape::Sized { 0 } else { unsafe { self.metadata_place().read() } }
    }

    /// # Safety
    /// The object is present, and `info` describes it.
    #[inline(always)]
    pub(crate) unsafe fn layout_as(self, info: &TypeInfo) -> Layout {
        if info.plain_size != 0 {
            return Layout::plain(info.plain_size);
        }
        // SAFETY: the caller's promise.
        info.layout(unsafe { self.metadata(info) }).expect("the object was allocated")
    }

    /// # Safety
    /// The object is present.
    #[inline(always)]
    pub unsafe fn layout(self) -> Layout {
        // SAFETY: the caller's promise.
        unsafe { self.layout_as(self.header().info()) }
    }

    /// Lists the object's slots, and returns its size.
    ///
    /// # Safety
    /// The object is present.
    #[inline(always)]
    pub unsafe fn list(self, listing: &mut Listing) -> usize {
        // SAFETY: the caller's promise. The value of an object is never lent as `&mut`.
        unsafe {
            let info = self.header().info();
            (info.list)(self.0 + HEADER, self.metadata(info), listing);
            self.layout_as(info).size()
        }
    }

    /// Copies the object to a place that may overlap it from below, and gives the copy `header`.
    ///
    /// # Safety
    /// The object is present but for its header, and no other thread touches it or the new place.
    #[inline(always)]
    pub(crate) unsafe fn copy_to(self, to: Self, layout: Layout, header: Header) {
        type Unit = std::mem::MaybeUninit<usize>;
        let (from, into) = (self.value().cast::<Unit>(), to.value().cast::<Unit>());
        let words = layout.after / HEADER - 1;
        // SAFETY: both places have the layout. Copying upwards reads each word before an overlap
        // can overwrite it, and the old header, which other threads may poll, is not read.
        unsafe {
            if layout.before != 0 {
                // Not as an integer, which would lose a vtable's provenance.
                to.metadata_place()
                    .cast::<Unit>()
                    .write(self.metadata_place().cast::<Unit>().read());
            }
            to.write_header(header);
            match words {
                0 => {}
                1 => into.write(from.read()),
                2..=4 => copy_ends::<[Unit; 2]>(from.cast(), into.cast(), words * HEADER),
                5..=8 => copy_ends::<[Unit; 4]>(from.cast(), into.cast(), words * HEADER),
                _ => ptr::copy(from, into, words),
            }
        }
    }

    /// Moves an old object, with its duty to be buried.
    ///
    /// # Safety
    /// As for `copy_to`, and the old place is never used as an object again.
    #[inline]
    pub unsafe fn move_to(self, to: Self, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe {
            let header = self.header();
            self.copy_to(to, layout, header);
            if header.needs_burial(header.info()) {
                Page::of(self).burials().clear(self);
                Page::of(to).require_burial(to);
            }
        }
    }

    /// Forgets that the object could not be evacuated.
    ///
    /// # Safety
    /// The object is present, and its page is no longer condemned.
    pub unsafe fn settle(self) {
        // SAFETY: the caller's promise.
        unsafe { self.header_cell() }.fetch_and(!STAYED, Relaxed);
    }

    /// The object's id, if it has been given one.
    ///
    /// # Safety
    /// The object is present.
    pub unsafe fn known_id(self) -> Option<u64> {
        // SAFETY: the caller's promise, and an identity lasts as long as its object.
        unsafe { self.header().identity().map(|identity| (*identity).id) }
    }

    /// The object's id, which is made on first use.
    ///
    /// # Safety
    /// The object is present, and a scope of its heap is open.
    pub(crate) unsafe fn id(self) -> u64 {
        loop {
            // SAFETY: the caller's promise.
            let header = unsafe { self.header() };
            if let Some(identity) = header.identity() {
                // SAFETY: an identity lasts as long as its object.
                return unsafe { (*identity).id };
            }
            let page = Page::of(self);
            // SAFETY: the object is present, so its header is not a forwarding one.
            let identity = Identity { info: unsafe { header.info() }, id: page.core().next_id() };
            let identity = Box::into_raw(Box::new(identity));
            let inflated = header.0 & !POINTER | identity.expose_provenance() | INFLATED;
            // SAFETY: the caller's promise.
            match unsafe { self.header_cell() }
                .compare_exchange(header.0, inflated, AcqRel, Acquire)
            {
                Ok(_) => page.require_burial(self),
                // SAFETY: the box was never published.
                Err(_) => drop(unsafe { Box::from_raw(identity) }),
            }
        }
    }

    /// Starts to bring the object into the cache.
    #[inline(always)]
    pub fn prefetch(self) {
        prefetch(self.0);
    }
}

/// Copies between one and two `T`s' worth of bytes, with no loop and no call.
///
/// # Safety
/// Both places hold `bytes`, are aligned for `T`, and any bytes are a valid `T`.
#[inline(always)]
unsafe fn copy_ends<T>(from: *const T, into: *mut T, bytes: usize) {
    let last = bytes - size_of::<T>();
    // SAFETY: the caller's promise. Both reads precede both writes, so the places may overlap.
    unsafe {
        let (head, tail) = (from.read(), from.byte_add(last).read());
        into.write(head);
        into.byte_add(last).write(tail);
    }
}

/// Starts to bring an address into the cache.
#[inline(always)]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint: it accesses nothing and never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(ptr::without_provenance(address));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch is a hint: it accesses nothing and never faults.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}
