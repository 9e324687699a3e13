//! Plans that run inside a kernel, by one thread or by a block, each on its own row.

use std::ops::Range;

use device::{Affine, then};
use warpfold_tests::prelude::*;

cases! {
    transforms,
    reductions,
    scans,
    every_thread_gets_the_fault,
}

#[gpu]
mod device {
    use core::ops::Range;

    use warpfold::kernels::fault::Fault;
    use warpfold::kernels::grid::Done;

    /// The map `x -> a * x + b`.
    pub(super) type Affine = [u16; 2];

    pub(super) fn then([a, b]: Affine, [c, d]: Affine) -> Affine {
        [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
    }

    struct Runner(Block, Workspace, bool);

    impl Runner {
        fn row(&self, place: Place, offsets: In<u64>) -> Range<u64> {
            let row = if self.2 { place.block_index() } else { place.thread_in_grid() } as usize;
            offsets[row]..offsets[row + 1]
        }

        #[inline(always)]
        fn run<P: Plan>(&mut self, plan: P) -> Result<Done<P::Output>, Fault> {
            let Self(block, workspace, together) = self;
            if *together {
                plan.run_by(block.together(workspace))
            } else {
                plan.run_by(block.alone())
            }
        }
    }

    /// The second plan reads what the first wrote, backwards.
    #[kernel]
    pub(super) fn transform(
        place: Place,
        block: Block,
        workspace: Workspace,
        together: bool,
        offsets: In<u64>,
        x: In<i16>,
        squares: Global<i32>,
        differences: Global<i32>,
        negated: Global<i16>,
        counts: Global<[u64; 3]>,
    ) {
        let mut runner = Runner(block, workspace, together);
        let row = runner.row(place, offsets);
        let (x, squares) = (x.slice(row.clone()), squares.slice(row.clone()));
        let unary = x.map(|x| i32::from(x) * i32::from(x)).write(squares.sink());
        let backwards = range(0..x.len()).rev().map(move |at| squares.get(at));
        let binary = backwards.zip(x).map(|(square, x)| square - i32::from(x));
        let binary = binary.write(differences.slice(row.clone()).sink());
        let conditional =
            x.filter(|x| x % 2 != 0).map(|x| -x).overwrite(negated.slice(row).in_place());
        let done = [runner.run(unary), runner.run(binary), runner.run(conditional)];
        counts.set(place.thread_in_grid(), done.map(|done| done.unwrap().items));
    }

    #[kernel]
    pub(super) fn reduce(
        place: Place,
        block: Block,
        workspace: Workspace,
        together: bool,
        offsets: In<u64>,
        maps: In<Affine>,
        composed: Global<Affine>,
        numbers: Global<[u64; 3]>,
    ) {
        let mut runner = Runner(block, workspace, together);
        let maps = maps.slice(runner.row(place, offsets));
        let Done { result, items } = runner.run(maps.reduce(then)).unwrap();
        composed.set(place.thread_in_grid(), result.unwrap_or([0, 0]));
        let sum = runner.run(maps.map(|[_, b]| b).sum()).unwrap().result;
        let peak = runner.run(maps.map(|[_, b]| b % 50).argmax()).unwrap().result;
        numbers.set(place.thread_in_grid(), [items, sum, peak.map_or(u64::MAX, |(at, _)| at)]);
    }

    #[kernel]
    pub(super) fn scan(
        place: Place,
        block: Block,
        workspace: Workspace,
        together: bool,
        offsets: In<u64>,
        init: Affine,
        maps: Global<Affine>,
        inclusive: Global<Affine>,
        counts: Global<[u64; 2]>,
    ) {
        let mut runner = Runner(block, workspace, together);
        let row = runner.row(place, offsets);
        let (maps, inclusive) = (maps.slice(row.clone()), inclusive.slice(row));
        let done = [
            runner.run(maps.source().scan(then).write(inclusive.sink())),
            runner.run(maps.source().exclusive_scan(init, then).write(maps.sink())),
        ];
        counts.set(place.thread_in_grid(), done.map(|done| done.unwrap().items));
    }

    /// The outcomes are 0 for success, 1 for an overflow and 2 for unequal lengths.
    #[kernel]
    pub(super) fn try_prefix_sum(
        block: Block,
        mut workspace: Workspace,
        x: In<u8>,
        out: Global<u8>,
        outcomes: Global<u8>,
    ) {
        let outcome = match x.prefix_sum().write(out.sink()).run_by(block.together(&mut workspace))
        {
            Ok(_) => 0,
            Err(Fault::Overflow) => 1,
            Err(Fault::LengthMismatch { .. }) => 2,
            Err(_) => unreachable!(),
        };
        outcomes.set(block.thread().into(), outcome);
    }
}

/// A launch in which each block, if they work `together`, or else each thread has a row.
struct Rows {
    geometry: Geometry,
    together: bool,
    offsets: Buffer<u64>,
    ranges: Vec<Range<usize>>,
    len: usize,
}

impl Rows {
    fn each(gpu: &Device, mut test: impl FnMut(&Self) -> Outcome) -> Outcome {
        let shapes = [[1, 1, 1], [48, 1, 1], [4, 8, 4], [1000, 1, 1]].map(|size| (size, true));
        for (size, together) in shapes.into_iter().chain([([7, 1, 1], false)]) {
            let geometry = Geometry::new(6, size);
            let (rows, longest) = if together { (6, 20 * geometry.threads()) } else { (42, 70) };
            let (mut ranges, mut len) = (Vec::new(), 0);
            for row in 0..rows {
                let start = len;
                len += *[0, 3, 1].get(row).unwrap_or(&fastrand::usize(..longest as usize));
                ranges.push(start..len);
            }
            let offsets = ranges.iter().map(|row| row.start as u64).chain([len as u64]);
            let offsets = gpu.upload(&Vec::from_iter(offsets))?;
            test(&Self { geometry, together, offsets, ranges, len })?;
        }
        Ok(())
    }

