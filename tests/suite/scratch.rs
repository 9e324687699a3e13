//! Scratch that the caller owns.

use warpfold_tests::prelude::*;

cases! {
    any_bytes_serve_successive_jobs,
    each_replay_clears_it,
    too_little_is_an_error,
    the_size_does_not_fall_as_lengths_grow,
    a_failed_job_leaves_it_usable,
}

const LEN: usize = 3 * sizes::ragged::<i32>();

fn any_bytes_serve_successive_jobs(gpu: &Device) -> Outcome {
    let items = i32::summable(LEN);
    let sums = Scan::exact()[0].expected(None, &items).unwrap();
    let (x, mut out) = (gpu.upload(&items)?, gpu.zeros(LEN)?);
    let needs = [ops::sum(&x).scratch_bytes()?, ops::prefix_sum(&x, &mut out).scratch_bytes()?];
    let streams = [gpu.stream()?, gpu.stream()?];

    // The second looks like the messages of a first launch.
    for (offset, pattern) in [(0, [0xFF; 4]), (1, [1, 0, 0, 0]), (127, [0xFF; 4])] {
        let end = offset + needs[0].max(needs[1]);
        let bytes: Vec<u8> = pattern.into_iter().cycle().take(end + 64).collect();
        let mut scratch = gpu.upload(&bytes)?;
        let job = ops::prefix_sum(&x, &mut out)
            .with_scratch(scratch.slice_mut(offset..offset + needs[1]));
        streams[0].run(job)?;
        let sum = streams[1]
            .run(ops::sum(&x).with_scratch(scratch.slice_mut(offset..offset + needs[0])))?;

        assert_eq!(i128::from(sum.get()?), check::total(&items));
        assert_same(&out.to_vec()?, &sums, "the scan");
        let after = scratch.to_vec()?;
        assert_eq!((&after[..offset], &after[end..]), (&bytes[..offset], &bytes[end..]));
    }
    assert_eq!(streams.map(|stream| stream.scratch_bytes()), [0, 0]);
    Ok(())
}

fn each_replay_clears_it(gpu: &Device) -> Outcome {
    let mut x = gpu.zeros::<i32>(LEN)?;
    let mut scratch = gpu.zeros(ops::sum(&x).scratch_bytes()?)?;
    let (graph, sum) = gpu.record(|it| it.run(ops::sum(&x).with_scratch(&mut scratch)))?;
    for item in 1..4 {
        x.copy_from(&vec![item; LEN])?;
        scratch.copy_from(&vec![0xFF; scratch.len()])?;
        gpu.replay(&graph)?;
        assert_eq!(sum.get()?, i64::from(item) * LEN as i64);
    }
    Ok(())
}

fn too_little_is_an_error(gpu: &Device) -> Outcome {
    let mut x = gpu.upload(&vec![1i32; LEN])?;
    let needed = ops::prefix_sum_in_place(&mut x).scratch_bytes()?;
    for given in [0, needed - 1] {
        let mut scratch = gpu.zeros(given)?;
        let error =
            gpu.run(ops::prefix_sum_in_place(&mut x).with_scratch(&mut scratch)).unwrap_err();
        assert!(
            matches!(error, Error::ScratchTooSmall { needed: n, given: g } if (n, g) == (needed, given))
        );
    }
    assert_eq!(gpu.run(ops::max(&x))?.get()?, Some(1));
    Ok(())
}

fn the_size_does_not_fall_as_lengths_grow(gpu: &Device) -> Outcome {
    let mut x = gpu.zeros::<f32>(1 << 22)?;
    let (mut of_sums, mut of_scans) = (Vec::new(), Vec::new());
    for len in sizes::around_powers_of_two(1 << 21) {
        of_sums.push(ops::sum(x.slice(..len)).scratch_bytes()?);
        of_scans.push(ops::prefix_sum_in_place(x.slice_mut(..len)).scratch_bytes()?);
    }
    assert!(of_sums.is_sorted() && of_scans.is_sorted(), "{of_sums:?}, {of_scans:?}");
    Ok(())
}

fn a_failed_job_leaves_it_usable(gpu: &Device) -> Outcome {
    let (mut large, mut ones) = (gpu.upload(&vec![i32::MAX; LEN])?, gpu.upload(&vec![1i32; LEN])?);
    let mut scratch = gpu.zeros(ops::prefix_sum_in_place(&mut ones).scratch_bytes()?)?;
    let failed = gpu.run(ops::prefix_sum_in_place(&mut large).with_scratch(&mut scratch))?;
    gpu.run(ops::prefix_sum_in_place(&mut ones).with_scratch(&mut scratch))?;
    assert_fails!(failed.get(), Error::Overflow);
    assert_eq!(ones.to_vec()?[LEN - 1], LEN as i32);
    Ok(())
}
