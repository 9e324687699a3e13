//! Catches panics quietly, with their place.

use std::any::Any;
use std::cell::Cell;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// A caught panic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Panic {
    /// The source file, or an empty string if another panic hook has displaced the simulator's.
    pub file: String,
    /// The line in that file.
    pub line: u32,
    /// What the panic said.
    pub message: String,
}

impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "panicked at {}:{}: {}", self.file, self.line, self.message)
    }
}

thread_local! {
    static QUIET: Cell<bool> = const { Cell::new(false) };
    static PLACE: Cell<Option<(String, u32)>> = const { Cell::new(None) };
}

/// Runs `f` and returns its panic, if any, without printing it.
///
/// The first call installs a panic hook, which passes all other panics to the hook before it.
///
/// ```
/// let panic = warpfold_sim::catch_panic(|| assert!(1 > 2, "too small")).unwrap_err();
/// assert_eq!(panic.message, "too small");
/// ```
pub fn catch_panic<T>(f: impl FnOnce() -> T) -> Result<T, Panic> {
    let _quiet = Quiet::new();
    catch(f)
}

/// Catches a panic under a [`Quiet`] that the caller holds. Lanes cannot hold one each, since they
/// do not end in the reverse of the order in which they start.
pub(crate) fn catch<T>(f: impl FnOnce() -> T) -> Result<T, Panic> {
    panic::catch_unwind(AssertUnwindSafe(f)).map_err(|payload| {
        let (file, line) = PLACE.take().unwrap_or_default();
        Panic { file, line, message: message(&*payload).to_owned() }
    })
}

fn message(payload: &dyn Any) -> &str {
    let formatted = || payload.downcast_ref::<String>().map(String::as_str);
    payload.downcast_ref::<&str>().copied().or_else(formatted).unwrap_or("(not a string)")
}

/// While it lives, this thread's panics are noted instead of printed.
pub(crate) struct Quiet {
    before: bool,
}

impl Quiet {
    pub(crate) fn new() -> Self {
        static HOOK: Once = Once::new();
        // A destructor may wait for a stream during unwinding, when hooks cannot be changed.
        if !std::thread::panicking() {
            HOOK.call_once(install_hook);
        }
        Self { before: QUIET.replace(true) }
    }
}

impl Drop for Quiet {
    fn drop(&mut self) {
        QUIET.set(self.before);
    }
}

fn install_hook() {
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if QUIET.get() {
            PLACE.set(info.location().map(|place| (place.file().to_owned(), place.line())));
        } else {
            previous(info);
        }
    }));
}
