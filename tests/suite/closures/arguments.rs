//! Each kind of argument reaches the kernel as it was passed.

use plans::Aligned;
use warpfold_tests::prelude::*;

cases! {
    plain_values_keep_their_layout,
    a_val_is_a_value_a_result_or_an_element,
    a_result_can_be_a_tuple_in_an_option,
    closures_index_and_search_a_table,
    a_length_can_come_from_the_device,
    the_body_cannot_read_device_memory,
    a_job_replays_on_new_data,
}

#[gpu]
mod plans {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C, align(32))]
    pub(crate) struct Aligned {
        pub(crate) tag: u16,
        pub(crate) value: f64,
    }

    pub(crate) type Echo = (u8, u128, bool, Aligned, [u8; 3], f16, Aligned, i16);

    #[expect(clippy::too_many_arguments)]
    pub(crate) fn echo(
        byte: u8,
        wide: u128,
        flag: bool,
        aligned: Aligned,
        bytes: [u8; 3],
        half: f16,
        val: Val<Aligned>,
        last: i16,
    ) -> impl Plan<Output = Echo> {
        range(0..1).count().map(move |_| (byte, wide, flag, aligned, bytes, half, val.get(), last))
    }

    pub(crate) fn fill(out: Out<i64>, value: Val<i64>) -> impl Plan<Output = ()> {
        out.fill(value)
    }

    pub(crate) fn total_after(
        init: Val<Option<(u64, i32)>>,
        x: In<i32>,
    ) -> impl Plan<Output = i32> {
        x.fold(init.map(|best| best.map_or(-1, |(at, x)| at as i32 * x)), |a, b| a + b)
    }

    pub(crate) fn bucket(x: InOut<u32>, bounds: In<u32>, names: In<u32>) -> impl Plan<Output = ()> {
        x.update(move |x| names[bounds.as_slice().partition_point(|&bound| bound <= x)])
    }

    pub(crate) fn reverse(x: In<i32>, out: Out<i32>) -> impl Plan<Output = ()> {
        x.rev().write(out)
    }

    pub(crate) const READS_IN: u32 = line!() + 3;
    pub(crate) const READS_VAL: u32 = READS_IN + 1;
    pub(crate) fn read_early(x: In<i64>, val: Val<i64>, out: Out<i64>) -> impl Plan<Output = ()> {
        let first = if x.is_empty() { 0 } else { x[0] };
        out.fill(first + val.get())
    }
}

fn plain_values_keep_their_layout(gpu: &Device) -> Outcome {
    let (first, second) = (Aligned { tag: 7, value: -2.5 }, Aligned { tag: 513, value: 1e300 });
    let half = f16::from_f32(1.5);
    let expected = (1, 1 << 100, true, first, [3, 4, 5], half, second, -6);
    let job = plans::echo(1, 1 << 100, true, first, [3, 4, 5], half, second, -6);
    assert_eq!(gpu.run(job)?.get()?, expected);
    let on_device = gpu.upload(&[second])?;
    let job = plans::echo(1, 1 << 100, true, first, [3, 4, 5], half, &on_device, -6);
    assert_eq!(gpu.run(job)?.get()?, expected);
    Ok(())
}

fn a_val_is_a_value_a_result_or_an_element(gpu: &Device) -> Outcome {
    let (x, mut out) = (gpu.upload(&[20i64, 3])?, gpu.zeros(6)?);
    let sum = gpu.stream()?.run(ops::sum(&x))?;
    gpu.run(plans::fill(out.slice_mut(..2), -1))?;
    gpu.run(plans::fill(out.slice_mut(2..4), &sum))?;
    gpu.run(plans::fill(out.slice_mut(4..), x.slice(1..)))?;
    assert_eq!(out.to_vec()?, [-1, -1, 23, 23, 3, 3]);
    assert_fails!(gpu.run(plans::fill(&mut out, &x)), Error::LengthMismatch { left: 1, right: 2 });
    Ok(())
}

