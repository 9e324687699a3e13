//! Relative numbers for registers and labels, with which PTX compresses to under a third of the size.
//!
//! Similar kernels differ mostly in their numbering. So the first use of `%r7` in a function becomes
//! `%r'2` if the last new one was `%r5`, and a later use becomes `%r3` if it is the third newest.
//!
//! `cargo xtask build-ptx` includes this file, to encode.

use std::fmt::Write;

/// The names with one prefix that a function has used so far.
#[derive(Default)]
struct Seen {
    /// Their numbers, in the order of first use.
    numbers: Vec<usize>,
    /// For each number, its index in that order.
    indices: Vec<Option<usize>>,
}

#[allow(dead_code, reason = "only xtask encodes")]
pub(super) fn encode(ptx: &str) -> String {
    rewrite(ptx, |Seen { numbers, indices }, number, out| {
        let number: usize = number.parse().ok()?;
        indices.resize(indices.len().max(number + 1), None);
        if let Some(index) = indices[number] {
            return write!(out, "{}", numbers.len() - index).ok();
        }
        let step = number as isize - *numbers.last().unwrap_or(&0) as isize;
        indices[number] = Some(numbers.len());
        numbers.push(number);
        write!(out, "'{step}").ok()
    })
}

/// Undoes [`encode`], also for a text from which whole functions have been cut.
pub(super) fn decode(text: &str) -> String {
    rewrite(text, |Seen { numbers, .. }, relative, out| {
        let mut age = 1;
        if let Some(step) = relative.strip_prefix('\'') {
            numbers.push(numbers.last().unwrap_or(&0).checked_add_signed(step.parse().ok()?)?);
        } else {
            age = relative.parse().ok()?;
        }
        write!(out, "{}", numbers[numbers.len() - age]).ok()
    })
}

/// Copies `text`, but lets `renumber` write the number of each name in the body of a function.
fn rewrite(text: &str, renumber: impl Fn(&mut Seen, &str, &mut String) -> Option<()>) -> String {
    let mut out = String::with_capacity(text.len());
    for function in text.split_inclusive("\n}\n") {
        let (head, mut rest) = function.split_at(function.find("\n{\n").unwrap_or(function.len()));
        let mut prefixes: Vec<(&str, Seen)> = Vec::new();
        out += head;
        while let Some(start) = rest.find(['%', '$']) {
            let (prefix, number) = split_name(&rest[start..]);
            out += &rest[..start + prefix.len()];
            rest = &rest[start + prefix.len() + number.len()..];
            if !number.is_empty() {
                let index =
                    prefixes.iter().position(|seen| seen.0 == prefix).unwrap_or_else(|| {
                        prefixes.push((prefix, Seen::default()));
                        prefixes.len() - 1
                    });
                renumber(&mut prefixes[index].1, number, &mut out)
                    .expect("a name ends in a number");
            }
        }
        out += rest;
    }
    out
}

/// The prefix of the name at the start of `text`, and its number, which may be a step or empty.
fn split_name(text: &str) -> (&str, &str) {
    let end = |is_part: fn(&u8) -> bool, from: usize| {
        from + text.bytes().skip(from).take_while(is_part).count()
    };
    let name = &text[..end(|byte| byte.is_ascii_alphanumeric() || *byte == b'_', 1)];
    let prefix = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let mark = ["'-", "'"].into_iter().find(|mark| text[prefix.len()..].starts_with(mark));
    (prefix, &text[prefix.len()..end(u8::is_ascii_digit, prefix.len() + mark.map_or(0, str::len))])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_relative_within_each_function() {
        let ptx = "f$1\n{\n.reg %r<9>; %r5, %r7, [%rd2+8], %r5, %r4, %tid.x; $L__BB0_2: $L__BB0_2\n}\n\
                   g\n{\n%r7, [%SP+0], %r7\n}\n";
        let encoded = "f$1\n{\n.reg %r<9>; %r'5, %r'2, [%rd'2+8], %r2, %r'-3, %tid.x; $L__BB0_'2: $L__BB0_1\n}\n\
                       g\n{\n%r'7, [%SP+0], %r1\n}\n";
        assert_eq!(encode(ptx), encoded);
        assert_eq!(decode(encoded), ptx);
    }
}
