//! The queues through which the program hears of deaths.

use crate::api::pointers::{Gc, Root};
use crate::api::scope::Scope;
use crate::base::Mutex;
use crate::object::{Brand, Pointee, Rebrand, Trace, Tracer};
use crate::phase::{FinalInbox, Inbox, tree_bytes};
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

/// Tokens are counted in batches of this many, since the size of their tree is an estimate anyway.
const TOKEN_BATCH: usize = 8;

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
/// An object may own the queue. If the owner is unreachable but for what is registered or waits in
/// the queue, they all die together, and the owner's destructor does not find them there.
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
    inbox: FinalInbox,
    brand: Brand<'static, T>,
}

impl<T: Pointee + ?Sized> FinalizationQueue<T> {
    /// A queue with nothing registered.
    pub fn new() -> Self {
        Self { inbox: FinalInbox::default(), brand: PhantomData }
    }

    /// Has `object` arrive in the queue when it has become unreachable.
    pub fn register<'gc, M>(&self, scope: Scope<'gc, M>, object: &Gc<'gc, T::PointeeAt<'gc>>) {
        let mutator = scope.mutator();
        // SAFETY: the brand says that the object is of this heap, and this scope makes the root.
        unsafe {
            mutator.access().watches.start_final(mutator.root(Gc::word(object)), &self.inbox)
        };
    }

    /// Takes an object that has arrived. It never waits for one.
    pub fn pop(&self) -> Option<Root<T>> {
        // SAFETY: `register` made the root, from a pointer to a `T` under some brand.
        self.inbox.pop().map(|raw| unsafe { Root::from_raw(raw) })
    }
}

impl<T: Pointee + ?Sized> Default for FinalizationQueue<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: ?Sized> fmt::Debug for FinalizationQueue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arrived = self.inbox.len();
        f.debug_struct("FinalizationQueue").field("arrived", &arrived).finish_non_exhaustive()
    }
}

// SAFETY: its slots are in the root table, not in the value, and tracing writes only an atomic flag
// and a list of this thread's.
unsafe impl<'gc, T: ?Sized + 'static> Trace<'gc> for FinalizationQueue<T> {
    fn trace_pointers(&self, _: &mut Tracer<'gc>) {
        self.inbox.note_traced();
    }
}

// SAFETY: it has no brand.
unsafe impl<T: ?Sized + 'static> Rebrand for FinalizationQueue<T> {
    type At<'gc> = Self;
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
    tokens: Mutex<Tokens<T>>,
}

struct Tokens<T> {
    /// A tree shrinks whichever tokens leave it, and no insertion takes long.
    by_number: BTreeMap<usize, T>,
    last: usize,
}

impl<T> PhantomQueue<T> {
    /// A queue with nothing registered.
    pub fn new() -> Self {
        Self {
            inbox: Arc::default(),
            tokens: Mutex::new(Tokens { by_number: BTreeMap::new(), last: 0 }),
        }
    }

    fn change_tokens<R>(&self, change: impl FnOnce(&mut Tokens<T>) -> R) -> R {
        let tokens = &mut *self.tokens.lock();
        let counted = |tokens: &Tokens<T>| tokens.by_number.len().next_multiple_of(TOKEN_BATCH);
        let (before, result) = (counted(tokens), change(tokens));
        if counted(tokens) != before {
            self.inbox.set_token_bytes(tree_bytes::<usize, T>(counted(tokens)));
        }
        result
    }

    /// Has `token` arrive in the queue when `object` is gone.
    pub fn register<'gc, U: ?Sized, M>(&self, scope: Scope<'gc, M>, object: &Gc<'gc, U>, token: T) {
        let number = self.change_tokens(|tokens| {
            tokens.last += 1;
            tokens.by_number.insert(tokens.last, token);
            tokens.last
        });
        let mutator = scope.mutator();
        // SAFETY: the brand says that the object is of this heap, and this scope makes the root.
        unsafe {
            let root = mutator.root(Gc::word(object));
            mutator.access().watches.start_phantom(root, &self.inbox, number);
        }
    }

    /// Takes a token that has arrived. It never waits for one.
    pub fn pop(&self) -> Option<T> {
        let number = self.inbox.pop()?;
        self.change_tokens(|tokens| tokens.by_number.remove(&number))
    }
}

impl<T> Default for PhantomQueue<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for PhantomQueue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arrived = self.inbox.len();
        f.debug_struct("PhantomQueue").field("arrived", &arrived).finish_non_exhaustive()
    }
}
