//! Decides which parameters can hold pointers, and what the impls ask of them.

use crate::mentions;
use crate::parse::Item;
use crate::uses::{Place, Use, uses};
use quote::ToTokens;
use syn::visit::Visit;
use syn::{
    BoundLifetimes, Ident, Lifetime, PredicateType, TraitBound, Type, TypeParamBound,
    WherePredicate, parse_quote,
};

/// Traits of std that have associated types. They describe values, so a parameter that is bounded
/// by one is no marker.
const VALUE_TRAITS: &[&str] = &[
    "Add",
    "Deref",
    "DerefMut",
    "Div",
    "DoubleEndedIterator",
    "ExactSizeIterator",
    "Future",
    "Index",
    "IndexMut",
    "IntoIterator",
    "Iterator",
    "Mul",
    "Neg",
    "Sub",
    "ToOwned",
];

pub struct Bounds<'a> {
    /// The lifetime of the scope: the type's own, or a new one if it has none.
    pub brand: Lifetime,
    pub has_lifetime: bool,
    /// The type parameters that must implement `Trace`, and are rebranded with the type.
    pub branded: Vec<&'a Ident>,
    /// The parameters of which no value is stored. They need no `Trace`, and so they must never be
    /// rebranded: nothing says that their lifetimes are the scope's. All the rest are `'static`.
    pub markers: Vec<&'a Ident>,
    /// What the type's definition asks, with inline bounds written as predicates.
    pub declared: Vec<WherePredicate>,
    /// What `Trace` asks besides, other than that the branded parameters implement it.
    pub added: Vec<WherePredicate>,
    /// What the traced fields ask, if `bound` was not given.
    pub inferred: Vec<WherePredicate>,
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
        let (branded, markers, inferred) = Default::default();
        let mut this = Self { brand, has_lifetime, branded, markers, declared, added, inferred };

        let uses = uses(item);
        for param in item.generics.type_params().map(|param| &param.ident) {
            let wants_brand =
                item.bound.is_none() || this.on(param).any(|b| mentions::lifetime(b, &this.brand));
            let is_marker = item.bound.is_none() && this.is_marker(item, param, &uses);
            let is_skipped =
                uses.iter().any(|it| it.param == param && it.is_skipped && !it.is_projection());
            let is_hasher = uses.iter().any(|it| {
                it.param == param && matches!(it.place, Place::Hasher) && !it.is_projection()
            });
            let is_static = is_hasher || this.on(param).any(implies_static);
            if !wants_brand || is_static || is_marker && is_skipped {
                this.added.push(parse_quote!(#param: 'static));
            } else if is_marker {
                this.markers.push(param);
            } else {
                this.branded.push(param);
            }
        }
        if item.bound.is_none() {
            this.infer_from_fields(item, &uses);
        }
        this
    }

    /// Whether the fields use `param` only in `PhantomData` and through its associated types, and
    /// no bound ties it to the scope or to a parameter that may be rebranded.
    fn is_marker(&self, item: &Item, param: &Ident, uses: &[Use]) -> bool {
        let is_stored = |it: &Use| !it.is_projection() && !matches!(it.place, Place::Phantom);
        let stores = |param: &Ident| uses.iter().any(|it| it.param == param && is_stored(it));
        let is_value_bound = |bound| {
            mentions::lifetime(bound, &self.brand)
                || ["Trace", "Rebrand", "Pointee"]
                    .iter()
                    .chain(VALUE_TRAITS)
                    .any(|name| mentions::name(bound, name))
        };
        let names = |predicate, param: &Ident| mentions::name(predicate, &param.to_string());
        let others = item.generics.type_params().map(|other| &other.ident);
        let is_tied = others
            .filter(|other| *other != param && !self.on(other).any(implies_static))
            .any(|other| self.declared.iter().any(|it| names(it, param) && names(it, other)));
        // What a macro does with the parameter is unknown.
        let is_hidden = item
            .fields()
            .any(|field| mentions::in_macro(field.ty, |it| mentions::name(it, &param.to_string())));
        !(stores(param) || is_tied || is_hidden || self.on(param).any(is_value_bound))
    }

    /// Bounds what the traced fields hold, other than the branded parameters.
    ///
    /// A bound on a whole type is exact, but it sends the compiler round in circles if that type
    /// leads back to this one. So it is kept for a parameter that shows its part nowhere else, and
    /// so is the presumption that an unknown type is a container.
    fn infer_from_fields(&mut self, item: &Item, uses: &[Use]) {
        let is_shown = |it: &Use| {
            let mut plain = uses.iter().filter(|other| match other.place {
                Place::Within(_) => other.is_skipped,
                Place::Presumed => other.is_skipped || !matches!(it.place, Place::Presumed),
                _ => true,
            });
            plain.any(|other| match it.is_projection() {
                true => mentions::same(other.ty, it.ty),
                false => other.param == it.param,
            })
        };
        for it in uses.iter().filter(|it| !it.is_skipped) {
            let ty = match it.place {
                _ if !it.is_projection() && self.branded.contains(&it.param) => continue,
                Place::Hasher if it.is_projection() => {
                    let hasher = it.ty;
                    self.inferred.push(parse_quote!(#hasher: 'static));
                    continue;
                }
                Place::Held => it.ty,
                Place::Presumed if !is_shown(it) => it.ty,
                Place::Within(outer) if !self.can_be_restated(outer) => continue,
                Place::Within(outer) if !is_shown(it) && !self.is_traced(it.ty) => outer,
                _ => continue,
            };
            if self.is_traced(ty) {
                continue;
            }
            let (krate, brand) = (&item.krate, &self.brand);
            let is_scoped = self.names_scope(ty)
                || self.projects_from_scope(item, ty)
                || self.on(ty).any(|b| mentions::lifetime(b, brand))
                || self.names_parameter(ty)
                || self.markers.contains(&it.param);
            self.inferred.push(match is_scoped {
                true => parse_quote!(#ty: #krate::Trace<#brand>),
                false => parse_quote!(for<'__any> #ty: #krate::Trace<'__any>),
            });
        }
    }

    /// Whether `ty` can be written for another scope. What is given to a macro cannot be rewritten.
    fn can_be_restated(&self, ty: &Type) -> bool {
        !mentions::in_macro(ty, |it| {
            mentions::lifetime(it, &self.brand) || self.names_parameter(it)
        })
    }

    /// Whether `ty` has a `Trace` bound. A second one that differed in its lifetime would be ambiguous.
    fn is_traced(&self, ty: &Type) -> bool {
        self.on(ty).any(|bound| mentions::name(bound, "Trace"))
    }

    /// What the type's definition and its options ask.
    pub fn stated(&self) -> impl Iterator<Item = &WherePredicate> {
        self.declared.iter().chain(&self.added)
    }

    pub fn predicates(&self) -> impl Iterator<Item = &WherePredicate> {
        self.stated().chain(&self.inferred)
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
            _ if item.is_unsized => true,
            Type::Slice(_) | Type::TraitObject(_) => true,
            Type::Path(ty) => {
                ty.path.get_ident().is_some_and(|name| name == "str" || self.may_be_unsized(name))
            }
            _ => false,
        }
    }

    /// The parameters that decide whether a struct with an unsized tail is sized.
    pub fn tail_parameters(&self, item: &Item<'a>) -> Vec<&'a Ident> {
        let is_in_tail = |param: &Ident| {
            item.fields().last().is_some_and(|last| match mentions::peel(last.ty) {
                Type::Path(tail) => mentions::name(tail, &param.to_string()),
                _ => false,
            })
        };
        let params = item.generics.type_params().map(|param| &param.ident);
        params.filter(|param| self.may_be_unsized(param) && is_in_tail(param)).collect()
    }

    /// If not, the type is `'static`.
    pub fn can_hold_pointers(&self) -> bool {
        self.has_lifetime || !self.branded.is_empty() || !self.markers.is_empty()
    }

    /// Whether `syntax` names a branded parameter, or may do so through `Self`.
    pub fn names_parameter(&self, syntax: &impl ToTokens) -> bool {
        mentions::name(syntax, "Self")
            || self.branded.iter().any(|param| mentions::name(syntax, &param.to_string()))
    }

    /// Whether `syntax` has a shorthand such as `L::Value`, where a bound on `L` names the scope.
    pub fn projects_from_scope(&self, item: &Item, syntax: &impl ToTokens) -> bool {
        item.generics.type_params().map(|param| &param.ident).any(|param| {
            mentions::shorthand(syntax, param)
                && self.on(param).any(|bound| mentions::lifetime(bound, &self.brand))
        })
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
