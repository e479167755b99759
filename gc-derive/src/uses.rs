//! Finds where the fields use a type parameter, or one of its associated types.

use crate::mentions;
use crate::parse::Item;
use syn::visit::{self, Visit};
use syn::{Ident, Type};

/// Types that are `Trace` whether or not their arguments are.
const INDIFFERENT: &[&str] = &[
    "Arc",
    "Cell",
    "LazyCell",
    "LazyLock",
    "Mutex",
    "OnceCell",
    "OnceLock",
    "PhantomData",
    "Rc",
    "RefCell",
    "Root",
    "RwLock",
    "Sender",
    "Static",
    "SyncSender",
    "Receiver",
    "Weak",
];

/// One appearance of a parameter in a field.
pub struct Use<'a> {
    pub param: &'a Ident,
    /// The parameter itself, or an associated type of it.
    pub ty: &'a Type,
    pub place: Place<'a>,
    pub is_skipped: bool,
}

#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// The field holds a value of it, directly or in a well-known container.
    Held,
    /// An argument of an unknown type that also names the derived one. A bound on that type would
    /// be circular, so it is taken for a container.
    Presumed,
    /// In a `PhantomData`.
    Phantom,
    /// Where it needs no `Trace`, as in an `Arc`, a function pointer or a trait object.
    Untraced,
    /// In the hasher of a map or a set, which needs no `Trace` and must be `'static`.
    Hasher,
    /// An argument of this type, of which the derive knows nothing.
    Within(&'a Type),
}

impl Use<'_> {
    pub fn is_projection(&self) -> bool {
        !mentions::is_param(self.ty, self.param)
    }
}

pub fn uses<'a>(item: &Item<'a>) -> Vec<Use<'a>> {
    let mut finder = Finder { item, place: Place::Held, is_skipped: false, found: Vec::new() };
    for field in item.fields() {
        finder.is_skipped = field.skip;
        finder.contents(field.ty, Place::Held);
    }
    finder.found
}

struct Finder<'i, 'a> {
    item: &'i Item<'a>,
    place: Place<'a>,
    is_skipped: bool,
    found: Vec<Use<'a>>,
}

impl<'a> Finder<'_, 'a> {
    /// A parameter that `ty` holds directly is given the place `direct`.
    fn contents(&mut self, ty: &'a Type, direct: Place<'a>) {
        for hasher in mentions::hashers(ty) {
            self.place = Place::Hasher;
            self.visit_type(hasher);
        }
        for ty in mentions::contents(ty) {
            self.place = if self.param_of(ty).is_some() {
                direct
            } else if mentions::arguments_of(ty, &["PhantomData"]).is_some() {
                Place::Phantom
            } else if !matches!(ty, Type::Path(_))
                || mentions::arguments_of(ty, INDIFFERENT).is_some()
            {
                Place::Untraced
            } else if self.is_recursive(ty) && !self.is_self(ty) {
                for argument in mentions::arguments(ty) {
                    self.contents(argument, Place::Presumed);
                }
                continue;
            } else {
                Place::Within(ty)
            };
            self.visit_type(ty);
        }
    }

    fn param_of(&self, ty: &Type) -> Option<&'a Ident> {
        let mut params = self.item.generics.type_params().map(|param| &param.ident);
        params.find(|param| mentions::starts_with(ty, param))
    }

    fn is_recursive(&self, ty: &Type) -> bool {
        mentions::name(ty, "Self") || mentions::name(ty, &self.item.name.to_string())
    }

    /// Whether `ty` is the type's own name with its own parameters.
    fn is_self(&self, ty: &Type) -> bool {
        let own = self.item.generics.type_params().map(|param| &param.ident);
        mentions::arguments_of(ty, &[&self.item.name.to_string()]).is_some_and(|arguments| {
            arguments.into_iter().zip(own).all(|(argument, own)| mentions::is_param(argument, own))
        })
    }
}

impl<'a> Visit<'a> for Finder<'_, 'a> {
    fn visit_type(&mut self, ty: &'a Type) {
        if self.is_self(ty) {
            return;
        }
        if let Some(param) = self.param_of(ty) {
            let (place, is_skipped) = (self.place, self.is_skipped);
            self.found.push(Use { param, ty: mentions::peel(ty), place, is_skipped });
            // The arguments of a projection, such as `T` in `L::List<T>`, are not held themselves.
            let outer = std::mem::replace(&mut self.place, Place::Untraced);
            if let Type::Path(projection) = mentions::peel(ty) {
                self.visit_path(&projection.path);
            }
            self.place = outer;
        } else {
            visit::visit_type(self, ty);
        }
    }
}
