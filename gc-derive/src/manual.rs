//! Turns the pages of the manual into modules. Their links are written for a git host, as paths of
//! files, and rustdoc needs paths of modules.

use proc_macro2::TokenStream;
use quote::quote;
use std::path::Path;
use std::{env, fs};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Error, Ident, Result, Token};

pub fn pages(names: TokenStream) -> Result<TokenStream> {
    Punctuated::<Ident, Token![,]>::parse_terminated.parse2(names)?.iter().map(page).collect()
}

fn page(name: &Ident) -> Result<TokenStream> {
    let package = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
    let path = Path::new(&package).join(format!("docs/{name}.md"));
    let text = fs::read_to_string(&path)
        .map_err(|error| Error::new(name.span(), format!("{}: {error}", path.display())))?;
    let text = relink(&text);
    Ok(quote!(#[doc = #text] pub mod #name {}))
}

/// `page` with each of its inline links rewritten.
fn relink(page: &str) -> String {
    let (mut done, mut rest) = (String::new(), page);
    while let Some((before, after)) = rest.split_once("](") {
        done += before;
        // A fence has three backticks, so their number is odd in a block of code as in a span.
        let is_code = done.matches('`').count() % 2 == 1;
        rest = match after.split_once(')').filter(|_| !is_code) {
            Some((target, after)) => {
                close_link(&mut done, target);
                after
            }
            None => {
                done += "](";
                after
            }
        };
    }
    done + rest
}

/// Finishes the link whose text ends `done`.
fn close_link(done: &mut String, target: &str) {
    if target.starts_with('#') || target.contains("://") {
        *done += &format!("]({target})");
    } else if let Some((page, anchor)) = target.split_once(".md").filter(|_| !target.contains('/'))
    {
        *done += &format!("](crate::manual::{page}{anchor})");
    } else if let Some(start) = done.rfind('[') {
        // Rustdoc has no copy of an example or a picture, so the text says where it is in the source.
        let text = done.split_off(start).split_off(1);
        done.truncate(done.trim_end_matches('!').len());
        let path =
            target.strip_prefix("../").map_or_else(|| format!("docs/{target}"), String::from);
        let is_named = text.starts_with('`') && path.contains(text.trim_matches('`'));
        *done += &if is_named { format!("`{path}`") } else { format!("{text} (`{path}`)") };
    }
}

#[cfg(test)]
mod tests {
    use super::relink;

    #[test]
    fn a_link_to_a_page_leads_to_its_module() {
        assert_eq!(
            relink("[a](guide.md), [`b`](memory.md#rules)."),
            "[a](crate::manual::guide), [`b`](crate::manual::memory#rules)."
        );
    }

    #[test]
    fn a_link_to_another_file_becomes_its_path() {
        assert_eq!(
            relink("[`lox`](../examples/lox) ![Pauses](timeline.png) [it](../benches/README.md)"),
            "`examples/lox` Pauses (`docs/timeline.png`) it (`benches/README.md`)"
        );
    }

    #[test]
    fn code_and_other_links_stay() {
        let page = "`f[0](x)` [a](#a) [b](https://example.com/b.md)\n```\nf[0](x)\n```\n";
        assert_eq!(relink(page), page);
    }
}
