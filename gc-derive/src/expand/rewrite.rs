//! Restates the type and its bounds for another scope.

use super::parameters;
use crate::bounds::{Bounds, is_maybe_sized};
use crate::mentions;
use crate::parse::Item;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{
    GenericParam, Ident, Lifetime, Path, PredicateType, Type, TypeParamBound, TypePath,
    WherePredicate, parse_quote,
};

/// The traits that name a type in another scope.
#[derive(Clone, Copy)]
pub enum Rebranding {
    Rebrand,
    Pointee,
    SizedPointee,
}

impl Rebranding {
    /// The trait's path, and its associated type.
    pub fn names(self, krate: &Path) -> (TokenStream, TokenStream) {
        match self {
            Self::Rebrand => (quote!(#krate::Rebrand), quote!(At)),
            Self::Pointee => (quote!(#krate::Pointee), quote!(PointeeAt)),
            Self::SizedPointee => (quote!(#krate::__derive::SizedPointee), quote!(SizedAt)),
        }
    }
}

/// Moves syntax from the type's scope to the scope `new`.
pub struct Rewrite<'a> {
    pub item: &'a Item<'a>,
    pub bounds: &'a Bounds<'a>,
    /// Parameters that are sized in this impl, though they are declared `?Sized`.
    sized: &'a [&'a Ident],
    pub new: Lifetime,
    /// Items that the rewritten bounds refer to.
    pub helpers: Vec<TokenStream>,
    /// Each shorthand that has a helper, and what it became.
    pub shorthands: Vec<(Type, Type)>,
}

impl<'a> Rewrite<'a> {
    pub fn new(item: &'a Item<'a>, bounds: &'a Bounds<'a>, sized: &'a [&'a Ident]) -> Self {
        Self {
            item,
            bounds,
            sized,
            new: parse_quote!('__new),
            helpers: Vec::new(),
            shorthands: Vec::new(),
        }
    }

    /// The trait that rebrands a branded parameter.
    pub fn rebranding(&self, param: &Ident) -> Rebranding {
        if self.bounds.may_be_unsized(param) && !self.sized.contains(&param) {
            Rebranding::Pointee
        } else {
            Rebranding::SizedPointee
        }
    }

    pub fn parameter(&self, param: &Ident) -> Type {
        if !self.bounds.branded.contains(&param) {
            return parse_quote!(#param);
        }
        let ((rebrand, at), new) = (self.rebranding(param).names(&self.item.krate), &self.new);
        parse_quote!(<#param as #rebrand>::#at<#new>)
    }

    pub fn target(&self) -> Type {
        let (name, arguments) = (self.item.name, self.arguments());
        parse_quote!(#name<#(#arguments),*>)
    }

    pub fn arguments(&self) -> Vec<TokenStream> {
        let arguments = self.item.generics.params.iter().map(|param| match param {
            GenericParam::Lifetime(_) => self.new.to_token_stream(),
            GenericParam::Type(param) => self.parameter(&param.ident).to_token_stream(),
            GenericParam::Const(syn::ConstParam { ident, .. }) => quote!({ #ident }),
        });
        arguments.collect()
    }

    /// What makes `predicate` hold in every other scope, and for `Self` too if it `is_stated` by the
    /// user. Each ends in a comma.
    pub fn predicate(&mut self, predicate: &WherePredicate, is_stated: bool) -> TokenStream {
        // The only lifetime has no bounds.
        let WherePredicate::Type(predicate) = predicate else { return TokenStream::new() };
        predicate.bounds.iter().map(|bound| self.bound(predicate, bound, is_stated)).collect()
    }

    fn bound(
        &mut self,
        predicate: &PredicateType,
        bound: &TypeParamBound,
        is_stated: bool,
    ) -> TokenStream {
        let PredicateType { lifetimes: binder, bounded_ty, .. } = predicate;
        let original = quote!(#binder #bounded_ty: #bound,);
        let names_scope = mentions::lifetime(&original, &self.bounds.brand)
            || self.bounds.projects_from_scope(self.item, &original);
        let names_parameter = self.bounds.names_parameter(&original);
        // `Self` needs the original only if it can name the scope, and the version for every scope
        // does not cover it. With both, the compiler would try the original for the new scope.
        let is_needed = !names_scope || names_parameter && self.bounds.has_lifetime;
        let kept = (is_stated && is_needed).then_some(&original);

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
        // Binders cannot nest, so they are merged.
        let others: Vec<_> =
            binder.iter().chain(&inner_binder).flat_map(|b| &b.lifetimes).collect();
        let bound = if mentions::bound_types(&bound)
            .iter()
            .any(|ty| self.bounds.names_parameter(ty) || self.bounds.names_scope(ty))
        {
            self.helper_trait(&ty, &bound, &others)
        } else {
            self.visit_type_param_bound_mut(&mut bound);
            bound.into_token_stream()
        };
        self.visit_type_mut(&mut ty);
        let new = &self.new;
        quote!(#kept for<#new #(, #others)*> #ty: #bound,)
    }

    /// The compiler refuses `for<'new> T::At<'new>: Add<Output = T::At<'new>>`, as no input of the
    /// trait fixes `'new`. It accepts a trait that has the original bound as its supertrait.
    fn helper_trait(
        &mut self,
        ty: &Type,
        bound: &TypeParamBound,
        binder: &[&GenericParam],
    ) -> TokenStream {
        let name = format_ident!("__Bound{}", self.helpers.len());
        let (parameters, arguments) = (parameters(self.item), self.arguments());
        let names = names(self.item);
        // The bound may need the others to be well formed. One with a binder could shadow `binder`.
        let declared = self.bounds.declared.iter().filter(|p| !mentions::name(p, "for"));
        let outlives = self.item.generics.type_params().map(|param| &param.ident);
        let conditions: Vec<_> = declared
            .map(ToTokens::to_token_stream)
            .chain(outlives.map(|param| quote!(#param: #(#binder)+*)))
            .collect();
        let is_unsized =
            |param: &&Ident| mentions::is_param(ty, param) && self.bounds.may_be_unsized(param);
        let (supertrait, relaxed) = match self.bounds.branded.iter().any(is_unsized) {
            true => (quote!(#bound), quote!(?::core::marker::Sized)),
            false => (quote!(::core::marker::Sized + #bound), quote!()),
        };
        self.helpers.push(quote! {
            pub trait #name<#(#binder,)* #(#parameters),*>: #supertrait where #(#conditions,)* {}

            impl<#(#binder,)* #(#parameters,)* __Bounded: #relaxed> #name<#(#binder,)* #(#names),*> for __Bounded
            where
                __Bounded: #bound,
                #(#conditions,)*
            {
            }
        });
        quote!(#name<#(#binder,)* #(#arguments),*>)
    }
}

/// The type's parameters as its arguments.
pub fn names(item: &Item) -> Vec<TokenStream> {
    let name = |param: &GenericParam| match param {
        GenericParam::Lifetime(param) => param.lifetime.to_token_stream(),
        GenericParam::Type(syn::TypeParam { ident, .. })
        | GenericParam::Const(syn::ConstParam { ident, .. }) => ident.to_token_stream(),
    };
    item.generics.params.iter().map(name).collect()
}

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
            if let Some(param) = self.bounds.branded.iter().find(|p| path.is_ident(**p)) {
                *ty = self.parameter(param);
                return;
            }
            let mut params = self.item.generics.type_params().map(|param| &param.ident);
            if let Some(param) = params.find(|param| mentions::starts_with(ty, param))
                && (self.bounds.branded.contains(&param)
                    || path.segments.iter().all(|segment| segment.arguments.is_none())
                        && self.bounds.projects_from_scope(self.item, ty))
            {
                *ty = self.shorthand(param, path);
                return;
            }
        }
        visit_mut::visit_type_mut(self, ty);
    }
}
