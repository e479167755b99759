//! Questions about how a type or a bound is written. The answers choose bounds and messages;
//! a wrong one can reject a program, but never admit one.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::{
    GenericArgument, Ident, Lifetime, Macro, PathArguments, ReturnType, Type, TypeParamBound,
    TypePath,
};

/// Types that are `Trace` only if their type arguments are, but for a hasher.
const CONTAINERS: &[&str] = &[
    "BTreeMap",
    "BTreeSet",
    "BinaryHeap",
    "Box",
    "Gc",
    "GcLock",
    "HashMap",
    "HashSet",
    "IndexMap",
    "IndexSet",
    "Link",
    "LinkedList",
    "Option",
    "Result",
    "Vec",
    "VecDeque",
];

/// More of them, which count only with a scope as their first argument: std has a `Weak` too.
const SCOPED_CONTAINERS: &[&str] =
    &["ById", "Ephemeron", "GcMap", "GcVec", "Soft", "Weak", "WeakMap"];

/// The containers whose hasher is not traced, each with its position among the type arguments.
const HASHED: &[(&str, usize)] =
    &[("GcMap", 2), ("HashMap", 2), ("HashSet", 1), ("IndexMap", 2), ("IndexSet", 1)];

/// The ABIs besides Rust's own whose function pointers are `Trace`.
const ABIS: &[&str] = &["C", "C-unwind", "system"];

/// Whether `syntax` names `lifetime`.
pub fn lifetime(syntax: &impl ToTokens, lifetime: &Lifetime) -> bool {
    any_word(syntax.to_token_stream(), &|word, is_lifetime| is_lifetime && *word == lifetime.ident)
}

/// Whether `syntax` has the identifier `name`.
pub fn name(syntax: &impl ToTokens, name: &str) -> bool {
    any_word(syntax.to_token_stream(), &|word, is_lifetime| !is_lifetime && word == name)
}

/// Whether a macro in `ty` is given tokens that are `wanted`.
pub fn in_macro(ty: &Type, wanted: impl Fn(&TokenStream) -> bool) -> bool {
    struct Search<F>(F, bool);
    impl<F: Fn(&TokenStream) -> bool> Visit<'_> for Search<F> {
        fn visit_macro(&mut self, call: &Macro) {
            self.1 |= self.0(&call.tokens);
        }
    }
    let mut search = Search(wanted, false);
    search.visit_type(ty);
    search.1
}

/// Whether `syntax` has `param::`.
pub fn shorthand(syntax: &impl ToTokens, param: &Ident) -> bool {
    let tokens: Vec<_> = syntax.to_token_stream().into_iter().collect();
    let is_colon =
        |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ':');
    tokens.iter().enumerate().any(|(position, token)| match token {
        TokenTree::Ident(word) => {
            word == param
                && tokens
                    .get(position + 1..position + 3)
                    .is_some_and(|next| next.iter().all(is_colon))
        }
        TokenTree::Group(group) => shorthand(&group.stream(), param),
        _ => false,
    })
}

fn any_word(tokens: TokenStream, wanted: &impl Fn(&Ident, bool) -> bool) -> bool {
    let mut after_tick = false;
    tokens.into_iter().any(|token| {
        let is_tick = matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '\'');
        let is_lifetime = std::mem::replace(&mut after_tick, is_tick);
        match token {
            TokenTree::Ident(word) => wanted(&word, is_lifetime),
            TokenTree::Group(group) => any_word(group.stream(), wanted),
            _ => false,
        }
    })
}

/// `ty` without the parentheses, visible or not, around it.
pub fn peel(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => peel(&group.elem),
        Type::Paren(paren) => peel(&paren.elem),
        _ => ty,
    }
}

/// Whether `ty` is just the parameter `param`.
pub fn is_param(ty: &Type, param: &Ident) -> bool {
    matches!(peel(ty), Type::Path(TypePath { qself: None, path, .. }) if path.is_ident(param))
}

/// Whether `ty` is the parameter `param` or one of its associated types.
pub fn starts_with(ty: &Type, param: &Ident) -> bool {
    match peel(ty) {
        Type::Path(TypePath { qself: Some(qself), .. }) => starts_with(&qself.ty, param),
        Type::Path(TypePath { path, .. }) => {
            path.leading_colon.is_none() && path.segments[0].ident == *param
        }
        _ => false,
    }
}

/// What a field of type `ty` holds, looking through tuples, arrays and well-known containers.
pub fn contents(ty: &Type) -> Vec<&Type> {
    layers(ty).into_iter().filter(|layer| elements(layer).is_none()).collect()
}

/// The [`contents`] of `ty`, and every container on the way to them.
pub fn layers(ty: &Type) -> Vec<&Type> {
    let ty = peel(ty);
    [ty].into_iter().chain(elements(ty).into_iter().flatten().flat_map(layers)).collect()
}

/// The hashers of the containers among the [`layers`] of `ty`.
pub fn hashers(ty: &Type) -> Vec<&Type> {
    layers(ty)
        .into_iter()
        .filter_map(|layer| parts(layer)?.get(hasher_position(layer)?).copied())
        .collect()
}

