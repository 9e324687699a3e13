//! Rewrites a hand-written kernel as a function that returns a plan, which `#[gpu]` then handles.

use proc_macro2::Span;
use quote::{ToTokens, quote};
use syn::{Error, FnArg, Ident, ItemFn, PatType, Result, ReturnType, Type, parse_quote};

use crate::job::pairs;
use crate::signature::ungrouped;

/// The parameter types that the launch provides.
const PROVIDED: [&str; 6] = ["Block", "Place", "Storage", "Exchange", "Shared", "Workspace"];

/// The function then takes a `Geometry` and the parameters that are not provided. It is `unsafe`, so
/// that no safe plan can be built on it.
pub(crate) fn to_plan(function: &mut ItemFn) -> Result<()> {
    let signature = &mut function.sig;
    if let ReturnType::Type(_, returned) = &signature.output {
        let message = "a `#[kernel]` returns nothing: write its results to a `Global<T>`";
        return Err(Error::new_spanned(returned, message));
    }
    let geometry = Ident::new("geometry", Span::mixed_site());
    let inputs = std::mem::take(&mut signature.inputs);
    signature.inputs.push(parse_quote!(#geometry: ::warpfold::prelude::Geometry));
    let mut provided = Vec::new();
    for input in inputs {
        match input {
            FnArg::Typed(input) if is_provided(&input) => provided.push(input),
            passed => signature.inputs.push(passed),
        }
    }
    signature.unsafety = Some(Default::default());
    signature.output = parse_quote!(-> impl ::warpfold::prelude::Plan<Output = ()>);

    let patterns = pairs(provided.iter().map(|input| input.pat.to_token_stream()));
    let types = pairs(provided.iter().map(|input| input.ty.to_token_stream()));
    let (block, body) = (&function.block, Ident::new("__body", Span::mixed_site()));
    function.block.stmts = syn::parse::Parser::parse2(
        syn::Block::parse_within,
        quote! {
            // A closure of another kind would be called through a shim, which need not be inlined.
            #[inline(always)]
            fn __once<P, F: ::core::ops::FnOnce(P)>(body: F) -> F { body }
            let #body = __once(#[inline(always)] move |#patterns: #types| #block);
            // SAFETY: the caller's promise.
            unsafe { ::warpfold::__private::hand_written(#geometry, #body) }
        },
    )?;
    function.attrs.push(parse_quote!(#[allow(clippy::too_many_arguments)]));
    function.attrs.push(parse_quote! {
        #[doc = "\n# Safety\n\nWith this geometry and these arguments, no two threads race for an \
                 element, shared memory is written before it is read, and all threads of a block or \
                 a warp make the same collective calls."]
    });
    Ok(())
}

fn is_provided(input: &PatType) -> bool {
    let Type::Path(ty) = ungrouped(&input.ty) else { return false };
    ty.path.segments.last().is_some_and(|last| PROVIDED.iter().any(|name| last.ident == name))
}
