//! Builds a user's workspace, `tests/user`: vendored, offline, and with `build.build-dir` set.

mod workspace;

use std::iter;
use std::path::Path;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Completion, Trial};
use serde_json::Value;
use warpfold_builder::{Arch, Builder, Error};

use crate::workspace::{Workspace, files, succeed};

/// One selection of packages and features for most builds, so that they share their dependencies.
const PROGRAMS: &str = "--workspace --exclude=mistakes";
const MAIN: &str = "app/src/main.rs";

type Test = fn(&Workspace);

fn main() -> ExitCode {
    let tests: [(&str, Test); _] = [
        ("every_kind_of_target_builds_and_runs", every_kind_of_target_builds_and_runs),
        ("only_a_changed_function_is_rebuilt", only_a_changed_function_is_rebuilt),
        ("a_changed_helper_crate_is_rebuilt", a_changed_helper_crate_is_rebuilt),
        ("the_profile_decides_on_overflow", the_profile_decides_on_overflow),
        ("mistakes_are_reported_at_their_line", mistakes_are_reported_at_their_line),
        ("only_linking_needs_rust_src", only_linking_needs_rust_src),
        ("the_cuda_feature_asks_for_ptx", the_cuda_feature_asks_for_ptx),
    ];
    let trial = |(name, test): (&str, Test)| {
        Trial::ignorable_test(name, move || {
            let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("warpfold");
            let probe = Builder::new(cache, env!("CARGO_MANIFEST_DIR")).build("", Arch::Sm75);
            if let Err(error @ Error::MissingRustSrc(_)) = probe {
                return Ok(Completion::ignored_with(error));
            }
            test(&Workspace::open());
            Ok(Completion::Completed)
        })
    };
    libtest_mimic::run(&Arguments::from_args(), tests.map(trial).into()).exit_code()
}

fn build(workspace: &Workspace) {
    succeed(&mut workspace.cargo(&format!("build {PROGRAMS} --all-targets")));
}

fn every_kind_of_target_builds_and_runs(workspace: &Workspace) {
    build(workspace);
    let report = succeed(&mut workspace.cargo(&format!("test {PROGRAMS}")));
    assert_eq!(report.matches(" ... ok").count(), 7, "{report}");
    for (program, kernel) in
        [("app", "dot"), ("app-2021", "dot"), ("examples/generated", "tripled")]
    {
        let path = workspace.root.join("target/debug").join(program);
        succeed(&mut Command::new(&path));
        let bytes = workspace.read(&path);
        for part in [".target sm_75", ".target sm_90", &format!(".entry {kernel}")] {
            assert!(bytes.contains(part), "{program} has no {part}");
        }
    }
}

fn only_a_changed_function_is_rebuilt(workspace: &Workspace) {
    build(workspace);
    let before = workspace.gpu_sources();
    workspace.edit(MAIN, "#[gpu]\nfn dot", "\n\n/// Moved, and documented.\n#[gpu]\nfn dot");
    build(workspace);
    assert_eq!(workspace.gpu_sources(), before);

    let marker = fastrand::u32(..).to_string();
    workspace.edit(
        MAIN,
        "|(x, y)| x * y",
        &format!("|(x, y)| {{\n\nlet _ = {marker}u32;\nx * y }}"),
    );
    build(workspace);
    let rebuilt: Vec<_> = workspace.gpu_sources().difference(&before).cloned().collect();
    assert_eq!(rebuilt.len(), 4, "one module for each edition and architecture");

    // The host finds a panic's line by adding that of the function's first brace.
    let line_of =
        |text: &str, part: &str| text.lines().position(|line| line.contains(part)).unwrap();
    let main = workspace.read(MAIN);
    assert_eq!(line_of(&main, "fn dot") + line_of(&rebuilt[0].0, &marker), line_of(&main, &marker));
}