fn hasher_position(ty: &Type) -> Option<usize> {
    let (name, _) = last_segment(ty)?;
    HASHED.iter().find(|(hashed, _)| name == hashed).map(|&(_, position)| position)
}

/// The [`parts`] that are traced.
fn elements(ty: &Type) -> Option<Vec<&Type>> {
    let mut parts = parts(ty)?;
    parts.truncate(hasher_position(ty).unwrap_or(usize::MAX));
    Some(parts)
}

/// The types that a tuple, an array or a well-known container is made of.
fn parts(ty: &Type) -> Option<Vec<&Type>> {
    match ty {
        Type::Array(array) => Some(vec![&array.elem]),
        Type::Slice(slice) => Some(vec![&slice.elem]),
        Type::Tuple(tuple) => Some(tuple.elems.iter().collect()),
        other if first_lifetime(other).is_some() => {
            arguments_of(other, CONTAINERS).or_else(|| arguments_of(other, SCOPED_CONTAINERS))
        }
        other => arguments_of(other, CONTAINERS),
    }
}

/// The lifetime of a type that is written as `Name<'a, ..>`.
pub fn first_lifetime(ty: &Type) -> Option<&Lifetime> {
    match last_segment(ty).and_then(|(_, arguments)| arguments.first().copied()) {
        Some(GenericArgument::Lifetime(first)) => Some(first),
        _ => None,
    }
}

/// The type arguments of `ty`, if it has one of `names`.
pub fn arguments_of<'a>(ty: &'a Type, names: &[&str]) -> Option<Vec<&'a Type>> {
    let (name, _) = last_segment(ty)?;
    names.iter().any(|wanted| name == wanted).then(|| arguments(ty))
}

/// The type arguments of `ty`, whatever its name.
pub fn arguments(ty: &Type) -> Vec<&Type> {
    let all = last_segment(ty).into_iter().flat_map(|(_, arguments)| arguments);
    let types = all.filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    types.collect()
}

fn last_segment(ty: &Type) -> Option<(&Ident, Vec<&GenericArgument>)> {
    let Type::Path(TypePath { qself: None, path, .. }) = peel(ty) else { return None };
    let last = path.segments.last()?;
    let PathArguments::AngleBracketed(list) = &last.arguments else { return None };
    Some((&last.ident, list.args.iter().collect()))
}

/// Whether `ty` is written as a function pointer.
pub fn is_function(ty: &Type) -> bool {
    matches!(peel(ty), Type::FnPtr(_))
}

/// Whether `long` is `<T as Trait>::Name` and `short` is `T::Name`.
pub fn qualifies(long: &Type, short: &Type) -> bool {
    let Type::Path(TypePath { qself: Some(qself), path, .. }) = peel(long) else { return false };
    let (param, name) = (&qself.ty, path.segments.last());
    same(&quote!(#param::#name), short)
}

/// Whether `ty` is a function pointer that `Trace` has no impl for, as far as its spelling shows.
pub fn is_exotic_function(ty: &Type) -> bool {
    let Type::FnPtr(function) = peel(ty) else { return false };
    let abi = function.abi.as_ref().and_then(|abi| abi.name.as_ref());
    let is_plain = function.unsafety.is_none() && function.abi.is_none();
    let borrows = function.inputs.iter().any(
        |input| matches!(peel(&input.ty), Type::Reference(borrow) if borrow.lifetime.is_none()),
    );
    function.lifetimes.is_some()
        || function.variadic.is_some()
        || abi.is_some_and(|abi| !ABIS.contains(&&*abi.value()))
        || borrows && !is_plain
}

/// Whether `ty` is written as `dyn Fn(..)`, or with `FnMut` or `FnOnce`.
pub fn is_closure(ty: &Type) -> bool {
    let is_call = |bound: &TypeParamBound| {
        let TypeParamBound::Trait(bound) = bound else { return false };
        bound
            .path
            .segments
            .last()
            .is_some_and(|last| matches!(last.arguments, PathArguments::Parenthesized(_)))
    };
    matches!(peel(ty), Type::TraitObject(object) if object.bounds.iter().any(is_call))
}

/// Whether `a` and `b` are spelled alike.
pub fn same(a: &impl ToTokens, b: &impl ToTokens) -> bool {
    a.to_token_stream().to_string() == b.to_token_stream().to_string()
}

/// The types that `bound` equates with associated types: `U` in `Add<Output = U>` or `Fn() -> U`.
pub fn bound_types(bound: &TypeParamBound) -> Vec<&Type> {
    let TypeParamBound::Trait(bound) = bound else { return Vec::new() };
    match bound.path.segments.last().map(|last| &last.arguments) {
        Some(PathArguments::AngleBracketed(list)) => {
            let types = list.args.iter().filter_map(|argument| match argument {
                GenericArgument::AssocType(binding) => Some(&binding.ty),
                _ => None,
            });
            types.collect()
        }
        Some(PathArguments::Parenthesized(signature)) => match &signature.output {
            ReturnType::Type(_, output) => vec![output],
            ReturnType::Default => Vec::new(),
        },
        _ => Vec::new(),
    }
}
