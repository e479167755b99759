//! The `Rebrand` impl, or `Pointee` for an unsized struct.
//!
//! `At<'new>` is the type with its lifetime replaced and its branded parameters rebranded, so it
//! cannot name the old scope. The trait demands `At<'new>: Trace<'new>` for every `'new`, which
//! proves of each field, however it is spelled, that it is `'static` or that all its pointers
//! belong to `'new`. And as no impl can tell lifetimes apart, a projection in `At<'new>` is the
//! same type as in `Self`, but for the brand.

use super::parameters;
use super::rewrite::Rewrite;
use crate::bounds::Bounds;
use crate::parse::Item;
use proc_macro2::TokenStream;
use quote::quote;
use syn::Result;

pub fn expand(item: &Item, bounds: &Bounds) -> Result<TokenStream> {
    let (name, krate) = (item.name, &item.krate);
    let mut rewrite = Rewrite::new(item, bounds);
    let predicates: Vec<_> = bounds.predicates().map(|p| rewrite.predicate(p)).collect();
    if let Some(error) = rewrite.error {
        return Err(error);
    }
    let parameters = parameters(item);
    let (_, arguments, _) = item.generics.split_for_impl();
    let (implemented, at) = rewrite.trait_for(bounds.has_unsized_tail(item));
    let (new, target, branded) = (&rewrite.new, rewrite.target(), &bounds.branded);
    let traits = branded.iter().map(|param| rewrite.trait_for(bounds.may_be_unsized(param)).0);
    let rebranded = branded.iter().map(|param| rewrite.parameter(param));
    let helpers = &rewrite.helpers;
    Ok(quote! {
        #(#helpers)*

        #[automatically_derived]
        unsafe impl<#(#parameters),*> #implemented for #name #arguments
        where
            #(#predicates)*
            #(#branded: #traits,)*
        {
            type #at<#new> = #target;

            fn check_parameters<#new>(_: &#krate::Tracer<#new>) {
                #(<#krate::Tracer<#new>>::rebrands_to::<#branded, #rebranded>();)*
            }
        }
    })
}
