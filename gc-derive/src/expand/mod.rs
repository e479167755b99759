//! Writes the impls.
//!
//! Three rules keep them sound whatever the tokens hid:
//!
//! 1. Fields are reached by patterns with no `..`, and their types are inferred, or proved equal
//!    to the copy. So the compiler checks the type that exists, not the one that the derive was shown.
//! 2. Every check is an inherent function of `Tracer`, in an impl one of whose signatures names
//!    `Tracer`. If a path leads to the real trait, it must lead to the real checks too.
//! 3. No check uses a macro, a trait in scope, or anything of `core`, all of which can be replaced.
//! 4. No check rests on a search that finds nothing, as a where-clause can hide what is there. The
//!    absence of `Drop` is proved by coherence.
//! 5. Code that runs calls no method, so it cannot reach a trait of the user's. An `owns` function
//!    is only handed to `Tracer`, as a function pointer, which can capture nothing.

mod rebrand;
mod rewrite;
mod shorthand;
mod trace;

use crate::bounds::Bounds;
use crate::parse::Item;
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{GenericParam, Ident};

pub fn expand(item: &Item, bounds: &Bounds) -> TokenStream {
    let trace = trace::expand(item, bounds);
    let rebrand = rebrand::expand(item, bounds);
    let widest = item.variants.iter().map(|variant| variant.fields.len()).max().unwrap_or(0);
    let locals = (0..widest).map(field_local).chain([tracer_local(), self_local()]);
    // A pattern would match against a user's constant of the same name, which hygiene does not
    // prevent. A function hides the constant, and a pattern may shadow a function.
    quote! {
        const _: () = {
            #(fn #locals() {})*
            #trace
            #rebrand
        };
    }
}

fn tracer_local() -> Ident {
    Ident::new("__tracer", Span::mixed_site())
}

fn self_local() -> Ident {
    Ident::new("__self", Span::mixed_site())
}

fn field_local(position: usize) -> Ident {
    format_ident!("__field{position}", span = Span::mixed_site())
}

/// The type's parameters as an impl declares them, with neither bounds nor defaults.
fn parameters(item: &Item) -> Vec<TokenStream> {
    let declare = |param: &GenericParam| match param {
        GenericParam::Lifetime(syn::LifetimeParam { lifetime, .. }) => quote!(#lifetime),
        GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(#ident),
        GenericParam::Const(syn::ConstParam { ident, ty, .. }) => quote!(const #ident: #ty),
    };
    item.generics.params.iter().map(declare).collect()
}
