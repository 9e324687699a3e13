//! The geometry of a launch, its shared memory, and how a kernel fails.

use warpfold_tests::prelude::*;

cases! {
    every_thread_knows_its_place,
    an_empty_grid_runs_nothing,
    an_impossible_geometry_is_refused,
    shared_memory_may_pass_48_kib,
    too_much_shared_memory_is_refused,
    a_refused_launch_leaves_its_scratch_in_order,
    a_panic_names_its_line,
    #[cfg(feature = "sim")]
    the_simulator_reports_races_and_divergence,
}

#[gpu]
mod device {
    #[kernel]
    pub(super) fn places(place: Place, block: Block, out: Global<[[u32; 3]; 3]>) {
        let in_block = [block.thread(), block.warp_index(), block.warps()];
        out.set(place.thread_in_grid(), [place.block, place.thread, in_block]);
    }

    /// Passes values through the end of the array.
    #[kernel(LEN = [15_000, 250_000])]
    pub(super) fn reverse<const LEN: usize>(
        block: Block,
        cells: Shared<u32, LEN>,
        waits: bool,
        x: Global<u32>,
    ) {
        cells.set(LEN as u32 - 1 - block.thread(), x.get(block.thread().into()));
        if waits {
            block.sync();
        }
        x.set(block.thread().into(), cells.get(LEN as u32 - block.threads() + block.thread()));
    }

    /// The line of the first mistake. The others follow.
    pub(super) const MISTAKES: u32 = line!() + 15;

    /// One thread makes a mistake, while the others of its block wait for it.
    #[kernel]
    pub(super) fn count(
        place: Place,
        block: Block,
        mut storage: Storage<u32>,
        cells: Shared<u32, 4>,
        culprit: u64,
        mistake: u32,
        out: Global<u32>,
    ) {
        if place.thread_in_grid() == culprit {
            match mistake {
                0 => assert_eq!(out.len(), 0),
                1 => out.set(out.len(), 0),
                2 => _ = out.get(u64::MAX),
                3 => cells.set(mistake + 1, 0),
                4 => _ = block.of_size(64),
                5 => _ = block.warp().split(mistake - 5),
                _ => block.sync(),
            }
        }
        out.set(place.thread_in_grid(), block.reduce(&mut storage, 1, |a, b| a + b));
    }
}

/// Every position in a box, x fastest.
fn positions([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..width * height * depth)
        .map(move |at| [at % width, at / width % height, at / width / height])
}

fn every_thread_knows_its_place(gpu: &Device) -> Outcome {
    for (grid, block) in [([3, 1, 1], [70, 1, 1]), ([2, 3, 4], [5, 4, 3]), ([1, 1, 2], [1, 16, 64])]
    {
        let geometry = Geometry::new(grid, block);
        let threads = geometry.threads();
        let mut out = Guarded::random(gpu, geometry.blocks() as usize * threads as usize)?;
        // SAFETY: each thread writes its own element.
        gpu.run(unsafe { device::places(geometry, out.slice_mut()) })?;
        out.assert_holds(positions(grid).flat_map(|in_grid| {
            let place = move |(at, xyz)| [in_grid, xyz, [at, at / 32, threads.div_ceil(32)]];
            (0..).zip(positions(block)).map(place)
        }));
    }
    Ok(())
}

fn an_empty_grid_runs_nothing(gpu: &Device) -> Outcome {
    let mut out = Guarded::random(gpu, 32)?;
    for grid in [[0, 1, 1], [5, 0, 1], [1, 1, 0]] {
        // SAFETY: no thread runs.
        gpu.run(unsafe { device::places(Geometry::new(grid, 32), out.slice_mut()) })?.get()?;
    }
    out.assert_holds(out.iter());
    Ok(())
}

fn an_impossible_geometry_is_refused(gpu: &Device) -> Outcome {
    let blocks = [[0, 1, 1], [1025, 1, 1], [32, 33, 1], [1, 1, 65], [1 << 16, 1 << 16, 1]];
    let grids = [[1 << 31, 1, 1], [1, 1 << 16, 1], [1, 1, 1 << 16], [u32::MAX; 3]];
    let blocks = blocks.into_iter().map(|block| Geometry::new(1, block));
    let mut out = Guarded::random(gpu, 1)?;
    for geometry in blocks.chain(grids.map(|grid| Geometry::new(grid, 1))) {
        // SAFETY: each thread would write its own element.
        let result = gpu.run(unsafe { device::count(geometry, u64::MAX, 0, out.slice_mut()) });
        assert!(matches!(result, Err(Error::Geometry(named)) if named == geometry), "{geometry:?}");
    }
    out.assert_holds(out.iter());
    Ok(gpu.synchronize()?)
}

