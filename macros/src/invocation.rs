//! Reads the command line of the compiler that runs the macro, so that both sides are built alike.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use warpfold_builder::Checks;

#[derive(Debug, PartialEq)]
pub(crate) struct Invocation {
    pub(crate) edition: String,
    pub(crate) checks: Checks,
    pub(crate) cfgs: Vec<String>,
}

impl Invocation {
    /// `None` if no machine code comes of this run: `cargo check`, clippy, rustdoc or an editor.
    pub(crate) fn parse(arguments: impl Iterator<Item = OsString>) -> Option<Self> {
        let expand = |argument: OsString| {
            let argument = argument.to_string_lossy();
            match argument.strip_prefix('@').map(fs::read_to_string) {
                Some(Ok(file)) => file.lines().map(str::to_owned).collect(),
                _ => vec![argument.into_owned()],
            }
        };
        let arguments = &arguments.flat_map(expand).collect::<Vec<_>>();
        let program = Path::new(arguments.first()?).file_name()?.to_string_lossy();
        let is_reader =
            ["rustdoc", "rust-analyzer", "proc-macro"].iter().any(|p| program.contains(p));
        let mut outputs = values(arguments, "--emit").flat_map(|list| list.split(',')).peekable();
        let links = outputs.peek().is_none() || outputs.any(|output| output.starts_with("link"));
        if is_reader || !links {
            return None;
        }

        // The last of each codegen option wins, and a bare one means yes.
        let codegen = |name: &str| {
            let options = values(arguments, "-C").chain(values(arguments, "--codegen"));
            let options = options.map(|option| option.split_once('=').unwrap_or((option, "yes")));
            options.filter(|(key, _)| key.replace('_', "-") == name).last().map(|(_, value)| value)
        };
        let switch = |name| codegen(name).map(|value| matches!(value, "y" | "yes" | "on" | "true"));
        let has = |flag| arguments.iter().any(|argument| argument == flag);
        let optimized = codegen("opt-level").map_or(has("-O"), |level| level != "0");
        let debug_assertions = switch("debug-assertions").unwrap_or(!optimized);
        let overflow = switch("overflow-checks").unwrap_or(debug_assertions);

        let cfgs = values(arguments, "--cfg").chain(has("--test").then_some("test"));
        Some(Self {
            edition: values(arguments, "--edition").last().unwrap_or("2015").to_owned(),
            checks: Checks { overflow, debug_assertions },
            cfgs: cfgs.map(str::to_owned).collect(),
        })
    }
}

/// The values of `flag`, whether they are joined to it or follow it.
fn values<'a>(arguments: &'a [String], flag: &'a str) -> impl Iterator<Item = &'a str> {
    arguments.iter().enumerate().filter_map(move |(index, argument)| {
        match argument.strip_prefix(flag)? {
            "" => arguments.get(index + 1).map(String::as_str),
            joined if flag.starts_with("--") => joined.strip_prefix('='),
            joined => Some(joined),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Option<Invocation> {
        Invocation::parse(line.split(' ').map(OsString::from))
    }

    #[test]
    fn only_a_run_that_links_needs_ptx() {
        assert!(parse("/bin/rustc --emit=dep-info,metadata,link").is_some());
        assert!(parse("rustc - -o doctest").is_some());
        assert!(parse("rustc --emit=dep-info,metadata").is_none());
        assert!(parse("clippy-driver rustc --emit metadata").is_none());
        assert!(parse("/bin/rustdoc --test src/lib.rs").is_none());
        assert!(parse("/libexec/rust-analyzer-proc-macro-srv").is_none());
    }

    #[test]
    fn checks_have_the_defaults_of_rustc() {
        for (flags, overflow, debug_assertions) in [
            ("-g", true, true),
            ("-O", false, false),
            ("-C opt-level=3", false, false),
            ("-Copt-level=s -Coverflow-checks", true, false),
            ("-C opt-level=1 -C debug-assertions=on", true, true),
            ("-C overflow-checks=on -C overflow_checks=off", false, true),
        ] {
            let checks = parse(&format!("rustc {flags}")).unwrap().checks;
            assert_eq!(checks, Checks { overflow, debug_assertions }, "{flags}");
        }
    }

    #[test]
    fn edition_and_cfgs_are_forwarded() {
        let found = parse(r#"rustc --edition=2021 --cfg feature="a" --cfg=b --test"#).unwrap();
        assert_eq!(found.edition, "2021");
        assert_eq!(found.cfgs, [r#"feature="a""#, "b", "test"]);
    }
}
