//! Starts the suite again under each of compute-sanitizer's tools, and judges what they print.

use std::env;
use std::io::{self, BufRead, BufReader};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use crate::options::Options;

pub(crate) const TOOLS: [&str; 4] = ["memcheck", "racecheck", "initcheck", "synccheck"];

/// Set for the process that runs under the sanitizer.
pub(crate) const INSIDE: &str = "WARPFOLD_SANITIZED";

/// Starts each line from the sanitizer, which may follow a part of one from the tests.
const PREFIX: &str = "[sanitizer]";
const BANNER: &str = "COMPUTE-SANITIZER";
const ALL_CLEAR: [&str; 2] =
    ["ERROR SUMMARY: 0 errors", "RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)"];

pub(crate) fn run(options: &Options) -> ExitCode {
    let verdicts: Vec<_> =
        options.tools().into_iter().map(|tool| (tool, run_tool(tool, options))).collect();
    for (tool, verdict) in &verdicts {
        match verdict {
            Ok(Ok(summary)) => println!("{tool}: clean: {summary}"),
            Ok(Err(summary)) => println!("{tool}: FAILED: {summary}"),
            Err(error) => println!("{tool}: FAILED: is compute-sanitizer on the PATH? {error}"),
        }
    }
    ExitCode::from(u8::from(!verdicts.iter().all(|(_, verdict)| matches!(verdict, Ok(Ok(_))))))
}

/// A summary, which is an error unless some tests ran, all passed, and the tool had nothing to say.
fn run_tool(tool: &str, options: &Options) -> io::Result<Result<String, String>> {
    let start = Instant::now();
    // Racecheck needs the other cores, and under memcheck one test's calls break another's capture.
    let is_serial = options.libtest.test_threads.is_none();
    let mut sanitizer = Command::new("compute-sanitizer")
        .args(["--tool", tool, &format!("--prefix={PREFIX}"), "--error-exitcode=1"])
        // Some tests make the driver refuse a call.
        .args(["--report-api-errors=no", "--show-backtrace=device"])
        // Without this, racecheck hangs when several threads launch on one stream.
        .args((tool == "racecheck").then_some("--force-synchronization-limit=1"))
        .arg(env::current_exe()?)
        .args(env::args_os().skip(1))
        .args(is_serial.then_some("--test-threads=1"))
        .envs([INSIDE, "WARPFOLD_BRIEF", "WARPFOLD_REQUIRE_GPU"].map(|name| (name, "1")))
        .stdout(Stdio::piped())
        .spawn()?;

    // The exit code does not count warnings.
    let (mut counts, mut findings, mut is_clear) = (None, 0, false);
    for line in BufReader::new(sanitizer.stdout.take().expect("stdout is piped")).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        println!("{line}");
        match line.split_once(PREFIX).map(|(_, message)| message.trim()) {
            Some(message) if ALL_CLEAR.contains(&message) => is_clear = true,
            Some(BANNER | "") => {}
            Some(_) => findings += 1,
            None => counts = test_counts(&line).or(counts),
        }
    }
    let (status, seconds) = (sanitizer.wait()?, start.elapsed().as_secs());
    let tests = counts.map_or("the tests did not finish".into(), |[passed, failed, skipped]| {
        format!("{passed} tests passed, {failed} failed, {skipped} skipped")
    });
    let summary = format!("{tests}; {findings} lines of findings; {seconds} s; {status}");
    let has_passed = status.success() && counts.is_some_and(|[passed, ..]| passed > 0);
    Ok(if has_passed && is_clear && findings == 0 { Ok(summary) } else { Err(summary) })
}

/// The tests that passed, failed and were skipped, if this is libtest's last line.
fn test_counts(line: &str) -> Option<[u32; 3]> {
    let mut numbers = line.strip_prefix("test result:")?.split(' ').flat_map(str::parse);
    Some([numbers.next()?, numbers.next()?, numbers.next()?])
}
