//! `#[derive(Save)]`.
//!
//! It writes two hidden copies of the type, which serde's own derives write and read, and impls that convert
//! between those and the type. All of that is safe code, so nothing rests on what the tokens seem to say.

mod expand;
mod mirrors;
mod parse;

use proc_macro2::TokenStream;
use syn::{DeriveInput, Result};

pub fn derive(input: &DeriveInput) -> Result<TokenStream> {
    Ok(expand::expand(&parse::Item::new(input)?))
}
