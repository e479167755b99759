//! Macros that show `#[derive(Trace)]` one type and the compiler another, and one that stands in for it.

use proc_macro::TokenStream;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Replaces the item with the attribute's argument.
#[proc_macro_attribute]
pub fn replace_with(replacement: TokenStream, _item: TokenStream) -> TokenStream {
    replacement
}

/// `first_then!("A", "B")` is `A` the first time that a crate expands it, and `B` from then on.
#[proc_macro]
pub fn first_then(choices: TokenStream) -> TokenStream {
    static EXPANDED: AtomicBool = AtomicBool::new(false);
    let position = if EXPANDED.swap(true, Relaxed) { 2 } else { 0 };
    let choice = choices.into_iter().nth(position).expect("two strings").to_string();
    choice.trim_matches('"').parse().expect("a type")
}

/// Derives nothing, for code that is built on `Rc` as well.
#[proc_macro_derive(Untraced)]
pub fn untraced(_item: TokenStream) -> TokenStream {
    TokenStream::new()
}
