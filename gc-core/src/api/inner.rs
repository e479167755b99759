//! Inner scopes, which free their own garbage while the scopes around them stay open.

use super::scope::Scope;
use crate::barrier::Frame;
use crate::object::{Listing, Rebrand, Trace};
use std::mem::{self, ManuallyDrop};
use std::ops::ControlFlow::{self, Break, Continue};

/// Pops its frame if the scope's code unwinds. A panic's payload holds no pointer.
struct Open<'a>(&'a Frame);

impl Drop for Open<'_> {
    #[cold]
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: the code that had the token has unwound.
        unsafe { self.0.pop() };
    }
}

impl<'gc> Open<'gc> {
    #[inline(always)]
    fn begin(caller: &'gc Frame) -> Self {
        // SAFETY: the frame is popped by `end` or by `drop`, before the caller's is.
        Self(unsafe { caller.push() })
    }

    /// # Safety
    /// The scope's token is not used again, and `result` is all that its code leaves.
    #[inline(always)]
    unsafe fn end<R: Trace<'gc>>(self, result: R, caller: &Frame) -> R {
        /// It takes the value, which can then stay in registers on the fast path.
        #[inline(never)]
        unsafe fn slowly<'gc, R: Trace<'gc>>(frame: &Frame, result: R, caller: &Frame) -> R {
            // SAFETY: the result is owned here.
            unsafe {
                let pop_on_panic = Open(frame);
                let is_discarded = frame.try_discard(|listing| list(&result, listing));
                mem::forget(pop_on_panic);
                match is_discarded {
                    true => caller.touch(),
                    false => frame.leave(&|listing| list(&result, listing), caller),
                }
            }
            result
        }

        let frame = ManuallyDrop::new(self).0;
        // SAFETY: the token is not used again, and the result goes to the caller's code.
        unsafe {
            if frame.try_pop() {
                caller.touch();
                result
            } else {
                slowly(frame, result, caller)
            }
        }
    }
}

fn list<'gc, T: Trace<'gc>>(value: &T, listing: &mut Listing) {
    value.trace_pointers(listing.tracer());
}

/// # Safety
/// The two types are one but for their brands. The bound `Rebrand<At<'gc> = T>` would say so, but then rustc
/// could not normalize `T::At<'i>`.
#[inline(always)]
unsafe fn rebrand<From, To>(value: From) -> To {
    // SAFETY: the types have one layout, and the original is forgotten.
    unsafe { mem::transmute_copy(&*ManuallyDrop::new(value)) }
}

impl<'gc, M> Scope<'gc, M> {
    /// Runs `body` in an inner scope, which frees what it has allocated and not handed out. Every pointer and
    /// reference of the scopes around it stays valid, and no other thread stops.
    ///
    /// The inner scope has a lifetime of its own, so pointers go in through `args`, and come out through the
    /// result or through a store. Rust cannot infer the result's type from `body`, so name it where nothing
    /// else does.
    ///
    /// ```
    /// use chromagc::{Gc, Heap, Scope};
    ///
    /// fn fib<'gc>(s: Scope<'gc>, n: Gc<'gc, u64>) -> Gc<'gc, u64> {
    ///     s.inner(n, |s, n| match *n {
    ///         0 | 1 => n,
    ///         n => s.alloc(*fib(s, s.alloc(n - 1)) + *fib(s, s.alloc(n - 2))),
    ///     })
    /// }
    ///
    /// // It allocates 60 MB in one scope.
    /// let heap = Heap::builder().max_heap(8 << 20).build()?;
    /// assert_eq!(heap.scope(|s| *fib(s, s.alloc(30))), 832_040);
    /// # Ok::<(), chromagc::ConfigError>(())
    /// ```
    ///
    /// A little garbage is left to the scope around it, so that a short call costs only nanoseconds. Destructors
    /// of what it does free run on this thread before it returns.
    ///
    /// It frees what has passed through an outer [`GcLock`](crate::GcLock), `GcVec` or `GcMap` too. But all that
    /// it has allocated so far stays if `body` uses an outer scope, or another thread sees one of its objects. So it
    /// does if one goes into a root, an outer [`Link`](crate::Link), or a link or a lock that lies in a `Vec`, a
    /// `Box` or an outer lock. The guide has what to write instead.
    #[inline(always)]
    pub fn inner<A: Trace<'gc> + Rebrand, R: Trace<'gc> + Rebrand>(
        self,
        args: A,
        body: impl for<'i> FnOnce(Scope<'i, M>, A::At<'i>) -> R::At<'i>,
    ) -> R {
        let open = Open::begin(self.frame());
        // SAFETY: `body` takes any brand, so only its result can have this one. `A` and `R` are `Trace<'gc>`, so
        // by the contract of `Rebrand` they differ from their `At` only in the brand.
        unsafe {
            let result = rebrand(body(Scope::new(open.0), rebrand(args)));
            open.end(result, self.frame())
        }
    }

    /// A loop of any length in an [inner](Self::inner) scope: calls `turn` with the state that the last call gave,
    /// until it breaks. Garbage is freed between turns, so only the state lasts from one to the next.
    ///
    /// ```
    /// use chromagc::{Gc, GcVec, Heap};
    /// use std::ops::ControlFlow::{Break, Continue};
    ///
    /// let heap = Heap::builder().max_heap(8 << 20).build()?;
    /// heap.scope(|s| {
    ///     let kept = s.alloc(GcVec::<Gc<str>>::new());
    ///     let () = s.repeat((0_u32, kept.clone()), |s, (number, kept)| {
    ///         let text = s.alloc_str(&format!("{number:01000}"));
    ///         kept.push(s, s.alloc_str(text.trim_start_matches('0')));
    ///         if number < 20_000 { Continue((number + 1, kept)) } else { Break(()) }
    ///     });
    ///     assert_eq!(kept.get(s, 12_345).as_deref(), Some("12345"));
    /// });
    /// # Ok::<(), chromagc::ConfigError>(())
    /// ```
    #[inline(always)]
    pub fn repeat<S: Trace<'gc> + Rebrand, R: Trace<'gc> + Rebrand>(
        self,
        mut state: S,
        mut turn: impl for<'i> FnMut(Scope<'i, M>, S::At<'i>) -> ControlFlow<R::At<'i>, S::At<'i>>,
    ) -> R {
        /// It takes the value, which can then stay in registers between collections.
        #[cold]
        #[inline(never)]
        unsafe fn collect<'gc, S: Trace<'gc>>(frame: &Frame, state: S) -> S {
            // SAFETY: the state is owned here.
            unsafe { frame.turn(&|listing| list(&state, listing)) };
            state
        }

        let open = Open::begin(self.frame());
        loop {
            // SAFETY: `turn` takes any brand at each call, so only what it returns can have this one. `S` and `R`
            // are `Trace<'gc>`, so by the contract of `Rebrand` they differ from their `At` only in the brand.
            unsafe {
                match turn(Scope::new(open.0), rebrand(state)) {
                    Break(result) => return open.end(rebrand(result), self.frame()),
                    Continue(next) => state = rebrand(next),
                }
                if open.0.is_due(open.0) {
                    state = collect(open.0, state);
                }
            }
        }
    }
}
