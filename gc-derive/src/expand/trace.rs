//! The `Trace` impl.

use super::{field_local, parameters, self_local, tracer_local};
use crate::bounds::Bounds;
use crate::mentions;
use crate::parse::{Field, Item, Variant};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

/// Types that are `Trace` only with `'static` contents.
const OPAQUE: &[&str] = &[
    "Arc", "Cell", "LazyCell", "LazyLock", "Mutex", "OnceCell", "OnceLock", "Rc", "RefCell",
    "RwLock", "Static",
];
/// Types whose first argument is the scope.
const SCOPED: &[&str] = &["Gc", "GcLock", "Link"];

pub fn expand(item: &Item, bounds: &Bounds) -> TokenStream {
    let (name, krate, brand) = (item.name, &item.krate, &bounds.brand);
    let new_brand = (!bounds.has_lifetime).then(|| quote!(#brand,));
    let parameters = parameters(item);
    let (_, arguments, _) = item.generics.split_for_impl();
    let (predicates, branded) = (bounds.predicates(), &bounds.branded);
    let markers = &bounds.markers;
    let body = Body { item, bounds, unsized_tail: bounds.has_unsized_tail(item) };
    let (trace_pointers, is_inert) = (body.trace_pointers(), body.is_inert());
    let no_drop = body.no_drop();
    // Such a type is `Trace` in every scope, so it holds no scope's pointers.
    let is_pointer_free = (item.generics.params.is_empty() && !body.unsized_tail).then(|| {
        quote! {
            #[inline]
            fn is_pointer_free() -> ::core::primitive::bool {
                true
            }
        }
    });
    quote! {
        #no_drop

        #[automatically_derived]
        unsafe impl<#new_brand #(#parameters),*> #krate::Trace<#brand> for #name #arguments
        where
            #(#predicates,)*
            #(#branded: #krate::Trace<#brand>,)*
            #(#markers: #brand,)*
        {
            #trace_pointers
            #is_inert
            #is_pointer_free
        }
    }
}

struct Body<'a> {
    item: &'a Item<'a>,
    bounds: &'a Bounds<'a>,
    unsized_tail: bool,
}

impl Body<'_> {
    /// The impl that conflicts with `Drop`. `trace_pointers` proves that its trait is the real one.
    fn no_drop(&self) -> Option<TokenStream> {
        let Item { name, krate, generics, .. } = self.item;
        let (cure, parameters, declared) =
            (self.cure()?, parameters(self.item), &self.bounds.declared);
        let (_, arguments, _) = generics.split_for_impl();
        Some(quote_spanned! {here(name)=>
            #[automatically_derived]
            impl<#(#parameters),*> #krate::__derive::CanHoldGcSoCannotImplementDrop<#cure>
                for #name #arguments
            where
                #(#declared,)*
            {
                type Proof = ();
            }
        })
    }

    /// The type whose name says what to do in place of `Drop`, unless `Drop` is allowed.
    fn cure(&self) -> Option<TokenStream> {
        let krate = &self.item.krate;
        let cure = match self.bounds.has_lifetime {
            true => quote!(use_a_finalizer_or_move_Drop_to_a_field_that_holds_no_Gc),
            false => quote!(use_a_finalizer_or_declare_each_type_parameter_static),
        };
        self.bounds.can_hold_pointers().then(|| quote!(#krate::__derive::#cure))
    }

    fn trace_pointers(&self) -> TokenStream {
        let (tracer, tracer_type) = (tracer_local(), self.tracer_type(Span::call_site()));
        let visit = if self.item.is_packed {
            quote!(<#tracer_type>::skipped_field(#tracer, self);)
        } else {
            let arms = self.item.variants.iter().map(|variant| self.arm(variant));
            quote!(match *self { #(#arms)* })
        };
        let no_drop = self.cure().map(|cure| quote!(<#tracer_type>::has_no_drop::<Self, #cure>();));
        quote! {
            #[inline]
            fn trace_pointers(&self, #tracer: &mut #tracer_type) {
                #no_drop
                #visit
            }
        }
    }

    fn arm(&self, variant: &Variant) -> TokenStream {
        let (path, fields) = (&variant.path, &variant.fields);
        let members = fields.iter().map(|field| &field.member);
        let locals = (0..fields.len()).map(field_local);
        let visits = fields.iter().enumerate().map(|(position, field)| self.visit(position, field));
        quote!(#path { #(#members: ref #locals),* } => { #(#visits;)* })
    }

    /// Traces the field, or proves that it needs none. Errors point at the field's type.
    fn visit(&self, position: usize, field: &Field) -> TokenStream {
        let span = here(field.ty);
        let (tracer_type, label) = (self.tracer_type(span), &field.label);
        let (mut tracer, mut local) = (tracer_local(), field_local(position));
        tracer.set_span(span);
        local.set_span(span);
        if let Some(owns) = &field.owns {
            return quote_spanned!(span=> <#tracer_type>::owning_field(#tracer, #local, #owns));
        }
        // A skipped field that is `'static` needs no help, whatever its `Option` is.
        let is_plain_skip = field.skip && !self.bounds.names_scope(field.ty);
        if let Some(function) = field.function().filter(|_| !is_plain_skip) {
            let check = match mentions::is_function(field.ty) {
                true => quote_spanned!(span=> function_field),
                false => quote_spanned!(span=> optional_function_field),
            };
            return quote_spanned!(span=> <#tracer_type>::#check::<#function>(&raw const *#local));
        }
        if field.skip {
            return quote_spanned!(span=> <#tracer_type>::skipped_field(#tracer, #local));
        }
        if self.unsized_tail {
            return quote_spanned!(span=> <#tracer_type>::visit_field(#tracer, #label, #local));
        }
        let hints = self.hints(field);
        quote_spanned!(span=> { #hints <#tracer_type>::traced_field(#tracer, #label, #local) })
    }

    /// Gives a `Gc` in one of std's cells, and a `Gc<'static, _>`, better messages than a lifetime
    /// error. The compiler tells those types from a user's of the same name. A hint is a method
    /// call, which may resolve to a trait of the user's, so it must never run.
    fn hints(&self, field: &Field) -> TokenStream {
        let hint = |ty| {
            let span = here(ty);
            let is = |names| mentions::arguments_of(ty, names).is_some();
            let check = if is(OPAQUE) && self.bounds.names_scope(ty) {
                quote_spanned!(span=> forbid_opaque)
            } else if is(SCOPED)
                && mentions::first_lifetime(ty).is_some_and(|it| it.ident == "static")
            {
                quote_spanned!(span=> forbid_static_scope)
            } else {
                return None;
            };
            let tracer_type = self.tracer_type(span);
            Some(quote_spanned!(span=> if false { <#tracer_type>::probe::<#ty>().#check(); }))
        };
        mentions::layers(field.ty).into_iter().filter_map(hint).collect()
    }

    /// Each closure is never called: it only lets the compiler infer a field's type. It repeats the
    /// code of `trace_pointers` exactly, so that the compiler reports a bad field once.
    fn is_inert(&self) -> Option<TokenStream> {
        // The trait's own answer is no.
        if self.unsized_tail || self.item.fields().any(|field| field.owns.is_some()) {
            return None;
        }
        let (this, tracer) = (self_local(), tracer_local());
        let mut answers = Vec::new();
        for Variant { path, fields } in &self.item.variants {
            for (position, field) in fields.iter().enumerate().filter(|(_, field)| !field.skip) {
                let (member, local) = (&field.member, field_local(position));
                let visit = self.visit(position, field);
                let span = here(field.ty);
                let tracer_type = self.tracer_type(span);
                answers.push(quote_spanned! {span=>
                    <#tracer_type>::field_is_inert(|#this: &Self, #tracer| match *#this {
                        #path { #member: ref #local, .. } => #visit,
                        _ => loop {},
                    })
                });
            }
        }
        Some(quote! {
            #[inline]
            fn is_inert() -> ::core::primitive::bool {
                true #(&& #answers)*
            }
        })
    }

    fn tracer_type(&self, span: Span) -> TokenStream {
        let (krate, brand) = (&self.item.krate, &self.bounds.brand);
        quote_spanned!(span=> #krate::Tracer<#brand>)
    }
}

/// A span that points at `syntax`, but that names and lints treat as the macro's own.
fn here(syntax: &impl Spanned) -> Span {
    Span::mixed_site().located_at(syntax.span())
}
