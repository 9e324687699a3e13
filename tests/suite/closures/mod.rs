//! Plans written with `#[gpu]`.
//!
//! Each kernel is compiled for two architectures and for the simulator, so tests share kernels and
//! generic ones list few types.

mod allocations;
mod arguments;
mod arithmetic;
mod atomics;
mod fusion;
mod garbage;
mod huge;
mod items;
mod maths;
mod operands;
mod panics;
mod reductions;
mod scans;
mod sources;
mod types;
mod writes;

use warpfold_tests::prelude::{Case, direct_only};

pub(crate) fn cases() -> Vec<Case> {
    let topics = [
        types::cases(),
        direct_only(huge::cases()),
        items::cases(),
        direct_only(allocations::cases()),
        arguments::cases(),
        arithmetic::cases(),
        atomics::cases(),
        fusion::cases(),
        garbage::cases(),
        maths::cases(),
        operands::cases(),
        panics::cases(),
        reductions::cases(),
        scans::cases(),
        sources::cases(),
        writes::cases(),
    ];
    topics.into_iter().flatten().collect()
}

/// What an inclusive scan writes.
pub(crate) fn prefixes<T: Copy>(
    init: Option<T>,
    items: impl Iterator<Item = T>,
    op: impl Fn(T, T) -> T,
) -> impl Iterator<Item = T> {
    items.scan(init, move |prefix, item| {
        *prefix = Some(prefix.map_or(item, |prefix| op(prefix, item)));
        *prefix
    })
}

/// What an exclusive scan writes.
pub(crate) fn exclusive_prefixes<T: Copy>(
    init: T,
    items: impl Iterator<Item = T>,
    op: impl Fn(T, T) -> T,
) -> impl Iterator<Item = T> {
    items.scan(init, move |prefix, item| Some(std::mem::replace(prefix, op(*prefix, item))))
}
