//! Prints tokens on the lines that they came from, counted from the start of the item's body.
//!
//! A panic's line is then off by a constant, which the host adds, and moving an item or editing
//! its documentation changes nothing that is compiled.

use std::ops::RangeInclusive;

use proc_macro2::extra::DelimSpan;
use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};

pub(super) struct Text {
    pub(super) source: String,
    /// Each token's offset in `source`, and its origin.
    origins: Vec<(usize, Span)>,
    file: String,
    /// The lines of the body that `source` has not reached. It ends on the first of them.
    lines: RangeInclusive<usize>,
}

impl Text {
    pub(super) fn print(tokens: TokenStream, body: DelimSpan) -> Self {
        let (open, close) = (body.open().unwrap(), body.close().unwrap());
        let (file, lines) = (open.file(), open.line()..=close.line());
        let mut text = Self { source: String::new(), origins: Vec::new(), file, lines };
        text.stream(tokens);
        text
    }

    /// Where the token at `offset` came from.
    pub(super) fn origin(&self, offset: usize) -> Option<Span> {
        let after = self.origins.partition_point(|&(start, _)| start <= offset);
        self.origins[..after].last().map(|&(_, span)| span)
    }

    fn stream(&mut self, tokens: TokenStream) {
        let mut joined = false;
        for token in tokens {
            match &token {
                TokenTree::Group(group) => {
                    let (open, close) = match group.delimiter() {
                        Delimiter::Parenthesis => ("(", ")"),
                        Delimiter::Brace => ("{", "}"),
                        Delimiter::Bracket => ("[", "]"),
                        Delimiter::None => ("", ""),
                    };
                    self.token(open, group.span_open(), false);
                    self.stream(group.stream());
                    self.token(close, group.span_close(), false);
                }
                _ => self.token(&token.to_string(), token.span(), joined),
            }
            joined = matches!(token, TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint);
        }
    }

    fn token(&mut self, token: &str, span: Span, joined: bool) {
        if !joined {
            // A token that a macro has brought from elsewhere stays on the current line.
            let place = span.unwrap();
            let ahead = self.lines.contains(&place.line()) && place.file() == self.file;
            let breaks = if ahead { place.line() - self.lines.start() } else { 0 };
            self.push(&if breaks == 0 { " ".to_owned() } else { "\n".repeat(breaks) });
        }
        self.origins.push((self.source.len(), span));
        self.push(token);
    }

    fn push(&mut self, text: &str) {
        self.source += text;
        self.lines = self.lines.start() + text.matches('\n').count()..=*self.lines.end();
    }
}
