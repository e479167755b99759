//! Words the mistakes that show in the tokens. The compiler would reject each of them anyway, but
//! in terms of code that the user never wrote.

use crate::bounds::Bounds;
use crate::mentions;
use crate::parse::{Field, Item};
use syn::{Error, Result, Type, TypeReference, WherePredicate};

pub fn validate(item: &Item, bounds: &Bounds) -> Result<()> {
    one_free_lifetime(item, bounds)?;
    if item.is_unsized && !bounds.has_unsized_tail(item) {
        let message = "only a struct with a last field can be unsized: remove `unsized`";
        return Err(Error::new_spanned(item.name, message));
    }
    for field in item.fields() {
        callable_contents(field, bounds)?;
        if field.owns.is_some() {
            sizable(item, field, bounds)?;
        }
        if field.skip && bounds.names_scope(field.ty) && field.function().is_none() {
            let message = "a skipped field must be `'static`, or the collector could miss a `Gc` \
                           in it: remove `#[trace(skip)]`, and use `Link` or `GcLock` for what changes";
            return Err(Error::new_spanned(field.ty, message));
        }
        if let Some(hasher) =
            mentions::hashers(field.ty).into_iter().find(|ty| bounds.names_scope(ty))
        {
            let message = "a hasher is not traced, so it must be `'static`: give it a copy of what it \
                           needs in place of a `Gc`";
            return Err(Error::new_spanned(hasher, message));
        }
        let is_borrow = |ty: &&Type| matches!(ty, Type::Reference(TypeReference { lifetime: Some(lifetime), .. }) if *lifetime == bounds.brand);
        if let Some(borrow) = mentions::contents(field.ty).into_iter().find(is_borrow) {
            let message = "an object outlives its scope, so it cannot hold a borrow: store a `Gc` or an owned value";
            return Err(Error::new_spanned(borrow, message));
        }
        if item.is_packed && !field.skip {
            let message = "a field of a packed struct cannot be traced, because it may be \
                           unaligned: remove `packed`, or put `#[trace(skip)]` on every field";
            return Err(Error::new_spanned(field.ty, message));
        }
    }
    Ok(())
}

/// Whether the field can be lent to its `owns` function.
fn sizable(item: &Item, field: &Field, bounds: &Bounds) -> Result<()> {
    let message = if bounds.names_scope(field.ty) {
        "a field with `owns` is not traced, so it must be `'static`: remove `owns`, or move what is \
         foreign to a field of its own"
    } else if item.is_packed {
        "a field of a packed struct cannot be lent to a function, because it may be unaligned: \
         remove `packed` or `owns`"
    } else {
        return Ok(());
    };
    Err(Error::new_spanned(field.ty, message))
}

/// For these, neither adding `skip` nor removing it need help, so they get one message either way.
fn callable_contents(field: &Field, bounds: &Bounds) -> Result<()> {
    let may_skip = field.skip && !bounds.names_scope(field.ty);
    if may_skip || field.function().is_some() {
        return Ok(());
    }
    for ty in mentions::contents(field.ty) {
        if mentions::is_closure(ty) && bounds.names_scope(field.ty) {
            let message = "the collector cannot see what a closure has captured: use `GcFn`, or put \
                           a closure that is `'static` in a field of its own under `#[trace(skip)]`, \
                           with `for<'any>` in place of the scope";
            return Err(Error::new_spanned(ty, message));
        }
        if mentions::is_exotic_function(ty) {
            let message = "a function pointer of this kind can be traced only as a whole field: put \
                           it in a struct of its own that derives `Trace`";
            return Err(Error::new_spanned(ty, message));
        }
    }
    Ok(())
}

fn one_free_lifetime(item: &Item, bounds: &Bounds) -> Result<()> {
    let brand = &bounds.brand;
    if let Some(second) = item.generics.lifetimes().nth(1) {
        let message = format!(
            "a traced type has at most one lifetime, that of its scope: use `{brand}` for every \
             `Gc`, own borrowed data, and hold an object of another heap by a `Root`"
        );
        return Err(Error::new_spanned(second, message));
    }
    let inline = item.generics.lifetimes().flat_map(|param| &param.bounds);
    let written = bounds.predicates().filter_map(|predicate| match predicate {
        WherePredicate::Lifetime(outlives) if outlives.lifetime == *brand => Some(&outlives.bounds),
        _ => None,
    });
    match inline.chain(written.flatten()).find(|outlived| *outlived != brand) {
        Some(outlived) => {
            let message = format!(
                "`{brand}` stands for any scope, so it cannot outlive `{outlived}`: remove this bound"
            );
            Err(Error::new_spanned(outlived, message))
        }
        None => Ok(()),
    }
}
