//! Restates a shorthand such as `T::Item` for another scope, where `T` is no longer a parameter.

use super::parameters;
use super::rewrite::{Rewrite, names};
use crate::mentions;
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{
    GenericArgument, Ident, Path, PathArguments, PredicateType, Type, TypeParamBound,
    WherePredicate, parse_quote,
};

impl Rewrite<'_> {
    /// `path`, which starts with `param::`, in the new scope.
    pub fn shorthand(&mut self, param: &Ident, path: &Path) -> Type {
        // A parameter that is not rebranded comes here for a bound that names the scope, though the
        // associated type may be a supertrait's.
        let Some(owner) = self.only_trait(param).filter(|_| self.bounds.branded.contains(&param))
        else {
            return self.through_helper(&parse_quote!(#path));
        };
        let rest = path.segments.iter().skip(1);
        let mut qualified = parse_quote!(<#param as #owner> #(::#rest)*);
        self.visit_type_mut(&mut qualified);
        qualified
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

    /// Only the compiler knows which trait is meant. So the shorthand stays as it is, in an impl that
    /// is given the new arguments. This is the last resort, as such a type cannot be projected further.
    fn through_helper(&mut self, shorthand: &Type) -> Type {
        // Two bounds on one type are ambiguous unless the type is spelled alike in both.
        let mut bounded = self.bounds.predicates().filter_map(bounded_type);
        if let Some(mut qualified) = bounded.find(|it| mentions::qualifies(it, shorthand)).cloned()
        {
            self.visit_type_mut(&mut qualified);
            return qualified;
        }
        if let Some((_, known)) =
            self.shorthands.iter().find(|(it, _)| mentions::same(it, shorthand))
        {
            return known.clone();
        }
        let helper = format_ident!("__Projection{}", self.helpers.len());
        let (mut parameters, mut names, mut arguments) =
            (parameters(self.item), names(self.item), self.arguments());
        // Any other bound could need this very projection.
        let params: Vec<_> = self.item.generics.type_params().map(|param| &param.ident).collect();
        let mut conditions = Vec::new();
        for predicate in self.bounds.stated() {
            if let WherePredicate::Type(PredicateType { lifetimes, bounded_ty, bounds, .. }) =
                predicate
                && params.iter().any(|param| mentions::is_param(bounded_ty, param))
            {
                let plain = bounds.iter().filter(|bound| {
                    !mentions::name(bound, "Self")
                        && !params.iter().any(|it| mentions::shorthand(bound, it))
                });
                conditions.extend(plain.map(|bound| quote!(#lifetimes #bounded_ty: #bound)));
            }
        }
        if !self.bounds.has_lifetime {
            parameters.insert(0, self.bounds.brand.to_token_stream());
            names.insert(0, self.bounds.brand.to_token_stream());
            arguments.insert(0, self.new.to_token_stream());
        }
        self.helpers.push(quote! {
            trait #helper<#(#parameters),*> where #(#params: ?::core::marker::Sized,)* {
                type Type: ?::core::marker::Sized;
            }

            impl<#(#parameters),*> #helper<#(#names),*> for () where #(#conditions,)* {
                type Type = #shorthand;
            }
        });
        let rewritten: Type = parse_quote!(<() as #helper<#(#arguments),*>>::Type);
        self.shorthands.push((shorthand.clone(), rewritten.clone()));
        rewritten
    }
}

fn bounded_type(predicate: &WherePredicate) -> Option<&Type> {
    match predicate {
        WherePredicate::Type(predicate) => Some(&predicate.bounded_ty),
        _ => None,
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
