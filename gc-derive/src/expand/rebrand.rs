//! The `Rebrand` impl, or `Pointee` for an unsized struct.
//!
//! `At<'new>` is the type with its lifetime replaced and its branded parameters rebranded, so it
//! cannot name the old scope. The trait demands `At<'new>: Trace<'new>` for every `'new`, which
//! proves of each field, however it is spelled, that it is `'static` or that all its pointers
//! belong to `'new`. And as no impl can tell lifetimes apart, a projection in `At<'new>` is the
//! same type as in `Self`, but for the brand.

use super::parameters;
use crate::bounds::{Bounds, is_maybe_sized};
use crate::mentions;
use crate::parse::Item;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Error, GenericArgument, GenericParam, Ident, Lifetime, Path, PathArguments, PredicateType,
    Result, Type, TypeParamBound, TypePath, WherePredicate, parse_quote,
};

pub fn expand(item: &Item, bounds: &Bounds) -> Result<TokenStream> {
    let (name, krate) = (item.name, &item.krate);
    let mut rewrite = Rewrite { item, bounds, new: parse_quote!('__new), error: None };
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
    Ok(quote! {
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

/// Moves syntax from the type's scope to the scope `new`.
struct Rewrite<'a> {
    item: &'a Item<'a>,
    bounds: &'a Bounds<'a>,
    new: Lifetime,
    error: Option<Error>,
}

impl Rewrite<'_> {
    /// The trait that rebrands a type, and its associated type.
    fn trait_for(&self, may_be_unsized: bool) -> (TokenStream, TokenStream) {
        let krate = &self.item.krate;
        if may_be_unsized {
            (quote!(#krate::Pointee), quote!(PointeeAt))
        } else {
            (quote!(#krate::Rebrand), quote!(At))
        }
    }

    fn parameter(&self, param: &Ident) -> Type {
        if !self.bounds.branded.contains(&param) {
            return parse_quote!(#param);
        }
        let ((rebrand, at), new) = (self.trait_for(self.bounds.may_be_unsized(param)), &self.new);
        parse_quote!(<#param as #rebrand>::#at<#new>)
    }

    fn target(&self) -> Type {
        let name = self.item.name;
        let arguments = self.item.generics.params.iter().map(|param| match param {
            GenericParam::Lifetime(_) => self.new.to_token_stream(),
            GenericParam::Type(param) => self.parameter(&param.ident).to_token_stream(),
            GenericParam::Const(syn::ConstParam { ident, .. }) => quote!({ #ident }),
        });
        parse_quote!(#name<#(#arguments),*>)
    }

    /// What makes `predicate` hold for `Self`, and in every other scope. Each ends in a comma.
    fn predicate(&mut self, predicate: &WherePredicate) -> TokenStream {
        // The only lifetime has no bounds.
        let WherePredicate::Type(predicate) = predicate else { return TokenStream::new() };
        predicate.bounds.iter().map(|bound| self.bound(predicate, bound)).collect()
    }

    fn bound(&mut self, predicate: &PredicateType, bound: &TypeParamBound) -> TokenStream {
        let PredicateType { lifetimes: binder, bounded_ty, .. } = predicate;
        let original = quote!(#binder #bounded_ty: #bound,);
        let names_scope = mentions::lifetime(&original, &self.bounds.brand);
        let names_parameter = mentions::name(&original, "Self")
            || self
                .bounds
                .branded
                .iter()
                .any(|param| mentions::name(&original, &param.to_string()));
        // `Self` needs the original only if it can name the scope, and the version for every scope
        // does not cover it. With both, the compiler would try the original for the new scope.
        let is_needed = !names_scope || names_parameter && self.bounds.has_lifetime;
        let kept = is_needed.then_some(&original);

        let (mut ty, mut bound) = (bounded_ty.clone(), bound.clone());
        let inner_binder = match &mut bound {
            // `Trace<'new>` implies it.
            TypeParamBound::Lifetime(outlived) if *outlived == self.bounds.brand => {
                return quote!(#kept);
            }
            bound if is_maybe_sized(bound) || !(names_scope || names_parameter) => return original,
            TypeParamBound::Trait(bound) => bound.lifetimes.take(),
            _ => None,
        };
        self.visit_type_mut(&mut ty);
        self.visit_type_param_bound_mut(&mut bound);
        // Binders cannot nest, so they are merged.
        let others = binder.iter().chain(&inner_binder).flat_map(|binder| &binder.lifetimes);
        let new = &self.new;
        quote!(#kept for<#new #(, #others)*> #ty: #bound,)
    }

    /// The trait that the shorthand `param::Name` refers to, if only one can be meant.
    fn only_trait(&self, param: &Ident) -> Option<Path> {
        let traits = self.bounds.on(param).filter_map(|bound| match bound {
            TypeParamBound::Trait(bound) if bound.maybe.is_none() => Some(&bound.path),
            _ => None,
        });
        let mut traits = traits.filter(|path| {
            path.segments
                .last()
                .is_some_and(|last| !PLAIN_TRAITS.iter().any(|name| last.ident == name))
        });
        let (Some(mut path), None) = (traits.next().cloned(), traits.next()) else { return None };
        if let PathArguments::AngleBracketed(list) = &mut path.segments.last_mut()?.arguments {
            let is_input = |argument: &GenericArgument| {
                !matches!(argument, GenericArgument::AssocType(_) | GenericArgument::Constraint(_))
            };
            list.args = list.args.iter().filter(|argument| is_input(argument)).cloned().collect();
        }
        Some(path)
    }
}

/// Common traits that have no associated type.
const PLAIN_TRAITS: &[&str] = &[
    "Clone",
    "Copy",
    "Debug",
    "Default",
    "Display",
    "Eq",
    "Hash",
    "Ord",
    "PartialEq",
    "PartialOrd",
    "Send",
    "Sync",
    "Trace",
];

impl VisitMut for Rewrite<'_> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if *lifetime == self.bounds.brand {
            *lifetime = self.new.clone();
        }
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        if let Type::Path(TypePath { qself: None, path, .. }) = &*ty {
            if path.is_ident("Self") {
                *ty = self.target();
                return;
            }
            if let Some(param) = self.bounds.branded.iter().find(|p| mentions::starts_with(ty, p)) {
                if path.segments.len() == 1 {
                    *ty = self.parameter(param);
                    return;
                }
                let rest = path.segments.iter().skip(1);
                let Some(owner) = self.only_trait(param) else {
                    let message = format!(
                        "name the trait of this associated type: `<{param} as Trait>::{}`",
                        path.segments[1].ident
                    );
                    self.error.get_or_insert(Error::new_spanned(path, message));
                    return;
                };
                *ty = parse_quote!(<#param as #owner> #(::#rest)*);
            }
        }
        visit_mut::visit_type_mut(self, ty);
    }
}
