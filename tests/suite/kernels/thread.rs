//! What one thread does with an array.

use std::array;

use device::{Affine, then};
use warpfold_tests::prelude::*;

cases! {
    arrays_are_combined_in_order,
    fragments_are_accumulated,
    only_the_counted_bits_matter,
}

#[gpu]
mod device {
    use warpfold::kernels::thread::{self, accumulate};

    /// The map `x -> a * x + b`.
    pub(super) type Affine = [u16; 2];

    pub(super) fn then([a, b]: Affine, [c, d]: Affine) -> Affine {
        [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
    }

    /// Loops of more than 16 steps are not spelled out.
    #[kernel(N = [1, 5, 18])]
    pub(super) fn combine<const N: usize>(
        init: Affine,
        left: [Affine; N],
        right: [Affine; N],
        out: Global<[[Affine; N]; 5]>,
    ) {
        let results = [
            [thread::reduce(left, then); N],
            thread::inclusive_scan(None, left, then),
            thread::inclusive_scan(Some(init), left, then),
            thread::exclusive_scan(init, left, then),
            thread::zip_with(left, right, then),
        ];
        out.set(0, results);
    }

    #[kernel]
    pub(super) fn accumulate_floats(
        block: Block,
        wide: In<[f32; 2]>,
        halves: In<[f16; 2]>,
        brains: In<[bf16; 2]>,
        widened: Global<[[f32; 2]; 2]>,
        to_halves: Global<[f16; 2]>,
        to_brains: Global<[bf16; 2]>,
    ) {
        let at = block.thread() as usize;
        widened
            .set(at as u64, [accumulate(wide[at], halves[at]), accumulate(wide[at], brains[at])]);
        to_halves.set(at as u64, accumulate(halves[at], wide[at]));
        to_brains.set(at as u64, accumulate(brains[at], wide[at]));
    }

    #[kernel]
    pub(super) fn accumulate_bytes(sums: [i32; 3], bytes: [i8; 3], out: Global<[i32; 3]>) {
        out.set(0, accumulate(sums, bytes));
    }

    /// Each block takes its index as the count, and looks at the same bits in bytes and in a word.
    #[kernel]
    pub(super) fn test_bits(place: Place, block: Block, words: In<u32>, out: Global<[bool; 4]>) {
        let (word, count) = (words[block.thread() as usize], place.block_index() as usize);
        let results = [
            thread::any_bit([word], count),
            thread::all_bits([word], count),
            thread::any_bit(word.to_le_bytes(), count),
            thread::all_bits(word.to_le_bytes(), count),
        ];
        out.set(place.thread_in_grid(), results);
    }
}

fn arrays_are_combined_in_order(gpu: &Device) -> Outcome {
    fn of_length<const N: usize>(gpu: &Device) -> Outcome
    where
        (): device::__jobs::combine_is_built_for<N>,
    {
        let invertible = |_| [fastrand::u16(..) | 1, fastrand::u16(..)];
        let (init, left, right) =
            (invertible(0), array::from_fn(invertible), array::from_fn(invertible));
        let mut out = Guarded::random(gpu, 1)?;
        // SAFETY: one thread.
        gpu.run(unsafe {
            device::combine::<N>(Geometry::new(1, 1), init, left, right, out.slice_mut())
        })?;
        let prefix = |init: Affine, len: usize| left[..len].iter().copied().fold(init, then);
        out.assert_holds([[
            [prefix([1, 0], N); N],
            array::from_fn(|at| prefix([1, 0], at + 1)),
            array::from_fn(|at| prefix(init, at + 1)),
            array::from_fn(|at| prefix(init, at)),
            array::from_fn(|at| then(left[at], right[at])),
        ]]);
        Ok(())
    }
    of_length::<1>(gpu)?;
    of_length::<5>(gpu)?;
    of_length::<18>(gpu)
}

fn fragments_are_accumulated(gpu: &Device) -> Outcome {
    const LEN: usize = 100;
    let (mut wide, mut halves) = (arbitrary::<[f32; 2]>(LEN), arbitrary::<[f16; 2]>(LEN));
    // Both sums are ties in `f16`.
    (wide[0], halves[0]) = ([1.0, 3.0], [f16::from_f32(2048.0); 2]);
    let brains = arbitrary::<[bf16; 2]>(LEN);
    let (x, y, z) = (gpu.upload(&wide)?, gpu.upload(&halves)?, gpu.upload(&brains)?);
    let (mut widened, mut to_halves, mut to_brains) =
        (gpu.zeros(LEN)?, gpu.zeros(LEN)?, gpu.zeros(LEN)?);
    let mut sums = gpu.zeros(1)?;
    // SAFETY: each thread writes its own elements.
    unsafe {
        let (one, all) = (Geometry::new(1, 1), Geometry::new(1, LEN as u32));
        gpu.run(device::accumulate_floats(
            all,
            &x,
            &y,
            &z,
            &mut widened,
            &mut to_halves,
            &mut to_brains,
        ))?;
        gpu.run(device::accumulate_bytes(one, [100, -100, 1 << 30], [127, -128, -1], &mut sums))?;
    }
    assert_eq!(sums.to_vec()?, [[227, -228, (1 << 30) - 1]]);

    let (widened, to_halves, to_brains) =
        (widened.to_vec()?, to_halves.to_vec()?, to_brains.to_vec()?);
    assert_eq!(to_halves[0].map(f16::to_f32), [2048.0, 2052.0]);
    for at in 0..LEN {
        let plus = |narrow: [f32; 2]| [wide[at][0] + narrow[0], wide[at][1] + narrow[1]];
        let expected = [plus(halves[at].map(f16::to_f32)), plus(brains[at].map(bf16::to_f32))];
        assert_eq!(widened[at], expected);
        assert_eq!(to_halves[at], expected[0].map(f16::from_f32));
        assert_eq!(to_brains[at], expected[1].map(bf16::from_f32));
    }
    Ok(())
}

fn only_the_counted_bits_matter(gpu: &Device) -> Outcome {
    let patterns = |bit: u32| [1 << bit, !(1 << bit), u32::MAX << bit, !(u32::MAX << bit)];
    let words = Vec::from_iter((0..32).flat_map(patterns));
    let (x, mut out) = (gpu.upload(&words)?, Guarded::random(gpu, 33 * words.len())?);
    // SAFETY: each thread writes its own element.
    gpu.run(unsafe {
        device::test_bits(Geometry::new(33, words.len() as u32), &x, out.slice_mut())
    })?;
    out.assert_holds((0..=32).flat_map(|count| {
        words.iter().map(move |word| {
            let is_set = |bit: u32| word >> bit & 1 == 1;
            let (any, all) = ((0..count).any(is_set), (0..count).all(is_set));
            [any, all, any, all]
        })
    }));
    Ok(())
}
