//! What tracing has found. It only says where pointers are; what happens to them is up to its owner.

use super::work_item::WorkItem;

/// What a listing is after.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Goal {
    /// Every slot, and every owned byte.
    #[default]
    Slots,
    /// The same, with the name of the field that holds each slot.
    NamedSlots,
    /// Owned bytes, those of inner containers included, of a value that nothing else can reach yet.
    Bytes,
    /// The same in constant time, for a value that has just been written. It leaves out the contents of
    /// long containers, and of locks, which keep their own count.
    SomeBytes,
}

/// What tracing has found and its owner has not yet dealt with. Collectors use one as their stack.
#[derive(Default)]
pub struct Listing {
    pub items: Vec<WorkItem>,
    pub parts: Vec<Part>,
    /// Bytes owned outside the heap.
    pub owned: usize,
    /// For a [named](Self::exact) listing: the start of each field and its end, which has no name,
    /// with the lengths of `items` and `parts` then.
    pub fields: Vec<(Option<&'static str>, usize, usize)>,
    pub(super) goal: Goal,
    /// How many containers tracing is inside.
    pub(super) depth: u32,
    /// It counts only the bytes that were asked of the allocator, without the allocator's own.
    pub(super) is_exact: bool,
    /// The elements of containers that it has visited.
    pub(crate) elements: usize,
    /// While measuring: the containers that it has left out.
    pub(super) skipped: u32,
    /// While measuring: the part of the bytes that is under locks, and is not in `owned`.
    pub(super) under_locks: usize,
    /// It has met something that may own memory, and cannot say how much.
    pub(super) met_unknown: bool,
}

impl Listing {
    /// One for inspection, whose owned bytes are the values' own figures. If `named`, it also notes which
    /// field holds each slot.
    pub fn exact(named: bool) -> Self {
        let goal = if named { Goal::NamedSlots } else { Goal::Slots };
        Self { goal, is_exact: true, ..Self::default() }
    }

    #[inline(always)]
    pub(crate) fn goal(&self) -> Goal {
        self.goal
    }

    #[inline(always)]
    pub(crate) fn wants_slots(&self) -> bool {
        matches!(self.goal, Goal::Slots | Goal::NamedSlots)
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.items.clear();
        self.parts.drain(..).for_each(Part::discard);
        self.owned = 0;
        self.depth = 0;
    }
}

/// Lists what lies at an address. The second argument is the part's `extra` word.
pub(crate) type ListFn = unsafe fn(usize, usize, &mut Listing);

pub(super) const DISCARD: usize = 1;

/// A piece of a value that has not been listed yet: the rest of a long container, a deeply nested
/// container, a lock or a reference.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub kind: PartKind,
    /// A young cycle's note that the part is in an object that stays young.
    pub in_young_object: bool,
    /// It is the rest of an iteration, and owns the box at its address. So it is listed or discarded once.
    is_boxed: bool,
    pub address: usize,
    extra: usize,
    list: ListFn,
}

/// How a [`Part`] may be entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartKind {
    /// Freely, for as long as its owner is neither moved nor written.
    Plain,
    /// Only under the protocol of the lock whose state is at the address.
    Lock,
    /// It is a `Reference`. Listing it treats its pointers as strong.
    Reference,
}

impl Part {
    /// # Safety
    /// `list` may be called with this address and `extra` while the value there is unchanged. A lock
    /// or a reference is what `kind` says.
    #[inline(always)]
    pub(crate) unsafe fn new<T>(kind: PartKind, at: *const T, extra: usize, list: ListFn) -> Self {
        Self {
            kind,
            in_young_object: false,
            is_boxed: false,
            address: at.expose_provenance(),
            extra,
            list,
        }
    }

    /// # Safety
    /// `list` takes over the box at its first argument. If its second is [`DISCARD`], it only frees that.
    pub(super) unsafe fn boxed<T>(state: Box<T>, list: ListFn) -> Self {
        // SAFETY: the box stays at its address until `list` is called.
        Self {
            is_boxed: true,
            ..unsafe { Self::new(PartKind::Plain, Box::into_raw(state), 0, list) }
        }
    }

    /// Gives up a part that will not be listed. Its owner may be gone.
    #[inline]
    pub(crate) fn discard(self) {
        if self.is_boxed {
            // SAFETY: whoever has a boxed part lists or discards it once, and `list` only frees the box.
            unsafe { (self.list)(self.address, DISCARD, &mut Listing::default()) };
        }
    }

    /// Adds the part's contents to `listing`.
    ///
    /// # Safety
    /// The part is at its address, and no `&mut` to it exists. One that tracing gave as `Plain` is listed only once.
    #[inline]
    pub unsafe fn list(self, listing: &mut Listing) {
        // SAFETY: `new`'s caller made `list` for this value, which is in place and unchanged.
        unsafe { (self.list)(self.address, self.extra, listing) }
    }
}

/// What a value owns outside the heap.
#[derive(Clone, Copy)]
pub(crate) struct Measure {
    pub(crate) bytes: usize,
    /// The containers whose contents were left out.
    pub(crate) skipped: u32,
    /// There may be more, which only the process's memory can show.
    pub(crate) is_partial: bool,
}
