//! Reads the type and its `#[trace(..)]` options.

use crate::mentions;
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::punctuated::Punctuated;
use syn::{
    Attribute, Data, DeriveInput, Error, Expr, Fields, Generics, Ident, LitStr, Member, Path,
    Result, Token, Type, WherePredicate, parse_quote,
};

/// The type that `Trace` is derived for.
pub struct Item<'a> {
    pub name: &'a Ident,
    pub generics: &'a Generics,
    /// A struct has one variant.
    pub variants: Vec<Variant<'a>>,
    pub is_struct: bool,
    pub is_packed: bool,
    /// Whether `#[trace(unsized)]` was given.
    pub is_unsized: bool,
    /// The path of the `chromagc` crate.
    pub krate: Path,
    /// The predicates of `#[trace(bound = ..)]`, if it was given.
    pub bound: Option<Vec<WherePredicate>>,
}

pub struct Variant<'a> {
    /// `Self` or `Self::Name`.
    pub path: TokenStream,
    pub fields: Vec<Field<'a>>,
}

pub struct Field<'a> {
    pub member: Member,
    /// What heap inspection calls the field: `next`, `0` or `Pair.0`.
    pub label: String,
    pub ty: &'a Type,
    /// The field is not traced: it has `skip`, or `owns`, which implies that.
    pub skip: bool,
    /// The function of `#[trace(owns = ..)]`.
    pub owns: Option<Expr>,
}

impl<'a> Item<'a> {
    pub fn new(input: &'a DeriveInput) -> Result<Self> {
        let variants = match &input.data {
            Data::Struct(data) => vec![Variant::new(None, &data.fields)?],
            Data::Enum(data) => {
                data.variants.iter().map(Variant::of_enum).collect::<Result<_>>()?
            }
            Data::Union(data) => {
                let message = "a union cannot be traced, because nothing says which field it \
                               holds: use an enum";
                return Err(Error::new(data.union_token.span, message));
            }
        };
        let (mut krate, mut bound, mut is_unsized) = (None, None::<Vec<_>>, false);
        for_each_option(&input.attrs, |option| {
            if option.path.is_ident("crate") {
                match krate.replace(parse_crate(&option)?) {
                    Some(_) => Err(option.error("`crate` is given twice: remove one")),
                    None => Ok(()),
                }
            } else if option.path.is_ident("bound") {
                bound.get_or_insert_default().extend(parse_bound(&option)?);
                Ok(())
            } else if option.path.is_ident("unsized") {
                is_unsized = true;
                Ok(())
            } else {
                Err(misplaced(&option))
            }
        })?;
        Ok(Self {
            name: &input.ident,
            generics: &input.generics,
            variants,
            is_struct: matches!(input.data, Data::Struct(_)),
            is_packed: input.attrs.iter().any(is_repr_packed),
            is_unsized,
            krate: krate.unwrap_or_else(|| parse_quote!(::chromagc)),
            bound,
        })
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field<'a>> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }
}

impl<'a> Field<'a> {
    /// The function pointer that the field is written as, bare or in an `Option`. Impls cannot cover
    /// every signature, so the derive vouches for these itself.
    pub fn function(&self) -> Option<&'a Type> {
        let optional =
            mentions::arguments_of(self.ty, &["Option"]).and_then(|it| it.first().copied());
        Some(optional.unwrap_or(self.ty)).filter(|ty| mentions::is_function(ty))
    }
}

impl<'a> Variant<'a> {
    fn of_enum(variant: &'a syn::Variant) -> Result<Self> {
        for_each_option(&variant.attrs, |option| Err(misplaced(&option)))?;
        Self::new(Some(&variant.ident), &variant.fields)
    }

