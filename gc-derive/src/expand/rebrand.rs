//! The `Rebrand` impl, or `Pointee` and `SizedPointee` for a struct that may be unsized.
//!
//! `At<'new>` is the type with its lifetime replaced and its branded parameters rebranded, so it
//! cannot name the old scope. The trait demands `At<'new>: Trace<'new>` for every `'new`, which
//! proves of each field, however it is spelled, that it is `'static` or that all its pointers
//! belong to `'new`. And as no impl can tell lifetimes apart, a projection in `At<'new>` is the
//! same type as in `Self`, but for the brand.

use super::parameters;
use super::rewrite::{Rebranding, Rewrite};
use crate::bounds::Bounds;
use crate::parse::Item;
use proc_macro2::TokenStream;
use quote::quote;
use syn::Ident;

pub fn expand(item: &Item, bounds: &Bounds) -> TokenStream {
    if !bounds.has_unsized_tail(item) {
        return implement(item, bounds, Rebranding::Rebrand, &[]);
    }
    let mut impls = implement(item, bounds, Rebranding::Pointee, &[]);
    let tail = bounds.tail_parameters(item);
    if !tail.is_empty() {
        impls.extend(implement(item, bounds, Rebranding::SizedPointee, &tail));
    }
    impls
}

/// One impl, in which the parameters `sized` are sized whatever their declarations allow.
fn implement(
    item: &Item,
    bounds: &Bounds,
    rebranding: Rebranding,
    sized: &[&Ident],
) -> TokenStream {
    let (name, krate) = (item.name, &item.krate);
    let mut rewrite = Rewrite::new(item, bounds, sized);
    let mut predicates: Vec<_> = bounds.stated().map(|p| rewrite.predicate(p, true)).collect();
    predicates.extend(bounds.inferred.iter().map(|p| rewrite.predicate(p, false)));
    let parameters = parameters(item);
    let (_, arguments, _) = item.generics.split_for_impl();
    let (implemented, at) = rebranding.names(krate);
    let (new, target, helpers) = (&rewrite.new, rewrite.target(), &rewrite.helpers);
    let (branded, markers) = (&bounds.branded, &bounds.markers);
    let traits = branded.iter().map(|param| rewrite.rebranding(param).names(krate).0);
    let checks = branded.iter().map(|param| {
        let rebranded = rewrite.parameter(param);
        match rewrite.rebranding(param) {
            Rebranding::Pointee => quote!(rebrands_to::<#param, #rebranded>),
            _ => quote!(rebrands_to_sized::<#param, #rebranded>),
        }
    });
    quote! {
        const _: () = {
            #(#helpers)*

            #[automatically_derived]
            unsafe impl<#(#parameters),*> #implemented for #name #arguments
            where
                #(#predicates)*
                #(#branded: #traits,)*
                #(#markers: 'static,)*
                #(#sized: ::core::marker::Sized,)*
            {
                type #at<#new> = #target;

                fn check_parameters<#new>(_: &#krate::Tracer<#new>) {
                    let _: fn(&dyn #krate::Trace<#new>) = <#krate::Tracer<#new>>::takes_real_trace;
                    #(<#krate::Tracer<#new>>::#checks();)*
                }
            }
        };
    }
}
