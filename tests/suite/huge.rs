//! Lengths that do not fit in 32 bits, and allocations that do not fit at all.

use warpfold_tests::prelude::*;

cases! {
    reductions_count_past_32_bits,
    scans_count_past_32_bits,
    a_cut_length_leaves_blocks_over,
    an_impossible_allocation_is_an_error,
}

const LENGTHS: [usize; 3] = [(1 << 31) - 1, (1 << 32) - 1, (1 << 32) + 5];
const PIECE: usize = 1 << 24;

fn ones(gpu: &Device, len: usize) -> Outcome<Buffer<u8>> {
    sizes::past_32_bits(gpu)?;
    let mut buffer = match gpu.zeros(len) {
        Err(error @ Error::OutOfMemory { .. }) => return Err(Stop::Skipped(error.to_string())),
        buffer => buffer?,
    };
    let piece = gpu.upload(&vec![1; PIECE])?;
    for start in (0..len).step_by(PIECE) {
        let count = PIECE.min(len - start);
        gpu.copy(piece.slice(..count), buffer.slice_mut(start..start + count))?;
    }
    Ok(buffer)
}

fn reductions_count_past_32_bits(gpu: &Device) -> Outcome {
    for len in LENGTHS {
        let mut buffer = ones(gpu, len)?;
        let count = gpu.run(ops::sum(&buffer))?;
        assert_eq!(gpu.run(ops::sum(buffer.slice(..).take(&count)))?.get()?, len as u64);
        assert_eq!(count.get()?, len as u64);
        assert_eq!(gpu.run(ops::wrapping_sum(&buffer))?.get()?, len as u8);

        gpu.copy(&gpu.upload(&[0, 2])?, buffer.slice_mut(len - 2..))?;
        assert_eq!(gpu.run(ops::argmin(&buffer))?.get()?, Some((len as u64 - 2, 0)));
        assert_eq!(gpu.run(ops::argmax(&buffer))?.get()?, Some((len as u64 - 1, 2)));
        assert_eq!(gpu.run(ops::min(&buffer))?.get()?, Some(0));
        assert_eq!(gpu.run(ops::max(&buffer))?.get()?, Some(2));
    }
    Ok(())
}

/// The launch is for the whole buffer, and the longer that is, the more blocks a reduction has.
fn a_cut_length_leaves_blocks_over(gpu: &Device) -> Outcome {
    sizes::past_32_bits(gpu)?;
    let items = random::<f32>(70_000_000);
    let x = gpu.upload(&items)?;
    for len in [5_000_001, 20_000_001, 40_000_001, items.len()] {
        let (count, whole) = (gpu.upload(&[len as u64])?, x.slice(..len));
        let cut = x.take(&count);
        assert_eq!(gpu.run(ops::sum(cut))?.get()?, gpu.run(ops::sum(whole))?.get()?);
        check::extremes(gpu, cut, &items[..len])?;
    }
    Ok(())
}

/// A tile of ones sums to zero in a `u8`, which would hide a lost tile. So every piece starts with
/// an extra amount, and the outputs at its end must show all of them so far.
fn scans_count_past_32_bits(gpu: &Device) -> Outcome {
    const WINDOW: usize = 4;
    let extra = |piece: usize| (piece % 251 + 1) as u8;
    for len in LENGTHS {
        let mut buffer = ones(gpu, len)?;
        let pieces = || (0..len).step_by(PIECE).enumerate();
        for (piece, start) in pieces() {
            gpu.copy(&gpu.upload(&[1 + extra(piece)])?, buffer.slice_mut(start..start + 1))?;
        }
        gpu.run(ops::wrapping_prefix_sum_in_place(&mut buffer))?;

        let (mut windows, mut expected) = (gpu.zeros(WINDOW * pieces().count())?, Vec::new());
        let mut extras = 0u8;
        for (piece, start) in pieces() {
            let end = len.min(start + PIECE);
            let window = windows.slice_mut(piece * WINDOW..(piece + 1) * WINDOW);
            gpu.copy(buffer.slice(end - WINDOW..end), window)?;
            extras = extras.wrapping_add(extra(piece));
            expected.extend((end - WINDOW + 1..=end).map(|count| extras.wrapping_add(count as u8)));
        }
        assert_same(&windows.to_vec()?, &expected, format_args!("the ends of pieces of {len}"));
    }
    Ok(())
}

fn an_impossible_allocation_is_an_error(gpu: &Device) -> Outcome {
    assert_fails!(gpu.zeros::<u8>(1 << 50), Error::OutOfMemory { .. });
    assert_fails!(gpu.zeros::<u64>(usize::MAX / 8 + 2), Error::OutOfMemory { .. });
    check::one_of_each::<i32>(gpu, 1000)
}
