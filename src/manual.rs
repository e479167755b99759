//! The manual. Start with the [`guide`].
//!
//! | For | Pages |
//! |---|---|
//! | Writing a program | [`guide`], [`types`], [`handles`], [`saving`], [`interpreters`], [`references`] |
//! | Running it | [`memory`], [`collectors`], [`options`], [`observing`], [`performance`], [`platforms`] |
//! | How it works | [`architecture`], [`overlap`], [`frames`], [`locks`], [`soundness`] |
//!
//! These are the files of the folder `docs` in the crate's source, which also has the pictures and the
//! examples that they name. The modules exist only in the documentation.

chromagc_derive::manual_pages! {
    guide, types, handles, saving, interpreters, references,
    memory, collectors, options, observing, performance, platforms,
    architecture, overlap, frames, locks, soundness,
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
