//! Decides which parameters can hold pointers, and what the impls ask of them.

use crate::mentions;
use crate::parse::Item;
use quote::ToTokens;
use syn::visit::Visit;
use syn::{
    BoundLifetimes, Ident, Lifetime, PredicateType, TraitBound, Type, TypeParamBound,
    WherePredicate, parse_quote,
};

pub struct Bounds<'a> {
    /// The lifetime of the scope: the type's own, or a new one if it has none.
    pub brand: Lifetime,
    pub has_lifetime: bool,
    /// The type parameters that can hold pointers. All the others are `'static`.
    pub branded: Vec<&'a Ident>,
    /// What the type's definition asks, with inline bounds written as predicates.
    pub declared: Vec<WherePredicate>,
    /// What `Trace` asks besides, other than that the branded parameters implement it.
    pub added: Vec<WherePredicate>,
}

impl<'a> Bounds<'a> {
    pub fn new(item: &Item<'a>) -> Self {
        let inline = item.generics.type_params().filter(|param| !param.bounds.is_empty());
        let inline =
            inline.map(|syn::TypeParam { ident, bounds, .. }| parse_quote!(#ident: #bounds));
        let written = item.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let declared: Vec<_> = inline.chain(written.cloned()).collect();
        let added = item.bound.clone().unwrap_or_default();

        let own = item.generics.lifetimes().next().map(|param| param.lifetime.clone());
        let has_lifetime = own.is_some();
        let brand = own.unwrap_or_else(|| unused_brand(declared.iter().chain(&added)));
        let mut this = Self { brand, has_lifetime, branded: Vec::new(), declared, added };

        for param in item.generics.type_params().map(|param| &param.ident) {
            let wants_brand =
                item.bound.is_none() || this.on(param).any(|b| mentions::lifetime(b, &this.brand));
            if wants_brand && !this.on(param).any(implies_static) {
                this.branded.push(param);
            } else {
                this.added.push(parse_quote!(#param: 'static));
            }
        }
        if item.bound.is_none() {
            this.infer_from_fields(item);
        }
        this
    }

    /// Bounds the `'static` parameters and the associated types that traced fields hold. A bound on
    /// a whole field would send the compiler round in circles on a recursive type.
    fn infer_from_fields(&mut self, item: &Item) {
        let (krate, brand) = (&item.krate, &self.brand);
        let traced = item.fields().filter(|field| !field.skip);
        for ty in traced.flat_map(|field| mentions::contents(field.ty)) {
            // Two `Trace` bounds that differ in their lifetimes would be ambiguous.
            let is_bounded = self.branded.iter().any(|param| mentions::is_param(ty, param))
                || self.on(ty).any(|b| mentions::lifetime(b, brand) || mentions::name(b, "Trace"));
            if is_bounded
                || !item.generics.type_params().any(|p| mentions::starts_with(ty, &p.ident))
            {
                continue;
            }
            self.added.push(if self.names_scope(ty) || self.names_parameter(ty) {
                parse_quote!(#ty: #krate::Trace<#brand>)
            } else {
                parse_quote!(for<'__any> #ty: #krate::Trace<'__any>)
            });
        }
    }

    pub fn predicates(&self) -> impl Iterator<Item = &WherePredicate> {
        self.declared.iter().chain(&self.added)
    }

    /// Every bound on the type that is spelled as `ty` is.
    pub fn on(&self, ty: &impl ToTokens) -> impl Iterator<Item = &TypeParamBound> {
        let spelling = ty.to_token_stream().to_string();
        let bounds = self.predicates().filter_map(move |predicate| match predicate {
            WherePredicate::Type(PredicateType { bounded_ty, bounds, .. }) => {
                (bounded_ty.to_token_stream().to_string() == spelling).then_some(bounds)
            }
            _ => None,
        });
        bounds.flatten()
    }

    pub fn may_be_unsized(&self, param: &Ident) -> bool {
        self.on(param).any(is_maybe_sized)
    }

    /// Whether the type is a struct that ends in a field of no fixed size.
    pub fn has_unsized_tail(&self, item: &Item) -> bool {
        let Some(last) = item.fields().last().filter(|_| item.is_struct) else { return false };
        match mentions::peel(last.ty) {
            Type::Slice(_) | Type::TraitObject(_) => true,
            Type::Path(ty) => {
                ty.path.get_ident().is_some_and(|name| name == "str" || self.may_be_unsized(name))
            }
            _ => false,
        }
    }

    /// If not, the type is `'static`.
    pub fn can_hold_pointers(&self) -> bool {
        self.has_lifetime || !self.branded.is_empty()
    }

    /// Whether `syntax` names a branded parameter, or may do so through `Self`.
    pub fn names_parameter(&self, syntax: &impl ToTokens) -> bool {
        mentions::name(syntax, "Self")
            || self.branded.iter().any(|param| mentions::name(syntax, &param.to_string()))
    }

    /// Whether a field's type names the scope's lifetime, itself or through `Self`. In a type with
    /// no lifetime, a `'gc` can only be that of a `for<'gc>`.
    pub fn names_scope(&self, ty: &Type) -> bool {
        self.has_lifetime && (mentions::lifetime(ty, &self.brand) || mentions::name(ty, "Self"))
    }
}

pub fn is_maybe_sized(bound: &TypeParamBound) -> bool {
    matches!(bound, TypeParamBound::Trait(TraitBound { maybe: Some(_), .. }))
}

/// `'static` itself, or `for<'any> Trace<'any>`.
fn implies_static(bound: &TypeParamBound) -> bool {
    match bound {
        TypeParamBound::Lifetime(lifetime) => lifetime.ident == "static",
        TypeParamBound::Trait(TraitBound { lifetimes: Some(_), path, .. }) => {
            path.segments.last().is_some_and(|last| last.ident == "Trace")
        }
        _ => false,
    }
}

/// `'gc`, unless a `for<'gc>` would shadow it.
fn unused_brand<'a>(predicates: impl Iterator<Item = &'a WherePredicate>) -> Lifetime {
    struct Brand(Lifetime);
    impl Visit<'_> for Brand {
        fn visit_bound_lifetimes(&mut self, binder: &BoundLifetimes) {
            if mentions::lifetime(binder, &self.0) {
                self.0 = parse_quote!('__gc);
            }
        }
    }
    let mut brand = Brand(parse_quote!('gc));
    predicates.for_each(|predicate| brand.visit_where_predicate(predicate));
    brand.0
}
