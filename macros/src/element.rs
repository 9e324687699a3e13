//! `#[derive(Element)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    Attribute, Data, DeriveInput, Error, Meta, Result, Token, parse_quote, parse_quote_spanned,
};

pub(crate) fn derive(mut input: DeriveInput) -> Result<TokenStream> {
    let name = &input.ident;
    let Data::Struct(data) = &input.data else {
        let message = "only a struct can derive `Element`: store an enum as an integer field";
        return Err(Error::new(name.span(), message));
    };
    if !input.attrs.iter().any(fixes_layout) {
        let message = format!(
            "`{name}` needs `#[repr(C)]` to derive `Element`, \
             so that the host and the GPU agree on its layout"
        );
        return Err(Error::new(name.span(), message));
    }

    let element = quote!(::warpfold::prelude::Element);
    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(#element));
    }
    for field in &data.fields {
        let field = &field.ty;
        let bound = parse_quote_spanned!(field.span()=> #field: ::warpfold::prelude::Element);
        input.generics.make_where_clause().predicates.push(bound);
    }
    let fields = data.fields.iter().map(|field| &field.ty);
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        // SAFETY: the layout follows from the fields, which are elements.
        #[automatically_derived]
        unsafe impl #parameters #element for #name #arguments #bounds {
            const ANY_BITS_ARE_VALID: bool = true #(&& <#fields as #element>::ANY_BITS_ARE_VALID)*;
        }
    })
}

fn fixes_layout(attribute: &Attribute) -> bool {
    let hints = attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
    let is_fixed =
        |hint: &Meta| matches!(&*hint.to_token_stream().to_string(), "C" | "transparent");
    attribute.path().is_ident("repr") && hints.is_ok_and(|hints| hints.iter().any(is_fixed))
}
