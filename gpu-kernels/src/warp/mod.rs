//! Collectives of the threads of a warp, or of some of them.

mod combine;

use core::mem::MaybeUninit;

use crate::arch::{self, Shuffle, unroll};
use crate::op::{Garbage, Integer, Item, mend};
use crate::thread::memory::{Words, word_count};

/// The number of lanes in a full warp.
pub const LANES: u32 = 32;

/// One thread's handle on consecutive lanes that work together: a warp, or a *logical warp* that
/// [`split`](Self::split), [`segments`](Self::segments) or [`first`](Self::first) cuts from one.
///
/// All its lanes make the same calls in the same order. Operators need only be associative, and see
/// only real operands, in lane order.
///
/// ```
/// use warpfold_kernels::warp::Warp;
///
/// /// Each lane's share of its row's total, for rows of 8 lanes.
/// fn share_of_row(warp: Warp, weight: f32) -> f32 {
///     weight / warp.split(8).reduce(weight, |a, b| a + b)
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Warp {
    lane: u32,
    lanes: u32,
    /// The hardware's number for lane 0.
    first: u32,
    /// The hardware's lanes that take part. It may name lanes past the end of the block.
    members: u32,
    /// Whether `lanes` is a power of two and `first` a multiple of it, and the compiler can tell.
    is_regular: bool,
}

impl Warp {
    /// # Safety
    ///
    /// The caller is that lane of a warp of so many, all of which make the same calls.
    #[inline(always)]
    pub(crate) unsafe fn new(lane: u32, lanes: u32) -> Self {
        Self { lane, lanes, first: 0, members: u32::MAX, is_regular: lanes == LANES }
    }

    /// This thread's index, from 0.
    #[inline(always)]
    pub fn lane(self) -> u32 {
        self.lane
    }

    /// The number of lanes: 32, but fewer in a logical warp or at the end of a block.
    #[inline(always)]
    pub fn lanes(self) -> u32 {
        self.lanes
    }

    /// The lanes from `start` to `end`, among which is this one.
    #[inline(always)]
    fn part(self, start: u32, end: u32) -> Self {
        let (first, lanes) = (self.first + start, end - start);
        let members = low_bits(lanes) << first;
        Self { lane: self.lane - start, lanes, first, members, is_regular: false }
    }

    /// Cuts the lanes into logical warps of `lanes` each, the last perhaps shorter, and returns this
    /// thread's.
    ///
    /// # Panics
    ///
    /// If `lanes` is zero.
    #[inline(always)]
    #[track_caller]
    pub fn split(self, lanes: u32) -> Self {
        let start = self.lane / lanes * lanes;
        if self.is_regular && self.lanes.is_multiple_of(lanes) {
            return Self { lanes, is_regular: true, ..self.part(start, start + lanes) };
        }
        self.part(start, self.lanes.min(start.saturating_add(lanes)))
    }

    /// Cuts the lanes into logical warps before each lane whose `head` is true, and returns this
    /// thread's.
    #[inline(always)]
    pub fn segments(self, head: bool) -> Self {
        let heads = self.ballot(head) | 1;
        let up_to_here = low_bits(self.lane + 1);
        let end = (heads & !up_to_here).trailing_zeros().min(self.lanes);
        self.part((heads & up_to_here).ilog2(), end)
    }

    /// The first `count` lanes as a logical warp, or `None` in the others, which then need no value.
    #[inline(always)]
    pub fn first(self, count: u32) -> Option<Self> {
        if self.lane < count { Some(self.part(0, count.min(self.lanes))) } else { None }
    }

    /// Waits for the other lanes, and makes each one's stores visible to all.
    #[inline(always)]
    #[track_caller]
    pub fn sync(self) {
        // SAFETY: all members make this call.
        unsafe { arch::sync_warp(self.members) }
    }

