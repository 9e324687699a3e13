//! Reads rustc's errors.

use std::iter;

use serde_json::Value;

use crate::SOURCE_FILE;

/// An error in the source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The error's first line.
    pub message: String,
    /// The offset, in bytes, of the place in the source that caused it.
    pub offset: Option<usize>,
    /// The whole error, as rustc prints it.
    pub(crate) rendered: String,
}

/// The errors in the output of `rustc --error-format=json`.
pub(crate) fn parse(output: &str) -> Vec<Diagnostic> {
    let messages = output.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let mut errors: Vec<Diagnostic> = Vec::new();
    for message in messages {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        if message["level"] == "error" && !text(&message["message"]).starts_with("aborting due") {
            errors.push(Diagnostic {
                message: text(&message["message"]),
                offset: offset(&message),
                rendered: text(&message["rendered"]),
            });
        } else if let Some(error) = errors.last_mut() {
            // A note follows an error in a library's generic code, and says who instantiated it.
            error.offset = error.offset.or_else(|| offset(&message));
        }
    }
    errors
}

fn offset(message: &Value) -> Option<usize> {
    let mut spans: Vec<_> = message["spans"].as_array()?.iter().collect();
    spans.sort_by_key(|span| span["is_primary"] != true);
    let span = spans
        .into_iter()
        .flat_map(|span| iter::successors(Some(span), |span| span["expansion"].get("span")))
        .find(|span| span["file_name"] == SOURCE_FILE)?;
    usize::try_from(span["byte_start"].as_u64()?).ok()
}
