//! After a thread has failed, the others see only valid values, whatever bits they get from it.

use device::{COLLECTIVES, Colour, Flags, Maybe};
use warpfold_tests::prelude::*;

cases! {
    in_a_reduction for [Flags, Maybe, Colour],
    in_a_scan for [Flags, Maybe, Colour],
    in_segments,
    in_a_select,
    in_the_collectives for [Flags, Maybe, Colour],
}

#[gpu(T = [Flags, Maybe, Colour])]
mod device {
    use warpfold::kernels::op::Item;

    /// An item that starts with a byte of zero or one. The compiler keeps the bytes of these types as
    /// they come, whereas it would cut a lone `bool` to one bit.
    pub(crate) trait Binary: Item {
        const ONE: Self;
    }

    pub(crate) type Flags = [bool; 4];

    impl Binary for Flags {
        const ONE: Self = [true; 4];
    }

    pub(crate) type Maybe = Option<[u32; 3]>;

    impl Binary for Maybe {
        const ONE: Self = Some([1; 3]);
    }

    #[derive(Clone, Copy)]
    #[repr(u8)]
    pub(crate) enum Colour {
        _Black,
        White,
        _Grey,
    }

    // SAFETY: one byte, of which zero is a value.
    unsafe impl Element for Colour {}

    impl Binary for Colour {
        const ONE: Self = Self::White;
    }

    /// Counts its calls and the invalid items that it is shown, and panics in call number `fuse`.
    #[derive(Clone, Copy)]
    struct Inspector<'a> {
        counts: Atomics<'a, u32>,
        fuse: u32,
    }

    impl Inspector<'_> {
        fn inspect<T: Binary>(self, item: T) -> T {
            // SAFETY: the item has that byte.
            if unsafe { (&raw const item).cast::<u8>().read_volatile() } > 1 {
                self.counts.fetch_add(1, 1);
            }
            item
        }

        fn combine<T: Binary>(self, left: T, right: T) -> T {
            assert!(self.counts.fetch_add(0, 1) != self.fuse);
            self.inspect(left);
            self.inspect(right)
        }
    }

    const LEN: u32 = 9000;

    pub(crate) fn reduce<T: Binary>(counts: Atomics<u32>, fuse: u32) -> impl Plan<Output = bool> {
        let inspector = Inspector { counts, fuse };
        let total = repeat(T::ONE, LEN.into()).reduce(move |a, b| inspector.combine(a, b));
        total.map(move |total| total.map(|total| inspector.inspect(total)).is_some())
    }

    pub(crate) fn scan<T: Binary>(counts: Atomics<u32>, fuse: u32) -> impl Plan<Output = ()> {
        let inspector = Inspector { counts, fuse };
        let prefixes = repeat(T::ONE, LEN.into()).scan(move |a, b| inspector.combine(a, b));
        prefixes
            .map(move |prefix| inspector.inspect(prefix))
            .write(warpfold::kernels::iter::Discard)
    }

    pub(crate) fn segments(
        counts: Atomics<u32>,
        fuse: u32,
        offsets: In<u32>,
        out: Out<Colour>,
    ) -> impl Plan<Output = ()> {
        let inspector = Inspector { counts, fuse };
        let segments = repeat(Colour::ONE, LEN.into()).segments(offsets);
        let totals = segments.fold(Colour::ONE, move |a, b| inspector.combine(a, b));
        totals.map(move |total| inspector.inspect(total)).write(out)
    }

    /// One block, which waits for no other and so does not learn of the failure that way.
    pub(crate) fn select(
        counts: Atomics<u32>,
        fuse: u32,
        out: Out<Flags>,
    ) -> impl Plan<Output = u64> {
        let inspector = Inspector { counts, fuse };
        let items = repeat(Flags::ONE, out.len()).map(move |item| inspector.combine(item, item));
        items.enumerate().filter_map(|(index, item)| (index % 3 == 0).then_some(item)).write(out)
    }

    pub(crate) const COLLECTIVES: u32 = 8;

    #[kernel]
    pub(crate) fn collective<T: Binary>(
        block: Block,
        mut storage: Storage<T>,
        mut exchange: Exchange<T, 2>,
        cells: Shared<T, 545>,
        which: u32,
        counts: Atomics<u32>,
        fuse: u32,
    ) {
        let (inspector, warp) = (Inspector { counts, fuse }, block.warp());
        let op = |a, b| inspector.combine(a, b);
        let own = op(T::ONE, T::ONE);
        inspector.inspect(match which {
            0 => warp.shuffle_xor(own, 1),
            1 => warp.split(5).inclusive_scan(own, op),
            2 => block.reduce(&mut storage, own, op),
            3 => block.exclusive_scan(&mut storage, own, [own], op).0[0],
            4 => block.reduce_some(&mut storage, Some(own), op).unwrap_or(own),
            5 => {
                let differs = |before, _| {
                    inspector.inspect(before);
                    true
                };
                block.head_flags(&mut storage, None, [own], differs);
                own
            }
            6 => {
                cells.set(block.thread(), own);
                block.sync();
                cells.get(block.threads() - 1 - block.thread())
            }
            _ => {
                let [first, second] = block.blocked_to_striped(&mut exchange, [own; 2]);
                op(first, second)
            }
        });
    }
}

