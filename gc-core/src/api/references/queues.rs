//! The queues through which the program hears of deaths.

use crate::api::pointers::{Gc, Root};
use crate::api::scope::Scope;
use crate::base::Mutex;
use crate::object::{Brand, Pointee};
use crate::phase::{Inbox, Notice, Phantom, RawRoot};
use slab::Slab;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

fn watch<'gc, T: ?Sized>(scope: Scope<'gc>, object: &Gc<'gc, T>, notice: Notice) {
    let mutator = scope.mutator();
    // SAFETY: the brand says that the object is of this heap, and this scope makes the root.
    unsafe { mutator.access().watches.start(mutator.root(Gc::word(object)), notice) };
}

/// Gives objects back to the program once it can no longer reach them.
///
/// An object arrives intact, with all that it leads to, and may be stored anywhere to live on. It
/// arrives once for each time that it was registered. Objects that die together arrive together, in
/// no particular order, even if they point to each other.
///
/// What waits in the queue is alive, so drain it. Dropping the queue cancels its registrations, and
/// dropping the heap delivers nothing. Like a [`Root`], its type has `'static` for the brand, and it
/// is `Send` and `Sync` whatever the kind of heap.
///
/// ```
/// use chromagc::{FinalizationQueue, Heap};
///
/// let (heap, queue) = (Heap::new(), FinalizationQueue::<String>::new());
/// heap.scope(|s| queue.register(s, &s.alloc(String::from("last words"))));
/// heap.collect();
/// let dead = queue.pop().unwrap();
/// heap.scope(|s| assert_eq!(*dead.get(s), "last words"));
/// ```
pub struct FinalizationQueue<T: ?Sized> {
    inbox: Arc<Inbox<RawRoot>>,
    brand: Brand<'static, T>,
}

impl<T: Pointee + ?Sized> FinalizationQueue<T> {
    /// A queue with nothing registered.
    pub fn new() -> Self {
        Self { inbox: Arc::default(), brand: PhantomData }
    }

    /// Has `object` arrive in the queue when it has become unreachable.
    pub fn register<'gc, M>(&self, scope: Scope<'gc, M>, object: &Gc<'gc, T::PointeeAt<'gc>>) {
        watch(scope.shared(), object, Notice::Final(Arc::downgrade(&self.inbox)));
    }

    /// Takes an object that has arrived. It never waits for one.
    pub fn pop(&self) -> Option<Root<T>> {
        // SAFETY: `register` made the root, from a pointer to a `T` under some brand.
        self.inbox.lock().pop_front().map(|raw| unsafe { Root::from_raw(raw) })
    }
}

impl<T: Pointee + ?Sized> Default for FinalizationQueue<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: ?Sized> fmt::Debug for FinalizationQueue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arrived = self.inbox.lock().len();
        f.debug_struct("FinalizationQueue").field("arrived", &arrived).finish_non_exhaustive()
    }
}

/// Gives the program a token of its choice once an object is gone for good.
///
/// That is when neither the program nor a [`FinalizationQueue`] can reach the object, or when its
/// heap is dropped. The object's destructor may not have run yet.
///
/// The queue owns the tokens, and drops those that are left with itself. They are outside the heap,
/// so a token that holds a [`Root`] of its own object never arrives.
///
/// ```
/// use chromagc::{Heap, PhantomQueue};
///
/// let (heap, queue) = (Heap::new(), PhantomQueue::new());
/// heap.scope(|s| queue.register(s, &s.alloc_str("sprite"), "texture 7"));
/// heap.collect();
/// assert_eq!(queue.pop(), Some("texture 7"));
/// ```
pub struct PhantomQueue<T> {
    inbox: Arc<Inbox<usize>>,
    tokens: Mutex<Slab<T>>,
}

impl<T> PhantomQueue<T> {
    /// A queue with nothing registered.
    pub fn new() -> Self {
        Self { inbox: Arc::default(), tokens: Mutex::default() }
    }

    /// Has `token` arrive in the queue when `object` is gone.
    pub fn register<'gc, U: ?Sized, M>(&self, scope: Scope<'gc, M>, object: &Gc<'gc, U>, token: T) {
        let phantom = Phantom(Arc::downgrade(&self.inbox), self.tokens.lock().insert(token));
        watch(scope.shared(), object, Notice::Phantom(phantom));
    }

    /// Takes a token that has arrived. It never waits for one.
    pub fn pop(&self) -> Option<T> {
        let number = self.inbox.lock().pop_front()?;
        Some(self.tokens.lock().remove(number))
    }
}

impl<T> Default for PhantomQueue<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for PhantomQueue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arrived = self.inbox.lock().len();
        f.debug_struct("PhantomQueue").field("arrived", &arrived).finish_non_exhaustive()
    }
}
