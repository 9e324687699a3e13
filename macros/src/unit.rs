//! A `#[gpu]` function or module, and what it becomes on the host.
//!
//! The user's items move into a private module that imports only the prelude. They then see the
//! same names on the host as on the GPU, and can call each other as the plans that they are. The
//! functions that return jobs take their place outside.

use proc_macro2::extra::DelimSpan;
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, Error, Expr, Ident, Item, ItemFn, ItemMod, Meta, Result, Visibility, parse_quote,
};

use crate::job::Job;
use crate::options::Options;
use crate::{kernel, signature};

pub(crate) struct Unit {
    /// The user's module without its items, or `None` for a lone function.
    module: Option<ItemMod>,
    pub(crate) items: Vec<Item>,
    pub(crate) jobs: Vec<Job>,
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    pub(crate) crates: Vec<Ident>,
    /// The braces from which lines are counted.
    pub(crate) body: DelimSpan,
}

impl Unit {
    pub(crate) fn parse(options: TokenStream, item: TokenStream, is_kernel: bool) -> Result<Self> {
        let options: Options = syn::parse2(options)?;
        let mut item = syn::parse2(item)?;
        KeepPrecedence.visit_item_mut(&mut item);
        let (module, mut items, body) = match item {
            Item::Fn(mut function) => {
                if is_kernel {
                    kernel::to_plan(&mut function)?;
                }
                let body = function.block.brace_token.span;
                (None, vec![function.into()], body)
            }
            _ if is_kernel => {
                let message = "`#[kernel]` goes on a function, alone or in a `#[gpu]` module";
                return Err(Error::new(Span::call_site(), message));
            }
            Item::Mod(mut module) => {
                let message = "a `#[gpu]` module has its items between braces";
                let error = Error::new(module.ident.span(), message);
                let (braces, items) = module.content.take().ok_or(error)?;
                (Some(module), items, braces.span)
            }
            _ => {
                return Err(Error::new(
                    Span::call_site(),
                    "`#[gpu]` goes on a function or a module",
                ));
            }
        };

        let mut jobs = Vec::new();
        let mut crates = options.crates.clone();
        for item in &mut items {
            if let Item::Fn(function) = item {
                let as_kernel = take_options(&mut function.attrs, "kernel")?;
                if as_kernel.is_some() {
                    kernel::to_plan(function)?;
                }
                let own = take_options(&mut function.attrs, "gpu")?.or(as_kernel);
                if module.is_none() || own.is_some() || is_public_plan(function) {
                    let own = own.unwrap_or_default();
                    own.check_lists(|name| has_generic(function, name))?;
                    jobs.push(Job::new(function, [&own, &options], jobs.len())?);
                    crates.extend(own.crates);
                }
            }
            OneModuleDeeper.visit_item_mut(item);
        }
        if jobs.is_empty() {
            let message =
                "the module has no `#[kernel]`, and no public function that returns `impl Plan`";
            return Err(Error::new(Span::call_site(), message));
        }
        options.check_lists(|name| {
            items
                .iter()
                .any(|item| matches!(item, Item::Fn(function) if has_generic(function, name)))
        })?;
        Ok(Self { module, items, jobs, crates, body })
    }

    pub(crate) fn expand(&self) -> TokenStream {
        let inner = match &self.module {
            Some(_) => format_ident!("__gpu"),
            None => format_ident!("__gpu_{}", self.jobs[0].name, span = Span::call_site()),
        };
        let (compiled, items) = (self.compiled(), &self.items);
        let programs = self.jobs.iter().map(Job::program);
        let functions = self.jobs.iter().map(Job::host_side);
        let exports = self.jobs.iter().map(|job| job.reexport(&inner));
        let expanded = quote! {
            #[allow(unreachable_pub, clippy::inline_always, clippy::used_underscore_binding)]
            mod #inner {
                #(#items)*
                #[allow(unused_imports)]
                use ::warpfold::prelude::*;
                #(#programs)*

                #[doc(hidden)]
                pub mod __jobs {
                    #[allow(unused_imports)]
                    use super::*;
                    #compiled
                    #(#functions)*
                }
            }
            #(#exports)*
        };

        let Some(mut module) = self.module.clone() else { return expanded };
        let items = quote! {
            #expanded
            #[allow(unused_imports, unreachable_pub)]
            pub use #inner::*;
        };
        module.content = Some((syn::token::Brace(self.body), vec![Item::Verbatim(items)]));
        quote!(#module)
    }

    /// The PTX, and `__code`, which describes one kernel in it.
    fn compiled(&self) -> TokenStream {
        #[cfg(feature = "cuda")]
        let compiled = crate::ptx::compile(self);
        #[cfg(not(feature = "cuda"))]
        let compiled = Ok::<[String; 2], TokenStream>(Default::default());

        let ([baseline, hopper], errors) = match compiled {
            Ok(ptx) => (ptx, TokenStream::new()),
            Err(errors) => (Default::default(), errors),
        };
        let start = self.body.open().unwrap();
        let (file, line) = (start.file(), start.line() as u32);
        quote! {
            #errors
            static __BASELINE: &str = #baseline;
            static __HOPPER: &str = #hopper;

            #[inline]
            fn __code(kernel: &'static str) -> ::warpfold::__private::Code {
                use ::warpfold::__private::{Code, Origin, Ptx};
                let ptx = Ptx::Text { kernel, baseline: __BASELINE, hopper: __HOPPER };
                Code { ptx, origin: Some(&Origin { file: #file, line: #line }) }
            }
        }
    }
}

fn is_public_plan(function: &ItemFn) -> bool {
    !matches!(function.vis, Visibility::Inherited) && signature::plan_bound(&function.sig).is_some()
}

fn has_generic(function: &ItemFn, name: &Ident) -> bool {
    function.sig.generics.params.iter().any(|given| signature::generic_name(given) == Some(name))
}

/// Removes a function's own `#[gpu]` or `#[kernel]`, which in a module lists the types for that function alone.
fn take_options(attributes: &mut Vec<Attribute>, name: &str) -> Result<Option<Options>> {
    let is_named = |attribute: &mut Attribute| {
        attribute.path().segments.last().is_some_and(|last| last.ident == name)
    };
    let parse = |attribute: Attribute| match attribute.meta {
        Meta::Path(_) => Ok(Options::default()),
        _ => attribute.parse_args(),
    };
    attributes.extract_if(.., is_named).next().map(parse).transpose()
}

/// Makes `pub(super)` reach as far as it did before the item moved.
struct OneModuleDeeper;

impl VisitMut for OneModuleDeeper {
    fn visit_visibility_mut(&mut self, visibility: &mut Visibility) {
        if let Visibility::Restricted(restricted) = visibility
            && restricted.path.segments[0].ident == "super"
        {
            let path = &restricted.path;
            *visibility = parse_quote!(pub(in super::#path));
        }
    }

    fn visit_item_mod_mut(&mut self, module: &mut ItemMod) {
        self.visit_visibility_mut(&mut module.vis);
    }
}

/// Puts a `macro_rules` argument in parentheses: its invisible ones do not survive a procedural macro.
struct KeepPrecedence;

impl VisitMut for KeepPrecedence {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        visit_mut::visit_expr_mut(self, expression);
        if let Expr::Group(syn::ExprGroup { expr: inner, .. }) = expression
            && !matches!(**inner, Expr::Lit(_) | Expr::Path(_) | Expr::Block(_))
        {
            *expression = parse_quote!((#inner));
        }
    }
}
