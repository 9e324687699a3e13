//! Hand-written kernels that each run a chain of one collective. bench/peer/collectives.cu has CUB's.

use warpfold::prelude::*;

use self::chains::{CHAIN, Operand, Quad};
use super::Family::{Reduce, Scan};
use super::{Cell, Prepared};
use crate::data::Sequence::First;
use crate::data::{Data, Input};
use crate::sample::Sample;
use crate::work::{Writing, mapping};

#[gpu(T = [i32, f32, Quad], THREADS = [128, 256, 512, 1024])]
mod chains {
    use warpfold::kernels::thread;

    pub(super) const CHAIN: u32 = 2048;
    const UNROLLED: usize = 8;

    pub(super) type Quad = [i32; 4];

    pub(super) trait Operand: Element {
        fn plus(self, other: Self) -> Self;

        /// A thread's next operand, from its last result and its own item.
        fn feed(self, own: Self) -> Self;

        #[inline(always)]
        fn warp_sum(self, warp: Warp) -> Self {
            warp.reduce(self, Self::plus)
        }

        #[inline(always)]
        fn block_sum(self, block: Block, storage: &mut Storage<Self>) -> Self {
            block.reduce(storage, self, Self::plus)
        }
    }

    impl Operand for i32 {
        fn plus(self, other: Self) -> Self {
            self.wrapping_add(other)
        }

        fn feed(self, own: Self) -> Self {
            self ^ own
        }

        #[inline(always)]
        fn warp_sum(self, warp: Warp) -> Self {
            warp.wrapping_sum(self)
        }

        #[inline(always)]
        fn block_sum(self, block: Block, storage: &mut Storage<Self>) -> Self {
            block.wrapping_sum(storage, self)
        }
    }

    impl Operand for f32 {
        fn plus(self, other: Self) -> Self {
            self + other
        }

        /// The factor keeps sums, and their rounding errors, from growing along the chain.
        fn feed(self, own: Self) -> Self {
            self.mul_add(1.0 / 2048.0, own)
        }
    }

    impl Operand for Quad {
        fn plus(self, other: Self) -> Self {
            thread::zip_with(self, other, i32::plus)
        }

        fn feed(self, own: Self) -> Self {
            thread::zip_with(self, own, i32::feed)
        }
    }

    /// Every block starts from the same items, which keeps the reference quick.
    #[inline(always)]
    fn chain<T: Operand>(
        (place, block): (Place, Block),
        (items, out): (In<T>, Global<T>),
        mut collective: impl FnMut(T) -> T,
    ) {
        // All lanes fare alike in this bounds check, so the compiler knows that they stay together.
        let own =
            items.slice(0..block.threads().into())[(block.thread() % block.threads()) as usize];
        let mut value = own;
        for _ in 0..CHAIN / UNROLLED as u32 {
            thread::keep_loop_rolled();
            thread::array::<(), UNROLLED>(
                #[inline(always)]
                |_| value = collective(value).feed(own),
            );
        }
        out.set(place.thread_in_grid(), value);
    }

    #[kernel]
    pub(super) fn warp_reduce<T: Operand, const THREADS: u32>(
        place: Place,
        block: Block,
        items: In<T>,
        out: Global<T>,
    ) {
        let block = block.of_size(THREADS);
        chain(
            (place, block),
            (items, out),
            #[inline(always)]
            |value| value.warp_sum(block.warp()),
        );
    }

    #[kernel]
    pub(super) fn warp_scan<T: Operand, const THREADS: u32>(
        place: Place,
        block: Block,
        items: In<T>,
        out: Global<T>,
    ) {
        let block = block.of_size(THREADS);
        chain(
            (place, block),
            (items, out),
            #[inline(always)]
            |value| block.warp().inclusive_scan(value, T::plus),
        );
    }

    #[kernel]
    pub(super) fn block_reduce<T: Operand, const THREADS: u32>(
        place: Place,
        block: Block,
        mut storage: Storage<T>,
        items: In<T>,
        out: Global<T>,
    ) {
        let block = block.of_size(THREADS);
        chain(
            (place, block),
            (items, out),
            #[inline(always)]
            |value| value.block_sum(block, &mut storage),
        );
    }

    #[kernel]
    pub(super) fn block_scan<T: Operand, const THREADS: u32>(
        place: Place,
        block: Block,
        mut storage: Storage<T>,
        items: In<T>,
        out: Global<T>,
    ) {
        let block = block.of_size(THREADS);
        chain(
            (place, block),
            (items, out),
            #[inline(always)]
            |value| block.inclusive_scan(&mut storage, None, [value], T::plus).0[0],
        );
    }
}

macro_rules! cells {
    ($family:ident, $kernel:ident, $group:expr) => {
        [
            cells!($family, $kernel, $group, i32 = "i32", 128 256 512 1024),
            cells!($family, $kernel, $group, f32 = "f32", 128 256 512 1024),
            cells!($family, $kernel, $group, Quad = "4xi32", 128 256 512 1024),
        ]
    };
    ($family:ident, $kernel:ident, $group:expr, $T:ty = $name:literal, $($threads:literal)*) => {
        [$(Cell::new($family, concat!(stringify!($kernel), "_", $threads), $name, |data| {
            prepare::<$T>(data, $threads, $group, $family == Scan, |items, out, call| {
                let (items, out) = (items.at(call), out.at(call));
                let geometry = Geometry::new((out.len() / $threads) as u32, $threads);
                // SAFETY: all threads make the same calls, and each writes its own element.
                unsafe { chains::$kernel::<$T, $threads>(geometry, items, out) }
            })
        })),*]
    };
}

pub(super) static CELLS: [[[Cell; 4]; 3]; 4] = [
    cells!(Reduce, warp_reduce, Some(32)),
    cells!(Scan, warp_scan, Some(32)),
    cells!(Reduce, block_reduce, None),
    cells!(Scan, block_scan, None),
];

/// The collective spans so many `lanes`, or else the block.
fn prepare<T: Sample + Operand>(
    data: &mut Data,
    threads: usize,
    lanes: Option<usize>,
    is_scan: bool,
    job: Writing<Input<T>, T>,
) -> Prepared {
    let (input, items) = data.input::<T>(First)?;
    let own = Vec::from_iter((0..threads).map(|thread| items.get(thread)));
    let mut values = own.clone();
    for _ in 0..CHAIN {
        for group in values.chunks_mut(lanes.unwrap_or(threads)) {
            (1..group.len()).for_each(|i| group[i] = group[i - 1].plus(group[i]));
            if !is_scan {
                group.fill(group[group.len() - 1]);
            }
        }
        values.iter_mut().zip(&own).for_each(|(value, &own)| *value = value.feed(own));
    }
    mapping(data, input, job, move |start| values.clone().into_iter().cycle().skip(start % threads))
}
