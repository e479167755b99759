//! Finds the pieces of a collection by their numbers.

use crate::inner::{Admits, Gc, Link, OutOfMemory, Scope, Trace};

/// The most links on a page.
const PAGE: usize = 512;

type List<'gc, T> = Link<'gc, [Link<'gc, T>]>;

/// A growable array of links. Any thread may read it while one thread changes it.
///
/// Growing copies one page, or the list of pages.
///
/// An inner scope may move the pieces of a private collection, since only its thread reads these links, and with a
/// token. Any thread reads those of a shared one, so its pieces are *lasting*: no inner scope moves or frees them.
#[derive(Trace)]
#[trace(crate = crate)]
pub(super) struct Directory<'gc, T: ?Sized> {
    /// Piece 0, which is all that a small collection has.
    first: Link<'gc, T>,
    pages: List<'gc, [Link<'gc, T>]>,
}

impl<'gc, T: Trace<'gc> + ?Sized> Directory<'gc, T> {
    pub(super) const fn new() -> Self {
        Self { first: Link::empty(), pages: Link::empty() }
    }

    #[inline(always)]
    fn link<M>(&self, scope: Scope<'gc, M>, number: usize) -> Option<&Link<'gc, T>> {
        scope.__touch();
        let Some(rest) = number.checked_sub(1) else { return Some(&self.first) };
        self.pages.get_ref()?.get(rest / PAGE)?.get_ref()?.get(rest % PAGE)
    }

    #[inline(always)]
    pub(super) fn get<M>(&self, scope: Scope<'gc, M>, number: usize) -> Option<&'gc T> {
        self.link(scope, number)?.get_ref()
    }

    /// Runs `body` with a token and with the first piece, for a caller that has no token. Returns `None` if there is
    /// no piece, or if the heap is a local one and this is not its thread.
    ///
    /// # Safety
    /// The directory has had a piece. `body` only reads, and keeps nothing that it is given or gets by the token.
    pub(super) unsafe fn look<R>(
        &self,
        body: impl FnOnce(Scope<'gc>, Gc<'gc, T>) -> R,
    ) -> Option<R> {
        let borrow_all = |scope: Scope<'gc>| {
            scope.__touch();
            // A collection that has been moved can have these private though it is shared. Any other piece is
            // private only if the list of pages is.
            let (first, pages) = (self.first.get()?, self.pages.get_ref());
            // SAFETY: the brand says that both are of this heap.
            unsafe {
                scope.__borrow(&*first);
                pages.inspect(|pages| scope.__borrow(*pages));
            }
            Some(body(scope, first))
        };
        // SAFETY: storing a piece took a token, so the brand is a scope's. The two links lie in one object.
        unsafe { self.first.__with_onlooker(borrow_all) }?
    }

    /// Whether new pieces must be lasting. A collection that has been moved may have left its pages shared.
    pub(super) fn is_lasting<M>(&self, scope: Scope<'gc, M>) -> bool {
        scope.__touch();
        scope.__is_lasting(self)
            || self.pages.get_ref().is_some_and(|pages| scope.__is_lasting(&pages[0]))
    }

    pub(super) fn set<M>(
        &self,
        scope: Scope<'gc, M>,
        number: usize,
        piece: Gc<'gc, T>,
    ) -> Result<(), OutOfMemory>
    where
        M: Admits<Link<'gc, T>> + Admits<List<'gc, T>>,
    {
        let is_lasting = self.is_lasting(scope);
        let link = match number.checked_sub(1) {
            None => &self.first,
            Some(rest) => reach(
                scope,
                reach(scope, &self.pages, rest / PAGE, is_lasting)?,
                rest % PAGE,
                is_lasting,
            )?,
        };
        store(scope, link, Some(piece));
        Ok(())
    }

    /// Removes a piece that has none after it, and with it a page or a list that it leaves empty.
    pub(super) fn remove_last<M>(&self, scope: Scope<'gc, M>, number: usize) {
        let Some(link) = self.link(scope, number) else { return };
        store(scope, link, None);
        if number == 1 {
            store(scope, &self.pages, None);
        } else if number % PAGE == 1
            && let Some(pages) = self.pages.get_ref()
        {
            store(scope, &pages[number / PAGE], None);
        }
    }

    pub(super) fn clear<M>(&self, scope: Scope<'gc, M>) {
        store(scope, &self.first, None);
        store(scope, &self.pages, None);
    }
}

fn store<'gc, T: ?Sized, M>(scope: Scope<'gc, M>, link: &Link<'gc, T>, piece: Option<Gc<'gc, T>>) {
    // SAFETY: only this file loads from these links, and it touches the scope before each walk through them.
    unsafe { link.__set_piece(scope, piece) };
}

/// The link at `index`, after replacing the list by a longer one if it has none there.
fn reach<'gc, T: Trace<'gc> + ?Sized, M: Admits<Link<'gc, T>>>(
    scope: Scope<'gc, M>,
    list: &List<'gc, T>,
    index: usize,
    is_lasting: bool,
) -> Result<&'gc Link<'gc, T>, OutOfMemory> {
    scope.__touch();
    let links = list.get_ref().unwrap_or_default();
    if let Some(link) = links.get(index) {
        return Ok(link);
    }
    let len = (index + 1).next_power_of_two();
    // SAFETY: an empty link holds no pointer.
    let longer = unsafe {
        scope.__try_alloc_piece(len, is_lasting, |link: *mut Link<T>| link.write(Link::empty()))
    }?;
    longer.iter().zip(links).for_each(|(copy, link)| store(scope, copy, link.get()));
    store(scope, list, Some(longer.clone()));
    Ok(&Gc::as_ref(&longer)[index])
}