fn shared_memory_may_pass_48_kib(gpu: &Device) -> Outcome {
    let mut x = Guarded::random(gpu, 100)?;
    // SAFETY: a barrier lies between the writes and the reads.
    gpu.run(unsafe { device::reverse::<15_000>(Geometry::new(1, 100), true, x.slice_mut()) })?;
    x.assert_holds(x.iter().rev());
    Ok(())
}

fn too_much_shared_memory_is_refused(gpu: &Device) -> Outcome {
    if gpu.is_simulated() {
        return Err(Stop::Skipped("the simulator has no limit on shared memory".into()));
    }
    let mut x = Guarded::random(gpu, 100)?;
    // SAFETY: as above.
    let job = unsafe { device::reverse::<250_000>(Geometry::new(1, 100), true, x.slice_mut()) };
    assert_fails!(gpu.run(job), Error::SharedMemory { bytes: 1_000_000.., limit: ..1_000_000 });
    x.assert_holds(x.iter());
    shared_memory_may_pass_48_kib(gpu)
}

/// The scratch is cleared before the launch is refused, and must not be freed before that.
fn a_refused_launch_leaves_its_scratch_in_order(gpu: &Device) -> Outcome {
    if !gpu.is_simulated() {
        return Err(Stop::Skipped("only the simulator refuses 2^32 blocks".into()));
    }
    let (stream, mut out) = (gpu.inner().stream()?, gpu.upload(&[7])?);
    for _ in 0..8 {
        let mut scratch = gpu.upload(&[0; 1000])?;
        // SAFETY: no thread runs.
        let job = unsafe { device::count(Geometry::new([1 << 30, 4], 1), u64::MAX, 0, &mut out) };
        assert_fails!(stream.run(job.with_scratch(&mut scratch)), Error::TooLong);
        drop(scratch);
        assert_eq!(out.to_vec()?, [7]);
    }
    Ok(stream.synchronize()?)
}

fn a_panic_names_its_line(gpu: &Device) -> Outcome {
    for threads in [100, 256] {
        let (geometry, len) = (Geometry::new(3, threads), 3 * u64::from(threads));
        for (mistake, culprit) in (0..6).zip([0, len - 1, 31, 32, len / 2, 99]) {
            let mut out = gpu.zeros(len as usize)?;
            // SAFETY: each thread writes its own element, or panics.
            gpu.run(unsafe { device::count(geometry, culprit, mistake, &mut out) })?;
            for result in [out.to_vec().map(drop), gpu.synchronize()] {
                let Err(Error::Panic { file, line, .. }) = result else { panic!("{result:?}") };
                assert_eq!((&*file, line), (file!(), device::MISTAKES + mistake));
            }
        }
        let mut out = Guarded::random(gpu, len as usize)?;
        // SAFETY: each thread writes its own element.
        gpu.run(unsafe { device::count(geometry, len, 0, out.slice_mut()) })?;
        out.assert_holds(vec![threads; len as usize]);
    }
    Ok(())
}

#[cfg(feature = "sim")]
fn the_simulator_reports_races_and_divergence(gpu: &Device) -> Outcome {
    use warpfold::sim::Error::{Deadlock, Race};

    if !gpu.is_simulated() {
        return Err(Stop::Skipped("on a GPU these mistakes are undefined".into()));
    }
    let report = |job: for<'a> fn(&'a mut Buffer<u32>) -> warpfold::Job<'a, ()>| -> Outcome<_> {
        let gpu = Device::simulated();
        match gpu.run(job(&mut gpu.zeros(64)?))?.get() {
            Err(Error::Simulator(error)) => Ok(error),
            other => panic!("expected a report, got {other:?}"),
        }
    };
    // SAFETY: the simulator stops at a mistake, here and below.
    let error = report(|x| unsafe { device::reverse::<15_000>(Geometry::new(1, 64), false, x) })?;
    assert!(
        matches!(&error, Race(text) if text.contains("shared") && text.contains(file!())),
        "{error}"
    );
    // SAFETY: as above.
    let error = report(|x| unsafe { device::reverse::<15_000>(Geometry::new(2, 64), true, x) })?;
    assert!(matches!(&error, Race(text) if text.contains(file!())), "{error}");
    // SAFETY: as above.
    let error = report(|x| unsafe { device::count(Geometry::new(1, 64), 0, 6, x) })?;
    assert!(matches!(&error, Deadlock(text) if text.contains(file!())), "{error}");
    Ok(())
}
