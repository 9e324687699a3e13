//! One function that returns a plan: its `Program`, its kernels, and the function that callers see.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{
    Attribute, Error, GenericArgument, GenericParam, Generics, Ident, ItemFn, Lifetime, Result,
    Type, Visibility, parse_quote,
};

use crate::options::Options;
use crate::signature::{self, Parameter};

/// The attributes that speak to a function's callers.
const FOR_CALLERS: [&str; 3] = ["doc", "deprecated", "must_use"];

pub(crate) struct Job {
    pub(crate) name: Ident,
    visibility: Visibility,
    unsafety: Option<syn::token::Unsafe>,
    for_callers: Vec<Attribute>,
    cfgs: TokenStream,
    lifetime: Lifetime,
    /// The generic parameters other than the lifetime.
    generics: Generics,
    parameters: Vec<Parameter>,
    output: Type,
    kernels: Vec<Kernel>,
}

/// One combination of the listed generic arguments.
struct Kernel {
    name: String,
    arguments: Vec<GenericArgument>,
}

impl Job {
    /// Reads the unit's job number `index`, and leaves `function` as the plan behind it. The first
    /// of `options` that lists a generic parameter counts.
    pub(crate) fn new(function: &mut ItemFn, options: [&Options; 2], index: usize) -> Result<Self> {
        let output = signature::output(&function.sig)?;
        let lifetime = signature::name_lifetime(&mut function.sig)?;
        let parameters = signature::parameters(&function.sig)?;
        let mut generics = function.sig.generics.clone();
        generics.params = generics.params.into_iter().skip(1).collect();

        let name = function.sig.ident.clone();
        // PTX names are ASCII, and the suffix keeps one apart from `memcpy` and its like.
        let stem = name.unraw().to_string().replace(|c: char| !c.is_ascii(), "_");
        let kernel = |(n, arguments)| Kernel { name: format!("{stem}_{index}_{n}"), arguments };
        let kernels =
            combinations(&generics, options)?.into_iter().enumerate().map(kernel).collect();

        let is_one_of = |attribute: &Attribute, names: &[&str]| {
            names.iter().any(|name| attribute.path().is_ident(name))
        };
        let attributes = &mut function.attrs;
        let mut for_callers: Vec<_> =
            attributes.extract_if(.., |a| is_one_of(a, &FOR_CALLERS)).collect();
        for_callers.extend(attributes.iter().filter(|a| is_one_of(a, &["allow"])).cloned());
        if !attributes.iter().any(|attribute| is_one_of(attribute, &["inline"])) {
            // A plan that is returned through memory would stay there.
            attributes.push(parse_quote!(#[inline(always)]));
        }
        let (visibility, cfgs) = (function.vis.clone(), cfg_attributes(attributes));
        Ok(Self {
            name,
            visibility,
            unsafety: function.sig.unsafety,
            for_callers,
            cfgs,
            lifetime,
            generics,
            parameters,
            output,
            kernels,
        })
    }

    fn program_name(&self) -> Ident {
        format_ident!("__{}_program", self.name, span = proc_macro2::Span::call_site())
    }

    fn generic_names(&self) -> Vec<&Ident> {
        self.generics.params.iter().filter_map(signature::generic_name).collect()
    }

    /// The generic parameters without their bounds.
    fn bare_generics(&self) -> TokenStream {
        let bare = self.generics.params.iter().map(|parameter| match parameter {
            GenericParam::Type(parameter) => parameter.ident.to_token_stream(),
            other => other.to_token_stream(),
        });
        quote!(<#(#bare),*>)
    }

    /// The type that stands for the function on both sides.
    pub(crate) fn program(&self) -> TokenStream {
        let Self { name, cfgs, lifetime, output, unsafety, .. } = self;
        let (program, bare, names) =
            (self.program_name(), self.bare_generics(), self.generic_names());
        let (generics, arguments, bounds) = self.generics.split_for_impl();
        let phantoms = self.generics.type_params().map(|parameter| &parameter.ident);
        let values: Vec<_> = (0..self.parameters.len()).map(|n| format_ident!("__{n}")).collect();
        let pattern = pairs(values.iter().map(|value| quote!(#value)));
        let types = pairs(self.parameters.iter().map(|parameter| parameter.ty.to_token_stream()));
        quote! {
            #cfgs
            #[allow(non_camel_case_types)]
            struct #program #bare (::core::marker::PhantomData<(#(#phantoms,)*)>);

            #cfgs
            impl #generics ::warpfold::__private::Program for #program #arguments #bounds {
                type Args<#lifetime> = #types;
                type Output = #output;

                #[inline(always)]
                fn plan<#lifetime>(
                    #pattern: Self::Args<#lifetime>,
                ) -> impl ::warpfold::prelude::Plan<Output = Self::Output> {
                    // The function that makes the job is as unsafe as this one.
                    #unsafety { #name::<#(#names),*>(#(#values),*) }
                }
            }
        }
    }

    /// The kernels' entry points, for the GPU.
    #[cfg(feature = "cuda")]
    pub(crate) fn exports(&self) -> TokenStream {
        let (cfgs, program) = (&self.cfgs, self.program_name());
        let export = |Kernel { name, arguments }: &Kernel| {
            let program = quote!(#program<#(#arguments),*>);
            quote!(#cfgs ::warpfold_kernels::export_kernel!(#name, #program);)
        };
        self.kernels.iter().map(export).collect()
    }

    /// The function that callers see, and a trait that finds the kernel for its generic arguments.
    pub(crate) fn host_side(&self) -> TokenStream {
        let Self { name, for_callers, cfgs, lifetime, output, unsafety, .. } = self;
        let (program, bare, names) =
            (self.program_name(), self.bare_generics(), self.generic_names());
        let listed = format_ident!("{}_is_built_for", name, span = proc_macro2::Span::call_site());
        let given = names.iter().map(|name| format!("`{name} = {{{name}}}`")).collect::<Vec<_>>();
        let message = format!("`{name}` is not built for {}", given.join(", "));
        let kernels = self.kernels.iter().map(|Kernel { name, arguments }| {
            quote!(#cfgs impl #listed<#(#arguments),*> for () { const KERNEL: &'static str = #name; })
        });

        let mut generics = self.generics.clone();
        generics.params.insert(0, parse_quote!(#lifetime));
        if !names.is_empty() {
            generics.make_where_clause().predicates.push(parse_quote!((): #listed<#(#names),*>));
        }
        let bounds = &generics.where_clause;
        let inputs =
            self.parameters.iter().map(|Parameter { name, ty, is_plain }| match is_plain {
                true => quote!(#name: #ty),
                false => quote!(#name: impl ::warpfold::Arg<#lifetime, #ty>),
            });
        let arguments = (self.parameters.iter()).rfold(
            quote!(()),
            |rest, Parameter { name, .. }| quote!(::warpfold::__private::Pair(#name, #rest)),
        );
        quote! {
            #cfgs
            #[allow(non_camel_case_types)]
            #[diagnostic::on_unimplemented(
                message = #message,
                label = "there is no such kernel",
                note = "add it to the list in the function's `#[gpu(...)]`"
            )]
            pub trait #listed #bare {
                const KERNEL: &'static str;
            }
            #(#kernels)*

            #cfgs
            #(#for_callers)*
            #[allow(private_interfaces, clippy::too_many_arguments)]
            pub #unsafety fn #name #generics (#(#inputs),*) -> ::warpfold::Job<#lifetime, #output> #bounds {
                let __code = __code(<() as #listed<#(#names),*>>::KERNEL);
                // SAFETY: the PTX was built from this program.
                unsafe { ::warpfold::Job::new::<#program<#(#names),*>>(__code, #arguments) }
            }
        }
    }

    /// Puts the function that callers see where the user wrote theirs.
    pub(crate) fn reexport(&self, from: &Ident) -> TokenStream {
        let Self { name, visibility, cfgs, .. } = self;
        quote! {
            #cfgs
            #[doc(inline)]
            #[allow(deprecated, unused_imports)]
            #visibility use #from::__jobs::#name;
        }
    }
}

pub(crate) fn cfg_attributes(attributes: &[Attribute]) -> TokenStream {
    let cfgs = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    quote!(#(#cfgs)*)
}

/// `(a, (b, ()))`
pub(crate) fn pairs(parts: impl DoubleEndedIterator<Item = TokenStream>) -> TokenStream {
    parts.rfold(quote!(()), |rest, first| quote!((#first, #rest)))
}

/// Every way to take one listed argument for each generic parameter.
fn combinations(generics: &Generics, options: [&Options; 2]) -> Result<Vec<Vec<GenericArgument>>> {
    let mut all = vec![Vec::new()];
    for name in generics.params.iter().filter_map(signature::generic_name) {
        let list = options.iter().find_map(|options| options.list(name)).ok_or_else(|| {
            let message = format!("list what `{name}` is built for: `#[gpu({name} = [...])]`");
            Error::new(name.span(), message)
        })?;
        let extend = |start: &Vec<_>| {
            list.iter()
                .map(|last| start.iter().chain([last]).cloned().collect())
                .collect::<Vec<_>>()
        };
        all = all.iter().flat_map(extend).collect();
    }
    Ok(all)
}