    /// An element for each thread.
    fn results<T: Arbitrary>(&self, gpu: &Device) -> Outcome<Guarded<T>> {
        Guarded::random(gpu, self.geometry.blocks() as usize * self.geometry.threads() as usize)
    }

    /// For each thread, what `result` makes of its row.
    fn by_thread<T, U: Clone>(&self, items: &[T], result: impl Fn(&[T]) -> U) -> Vec<U> {
        let threads = if self.together { self.geometry.threads() as usize } else { 1 };
        self.by_item(items, |row| vec![result(row); threads])
    }

    fn by_item<T, U>(&self, items: &[T], outputs: impl Fn(&[T]) -> Vec<U>) -> Vec<U> {
        self.ranges.iter().flat_map(|row| outputs(&items[row.clone()])).collect()
    }

    /// An even factor would erase the maps before it.
    fn maps(&self) -> Vec<Affine> {
        (0..self.len).map(|_| [fastrand::u16(..) | 1, fastrand::u16(..)]).collect()
    }
}

fn transforms(gpu: &Device) -> Outcome {
    Rows::each(gpu, |rows @ &Rows { geometry, together, ref offsets, len, .. }| {
        let (x, mut negated) = (Guarded::<i16>::random(gpu, len)?, Guarded::random(gpu, len)?);
        let (mut squares, mut differences) =
            (Guarded::random(gpu, len)?, Guarded::random(gpu, len)?);
        let mut counts = rows.results(gpu)?;
        // SAFETY: the rows are disjoint.
        gpu.run(unsafe {
            let (a, b, c) = (squares.slice_mut(), differences.slice_mut(), negated.slice_mut());
            device::transform(geometry, together, offsets, x.slice(), a, b, c, counts.slice_mut())
        })?;
        let square = |x: i16| i32::from(x).pow(2);
        squares.assert_holds(x.iter().map(square));
        differences.assert_holds(rows.by_item(x.items(), |row| {
            row.iter().rev().zip(row).map(|(&a, &b)| square(a) - i32::from(b)).collect()
        }));
        let pairs = x.iter().zip(negated.iter());
        negated.assert_holds(pairs.map(|(x, old)| if x % 2 != 0 { -x } else { old }));
        counts.assert_holds(rows.by_thread(x.items(), |row| [row.len() as u64; 3]));
        Ok(())
    })
}

fn reductions(gpu: &Device) -> Outcome {
    Rows::each(gpu, |rows @ &Rows { geometry, together, ref offsets, .. }| {
        let maps = Guarded::new(gpu, &rows.maps())?;
        let (mut composed, mut numbers) = (rows.results(gpu)?, rows.results(gpu)?);
        // SAFETY: each thread writes its own elements.
        gpu.run(unsafe {
            let (composed, numbers) = (composed.slice_mut(), numbers.slice_mut());
            device::reduce(geometry, together, offsets, maps.slice(), composed, numbers)
        })?;
        let compose = |row: &[Affine]| row.iter().copied().reduce(then).unwrap_or([0, 0]);
        composed.assert_holds(rows.by_thread(maps.items(), compose));
        numbers.assert_holds(rows.by_thread(maps.items(), |row| {
            let first_peak = (0..row.len()).rev().max_by_key(|&at| row[at][1] % 50);
            let sum = row.iter().map(|&[_, b]| u64::from(b)).sum();
            [row.len() as u64, sum, first_peak.map_or(u64::MAX, |at| at as u64)]
        }));
        Ok(())
    })
}

fn scans(gpu: &Device) -> Outcome {
    const INIT: Affine = [3, 5];
    let prefixes = |mut prefix: Affine, row: &[Affine]| {
        let before = |&map| {
            let next = then(prefix, map);
            [std::mem::replace(&mut prefix, next), next]
        };
        Vec::from_iter(row.iter().map(before))
    };
    Rows::each(gpu, |rows @ &Rows { geometry, together, ref offsets, len, .. }| {
        let (mut maps, mut out) = (Guarded::new(gpu, &rows.maps())?, Guarded::random(gpu, len)?);
        let mut counts = rows.results(gpu)?;
        // SAFETY: the rows are disjoint.
        gpu.run(unsafe {
            let (maps, out, counts) = (maps.slice_mut(), out.slice_mut(), counts.slice_mut());
            device::scan(geometry, together, offsets, INIT, maps, out, counts)
        })?;
        let from = |init| rows.by_item(maps.items(), |row| prefixes(init, row)).into_iter();
        out.assert_holds(from([1, 0]).map(|[_, inclusive]| inclusive));
        maps.assert_holds(from(INIT).map(|[exclusive, _]| exclusive));
        counts.assert_holds(rows.by_thread(maps.items(), |row| [row.len() as u64; 2]));
        Ok(())
    })
}

fn every_thread_gets_the_fault(gpu: &Device) -> Outcome {
    for (len, out_len, outcome) in [(255, 255, 0), (256, 256, 1), (9, 8, 2)] {
        let (ones, mut out) = (gpu.upload(&vec![1; len])?, gpu.zeros(out_len)?);
        let mut outcomes = Guarded::random(gpu, 70)?;
        // SAFETY: one block runs the plan, and each thread writes its own outcome.
        gpu.run(unsafe {
            device::try_prefix_sum(Geometry::new(1, 70), &ones, &mut out, outcomes.slice_mut())
        })?;
        outcomes.assert_holds([outcome; 70]);
    }
    Ok(())
}
