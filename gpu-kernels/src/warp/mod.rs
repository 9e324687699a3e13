//! Collectives of the 32 threads of a warp.

use core::mem::MaybeUninit;

use crate::arch::{self, Shuffle, unroll};
use crate::op::Item;
use crate::thread::memory::{Words, word_count};

/// The number of lanes in a warp.
pub const LANES: u32 = 32;

/// One thread's handle on its warp.
///
/// Reductions and scans take an `Option`, so that any lanes can sit out and no identity is needed.
/// Operands keep their lane order.
#[derive(Clone, Copy)]
pub struct Warp {
    lane: u32,
}

impl Warp {
    /// The calling thread's warp.
    ///
    /// # Safety
    ///
    /// The caller is a thread of a kernel, and all 32 lanes make the same sequence of collective
    /// calls, each with the same types.
    #[inline(always)]
    pub unsafe fn current() -> Self {
        Self { lane: arch::thread_index() % LANES }
    }

    /// This thread's index in the warp.
    #[inline(always)]
    pub fn lane(self) -> u32 {
        self.lane
    }

    /// Waits for the warp, and makes each lane's stores visible to the others.
    #[inline(always)]
    #[track_caller]
    pub fn sync(self) {
        // SAFETY: the promise of `current`.
        unsafe { arch::sync_warp() }
    }

    /// Each lane's predicate, as one bit a lane.
    #[inline(always)]
    #[track_caller]
    pub fn ballot(self, predicate: bool) -> u32 {
        // SAFETY: the promise of `current`.
        unsafe { arch::ballot(predicate) }
    }

    /// The value of lane `lane % 32`.
    #[inline(always)]
    pub fn shuffle<T: Item>(self, value: T, lane: u32) -> T {
        self.shuffle_value(value, Shuffle::Index(lane))
    }

    /// The value of the lane `distance % 32` below, or this lane's own if there is none.
    #[inline(always)]
    pub fn shuffle_up<T: Item>(self, value: T, distance: u32) -> T {
        self.shuffle_value(value, Shuffle::Up(distance % LANES))
    }

    /// The value of the lane `distance % 32` above, or this lane's own if there is none.
    #[inline(always)]
    pub fn shuffle_down<T: Item>(self, value: T, distance: u32) -> T {
        self.shuffle_value(value, Shuffle::Down(distance % LANES))
    }

    /// Combines the values of this lane and of all above it. Lane 0 gets the warp's total.
    #[inline(always)]
    pub fn reduce<T: Item>(self, value: Option<T>, op: impl Fn(T, T) -> T) -> Option<T> {
        // SAFETY: there are no further lanes.
        unsafe { self.reduce_first(LANES, value, op) }
    }

    /// [`reduce`](Self::reduce) in fewer steps.
    ///
    /// # Safety
    ///
    /// Only the first `lanes` lanes have a value.
    #[inline(always)]
    pub(crate) unsafe fn reduce_first<T: Item>(
        self,
        lanes: u32,
        value: Option<T>,
        op: impl Fn(T, T) -> T,
    ) -> Option<T> {
        let present = self.ballot(value.is_some()) >> self.lane;
        let total = self.sweep(lanes, value, present, Shuffle::Down, op);
        // SAFETY: the sweep leaves a value where any lane that it covers had one.
        unsafe { present_if(present != 0, total) }
    }

    /// Combines the values of the lanes below this one, without and with its own.
    #[inline(always)]
    pub fn scan<T: Item>(self, value: Option<T>, op: impl Fn(T, T) -> T) -> Prefixes<T> {
        let present = self.ballot(value.is_some()).reverse_bits() >> (LANES - 1 - self.lane);
        let inclusive = self.sweep(LANES, value, present, Shuffle::Up, |own, lower| op(lower, own));
        let exclusive = self.shuffle_bytes(inclusive, Shuffle::Up(1));
        // SAFETY: the sweep leaves a value where any lane that it covers had one.
        unsafe {
            Prefixes {
                exclusive: present_if(present >> 1 != 0, exclusive),
                inclusive: present_if(present != 0, inclusive),
            }
        }
    }

    /// Combines the values of `lanes` lanes from this one on, doubling the reach in each step.
    /// Bit `d` of `present` says whether the lane `d` steps away has a value.
    #[inline(always)]
    fn sweep<T: Item>(
        self,
        lanes: u32,
        value: Option<T>,
        present: u32,
        direction: impl Fn(u32) -> Shuffle,
        op: impl Fn(T, T) -> T,
    ) -> MaybeUninit<T> {
        let mut near = value.map_or(MaybeUninit::uninit(), MaybeUninit::new);
        unroll!(5, |step| if 1 << step < lanes {
            let reach = 1 << step;
            let window = (1 << reach) - 1;
            let far = self.shuffle_bytes(near, direction(reach));
            if present & (window << reach) != 0 {
                near = if present & window == 0 {
                    far
                } else {
                    // SAFETY: each holds a value, since a lane in its window had one.
                    MaybeUninit::new(unsafe { op(near.assume_init(), far.assume_init()) })
                };
            }
        });
        near
    }

    #[inline(always)]
    fn shuffle_value<T: Item>(self, value: T, from: Shuffle) -> T {
        // SAFETY: every lane passes a value.
        unsafe { self.shuffle_bytes(MaybeUninit::new(value), from).assume_init() }
    }

    #[inline(always)]
    fn shuffle_bytes<T>(self, value: MaybeUninit<T>, from: Shuffle) -> MaybeUninit<T> {
        let mut words = Words::new(value);
        unroll!(word_count::<T>(), |index| {
            // SAFETY: the promise of `current`.
            words.set(index, unsafe { arch::shuffle(words.get(index), from) });
        });
        words.value()
    }
}

/// What a scan gives one thread. Each is `None` if no thread that it covers had a value.
#[derive(Clone, Copy, Debug)]
pub struct Prefixes<T> {
    /// The values of the threads before this one, combined.
    pub exclusive: Option<T>,
    /// The same, with this thread's own.
    pub inclusive: Option<T>,
}

/// # Safety
///
/// If `present`, `value` is initialized.
#[inline(always)]
unsafe fn present_if<T>(present: bool, value: MaybeUninit<T>) -> Option<T> {
    // SAFETY: the caller's promise.
    if present { Some(unsafe { value.assume_init() }) } else { None }
}