    /// A [`sync`](Self::sync) at which all lanes exit if any has. The barrier would not order that
    /// lane's stores.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn sync_or_exit(self) {
        self.sync();
        self.exit_if_any_has();
    }

    #[inline(always)]
    #[track_caller]
    fn exit_if_any_has(self) {
        if self.ballot(true) != low_bits(self.lanes) {
            arch::exit();
        }
    }

    /// The same for a `zero` that the compilers cannot know.
    #[inline(always)]
    pub(crate) fn moved_by(self, zero: u32) -> Self {
        Self { lane: self.lane + zero, ..self }
    }

    /// Each lane's predicate, as one bit a lane.
    #[inline(always)]
    #[track_caller]
    pub fn ballot(self, predicate: bool) -> u32 {
        // SAFETY: all members make this call.
        (unsafe { arch::ballot(self.members, predicate) } & self.members) >> self.first
    }

    /// Whether the predicate is true in some lane.
    #[inline(always)]
    #[track_caller]
    pub fn any(self, predicate: bool) -> bool {
        self.ballot(predicate) != 0
    }

    /// Whether the predicate is true in every lane.
    #[inline(always)]
    #[track_caller]
    pub fn all(self, predicate: bool) -> bool {
        !self.any(!predicate)
    }

    /// The lanes whose key equals this lane's, as one bit a lane.
    #[inline(always)]
    pub fn matching<T: Integer>(self, key: T) -> u32 {
        let mut equal = self.members;
        unroll!(word_count::<T>(), |index| {
            // SAFETY: all members make this call.
            equal &= unsafe { arch::match_any(self.members, key.word(index)) };
        });
        equal >> self.first
    }

    /// The value of lane `lane`, or this lane's own if there is none such.
    #[inline(always)]
    pub fn shuffle<T: Item>(self, value: T, lane: u32) -> T {
        let exists = lane < self.lanes;
        self.shuffle_or_keep(value, Shuffle::Index(self.first.wrapping_add(lane)), exists)
    }

    /// The value of the lane `distance` below, or this lane's own if there is none.
    #[inline(always)]
    pub fn shuffle_up<T: Item>(self, value: T, distance: u32) -> T {
        self.shuffle_or_keep(value, Shuffle::Up(distance), distance <= self.lane)
    }

    /// The value of the lane `distance` above, or this lane's own if there is none.
    #[inline(always)]
    pub fn shuffle_down<T: Item>(self, value: T, distance: u32) -> T {
        self.shuffle_or_keep(value, Shuffle::Down(distance), distance < self.lanes - self.lane)
    }

    /// The value of lane `self.lane() ^ bits`, or this lane's own if there is none such.
    #[inline(always)]
    pub fn shuffle_xor<T: Item>(self, value: T, bits: u32) -> T {
        if self.is_regular {
            self.shuffle_or_keep(value, Shuffle::Xor(bits), bits < self.lanes)
        } else {
            self.shuffle(value, self.lane ^ bits)
        }
    }

    #[inline(always)]
    fn shuffle_or_keep<T: Item>(self, value: T, from: Shuffle, exists: bool) -> T {
        let other = self.shuffle_bytes(MaybeUninit::new(value), from);
        // SAFETY: every lane that exists passed a value, or has exited.
        if exists { unsafe { mend(other) } } else { value }
    }

    /// Another lane's `value`, to be [mended](mend). Where garbage is invalid, all lanes exit if any has.
    #[inline(always)]
    fn shuffle_bytes<T: Item>(self, value: MaybeUninit<T>, from: Shuffle) -> MaybeUninit<T> {
        let mut words = Words::new(value);
        unroll!(word_count::<T>(), |index| {
            // SAFETY: all members make this call.
            words.set(index, unsafe { arch::shuffle(self.members, words.get(index), from) });
        });
        if const { matches!(T::GARBAGE, Garbage::Invalid) } {
            self.exit_if_any_has();
        }
        words.value()
    }
}

/// A word with its lowest `count` bits set, from 1 to 32.
#[inline(always)]
fn low_bits(count: u32) -> u32 {
    u32::MAX >> (LANES - count)
}
