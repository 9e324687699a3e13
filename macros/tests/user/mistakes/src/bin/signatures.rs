use warpfold::prelude::*;

#[gpu]
fn no_plan(x: i32) -> i32 { x } // error: returns `impl Plan<Output = ...>`

#[gpu]
fn reference(x: &u8) -> impl Plan<Output = u64> { repeat(*x, 1).count() } // error: take `In<T>`

#[gpu]
fn unlisted<T: Element>(x: In<T>) -> impl Plan<Output = u64> { x.count() } // error: list what `T`

#[gpu(U = [u8])] // error: `U` is unknown
fn surplus(x: In<u8>) -> impl Plan<Output = u64> { x.count() }

#[gpu] // error: goes on a function or a module
struct Neither;

fn main() {}
