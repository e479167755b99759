//! An object that is known to be there.

use super::address::{Address, HEADER, Layout};
use super::header::{Header, Identity};
use super::listing::Listing;
use super::type_info::TypeInfo;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

/// An object that is *present* for `'a`: it is initialized at this address, and is neither moved
/// away nor buried meanwhile. So its heap is alive too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Object<'a>(Address, PhantomData<&'a ()>);

impl Object<'_> {
    /// # Safety
    /// An object is present at `address` for as long as the result is used.
    #[inline(always)]
    pub unsafe fn at(address: Address) -> Self {
        Self(address, PhantomData)
    }

    #[inline(always)]
    pub fn address(self) -> Address {
        self.0
    }

    #[inline(always)]
    pub(crate) fn header(self) -> Header {
        // SAFETY: a present object's memory is not reused.
        unsafe { self.0.header() }
    }

    #[inline(always)]
    pub(crate) fn info(self) -> &'static TypeInfo {
        // SAFETY: a present object is neither forwarded nor buried.
        unsafe { self.header().info() }
    }

    /// Gives the name of its type. Several of these functions may give one name.
    pub fn namer(self) -> fn() -> &'static str {
        self.info().name
    }

    #[inline(always)]
    pub fn layout(self) -> Layout {
        // SAFETY: the object is present, and its own header describes it.
        unsafe { self.0.layout_as(self.info()) }
    }

    /// Lists the object's slots, and returns its size.
    #[inline(always)]
    pub fn list(self, listing: &mut Listing) -> usize {
        let info = self.info();
        // SAFETY: the object is present, its own header describes it, and the value of an object is
        // never lent as `&mut`.
        unsafe {
            (info.list)(self.0.get() + HEADER, self.0.read_metadata(info), listing);
            self.0.layout_as(info).size()
        }
    }

    /// The object's id, if it has been given one.
    pub fn known_id(self) -> Option<u64> {
        // SAFETY: an identity lasts until its object is buried.
        self.header().identity().map(|identity| unsafe { (*identity).id })
    }

    /// Gives the object this id, unless it has one. Returns whether it did, and then the object
    /// needs burial.
    pub(crate) fn identify(self, id: u64, ledger: usize) -> bool {
        // SAFETY: a present object is neither forwarded nor buried.
        let ordinary = unsafe { self.header().ordinary() }.into();
        let identity = Box::into_raw(Box::new(Identity { ordinary, id, ledger }));
        // SAFETY: a present object's memory is not reused.
        let cell = unsafe { self.0.header_cell() };
        let inflate = |header| {
            let header = Header(header);
            header.identity().is_none().then(|| header.with_identity(identity).0)
        };
        let won = cell.fetch_update(AcqRel, Acquire, inflate).is_ok();
        if !won {
            // SAFETY: the box was never published.
            drop(unsafe { Box::from_raw(identity) });
        }
        won
    }

    /// Forgets that the object could not be evacuated.
    ///
    /// # Safety
    /// The evacuation that left it in place has ended.
    pub unsafe fn forget_stay(self) {
        // SAFETY: a present object's memory is not reused.
        let cell = unsafe { self.0.header_cell() };
        // The program may be giving it an id meanwhile.
        _ = cell.fetch_update(AcqRel, Acquire, |header| Some(Header(header).with_stayed(false).0));
    }
}
