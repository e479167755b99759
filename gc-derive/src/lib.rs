//! `#[derive(Trace)]` for chromagc. Depend on `chromagc`, which re-exports it.
//!
//! A derive sees tokens, and tokens can lie: an attribute macro may rewrite the type afterwards, a
//! macro or an alias may hide a field's type, and any path may lead somewhere else. So `validate`
//! only words the common mistakes, and soundness rests on what the compiler checks in `expand`'s
//! output.

mod bounds;
mod expand;
mod manual;
mod mentions;
mod parse;
#[cfg(feature = "serde")]
mod save;
mod uses;
mod validate;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Lets a struct or an enum live in the heap, by implementing `Trace` and `Rebrand`.
///
/// The type may have one lifetime, of any name, which stands for the scope. Every field must
/// implement `Trace`. A type that can hold a `Gc`, because it has a lifetime or a type parameter
/// that is not declared `'static`, cannot implement `Drop`; the types of its other fields can.
///
/// | Option | On | Meaning |
/// |---|---|---|
/// | `#[trace(skip)]` | a field | The field needs no `Trace`. It must be `'static`, so it holds no `Gc`. Memory that it owns is not counted, but its growth starts collections. |
/// | `#[trace(owns = f)]` | a field | `skip`, but `f` says how many bytes the field [owns](#memory-that-a-foreign-field-owns). It must be `Sync` too. |
/// | `#[trace(bound = "T: Trace<'gc>")]` | the type | Replaces the inferred bounds. A parameter with no bound that names the scope's lifetime must then be `'static`. A type with no lifetime calls it `'gc`. |
/// | `#[trace(unsized)]` | a struct | Its last field may be unsized. Needed unless that field is written as a slice, `str`, `dyn` or a `?Sized` parameter. |
/// | `#[trace(crate = path)]` | the type | Where `chromagc` is, if it was renamed or re-exported. |
///
/// Without `bound`, what a type parameter must be depends on how the fields use it:
///
/// | The parameter | Must implement `Trace` | In a root's type |
/// |---|---|---|
/// | Is declared `'static` | Where a traced field holds it | Stays as it is |
/// | Is in the hasher of a map or a set | Only where another traced field holds it | Must be `'static` |
/// | Is a marker: it appears only in `PhantomData` and as `T::Name` | No | Must be `'static` |
/// | Any other | Yes | May name the scope |
///
/// A parameter is no marker if a bound on it names the scope, `Trace`, `Rebrand`, another parameter
/// that is not `'static`, or a trait of `std` that has associated types, such as `Iterator`. So to
/// root a `Handle<Node<'gc>>`, give `Handle<T>` the option `bound = "T: Trace<'gc>"`. An associated
/// type that a traced field holds must implement `Trace`.
///
/// If a `'static` parameter is only passed on to other types, the derive asks that those implement
/// `Trace`. Types that do so in a circle overflow the compiler, so give one of them a `bound`: `""`,
/// or `"T: for<'any> Trace<'any>"` if values of the parameter are traced.
///
/// A field may be written as any function pointer, bare or in an `Option`. Behind an alias or in
/// another container, a safe Rust function may take four arguments by value, `&` or `&mut`, five by
/// value or `&`, or twelve by value, and no other lifetime of it may be left open. One that is
/// `unsafe`, or has the ABI `"C"`, `"C-unwind"` or `"system"`, may take twelve by value. Put any other
/// in a struct of its own.
///
/// A struct whose last field may be unsized is allocated with `alloc_dyn!`, and rooted inside a `Gc`
/// or a container. It implements `Pointee` in place of `Rebrand`.
///
/// ```
/// use chromagc::{Gc, Heap, Trace};
///
/// struct Color(u32); // As if from another crate.
///
/// #[derive(Trace)]
/// struct Labeled<'gc, T> {
///     label: Gc<'gc, str>,
///     value: T,
///     #[trace(skip)]
///     color: Color,
/// }
///
/// let (heap, color) = (Heap::new(), Color(0));
/// let root = heap.scope(|s| s.root(&s.alloc(Labeled { label: s.alloc_str("a"), value: 7, color })));
/// heap.collect();
/// heap.scope(|s| assert_eq!((&*root.get(s).label, root.get(s).value), ("a", 7)));
/// ```
///
/// # Memory that a foreign field owns
///
/// In `#[trace(owns = f)]`, `f` is a `fn(&Field) -> usize`: a path, or a closure that captures
/// nothing. Its answer counts towards pacing and `max_heap`, as a `Vec`'s buffer does. It is asked
/// when a value that has a destructor is allocated, when a `GcLock` around it is written, and in
/// collections.
///
/// So `f` runs on any thread, beside the program or while all of it is paused. It should be quick,
/// and must not wait: use `try_lock`, since the thread that holds a mutex may be waiting for the
/// collector. Nothing that it does is unsafe:
///
/// - If it panics, the field counts as 0 that time.
/// - If it opens a scope of any heap, or calls `collect` or another method that waits for a
///   collector, that call panics. If it drops the last handle of a heap, the heap is leaked.
/// - A wrong answer makes collections come early or late, and can make the heap seem full.
///
/// ```
/// use chromagc::{Heap, Trace};
/// use std::sync::Mutex;
///
/// #[derive(Trace)]
/// struct Canvas {
///     #[trace(owns = |pixels| pixels.try_lock().map_or(0, |pixels| pixels.capacity()))]
///     pixels: Mutex<Vec<u8>>,
/// }
///
/// let heap = Heap::builder().max_heap(16 << 20).build().unwrap();
/// let canvas = |bytes| Canvas { pixels: Mutex::new(vec![0; bytes]) };
/// heap.scope(|s| assert!(s.try_alloc(canvas(1 << 20)).is_ok()));
/// heap.scope(|s| assert!(s.try_alloc(canvas(32 << 20)).is_err()));
/// ```
#[proc_macro_derive(Trace, attributes(trace))]
pub fn derive_trace(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    derive(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Declares a module for each named page of the calling crate's `docs` folder, with that page as its
/// documentation. It exists for `chromagc::manual`.
#[doc(hidden)]
#[proc_macro]
pub fn manual_pages(names: TokenStream) -> TokenStream {
    manual::pages(names.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[cfg(feature = "serde")]
#[doc = include_str!("save/derive.md")]
#[proc_macro_derive(Save, attributes(save, serde))]
pub fn derive_save(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    save::derive(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn derive(input: &DeriveInput) -> syn::Result<proc_macro2::TokenStream> {
    let item = parse::Item::new(input)?;
    let bounds = bounds::Bounds::new(&item);
    validate::validate(&item, &bounds)?;
    Ok(expand::expand(&item, &bounds))
}
