//! The arguments of `#[gpu(...)]`.

use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, GenericArgument, Ident, Result, Token, bracketed};

const USAGE: &str = "expected `T = [Type, ...]` for a generic parameter, or `crates = [name, ...]`";

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) crates: Vec<Ident>,
    /// Each generic parameter's name, and what it is built for.
    pub(crate) lists: Vec<(Ident, Vec<GenericArgument>)>,
}

impl Options {
    pub(crate) fn list(&self, parameter: &Ident) -> Option<&[GenericArgument]> {
        self.lists.iter().find(|(name, _)| name == parameter).map(|(_, list)| list.as_slice())
    }

    /// Refuses a list whose name is not that of a generic parameter.
    pub(crate) fn check_lists(&self, is_parameter: impl Fn(&Ident) -> bool) -> Result<()> {
        match self.lists.iter().find(|(name, _)| !is_parameter(name)) {
            Some((name, _)) => {
                Err(Error::new(name.span(), format!("`{name}` is unknown: {USAGE}")))
            }
            None => Ok(()),
        }
    }
}

impl Parse for Options {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut options = Self::default();
        while !input.is_empty() {
            if !(input.peek(Ident) && input.peek2(Token![=]) && input.peek3(syn::token::Bracket)) {
                return Err(input.error(USAGE));
            }
            let name: Ident = input.parse()?;
            input.parse::<Token![=]>()?;
            if name == "crates" {
                options.crates.extend(list::<Ident>(input)?);
            } else if options.list(&name).is_some() {
                return Err(Error::new(name.span(), format!("`{name}` is listed twice")));
            } else {
                options.lists.push((name, list(input)?));
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(options)
    }
}

fn list<T: Parse>(input: ParseStream) -> Result<Vec<T>> {
    let content;
    let brackets = bracketed!(content in input);
    if content.is_empty() {
        return Err(Error::new(brackets.span.join(), "the list is empty"));
    }
    Ok(Punctuated::<T, Token![,]>::parse_terminated(&content)?.into_iter().collect())
}
