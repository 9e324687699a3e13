//! What a GPU provides to the lane that is running.
//!
//! Every function but [`is_running`] panics outside a kernel. Other lanes get to run during
//! barriers, warp collectives, atomics and [`pause`]. A fault ends the launch with an
//! [`Error`], and the call that caused it does not return.

use std::panic::Location;
use std::sync::atomic::Ordering;

use crate::checker::Access;
use crate::context::{Collective, Context, Request, Site};
use crate::shadow::Kind;
use crate::{Error, WARP_SIZE};

/// Whether the caller is part of a simulated kernel.
pub fn is_running() -> bool {
    Context::is_entered()
}

/// This lane's index in its block.
pub fn thread_index() -> u32 {
    Context::with(|context| context.lane.get().thread as u32)
}

/// The number of threads in each block.
pub fn block_size() -> u32 {
    Context::with(|context| context.launch.threads)
}

/// This block's index in the grid.
pub fn block_index() -> u32 {
    Context::with(|context| context.lane.get().block)
}

/// The number of blocks in the grid.
pub fn block_count() -> u32 {
    Context::with(|context| context.launch.blocks)
}

/// Waits for every lane of the block to make this same call, and orders their memory accesses.
#[track_caller]
pub fn barrier() {
    barrier_count(false);
}

/// A [`barrier`] that returns the number of lanes whose `predicate` holds.
#[track_caller]
pub fn barrier_count(predicate: bool) -> u32 {
    suspend(Request::Barrier(Location::caller(), predicate))
}

/// Waits for the warp's lanes in `mask` to make this same call, and orders their memory accesses.
///
/// Here and in the other collectives, `mask` must include the caller. Its bits past the end of a
/// partial warp are ignored.
#[track_caller]
pub fn sync_warp(mask: u32) {
    collective(mask, Collective::Sync);
}

/// Returns the `value` of lane `source_lane % 32`, or poison if that lane does not take part.
/// It orders no memory accesses.
#[track_caller]
pub fn shuffle(mask: u32, value: u32, source_lane: u32) -> u32 {
    collective(mask, Collective::Shuffle { value, source: (source_lane % WARP_SIZE as u32) as u8 })
}

/// Returns a bit for each lane in `mask` whose `predicate` holds. It orders no memory accesses.
#[track_caller]
pub fn ballot(mask: u32, predicate: bool) -> u32 {
    collective(mask, Collective::Ballot(predicate))
}

/// Copies out of global memory, checking `from` for bounds, races and `align`, a power of two.
///
/// # Safety
///
/// `to` must be valid for writing `bytes` bytes.
#[track_caller]
pub unsafe fn read_global(from: *const u8, to: *mut u8, bytes: usize, align: usize) {
    check_global(Access { kind: Kind::Read, at: from.addr(), bytes, align }, Location::caller());
    // SAFETY: `from` was just checked, and the caller vouches for `to`.
    unsafe { from.copy_to(to, bytes) }
}

/// Copies into global memory, checking `to` for bounds, races and `align`, a power of two.
///
/// # Safety
///
/// `from` must be valid for reading `bytes` bytes.
#[track_caller]
pub unsafe fn write_global(from: *const u8, to: *mut u8, bytes: usize, align: usize) {
    check_global(Access { kind: Kind::Write, at: to.addr(), bytes, align }, Location::caller());
    Context::with(|context| context.note_progress());
    // SAFETY: `to` was just checked, and the caller vouches for `from`.
    unsafe { from.copy_to(to, bytes) }
}

/// Copies out of the block's shared memory, with the checks of [`read_global`].
///
/// # Safety
///
/// `to` must be valid for writing `bytes` bytes.
#[track_caller]
pub unsafe fn read_shared(offset: u32, to: *mut u8, bytes: usize, align: usize) {
    let access = Access { kind: Kind::Read, at: offset as usize, bytes, align };
    let from = check_shared(access, Location::caller());
    // SAFETY: `from` was just checked, and the caller vouches for `to`.
    unsafe { from.copy_to(to, bytes) }
}