    fn new(name: Option<&Ident>, fields: &'a Fields) -> Result<Self> {
        let prefix = name.map(|name| format!("{}.", name.unraw())).unwrap_or_default();
        let fields = fields.iter().zip(fields.members()).map(|(field, member)| {
            let label = match &member {
                Member::Named(name) => format!("{prefix}{}", name.unraw()),
                Member::Unnamed(position) => format!("{prefix}{}", position.index),
            };
            let (skip, owns) = parse_field_options(&field.attrs)?;
            Ok(Field { member, label, ty: &field.ty, skip, owns })
        });
        let path = name.map_or_else(|| quote!(Self), |name| quote!(Self::#name));
        Ok(Self { path, fields: fields.collect::<Result<_>>()? })
    }
}

fn for_each_option(
    attributes: &[Attribute],
    mut read: impl FnMut(ParseNestedMeta) -> Result<()>,
) -> Result<()> {
    let mut ours = attributes.iter().filter(|attribute| attribute.path().is_ident("trace"));
    ours.try_for_each(|attribute| attribute.parse_nested_meta(&mut read))
}

fn misplaced(option: &ParseNestedMeta) -> Error {
    let message = if option.path.is_ident("skip") {
        "`skip` goes on a field: put `#[trace(skip)]` on each field that is not to be traced"
    } else if option.path.is_ident("owns") {
        "`owns` goes on a field: put `#[trace(owns = function)]` on each field that owns memory"
    } else if ["bound", "crate", "unsized"].iter().any(|name| option.path.is_ident(name)) {
        "this option goes on the type: move it below `#[derive(Trace)]`"
    } else {
        "unknown option: a field takes `skip` and `owns = function`, and the type takes `bound = \"..\"`, `crate = path` and `unsized`"
    };
    Error::new_spanned(&option.path, message)
}

fn parse_field_options(attributes: &[Attribute]) -> Result<(bool, Option<Expr>)> {
    let (mut skip, mut owns) = (false, None);
    for_each_option(attributes, |option| {
        if option.path.is_ident("owns") {
            return match owns.replace(parse_owns(&option)?) {
                Some(_) => Err(option.error("`owns` is given twice: remove one")),
                None => Ok(()),
            };
        }
        if !option.path.is_ident("skip") {
            return Err(misplaced(&option));
        }
        if !option.input.is_empty() && !option.input.peek(Token![,]) {
            return Err(option.error("`skip` takes no value: write `#[trace(skip)]`"));
        }
        skip = true;
        Ok(())
    })?;
    Ok((skip || owns.is_some(), owns))
}

/// A path or a closure. Tracing evaluates the expression before it takes its precautions, and
/// evaluating one of these runs no code.
fn parse_owns(option: &ParseNestedMeta) -> Result<Expr> {
    let message = "`owns` takes a path or a closure, with no quotes: write `owns = Type::bytes` or \
                   `owns = |field| field.bytes()`";
    let mut function = option.value().map_err(|_| option.error(message))?.parse()?;
    // An expression that comes from a macro's argument is in an invisible group.
    while let Expr::Group(group) = function {
        function = *group.expr;
    }
    match function {
        Expr::Path(_) | Expr::Closure(_) => Ok(function),
        _ => Err(Error::new_spanned(function, message)),
    }
}

/// A path with no generic arguments, quoted or not.
fn parse_crate(option: &ParseNestedMeta) -> Result<Path> {
    let value = option.value().map_err(|_| option.error("write `crate = path::to::chromagc`"))?;
    match value.parse::<Option<LitStr>>()? {
        Some(text) => text.parse_with(Path::parse_mod_style),
        None => Path::parse_mod_style(value),
    }
}

/// Any number of predicates in quotes, or one without.
fn parse_bound(option: &ParseNestedMeta) -> Result<Punctuated<WherePredicate, Token![,]>> {
    let value = option.value().map_err(|_| option.error("write `bound = \"T: Trace<'gc>\"`"))?;
    match value.parse::<Option<LitStr>>()? {
        Some(text) => text.parse_with(Punctuated::parse_terminated),
        None => Ok(Punctuated::from_iter([value.parse::<WherePredicate>()?])),
    }
}

fn is_repr_packed(attribute: &Attribute) -> bool {
    let is_packed = |token| matches!(token, TokenTree::Ident(word) if word == "packed");
    attribute.path().is_ident("repr")
        && attribute
            .meta
            .require_list()
            .is_ok_and(|list| list.tokens.clone().into_iter().any(is_packed))
}
