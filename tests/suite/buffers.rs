//! Allocation, copies, and the mistakes that the host refuses.

use warpfold_tests::prelude::*;

cases! {
    items_survive_a_round_trip for all,
    zeros_clears_recycled_memory,
    copies_fill_existing_buffers,
    an_upload_is_a_snapshot,
    unequal_lengths_are_an_error_that_names_both,
    a_slice_past_the_end_panics,
    a_buffer_outlives_its_stream,
    slices_report_their_address,
}

fn items_survive_a_round_trip<T: Sample>(gpu: &Device) -> Outcome {
    for len in [0, 1, 3, sizes::ragged::<T>()] {
        let items = random::<T>(len);
        let buffer = gpu.upload(&items)?;
        assert_eq!(buffer.len(), len);
        assert_same(&buffer.to_vec()?, &items, "the download");
    }
    Ok(())
}

fn zeros_clears_recycled_memory(gpu: &Device) -> Outcome {
    for len in [0, 1, 1001, 100_000] {
        drop(gpu.upload(&vec![u16::MAX; len])?);
        assert_same(&gpu.zeros::<u16>(len)?.to_vec()?, &vec![0; len], "zeros");
    }
    Ok(())
}

fn copies_fill_existing_buffers(gpu: &Device) -> Outcome {
    let (mut first, mut second) = (gpu.zeros::<i16>(5)?, gpu.zeros::<i16>(5)?);
    first.copy_from(&[1, 2, 3, 4, 5])?;
    gpu.copy(first.slice(1..4), second.slice_mut(2..5))?;
    gpu.copy(first.slice(5..5), second.slice_mut(0..0))?;
    let mut items = [9; 5];
    second.copy_to(&mut items)?;
    assert_eq!(items, [0, 0, 2, 3, 4]);
    gpu.copy(&second, &mut first)?;
    assert_eq!(first.to_vec()?, items);
    Ok(())
}

fn an_upload_is_a_snapshot(gpu: &Device) -> Outcome {
    let mut items = vec![1u32; 100_000];
    let mut buffer = gpu.upload(&items)?;
    items.fill(2);
    let before = gpu.run(ops::sum(&buffer))?;
    buffer.copy_from(&items)?;
    items.fill(3);
    let after = gpu.run(ops::sum(&buffer))?;
    assert_eq!((after.get()?, before.get()?), (200_000, 100_000));
    Ok(())
}

fn unequal_lengths_are_an_error_that_names_both(gpu: &Device) -> Outcome {
    let (mut short, mut long) = (gpu.upload(&[1i32; 17])?, gpu.upload(&[2i32; 23])?);
    let results = [
        gpu.run(ops::prefix_sum(&short, &mut long)).map(drop),
        gpu.run(ops::exclusive_prefix_sum(&long, &mut short)).map(drop),
        gpu.copy(&short, &mut long),
        gpu.copy(&long, &mut short),
        short.copy_from(&[0; 23]),
        long.copy_to(&mut [0; 17]),
    ];
    for result in results {
        assert_fails!(&result, Error::LengthMismatch { .. });
        let message = result.unwrap_err().to_string();
        assert!(message.contains("17") && message.contains("23"), "{message}");
    }
    assert_eq!((short.to_vec()?, long.to_vec()?), (vec![1; 17], vec![2; 23]));
    Ok(gpu.synchronize()?)
}

fn a_slice_past_the_end_panics(gpu: &Device) -> Outcome {
    let buffer = gpu.zeros::<u8>(4)?;
    let panic = warpfold_sim::catch_panic(|| buffer.slice(2..5).len()).unwrap_err();
    assert!(panic.message.contains('5') && panic.message.contains('4'), "{panic}");
    Ok(())
}

fn a_buffer_outlives_its_stream(gpu: &Device) -> Outcome {
    let stream = gpu.stream()?;
    let mut buffer = stream.upload(&[1u32, 2, 3])?;
    stream.run(ops::prefix_sum_in_place(&mut buffer))?;
    let total = stream.run(ops::sum(&buffer))?;
    drop(stream);
    assert_eq!((buffer.to_vec()?, total.get()?), (vec![1, 3, 6], 10));
    Ok(())
}

fn slices_report_their_address(gpu: &Device) -> Outcome {
    let buffer = gpu.zeros::<u32>(8)?;
    assert_eq!(buffer.slice(3..5).as_device_ptr(), buffer.as_device_ptr() + 12);
    Ok(())
}
