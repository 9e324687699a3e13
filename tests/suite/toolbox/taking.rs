//! Counts that buffers hold, and taken slices on the host.

use warpfold_tests::prelude::*;

cases! {
    a_buffer_gives_the_length,
    a_count_has_one_element,
    a_failed_count_fails_to_vec,
    elements_are_sorted_in_place,
}

#[gpu]
fn sort(x: InOut<u16>) -> impl Plan<Output = ()> {
    x.sort()
}

fn a_buffer_gives_the_length(gpu: &Device) -> Outcome {
    let items = random::<u32>(100);
    let (x, mut counts) = (gpu.upload(&items)?, gpu.zeros::<u64>(2)?);
    for count in [0, 37, 100, u64::MAX] {
        gpu.run(ops::sum(&gpu.upload(&[count])?).write_to(counts.slice_mut(1..)))?;
        let (taken, expected) = (x.take(counts.slice(1..)), &items[..count.min(100) as usize]);
        check::sum(gpu, taken, expected)?;
        assert_eq!(taken.to_vec()?, expected);
    }
    Ok(())
}

fn a_count_has_one_element(gpu: &Device) -> Outcome {
    let x = gpu.zeros::<u32>(5)?;
    for counts in [gpu.zeros::<u64>(0)?, gpu.zeros(2)?] {
        assert_fails!(gpu.run(ops::sum(x.take(&counts))), Error::LengthMismatch { left: 1, .. });
        assert_fails!(x.take(&counts).to_vec(), Error::LengthMismatch { .. });
    }
    Ok(())
}

fn a_failed_count_fails_to_vec(gpu: &Device) -> Outcome {
    let (x, mut count) = (gpu.zeros::<u32>(5)?, gpu.zeros::<u64>(1)?);
    let result = gpu.run(ops::sum(&gpu.upload(&[u64::MAX, 1])?).write_to(&mut count))?;
    assert_fails!(x.take(&result).to_vec(), Error::Overflow);
    assert_fails!(x.take(&count).to_vec(), Error::Overflow);
    assert_fails!(gpu.run(ops::sum(x.take(&count)))?.get(), Error::Overflow);
    Ok(())
}

fn elements_are_sorted_in_place(gpu: &Device) -> Outcome {
    for count in [300, 9000] {
        let mut items = random::<u16>(10_000);
        let mut x = gpu.upload(&items)?;
        gpu.run(sort(x.take_mut(&gpu.upload(&[count as u64])?)))?;
        items[..count].sort();
        assert_same(&x.to_vec()?, &items, "the keys");
    }
    Ok(())
}
