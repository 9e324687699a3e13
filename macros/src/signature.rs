//! Reads the signature of a function that returns a plan.

use proc_macro2::Span;
use quote::format_ident;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{
    AngleBracketedGenericArguments, Error, FnArg, GenericArgument, GenericParam, Ident, Lifetime,
    Pat, PathArguments, PathSegment, Result, ReturnType, Signature, Type, TypeParamBound,
    parse_quote,
};

/// The parameter types that borrow a buffer.
const VIEWS: [&str; 5] = ["In", "Out", "InOut", "Atomics", "Global"];

pub(crate) struct Parameter {
    pub(crate) name: Ident,
    pub(crate) ty: Type,
    /// Whether the caller passes a value of this very type, and not something on the device.
    pub(crate) is_plain: bool,
}

/// The generic arguments of `Plan`, if the function returns `impl Plan`.
pub(crate) fn plan_bound(signature: &Signature) -> Option<&PathArguments> {
    let ReturnType::Type(_, returned) = &signature.output else { return None };
    let Type::ImplTrait(returned) = ungrouped(returned) else { return None };
    returned.bounds.iter().find_map(|bound| {
        let TypeParamBound::Trait(bound) = bound else { return None };
        bound.path.segments.last().filter(|last| last.ident == "Plan").map(|last| &last.arguments)
    })
}

/// The `T` of `-> impl Plan<Output = T>`.
pub(crate) fn output(signature: &Signature) -> Result<Type> {
    if let Some(PathArguments::AngleBracketed(arguments)) = plan_bound(signature)
        && let Some(GenericArgument::AssocType(output)) = arguments.args.first()
    {
        return Ok(output.ty.clone());
    }
    let span = match &signature.output {
        ReturnType::Type(_, returned) => returned.span(),
        ReturnType::Default => signature.ident.span(),
    };
    Err(Error::new(span, "a `#[gpu]` function returns `impl Plan<Output = ...>`"))
}

/// Gives every buffer one named lifetime, which the plan captures, as editions before 2024 require.
pub(crate) fn name_lifetime(signature: &mut Signature) -> Result<Lifetime> {
    if let Some(second) = signature.generics.lifetimes().nth(1) {
        return Err(Error::new(second.span(), "the buffers of a job share one lifetime"));
    }
    if signature.generics.lifetimes().next().is_none() {
        signature.generics.params.insert(0, parse_quote!('job));
    }
    let lifetime = signature.generics.lifetimes().next().expect("just added").lifetime.clone();
    for input in &mut signature.inputs {
        if let FnArg::Typed(input) = input {
            NameLifetime(&lifetime).visit_type_mut(&mut input.ty);
        }
    }

    let captured = signature.generics.params.iter().filter_map(generic_name);
    let capture: TypeParamBound = parse_quote!(use<#lifetime #(, #captured)*>);
    if let ReturnType::Type(_, returned) = &mut signature.output
        && let Type::ImplTrait(mut plan) = ungrouped(returned).clone()
    {
        let is_trait = |bound: &TypeParamBound| matches!(bound, TypeParamBound::Trait(_));
        plan.bounds = plan.bounds.into_iter().filter(is_trait).chain([capture]).collect();
        **returned = plan.into();
    }
    Ok(lifetime)
}

/// The name of a type or constant parameter.
pub(crate) fn generic_name(parameter: &GenericParam) -> Option<&Ident> {
    match parameter {
        GenericParam::Type(parameter) => Some(&parameter.ident),
        GenericParam::Const(parameter) => Some(&parameter.ident),
        GenericParam::Lifetime(_) => None,
    }
}

pub(crate) fn parameters(signature: &Signature) -> Result<Vec<Parameter>> {
    if let Some(keyword) = signature.asyncness {
        return Err(Error::new(keyword.span, "a `#[gpu]` function cannot be `async`"));
    }
    let parameter = |(index, input): (usize, &FnArg)| {
        let FnArg::Typed(input) = input else {
            return Err(Error::new(input.span(), "a `#[gpu]` function cannot be a method"));
        };
        let name = match &*input.pat {
            Pat::Ident(pattern) => pattern.ident.clone(),
            _ => format_ident!("argument{index}", span = Span::mixed_site()),
        };
        let refuse = |message| Err(Error::new_spanned(&input.ty, message));
        let is_plain = match ungrouped(&input.ty) {
            Type::Reference(_) | Type::Ptr(_) => {
                return refuse("a GPU cannot follow a host's reference: take `In<T>` or `Out<T>`");
            }
            Type::ImplTrait(_) => {
                return refuse("name this type, and list what it can be: `#[gpu(T = [i32, f32])]`");
            }
            Type::Path(ty) => {
                !ty.path.segments.last().is_some_and(|last| is_view(last) || last.ident == "Val")
            }
            _ => true,
        };
        Ok(Parameter { name, ty: (*input.ty).clone(), is_plain })
    };
    signature.inputs.iter().enumerate().map(parameter).collect()
}

fn is_view(segment: &PathSegment) -> bool {
    VIEWS.iter().any(|view| segment.ident == view)
}

/// Looks through the invisible brackets around a type that came from a macro's argument.
pub(crate) fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        _ => ty,
    }
}

struct NameLifetime<'a>(&'a Lifetime);

impl VisitMut for NameLifetime<'_> {
    fn visit_path_segment_mut(&mut self, segment: &mut PathSegment) {
        if is_view(segment)
            && let PathArguments::AngleBracketed(AngleBracketedGenericArguments { args, .. }) =
                &mut segment.arguments
        {
            let types = args.iter().filter(|given| !matches!(given, GenericArgument::Lifetime(_)));
            let lifetime = GenericArgument::Lifetime(self.0.clone());
            *args = [lifetime].into_iter().chain(types.cloned()).collect();
        }
    }
}