/// Copies into the block's shared memory, with the checks of [`write_global`].
///
/// # Safety
///
/// `from` must be valid for reading `bytes` bytes.
#[track_caller]
pub unsafe fn write_shared(from: *const u8, offset: u32, bytes: usize, align: usize) {
    let access = Access { kind: Kind::Write, at: offset as usize, bytes, align };
    let to = check_shared(access, Location::caller());
    // SAFETY: `to` was just checked, and the caller vouches for `from`.
    unsafe { from.copy_to(to, bytes) }
}

/// Updates an aligned word of the block's shared memory, atomically.
///
/// # Safety
///
/// The word must not hold padding left by [`write_shared`].
#[track_caller]
pub unsafe fn update_shared(offset: u32, update: impl FnOnce(u32) -> u32) {
    let access = Access { kind: Kind::AtomicWrite, at: offset as usize, bytes: 4, align: 4 };
    let word = check_shared(access, Location::caller()).cast::<u32>();
    // SAFETY: the place was just checked, and the caller vouches for its contents.
    unsafe { word.write_unaligned(update(word.read_unaligned())) }
}

/// Adds `count` to a word as [`update_shared`] does, and returns the old value: a place in a queue.
///
/// Only a barrier puts the lanes' first draws before their second ones. A ballot would do so here, but
/// not in the PTX memory model. So it is a race if a lane draws twice with no barrier between.
///
/// # Safety
///
/// As for [`update_shared`].
#[track_caller]
pub unsafe fn draw_shared(offset: u32, count: u32) -> u32 {
    let access = Access { kind: Kind::AtomicWrite, at: offset as usize, bytes: 4, align: 4 };
    let (site, mut old) = (Location::caller(), 0);
    Context::with(|context| {
        let checked = context.checker.borrow_mut().draw(context.lane.get());
        checked.unwrap_or_else(|error| fail(context, error, access, site));
    });
    let increment = |word: u32| {
        old = word;
        word.wrapping_add(count)
    };
    // SAFETY: the caller's promise.
    unsafe { update_shared(offset, increment) };
    old
}

/// Loads 1, 2, 4 or 8 naturally aligned bytes of global memory, zero-extended.
///
/// # Safety
///
/// The bytes must not be padding left by [`write_global`].
#[track_caller]
pub unsafe fn atomic_load(at: *const u8, bytes: usize, ordering: Ordering) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { update_dyn(at.cast_mut(), bytes, ordering, &mut |_| None) }
}

/// Stores the low 1, 2, 4 or 8 bytes of `value` at a naturally aligned place in global memory.
///
/// # Safety
///
/// As for [`atomic_load`].
#[track_caller]
pub unsafe fn atomic_store(at: *mut u8, bytes: usize, value: u64, ordering: Ordering) {
    suspend(Request::Switch);
    // SAFETY: the caller's promise.
    unsafe { store(at, bytes, value, ordering, false) }
}

/// Replaces a value with what `update` makes of it, or leaves it if that is `None`, as a failed
/// compare-and-swap does. Returns the old value. Sizes are as for [`atomic_load`].
///
/// # Safety
///
/// As for [`atomic_load`].
#[track_caller]
pub unsafe fn atomic_update(
    at: *mut u8,
    bytes: usize,
    ordering: Ordering,
    update: impl FnOnce(u64) -> Option<u64>,
) -> u64 {
    let mut update = Some(update);
    // SAFETY: the caller's promise.
    unsafe { update_dyn(at, bytes, ordering, &mut |old| update.take()?(old)) }
}

/// A device-wide fence. It lets this lane's earlier relaxed loads acquire, and its later relaxed
/// stores release.
pub fn fence(ordering: Ordering) {
    Context::with(|context| context.checker.borrow_mut().fence(context.lane.get(), ordering));
}

