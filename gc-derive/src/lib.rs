//! `#[derive(Trace)]` for chromagc. Depend on `chromagc`, which re-exports it.
//!
//! A derive sees tokens, and tokens can lie: an attribute macro may rewrite the type afterwards, a
//! macro or an alias may hide a field's type, and any path may lead somewhere else. So `validate`
//! only words the common mistakes, and soundness rests on what the compiler checks in `expand`'s
//! output.

mod bounds;
mod expand;
mod mentions;
mod parse;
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
/// | `#[trace(skip)]` | a field | The field needs no `Trace`. It must be `'static`, so it holds no `Gc`. Memory that it owns is not counted. |
/// | `#[trace(bound = "T: Trace<'gc>")]` | the type | Replaces the inferred bounds. A parameter with no bound that names the scope's lifetime must then be `'static`. A type with no lifetime calls it `'gc`. |
/// | `#[trace(crate = path)]` | the type | Where `chromagc` is, if it was renamed or re-exported. |
///
/// Without `bound`, each type parameter that is not declared `'static` must implement `Trace`. So
/// must any parameter or associated type that a traced field holds, directly or in a standard
/// container.
///
/// ```
/// use chromagc::{Gc, Heap, Trace};
///
/// #[derive(Trace)]
/// struct Labeled<'gc, T> {
///     label: Gc<'gc, str>,
///     value: T,
///     #[trace(skip)]
///     layout: std::alloc::Layout,
/// }
///
/// let (heap, layout) = (Heap::new(), std::alloc::Layout::new::<u8>());
/// let root = heap.scope(|s| s.root(&s.alloc(Labeled { label: s.alloc_str("a"), value: 7, layout })));
/// heap.collect();
/// heap.scope(|s| assert_eq!((&*root.get(s).label, root.get(s).value), ("a", 7)));
/// ```
#[proc_macro_derive(Trace, attributes(trace))]
pub fn derive_trace(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    derive(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn derive(input: &DeriveInput) -> syn::Result<proc_macro2::TokenStream> {
    let item = parse::Item::new(input)?;
    let bounds = bounds::Bounds::new(&item);
    validate::validate(&item, &bounds)?;
    expand::expand(&item, &bounds)
}