fn a_result_can_be_a_tuple_in_an_option(gpu: &Device) -> Outcome {
    let x = gpu.upload(&[1, 2, 100, 3])?;
    let (best, none) = (gpu.run(ops::argmax(&x))?, gpu.run(ops::argmax(x.slice(..0)))?);
    assert_eq!(gpu.run(plans::total_after(&best, &x))?.get()?, 306);
    assert_eq!(gpu.run(plans::total_after(&best, x.slice(..0)))?.get()?, 200);
    assert_eq!(gpu.run(plans::total_after(&none, &x))?.get()?, 105);
    assert_eq!(gpu.run(plans::total_after(Some((3, 5)), &x))?.get()?, 121);
    Ok(())
}

fn closures_index_and_search_a_table(gpu: &Device) -> Outcome {
    let mut bounds = random::<u32>(30);
    bounds.sort_unstable();
    let (table, names) = (Guarded::new(gpu, &bounds)?, Guarded::random(gpu, 31)?);
    let mut x = Guarded::random(gpu, sizes::ragged::<u32>())?;
    gpu.run(plans::bucket(x.slice_mut(), table.slice(), names.slice()))?;
    let bucket = |x| bounds.iter().filter(|&&bound| bound <= x).count();
    x.assert_holds(x.iter().map(|x| names.items()[bucket(x)]));

    let mut last = gpu.upload(&[u32::MAX])?;
    gpu.run(plans::bucket(&mut last, table.slice(), names.slice().slice(..30)))?;
    assert_fails!(last.to_vec(), Error::Panic { .. });
    Ok(())
}

fn a_length_can_come_from_the_device(gpu: &Device) -> Outcome {
    let whole = sizes::ragged::<i32>();
    let x = Guarded::random(gpu, whole)?;
    for len in [0, 1, 33, whole / 2, whole] {
        let count = gpu.run(ops::sum(&gpu.upload(&[len as u64])?))?;
        let mut out = Guarded::random(gpu, whole)?;
        gpu.run(plans::reverse(x.slice().take(&count), out.slice_mut().take(&count)))?;
        out.assert_holds(x.iter().take(len).rev().chain(out.iter().skip(len)));
    }
    let (two, mut out) = (gpu.run(ops::sum(&gpu.upload(&[2u8])?))?, gpu.zeros(3)?);
    gpu.run(plans::reverse(x.slice().take(&two), &mut out))?;
    assert_fails!(out.to_vec(), Error::LengthMismatch { left: 2, right: 3 });
    Ok(())
}

fn the_body_cannot_read_device_memory(gpu: &Device) -> Outcome {
    let (x, mut out) = (gpu.upload(&[1])?, Guarded::random(gpu, 3)?);
    for (x, expected) in [(x.slice(..), plans::READS_IN), (x.slice(..0), plans::READS_VAL)] {
        let result = gpu.run(plans::read_early(x, 5, out.slice_mut()));
        let Err(Error::Panic { file, line, message }) = result else { panic!("{result:?}") };
        assert_eq!((file.as_str(), line), (file!(), expected));
        assert!(message.is_some_and(|message| message.contains("outside a closure")));
    }
    out.assert_holds(out.iter());
    Ok(gpu.synchronize()?)
}

fn a_job_replays_on_new_data(gpu: &Device) -> Outcome {
    for len in [0, 1, sizes::tile::<i32>() + 1] {
        let (mut x, mut reversed) = (gpu.zeros(len)?, gpu.zeros(len)?);
        let (graph, total) = gpu.record(|recording| {
            recording.run(plans::reverse(&x, &mut reversed))?;
            let best = recording.run(ops::argmax(&reversed))?;
            recording.run(plans::total_after(&best, &x))
        })?;
        for _ in 0..3 {
            let items: Vec<i32> = (0..len).map(|_| fastrand::i32(0..10_000)).collect();
            x.copy_from(&items)?;
            gpu.replay(&graph)?;
            let best = (0..).zip(items.iter().rev()).min_by_key(|&(_, x)| -x);
            let init = best.map_or(-1, |(at, x)| at * x);
            assert_eq!(total.get()?, init + items.iter().sum::<i32>(), "of {len}");
        }
    }
    Ok(())
}
