//! The two copies of the type that serde's derives see.

use super::parse::{Field, Item, Role, Variant, has};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Fields, Member};

/// `__Draft`, which is read. It has the type's parameters, and a draft for each field that may hold pointers.
pub fn draft(item: &Item) -> TokenStream {
    let (krate, name, generics) = (&item.krate, &item.input.ident, &item.input.generics);
    let (parameters, arguments, clause) = generics.split_for_impl();
    let given = clause.into_iter().flat_map(|it| &it.predicates).map(|it| item.without_self(it));
    let types = generics.type_params().map(|param| &param.ident);
    let clause = quote!(where #(#given,)* #(#types: #krate::__saving::Drafted,)*);
    let definition = define(
        item,
        Side::Draft,
        quote!(__Draft #parameters),
        &clause,
        |Field { ty, role, .. }| match role {
            Role::Graph => quote!(<#ty as #krate::__saving::Drafted>::Draft),
            Role::Plain | Role::Skipped => ty.clone(),
        },
    );
    quote! {
        #[derive(#krate::__saving::serde::Deserialize)]
        #[serde(bound = "")]
        #definition

        impl #parameters #krate::__saving::Drafted for #name #arguments #clause {
            type Draft = __Draft #arguments;
        }
    }
}

/// `__Written`, which is written. It borrows the plain fields, and has a parameter for each that may hold pointers.
pub fn written(item: &Item) -> TokenStream {
    let count =
        |role| item.variants.iter().flat_map(|it| &it.fields).filter(|it| it.role == role).count();
    let lifetime = (count(Role::Plain) > 0).then(|| quote!('__a,));
    let parameters: Vec<_> = (0..count(Role::Graph)).map(|n| format_ident!("__Part{n}")).collect();
    let (krate, mut unused) = (&item.krate, parameters.iter());
    let head = quote!(__Written<#lifetime #(#parameters),*>);
    let definition =
        define(item, Side::Written, head, &quote!(), |Field { ty, role, .. }| match role {
            Role::Graph => unused.next().map(|parameter| quote!(#parameter)).unwrap_or_default(),
            Role::Plain => quote!(&'__a #ty),
            Role::Skipped => quote!(()),
        });
    quote! {
        #[derive(#krate::__saving::serde::Serialize)]
        #definition
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Draft,
    Written,
}

fn define(
    item: &Item,
    side: Side,
    head: TokenStream,
    clause: &TokenStream,
    mut type_of: impl FnMut(&Field) -> TokenStream,
) -> TokenStream {
    let mut body = |variant: &Variant| {
        let fields = variant.fields.iter().map(|field| {
            let (options, ty) = (&field.options, type_of(field));
            match &field.member {
                Member::Named(name) => quote!(#(#[serde(#options)])* #name: #ty),
                Member::Unnamed(_) => quote!(#(#[serde(#options)])* #ty),
            }
        });
        match variant.shape {
            Fields::Named(_) => quote!({ #(#fields),* }),
            Fields::Unnamed(_) => quote!((#(#fields),*)),
            Fields::Unit => quote!(),
        }
    };
    let definition = match &item.variants[..] {
        [only @ Variant { name: None, shape, .. }] => match (shape, body(only)) {
            (Fields::Named(_), body) => quote!(struct #head #clause #body),
            (_, body) => quote!(struct #head #body #clause;),
        },
        variants => {
            let mut variants: Vec<_> = variants.iter().map(|it| (it, body(it))).collect();
            // serde counts skipped variants when it writes an index, but not when it reads one. So they go after
            // the other tagged ones. It wants the untagged ones last.
            if side == Side::Written {
                variants.sort_by_key(|(it, _)| (has(&it.options, "untagged"), it.is_skipped()));
            }
            let variants = variants.iter().map(|(Variant { name, options, .. }, body)| {
                // `other` means nothing to a writer, and is allowed only on the last variant.
                let options =
                    options.iter().filter(|it| side == Side::Draft || !it.path().is_ident("other"));
                quote!(#(#[serde(#options)])* #name #body)
            });
            quote!(enum #head #clause { #(#variants),* })
        }
    };
    let (krate, options, name) = (&item.krate, &item.options, item.input.ident.unraw().to_string());
    let serde = quote!(#krate::__saving::serde).to_string();
    let rename = (!has(options, "rename")).then(|| quote!(#[serde(rename = #name)]));
    let expected = format!("{} {name}", if item.is_enum() { "enum" } else { "struct" });
    let expecting = (!has(options, "expecting")).then(|| quote!(#[serde(expecting = #expected)]));
    quote! {
        #[serde(crate = #serde)]
        #rename
        #expecting
        #(#[serde(#options)])*
        #[allow(dead_code, private_interfaces, private_bounds, clippy::all)]
        pub #definition
    }
}