/// What a failed job has left in a buffer, as numbers of the same size.
fn contents<T: Element, U: Element>(gpu: &Device, buffer: &Buffer<T>) -> Outcome<Vec<U>> {
    // SAFETY: the buffer outlives this view of it, and no job is in flight.
    Ok(unsafe { gpu.inner().raw_buffer(buffer.as_device_ptr(), buffer.len()) }?.to_vec()?)
}

/// Lets the job's operator panic in early, late and random calls.
fn fails_cleanly<O: warpfold::kernels::op::Item>(
    gpu: &Device,
    mut run: impl FnMut(&mut Buffer<u32>, u32) -> warpfold::Result<Pending<O>>,
) -> Outcome {
    let mut counts = gpu.zeros(2)?;
    run(&mut counts, u32::MAX)?.get()?;
    let calls = counts.to_vec()?[0];
    for fuses in [0..calls.min(32), 0..calls, calls.saturating_sub(100)..calls] {
        for fuse in (0..3).map(|_| fastrand::u32(fuses.clone())) {
            let mut counts = gpu.zeros(2)?;
            run(&mut counts, fuse)?;
            assert_fails!(gpu.synchronize(), Error::Panic { .. });
            let invalid: u32 = contents(gpu, &counts)?[1];
            assert_eq!(invalid, 0, "invalid items, after a panic in call {fuse}");
        }
    }
    Ok(())
}

trait Cases: device::Binary {
    fn reduce(gpu: &Device) -> Outcome;
    fn scan(gpu: &Device) -> Outcome;
    fn collective(gpu: &Device, geometry: Geometry, which: u32) -> Outcome;
}

macro_rules! types {
    ($($type:ty),*) => {$(
        impl Cases for $type {
            fn reduce(gpu: &Device) -> Outcome {
                fails_cleanly(gpu, |counts, fuse| gpu.run(device::reduce::<Self>(counts, fuse)))
            }

            fn scan(gpu: &Device) -> Outcome {
                fails_cleanly(gpu, |counts, fuse| gpu.run(device::scan::<Self>(counts, fuse)))
            }

            fn collective(gpu: &Device, geometry: Geometry, which: u32) -> Outcome {
                fails_cleanly(gpu, |counts, fuse| {
                    // SAFETY: all threads make the same calls, or panic.
                    gpu.run(unsafe { device::collective::<Self>(geometry, which, counts, fuse) })
                })
            }
        }
    )*};
}

types!(Flags, Maybe, Colour);

fn in_a_reduction<T: Cases>(gpu: &Device) -> Outcome {
    T::reduce(gpu)
}

fn in_a_scan<T: Cases>(gpu: &Device) -> Outcome {
    T::scan(gpu)
}

fn in_segments(gpu: &Device) -> Outcome {
    let offsets = gpu.upload(&[0, 5, 700, 8000, 9000])?;
    fails_cleanly(gpu, |counts, fuse| {
        gpu.run(device::segments(counts, fuse, &offsets, &mut gpu.zeros(4)?))
    })
}

fn in_a_select(gpu: &Device) -> Outcome {
    let mut out = gpu.zeros(1024)?;
    fails_cleanly(gpu, |counts, fuse| gpu.run(device::select(counts, fuse, &mut out)))?;
    let bytes = contents::<_, [u8; 4]>(gpu, &out)?;
    assert!(bytes.as_flattened().iter().all(|&byte| byte <= 1), "the output has an invalid `bool`");
    Ok(())
}

/// A block of 128 combines through a slot a thread, and the others through a slot a warp.
fn in_the_collectives<T: Cases>(gpu: &Device) -> Outcome {
    for threads in [70, 128, 545] {
        (0..COLLECTIVES)
            .try_for_each(|which| T::collective(gpu, Geometry::new(1, threads), which))?;
    }
    Ok(())
}
