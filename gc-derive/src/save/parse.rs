//! Reads the type, its `#[save(..)]` options, and as much of `#[serde(..)]` as matters here.

use crate::mentions;
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{
    Attribute, Data, DeriveInput, Error, Fields, GenericParam, Ident, LitStr, Member, Meta, Path,
    Result, Token, WherePredicate,
};

/// The options of serde that keep their meaning on a copy of the type.
const ON_TYPE: &[&str] = &[
    "rename",
    "rename_all",
    "rename_all_fields",
    "deny_unknown_fields",
    "tag",
    "content",
    "untagged",
    "transparent",
    "expecting",
];
const ON_VARIANT: &[&str] = &["rename", "rename_all", "alias", "skip", "other", "untagged"];
const ON_POINTERS: &[&str] = &["rename", "alias", "default", "flatten", "skip"];

pub struct Item<'a> {
    pub input: &'a DeriveInput,
    /// The path of the `chromagc` crate.
    pub krate: Path,
    pub options: Vec<Meta>,
    /// A struct has one variant. A type with no parameter has none, since it is not taken apart.
    pub variants: Vec<Variant<'a>>,
    /// Whether `#[save(local)]` was given.
    pub is_local: bool,
    /// The predicates of `#[save(bound = ..)]`.
    pub bound: Vec<WherePredicate>,
}

pub struct Variant<'a> {
    /// `None` in a struct.
    pub name: Option<&'a Ident>,
    pub options: Vec<Meta>,
    pub shape: &'a Fields,
    pub fields: Vec<Field>,
}

impl Variant<'_> {
    pub fn is_skipped(&self) -> bool {
        has(&self.options, "skip")
    }
}

pub struct Field {
    pub member: Member,
    /// With the type's name in place of `Self`.
    pub ty: TokenStream,
    pub options: Vec<Meta>,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It may hold pointers, and goes through `Save`.
    Graph,
    /// It goes through serde.
    Plain,
    Skipped,
}

impl<'a> Item<'a> {
    pub fn new(input: &'a DeriveInput) -> Result<Self> {
        let krate = crate::parse::Item::new(input)?.krate;
        let (mut is_local, mut bound) = (false, Vec::new());
        for attribute in input.attrs.iter().filter(|it| it.path().is_ident("save")) {
            attribute.parse_nested_meta(|option| {
                if option.path.is_ident("local") {
                    is_local = true;
                } else if option.path.is_ident("bound") {
                    let text: LitStr = option.value()?.parse()?;
                    bound.extend(
                        text.parse_with(Punctuated::<WherePredicate, Token![,]>::parse_terminated)?,
                    );
                } else {
                    return Err(
                        option.error("unknown option: the type takes `local` and `bound = \"..\"`")
                    );
                }
                Ok(())
            })?;
        }
        let mut item =
            Self { input, krate, options: Vec::new(), variants: Vec::new(), is_local, bound };
        if !item.is_plain() {
            item.options = only(ON_TYPE, "a type", serde_options(&input.attrs)?)?;
            item.variants = match &input.data {
                Data::Struct(data) => vec![item.variant(None, &[], &data.fields)?],
                Data::Enum(data) => {
                    let variants = data.variants.iter();
                    let variants =
                        variants.map(|it| item.variant(Some(&it.ident), &it.attrs, &it.fields));
                    variants.collect::<Result<_>>()?
                }
                Data::Union(_) => unreachable!("reading the options of `Trace` rejects a union"),
            };
            item.check_untagged()?;
        }
        Ok(item)
    }

