//! Makes the crate that is compiled for the GPU.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Item, ItemStruct, Path, Token, parse_quote};

use crate::element;
use crate::job::{Job, cfg_attributes};
use crate::unit::Unit;

pub(super) fn source(unit: &Unit) -> TokenStream {
    let mut items = unit.items.clone();
    items.iter_mut().for_each(|item| ForDevice.visit_item_mut(item));
    let programs = unit.jobs.iter().map(Job::program);
    let exports = unit.jobs.iter().map(Job::exports);
    quote! {
        // The paths that work on the host, where they lead to the `warpfold` crate.
        extern crate self as warpfold;
        pub use warpfold_kernels::{self as kernels, entry as __private, prelude};

        // Much of `std` is `core` by another name, such as `std::f32::consts` and `std::ops`.
        extern crate core as std;

        // As deep as on the host, for the sake of `pub(super)`.
        mod gpu {
            mod items {
                #(#items)*
                use ::warpfold::prelude::*;
                #(#programs)*
                #(#exports)*
            }
        }
    }
}

/// Drops test modules and documentation, and expands `#[derive(Element)]`, which the GPU's crate does not have.
struct ForDevice;

impl VisitMut for ForDevice {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        attributes.retain(|attribute| !attribute.path().is_ident("doc"));
    }

    fn visit_item_mut(&mut self, item: &mut Item) {
        visit_mut::visit_item_mut(self, item);
        match item {
            Item::Mod(module) if module.attrs.iter().any(is_test) => {
                *item = Item::Verbatim(quote!())
            }
            Item::Struct(definition) => {
                if let Some(implementation) = take_derive(definition) {
                    *item = Item::Verbatim(quote!(#definition #implementation));
                }
            }
            _ => {}
        }
    }
}

fn is_test(attribute: &Attribute) -> bool {
    attribute.path().is_ident("cfg")
        && attribute.parse_args::<Path>().is_ok_and(|condition| condition.is_ident("test"))
}

/// Removes `Element` from the derives of `definition`, and returns what it would have made.
fn take_derive(definition: &mut ItemStruct) -> Option<TokenStream> {
    let is_element = |path: &Path| path.segments.last().is_some_and(|last| last.ident == "Element");
    let mut derives = definition.attrs.iter_mut().filter(|list| list.path().is_ident("derive"));
    derives.find_map(|attribute| {
        let parse = Punctuated::<Path, Token![,]>::parse_terminated;
        let (found, rest): (Vec<_>, Vec<_>) =
            attribute.parse_args_with(parse).ok()?.into_iter().partition(is_element);
        attribute.meta = parse_quote!(derive(#(#rest),*));
        found.first().map(drop)
    })?;

    // The host's derive reports any error, and checks the fields that `cfg` may remove.
    let mut always_there = definition.clone();
    for field in &mut always_there.fields {
        if !cfg_attributes(&field.attrs).is_empty() {
            field.ty = parse_quote!(());
        }
    }
    let cfgs = cfg_attributes(&definition.attrs);
    let implementation = element::derive(always_there.into()).ok()?;
    Some(quote!(#cfgs #implementation))
}