/// Marks one turn of a spin loop. A loop without it is never reported as a deadlock.
#[track_caller]
pub fn pause() {
    suspend(Request::Pause(Location::caller()));
}

/// Ends the block quietly, running no destructors. The other blocks go on.
///
/// As on a GPU, the block's other lanes are not cut short, so one that is reporting a failure gets
/// to finish. Each runs until it returns, aborts, or waits for a lane that cannot come. To go
/// on from there, see [`Machine::outlive_aborts`](crate::Machine::outlive_aborts).
pub fn abort() -> ! {
    Context::with(|context| context.abort())
}

#[inline]
fn suspend(request: Request) -> u32 {
    Context::with(|context| context.suspend(request))
}

#[inline]
#[track_caller]
fn collective(mask: u32, operation: Collective) -> u32 {
    suspend(Request::Collective { site: Location::caller(), mask, operation })
}

#[inline]
fn check_global(access: Access, site: Site) {
    Context::with(|context| {
        let checked = context.checker.borrow_mut().global(context.lane.get(), access);
        checked.unwrap_or_else(|error| fail(context, error, access, site));
    });
}

#[inline]
fn check_shared(access: Access, site: Site) -> *mut u8 {
    Context::with(|context| {
        let checked = context.checker.borrow_mut().shared(context.lane.get(), access);
        checked.unwrap_or_else(|error| fail(context, error, access, site))
    })
}

#[track_caller]
fn check_atomic(kind: Kind, at: *const u8, bytes: usize) {
    assert!(matches!(bytes, 1 | 2 | 4 | 8), "an atomic has 1, 2, 4 or 8 bytes, not {bytes}");
    check_global(Access { kind, at: at.addr(), bytes, align: bytes }, Location::caller());
}

#[cold]
fn fail(context: &Context, error: Error, Access { kind, bytes, .. }: Access, site: Site) -> ! {
    let (block, thread) = (block_index(), thread_index());
    context.fail(error.about(format_args!(
        "{kind} of {bytes} bytes by thread {thread} of block {block} ({site})"
    )))
}

/// Not generic, so that it is compiled here and with this crate's optimization level.
///
/// # Safety
///
/// As for [`atomic_load`].
#[track_caller]
unsafe fn update_dyn(
    at: *mut u8,
    bytes: usize,
    ordering: Ordering,
    update: &mut dyn FnMut(u64) -> Option<u64>,
) -> u64 {
    suspend(Request::Switch);
    check_atomic(Kind::AtomicRead, at, bytes);
    Context::with(|it| it.checker.borrow_mut().observe(it.lane.get(), at.addr(), ordering));
    // SAFETY: the place was just checked, and the caller vouches for its contents.
    let old = unsafe { peek(at, bytes) };
    if let Some(new) = update(old) {
        // SAFETY: the caller's promise.
        unsafe { store(at, bytes, new, ordering, true) };
    }
    old
}

/// # Safety
///
/// As for [`atomic_load`].
#[track_caller]
unsafe fn store(at: *mut u8, bytes: usize, value: u64, ordering: Ordering, rmw: bool) {
    check_atomic(Kind::AtomicWrite, at, bytes);
    // SAFETY: the place was just checked, and the caller vouches for its contents.
    let changed = unsafe {
        let old = peek(at, bytes);
        at.copy_from(value.to_le_bytes().as_ptr(), bytes);
        peek(at, bytes) != old
    };
    Context::with(|context| {
        context.checker.borrow_mut().publish(context.lane.get(), at.addr(), ordering, rmw);
        if changed {
            context.note_progress();
        }
    });
}

/// # Safety
///
/// `at` must hold `bytes` initialized bytes, at most 8.
unsafe fn peek(at: *const u8, bytes: usize) -> u64 {
    let mut value = [0; 8];
    // SAFETY: the caller's promise.
    unsafe { at.copy_to(value.as_mut_ptr(), bytes) };
    u64::from_le_bytes(value)
}