    /// A pointer is stored as a bare number, whatever it leads to. So with no tag, it would load as the first
    /// variant that takes a number.
    fn check_untagged(&self) -> Result<()> {
        let is_untagged = |it: &&Variant| {
            (has(&self.options, "untagged") || has(&it.options, "untagged")) && !it.is_skipped()
        };
        let untagged: Vec<_> = self.variants.iter().filter(is_untagged).collect();
        match untagged.iter().find(|it| it.fields.iter().any(|field| field.role == Role::Graph)) {
            Some(variant) if untagged.len() > 1 => Err(Error::new_spanned(
                variant.name,
                "an untagged variant that may hold pointers could load as another untagged one, \
                 since a pointer is stored as a number: give it a tag",
            )),
            _ => Ok(()),
        }
    }

    /// Whether the type can hold no pointer, and so goes through its own impls of serde's traits.
    pub fn is_plain(&self) -> bool {
        self.input.generics.params.is_empty()
    }

    pub fn is_enum(&self) -> bool {
        matches!(self.input.data, Data::Enum(_))
    }

    fn variant(
        &self,
        name: Option<&'a Ident>,
        attributes: &[Attribute],
        shape: &'a Fields,
    ) -> Result<Variant<'a>> {
        let options = only(ON_VARIANT, "a variant", serde_options(attributes)?)?;
        let is_skipped = has(&options, "skip");
        let fields = shape.iter().zip(shape.members());
        let fields = fields.map(|(field, member)| self.field(field, member, is_skipped));
        Ok(Variant { name, options, shape, fields: fields.collect::<Result<_>>()? })
    }

    fn field(&self, field: &syn::Field, member: Member, is_skipped: bool) -> Result<Field> {
        let (ty, options) = (self.without_self(&field.ty), serde_options(&field.attrs)?);
        let is_named = |param: &GenericParam| match param {
            GenericParam::Lifetime(param) => mentions::lifetime(&ty, &param.lifetime),
            GenericParam::Type(param) => mentions::name(&ty, &param.ident.to_string()),
            GenericParam::Const(param) => mentions::name(&ty, &param.ident.to_string()),
        };
        let (role, options) = if is_skipped || has(&options, "skip") {
            (Role::Skipped, options)
        } else if self.input.generics.params.iter().any(is_named) {
            if let Some(path) = options.iter().find(|it| it.path().is_ident("default"))
                && path.require_path_only().is_err()
            {
                return Err(Error::new_spanned(
                    path,
                    "`default` takes no function on a field that may hold pointers",
                ));
            }
            (Role::Graph, only(ON_POINTERS, "a field that may hold pointers", options)?)
        } else {
            (Role::Plain, options)
        };
        Ok(Field { member, ty, options, role })
    }

    /// `syntax`, as it must be written outside the type.
    pub fn without_self(&self, syntax: &impl ToTokens) -> TokenStream {
        let (name, arguments) = (&self.input.ident, self.input.generics.split_for_impl().1);
        let replace = |token| match token {
            TokenTree::Ident(word) if word == "Self" => quote!(#name #arguments),
            TokenTree::Group(group) => {
                let mut copy = Group::new(group.delimiter(), self.without_self(&group.stream()));
                copy.set_span(group.span());
                copy.into_token_stream()
            }
            other => other.into_token_stream(),
        };
        syntax.to_token_stream().into_iter().map(replace).collect()
    }
}

pub fn has(options: &[Meta], name: &str) -> bool {
    options.iter().any(|option| option.path().is_ident(name))
}

fn serde_options(attributes: &[Attribute]) -> Result<Vec<Meta>> {
    let mut options = Vec::new();
    for attribute in attributes.iter().filter(|it| it.path().is_ident("serde")) {
        options.extend(attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)?);
    }
    Ok(options)
}

fn only(allowed: &[&str], on: &str, options: Vec<Meta>) -> Result<Vec<Meta>> {
    match options.iter().find(|it| !allowed.iter().any(|name| it.path().is_ident(name))) {
        Some(other) => {
            let allowed = allowed.join("`, `");
            let message = format!("`Save` does not take this option on {on}: it takes `{allowed}`");
            Err(Error::new_spanned(other.path(), message))
        }
        None => Ok(options),
    }
}
