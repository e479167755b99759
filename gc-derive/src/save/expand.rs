//! Writes the impls of `Save`.
//!
//! Each kind of heap gets its own. One for any kind would need a bound for every type that this one leads to,
//! and such bounds go in circles.

use super::mirrors;
use super::parse::{Field, Item, Role, Variant};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Ident, Lifetime, parse_quote};

/// The bodies of the trait's methods.
struct Bodies {
    write: TokenStream,
    scan: TokenStream,
    blank: TokenStream,
    build: TokenStream,
}

pub fn expand(item: &Item) -> TokenStream {
    let (krate, name) = (&item.krate, &item.input.ident);
    let (drafted, bodies) = if item.is_plain() {
        (quote!(impl __s::Drafted for #name { type Draft = Self; }), through_serde())
    } else {
        let (draft, written) = (mirrors::draft(item), mirrors::written(item));
        (quote!(#draft #written), through_mirrors(item))
    };
    let local = implement(item, &bodies, quote!(#krate::Local), quote!());
    let sendable = quote!(+ ::core::marker::Send + ::core::marker::Sync);
    let shared =
        (!item.is_local).then(|| implement(item, &bodies, quote!(#krate::Shared), sendable));
    quote! {
        const _: () = {
            use #krate::__saving as __s;
            use ::core::option::Option as __Option;
            use ::core::result::Result as __Result;
            #drafted
            #local
            #shared
        };
    }
}

fn implement(
    item: &Item,
    bodies: &Bodies,
    kind: TokenStream,
    admitted: TokenStream,
) -> TokenStream {
    let (krate, name, own) = (&item.krate, &item.input.ident, &item.input.generics);
    let mut generics = own.clone();
    let gc = own.lifetimes().next().map(|param| param.lifetime.clone()).unwrap_or_else(|| {
        generics.params.insert(0, parse_quote!('gc));
        Lifetime::new("'gc", Span::call_site())
    });
    let predicates = &mut generics.make_where_clause().predicates;
    predicates.extend(item.bound.iter().cloned());
    for param in own.type_params().map(|param| &param.ident) {
        predicates.push(parse_quote!(#param: #krate::Save<#gc, #kind> #admitted));
    }
    if own.type_params().next().is_some() {
        predicates.push(parse_quote!(Self: #krate::Trace<#gc> + #krate::Rebrand));
    }
    let ((parameters, _, clause), arguments) = (generics.split_for_impl(), own.split_for_impl().1);
    let Bodies { write, scan, blank, build } = bodies;
    let is_replaced = item.is_enum();
    quote! {
        #[automatically_derived]
        #[allow(unreachable_patterns, unused_imports, unused_variables, clippy::all)]
        impl #parameters #krate::Save<#gc, #kind> for #name #arguments #clause {
            const __IS_REPLACED: ::core::primitive::bool = #is_replaced;

            fn __write<__Q: __s::serde::ser::SerializeSeq, __S: __s::serde::Serializer>(
                &self,
                __writer: &__s::Writer<#gc, #kind, __Q>,
                __place: __s::Place,
                __out: __S,
            ) -> __Result<__S::Ok, __S::Error> {
                #write
            }

            fn __scan<__A: __s::Source>(
                __draft: &<Self as __s::Drafted>::Draft,
                __reader: &mut __s::Reader<#gc, #kind, __A>,
                __place: __s::Place,
            ) -> __Result<(), #krate::GraphError> {
                #scan
                __Result::Ok(())
            }

            fn __blank(__blanks: &__s::Blanks<#gc, #kind>) -> __Result<Self, __s::NoBlank> {
                use __s::NoDefault as _;
                #blank
            }

            fn __build(
                __draft: <Self as __s::Drafted>::Draft,
                __builder: &__s::Builder<#gc, #kind>,
                __place: __s::Place,
            ) -> __s::Built<#gc, #kind, Self> {
                #build
            }
        }
    }
}

fn through_serde() -> Bodies {
    Bodies {
        write: quote!(__s::serde::Serialize::serialize(self, __out)),
        scan: quote!(),
        blank: quote!(__s::DefaultOf::<Self>::NEW.blank()),
        build: quote!(__Result::Ok((__draft, __s::Patch::NONE))),
    }
}

fn through_mirrors(item: &Item) -> Bodies {
    let arms =
        |arm: fn(&Variant) -> TokenStream| item.variants.iter().map(arm).collect::<TokenStream>();
    let (write, scan, build) = (arms(write_arm), arms(scan_arm), arms(build_arm));
    Bodies {
        write: quote!(__s::serde::Serialize::serialize(&match self { #write }, __out)),
        scan: quote!(match __draft { #scan }),
        blank: blank(item),
        build: quote!(match __draft { #build }),
    }
}

/// A pattern or an expression for the variant in the type `of`. `value` is given each field with its local.
fn fill(
    variant: &Variant,
    of: TokenStream,
    value: impl Fn(&Field, Ident) -> TokenStream,
) -> TokenStream {
    let name = variant.name.into_iter();
    let members = variant.fields.iter().map(|field| &field.member);
    let values = variant.fields.iter().enumerate().map(|(n, field)| value(field, local(n)));
    quote!(#of #(::#name)* { #(#members: #values),* })
}

fn bind(variant: &Variant, of: TokenStream) -> TokenStream {
    fill(variant, of, |_, local| quote!(#local))
}

fn local(position: usize) -> Ident {
    format_ident!("__field{position}")
}

fn graph_fields<'a>(variant: &'a Variant) -> impl Iterator<Item = (&'a Field, Ident)> {
    let fields = variant.fields.iter().enumerate().map(|(n, field)| (field, local(n)));
    fields.filter(|(field, _)| field.role == Role::Graph)
}

fn write_arm(variant: &Variant) -> TokenStream {
    let pattern = bind(variant, quote!(Self));
    let written = fill(variant, quote!(__Written), |field, local| match field.role {
        Role::Graph => quote!(__writer.part(#local, __place)),
        Role::Plain => quote!(#local),
        Role::Skipped => quote!(()),
    });
    quote!(#pattern => #written,)
}

fn scan_arm(variant: &Variant) -> TokenStream {
    let pattern = bind(variant, quote!(__Draft));
    let scans = graph_fields(variant)
        .map(|(Field { ty, .. }, local)| quote!(__reader.part::<#ty>(#local, __place)?;));
    quote!(#pattern => { #(#scans)* })
}

fn build_arm(variant: &Variant) -> TokenStream {
    let (pattern, value) = (bind(variant, quote!(__Draft)), bind(variant, quote!(Self)));
    let builds = graph_fields(variant).map(|(Field { ty, member, .. }, local)| {
        let name = variant.name.into_iter();
        let part = quote! {
            |__whole| match __whole {
                Self #(::#name)* { #member: __part, .. } => __Option::Some(__part),
                _ => __Option::None,
            }
        };
        quote! {
            let (#local, __lacking) = __builder.part::<#ty>(#local, __place)?;
            let __patch = __s::Patch::and(__patch, __lacking.within::<Self>(#part, #part));
        }
    });
    quote! {
        #pattern => {
            let __patch = __s::Patch::NONE;
            #(#builds)*
            __Result::Ok((#value, __patch))
        }
    }
}

/// The first variant all of whose fields have blanks, trying those that cost least first.
fn blank(item: &Item) -> TokenStream {
    let mut variants: Vec<_> = item.variants.iter().collect();
    variants.sort_by_key(|variant| (graph_fields(variant).count(), variant.fields.len()));
    let values = variants.into_iter().map(|variant| {
        fill(variant, quote!(Self), |Field { ty, role, .. }, _| match role {
            Role::Graph => quote!(__blanks.part::<#ty>()?),
            Role::Plain | Role::Skipped => quote!(__s::DefaultOf::<#ty>::NEW.blank()?),
        })
    });
    quote!(__s::Blanks::first(__blanks, &[#(|__blanks| __Result::Ok(#values)),*]))
}
