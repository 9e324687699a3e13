//! What can go wrong around a job. Each case gives a clear error or the right result.

mod dead_context;
mod dropping;
mod memory;
mod wrap_around;

use warpfold_tests::harness::{in_own_process, unless_brief};
use warpfold_tests::prelude::*;

pub(crate) fn cases() -> Vec<Case> {
    let topics = [
        unless_brief(in_own_process(dead_context::cases())),
        direct_only(dropping::cases()),
        direct_only(memory::cases()),
        direct_only(wrap_around::cases()),
    ];
    topics.into_iter().flatten().collect()
}