fn a_changed_helper_crate_is_rebuilt(workspace: &Workspace) {
    let divisor = fastrand::u16(400..);
    workspace.edit("helper/src/lib.rs", "360.0", &format!("{divisor}.0"));
    build(workspace);
    let library = workspace.read("target/debug/libapp.rlib");
    let constant = f32::from(divisor).to_bits().to_string();
    assert!(library.contains(&constant), "the PTX has no {constant}");
    assert!(library.contains("warpfold_rem_float"), "the helper's `%` is not repaired");
}

fn the_profile_decides_on_overflow(workspace: &Workspace) {
    for checked in [true, false] {
        let profile = format!("--config=profile.dev.package.app.overflow-checks={checked}");
        succeed(&mut workspace.cargo(&format!("build {PROGRAMS} --all-targets {profile}")));
        let program = workspace.read("target/debug/examples/generated");
        let ptx = program.split(".target sm_90").nth(1).unwrap().split('\0').next().unwrap();
        assert_eq!(ptx.contains("panic_const_mul_overflow"), checked);
    }
}

fn mistakes_are_reported_at_their_line(workspace: &Workspace) {
    let mut command = workspace.cargo("build --workspace --all-targets --keep-going");
    let messages = command.arg("--message-format=json").output().unwrap().stdout;
    let mut errors: Vec<_> =
        String::from_utf8(messages).unwrap().lines().filter_map(error).collect();
    errors.sort();
    errors.dedup();

    for file in files(&workspace.root.join("mistakes/src")) {
        let name = file.strip_prefix(&workspace.root).unwrap().display();
        for (text, line) in workspace.read(&file).lines().zip(1..) {
            let Some((_, expected)) = text.split_once("// error: ") else { continue };
            let place = format!("{name}:{line}");
            let here: Vec<_> = errors.extract_if(.., |(at, _)| *at == place).collect();
            let found = here.iter().any(|(_, message)| message.contains(expected));
            assert!(found, "{place} should say {expected:?}, and says {here:?}\n{errors:#?}");
        }
    }
    assert!(errors.is_empty(), "unexpected errors: {errors:#?}");
}

/// The place in the user's code, and the message, if a line of Cargo's output is an error.
fn error(line: &str) -> Option<(String, String)> {
    let message = &serde_json::from_str::<Value>(line).ok()?["message"];
    let primary = message["spans"].as_array()?.iter().find(|span| span["is_primary"] == true)?;
    let span = iter::successors(Some(primary), |span| span["expansion"].get("span")).last()?;
    let place = format!("{}:{}", span["file_name"].as_str()?, span["line_start"]);
    (message["level"] == "error").then(|| (place, message["message"].to_string()))
}

fn only_linking_needs_rust_src(workspace: &Workspace) {
    let cache = workspace.root.join("unused-cache");
    let without_rust_src = |arguments: &str| {
        workspace.edit(MAIN, "fn main", " fn main");
        let mut cargo = workspace.cargo(arguments);
        cargo.env("WARPFOLD_CACHE", &cache).env("WARPFOLD_RUST_SRC", "nowhere");
        cargo
    };
    std::fs::create_dir_all(&cache).unwrap();
    std::fs::remove_dir_all(&cache).unwrap();
    succeed(&mut without_rust_src(&format!("check {PROGRAMS} --all-targets")));
    succeed(&mut without_rust_src("run --package=app --no-default-features --features=triple"));
    assert!(!cache.exists(), "a check or a build for the simulator has started the builder");

    let output = without_rust_src(&format!("build {PROGRAMS} --all-targets")).output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(errors.contains("rustup component add rust-src"), "{errors}");
}

fn the_cuda_feature_asks_for_ptx(_: &Workspace) {
    for (feature, builds_ptx) in [("cuda", true), ("sim", false)] {
        let mut tree = Command::new(env!("CARGO"));
        tree.args(["tree", "--package=warpfold", "--edges=no-dev", "--no-default-features"]);
        let tree = succeed(tree.args(["--features", feature]));
        assert_eq!(tree.contains("warpfold-builder"), builds_ptx, "{tree}");
    }
}
