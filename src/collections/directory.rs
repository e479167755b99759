//! Finds the pieces of a collection by their numbers.

use crate::inner::{Admits, Gc, Link, OutOfMemory, Scope, Trace};

/// The most links on a page.
const PAGE: usize = 512;

type List<'gc, T> = Link<'gc, [Link<'gc, T>]>;

/// A growable array of links. Any thread may read it while one thread changes it.
///
/// Growing copies one page, or the list of pages.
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
    fn link(&self, number: usize) -> Option<&Link<'gc, T>> {
        let Some(rest) = number.checked_sub(1) else { return Some(&self.first) };
        self.pages.get_ref()?.get(rest / PAGE)?.get_ref()?.get(rest % PAGE)
    }

    #[inline(always)]
    pub(super) fn get(&self, number: usize) -> Option<&'gc T> {
        self.link(number)?.get_ref()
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
        let link = match number.checked_sub(1) {
            None => &self.first,
            Some(rest) => reach(scope, reach(scope, &self.pages, rest / PAGE)?, rest % PAGE)?,
        };
        link.set(scope, piece);
        Ok(())
    }

    /// Removes a piece that has none after it, and with it a page or a list that it leaves empty.
    pub(super) fn remove_last<M>(&self, scope: Scope<'gc, M>, number: usize) {
        let Some(link) = self.link(number) else { return };
        link.set(scope, None);
        if number == 1 {
            self.pages.set(scope, None);
        } else if number % PAGE == 1
            && let Some(pages) = self.pages.get_ref()
        {
            pages[number / PAGE].set(scope, None);
        }
    }

    pub(super) fn clear<M>(&self, scope: Scope<'gc, M>) {
        self.first.set(scope, None);
        self.pages.set(scope, None);
    }
}

/// The link at `index`, after replacing the list by a longer one if it has none there.
fn reach<'gc, T: Trace<'gc> + ?Sized, M: Admits<Link<'gc, T>>>(
    scope: Scope<'gc, M>,
    list: &List<'gc, T>,
    index: usize,
) -> Result<&'gc Link<'gc, T>, OutOfMemory> {
    let links = list.get_ref().unwrap_or_default();
    if let Some(link) = links.get(index) {
        return Ok(link);
    }
    let copies = (0..(index + 1).next_power_of_two()).map(|old| links.get(old).cloned());
    let longer = scope.try_alloc_slice(copies.map(Option::unwrap_or_default))?;
    list.set(scope, longer.clone());
    Ok(&Gc::as_ref(&longer)[index])
}
