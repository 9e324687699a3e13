//! What a test is, and how a topic lists its tests.

use std::panic::Location;

use crate::options::is_brief;
pub use crate::runner::run;
use crate::way::{Device, Way};

/// Why a test ended early.
#[derive(Debug)]
pub enum Stop {
    /// A call that should have worked returned an error.
    Failed(String),
    /// The test cannot run on this device, for the given reason.
    Skipped(String),
}

/// Lets `?` fail a test with the line that it stands on.
impl From<warpfold::Error> for Stop {
    #[track_caller]
    fn from(error: warpfold::Error) -> Self {
        Self::Failed(format!("{}: {error}", Location::caller()))
    }
}

/// What a test or a step of one returns.
pub type Outcome<T = ()> = Result<T, Stop>;

/// A test body with its name. [`cases!`](crate::cases) makes these.
pub struct Case {
    pub(crate) name: String,
    pub(crate) body: fn(&Device) -> Outcome,
    pub(crate) ways: &'static [Way],
    pub(crate) company: Company,
}

/// What may run beside a test on a GPU.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Company {
    Any,
    None,
    OtherProcesses,
}

impl Case {
    /// Names the test by its path without the crate.
    pub fn new(path: &str, body: fn(&Device) -> Outcome) -> Self {
        Self {
            name: path.split_once("::").map_or(path, |(_, name)| name).to_owned(),
            body,
            ways: Way::ALL,
            company: Company::Any,
        }
    }
}

/// For tests that choose their own streams and graphs, or that are too large to repeat.
pub fn direct_only(cases: Vec<Case>) -> Vec<Case> {
    cases.into_iter().map(|case| Case { ways: &[Way::Direct], ..case }).collect()
}

/// For tests that measure the whole process. On a GPU each runs once, while no other test does.
pub fn alone(cases: Vec<Case>) -> Vec<Case> {
    in_company(cases, Company::None)
}

/// For tests that kill the CUDA context. On a GPU each runs once, in a child process.
pub fn in_own_process(cases: Vec<Case>) -> Vec<Case> {
    in_company(cases, Company::OtherProcesses)
}

fn in_company(cases: Vec<Case>, company: Company) -> Vec<Case> {
    direct_only(cases).into_iter().map(|case| Case { company, ..case }).collect()
}

/// Skips a test in a brief run, since it has this `excess`.
pub fn skip_if_brief(excess: &str) -> Outcome {
    if is_brief() {
        Err(Stop::Skipped(format!("a brief run has no time for {excess}")))
    } else {
        Ok(())
    }
}

/// For tests whose point is their size or their number of rounds.
pub fn unless_brief(cases: Vec<Case>) -> Vec<Case> {
    if !is_brief() {
        return cases;
    }
    let skip: fn(&Device) -> Outcome = |_| skip_if_brief("large inputs and long loops");
    cases.into_iter().map(|case| Case { body: skip, company: Company::Any, ..case }).collect()
}

/// Defines a module's `cases()`, which lists its tests.
///
/// Each entry is a `fn(&Device) -> Outcome`. A generic one is followed by `for all`, `for integers`,
/// `for floats` or `for [u8, f32]`, and gives a test for each type.
#[macro_export]
macro_rules! cases {
    ($($(#[$cfg:meta])* $test:ident $(for $types:tt)?),* $(,)?) => {
        pub(crate) fn cases() -> Vec<$crate::harness::Case> {
            let tests = [$($(#[$cfg])* $crate::cases!(@list $test $($types)?)),*];
            tests.into_iter().flatten().collect()
        }
    };
    (@list $test:ident) => {
        vec![$crate::harness::Case::new(concat!(module_path!(), "::", stringify!($test)), $test)]
    };
    (@list $test:ident all) => {
        $crate::cases!(@list $test [i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64])
    };
    (@list $test:ident integers) => {
        $crate::cases!(@list $test [i8, i16, i32, i64, u8, u16, u32, u64])
    };
    (@list $test:ident floats) => {
        $crate::cases!(@list $test [f16, bf16, f32, f64])
    };
    (@list $test:ident [$($type:ty),+]) => {
        vec![$($crate::harness::Case::new(
            concat!(module_path!(), "::", stringify!($test), "::", stringify!($type)),
            $test::<$type>,
        )),+]
    };
}
