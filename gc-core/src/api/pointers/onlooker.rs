//! A token for printing a collection, whose `Debug` is given none.
//!
//! It is that of a guest scope, as from `Gc::with_scope`. But the guest has been lent a reference and not a pointer,
//! and the collection may lie anywhere. So it exposes the owner of each place before it loads a link from there.

use super::Link;
use crate::api::scope::Scope;
use crate::barrier::HeapState;
use crate::memory::Page;
use crate::runtime::as_guest_of;
use std::ptr;

impl<'gc, T: ?Sized + 'gc> Link<'gc, T> {
    /// Runs `body` with a token, having [borrowed](Scope::__borrow) this link. Returns `None` if the link is empty
    /// and outside the heap, or if that is a local heap and this is not its thread.
    ///
    /// # Safety
    /// `'gc` is the brand of an open scope. `body` only reads, and keeps nothing that it gets by the token.
    #[doc(hidden)]
    pub unsafe fn __with_onlooker<R>(&self, body: impl FnOnce(Scope<'gc>) -> R) -> Option<R> {
        // SAFETY: the brand's scope keeps its heap alive.
        let page_of = |address| unsafe { Page::holding(address) };
        // A link outside the heap is never listed, so loading from it takes no token.
        let page = page_of(ptr::from_ref(self).addr())
            .or_else(|| page_of(ptr::from_ref(self.get_ref()?).addr()))?;
        // SAFETY: the brand's scope is the lender. The token, and all that it gives, goes with `body`.
        unsafe {
            as_guest_of(HeapState::of(page), |frame| {
                let scope = Scope::new(&*ptr::from_ref(frame));
                scope.__borrow(self);
                body(scope)
            })
        }
    }
}

impl<M> Scope<'_, M> {
    /// Exposes any other thread that has allocated the object around `place`. That thread's inner scopes then move
    /// nothing that the place leads to.
    ///
    /// # Safety
    /// The place is in this scope's heap, or in none.
    #[doc(hidden)]
    pub unsafe fn __borrow<T: ?Sized>(self, place: &T) {
        let address = ptr::from_ref(place).addr();
        // SAFETY: if the place is in a heap, the borrow keeps that alive.
        if let Some(page) = unsafe { Page::holding(address) } {
            self.frame().thread().borrow(page, address);
        }
    }
}
