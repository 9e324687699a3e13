//! Every source and adaptor, against the iterator of the same name.

use warpfold_tests::prelude::*;

cases! {
    ranges_count_up,
    an_inclusive_range_can_span_its_type,
    repeat_gives_copies,
    five_widths_zip_flat_and_nested,
    unequal_lengths_are_an_error_that_names_both,
    enumerate_and_rev_compose,
    gather_picks_from_a_table,
    a_gather_out_of_range_is_an_error,
    bits_are_unpacked_from_the_least_significant,
    unused_bits_are_ignored,
    too_few_bits_are_an_error,
}

#[gpu]
pub(super) mod plans {
    pub(crate) fn count_up(start: i32, end: i32, out: Out<i32>) -> impl Plan<Output = ()> {
        range(start..end).write(out)
    }

    pub(crate) fn sum_between(first: u8, last: u8) -> impl Plan<Output = u64> {
        range(first..=last).sum()
    }

    pub(crate) fn sum_of_copies(value: u8, count: u64) -> impl Plan<Output = u64> {
        repeat(value, count).sum()
    }

    pub(crate) fn add_five(a: i8, b: i16, c: i32, d: i64, e: f32) -> f64 {
        f64::from(a) + f64::from(b) + f64::from(c) + d as f64 + f64::from(e)
    }

    pub(crate) fn add_flat(
        a: In<i8>,
        b: In<i16>,
        c: In<i32>,
        d: In<i64>,
        e: In<f32>,
        out: Out<f64>,
    ) -> impl Plan<Output = ()> {
        zip!(a, b, c, d, e).map(|(a, b, c, d, e)| add_five(a, b, c, d, e)).write(out)
    }

    pub(crate) fn add_nested(
        a: In<i8>,
        b: In<i16>,
        c: In<i32>,
        d: In<i64>,
        e: In<f32>,
        out: Out<f64>,
    ) -> impl Plan<Output = ()> {
        let nested = a.zip(b).zip(c.zip(d.zip(e)));
        nested.map(|((a, b), (c, (d, e)))| add_five(a, b, c, d, e)).write(out)
    }

    pub(crate) fn mirror(x: In<u16>, out: Out<[u32; 3]>) -> impl Plan<Output = ()> {
        let numbered = x.enumerate().rev().enumerate();
        numbered.map(|(to, (from, x))| [to as u32, from as u32, x.into()]).write(out)
    }

    pub(crate) fn pick(at: In<i32>, table: In<u16>, out: Out<u16>) -> impl Plan<Output = ()> {
        at.gather(table).write(out)
    }

    pub(crate) fn unpack(
        words: In<u16>,
        forwards: Out<bool>,
        backwards: Out<bool>,
    ) -> impl Plan<Output = ()> {
        let bits = words.bits(forwards.len());
        bits.zip(bits.rev()).write((forwards, backwards))
    }

    pub(crate) fn all_set(bytes: In<u8>, count: u64) -> impl Plan<Output = bool> {
        bytes.bits(count).all(|bit| bit)
    }

    pub(crate) fn any_set(bytes: In<u8>, count: u64) -> impl Plan<Output = bool> {
        bytes.bits(count).any(|bit| bit)
    }
}

fn ranges_count_up(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<i32>(gpu) {
        let mut out = Guarded::random(gpu, len)?;
        let starts = [i32::MIN, -7, i32::MAX - len as i32];
        let start = fastrand::choice(starts).unwrap();
        gpu.run(plans::count_up(start, start + len as i32, out.slice_mut()))?;
        out.assert_holds(start..start + len as i32);
    }
    Ok(gpu.run(plans::count_up(5, -5, &mut gpu.zeros(0)?))?.get()?)
}

fn an_inclusive_range_can_span_its_type(gpu: &Device) -> Outcome {
    for (first, last, sum) in [(1, 10, 55), (0, 255, 32_640), (255, 255, 255), (9, 8, 0)] {
        assert_eq!(gpu.run(plans::sum_between(first, last))?.get()?, sum);
    }
    Ok(())
}

fn repeat_gives_copies(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<u32>(gpu) {
        assert_eq!(gpu.run(plans::sum_of_copies(201, len as u64))?.get()?, 201 * len as u64);
    }
    Ok(())
}

fn five_widths_zip_flat_and_nested(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<[u8; 32]>(gpu) {
        let (a, b, c) =
            (Guarded::random(gpu, len)?, Guarded::random(gpu, len)?, Guarded::random(gpu, len)?);
        // Small enough to leave a trace of the narrower inputs in an `f64`.
        let d: Vec<i64> = (0..len).map(|_| i64::random() >> 24).collect();
        let (d, e) = (Guarded::new(gpu, &d)?, Guarded::random(gpu, len)?);
        let (mut flat, mut nested) = (Guarded::random(gpu, len)?, Guarded::random(gpu, len)?);

        let (v, w, x, y, z) = (a.slice(), b.slice(), c.slice(), d.slice(), e.slice());
        gpu.run(plans::add_flat(v, w, x, y, z, flat.slice_mut()))?;
        gpu.run(plans::add_nested(v, w, x, y, z, nested.slice_mut()))?;
        let rows = a.iter().zip(b.iter()).zip(c.iter()).zip(d.iter()).zip(e.iter());
        let sums = rows.map(|((((a, b), c), d), e)| plans::add_five(a, b, c, d, e));
        flat.assert_holds(sums.clone());
        nested.assert_holds(sums);
    }
    Ok(())
}

fn unequal_lengths_are_an_error_that_names_both(gpu: &Device) -> Outcome {
    let (a, b, c, e) = (gpu.zeros(3)?, gpu.zeros(3)?, gpu.zeros(3)?, gpu.zeros(3)?);
    let (mut out, long) = (Guarded::random(gpu, 3)?, gpu.zeros(4)?);
    let job = plans::add_flat(&a, &b, &c, &long, &e, out.slice_mut());
    assert_fails!(gpu.run(job), Error::LengthMismatch { left: 3, right: 4 });
    out.assert_holds(out.iter());

    let mut short = gpu.zeros(2)?;
    let job = plans::add_nested(&a, &b, &c, long.slice(1..), &e, &mut short);
    assert_fails!(gpu.run(job), Error::LengthMismatch { left: 3, right: 2 });
    Ok(())
}

fn enumerate_and_rev_compose(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<[u32; 3]>(gpu) {
        let (x, mut out) = (Guarded::random(gpu, len)?, Guarded::random(gpu, len)?);
        gpu.run(plans::mirror(x.slice(), out.slice_mut()))?;
        let numbered = x.iter().enumerate().rev().enumerate();
        out.assert_holds(numbered.map(|(to, (from, x))| [to as u32, from as u32, x.into()]));
    }
    Ok(())
}

fn gather_picks_from_a_table(gpu: &Device) -> Outcome {
    let table = Guarded::random(gpu, 100)?;
    for len in sizes::lengths::<i64>(gpu) {
        let at: Vec<i32> = (0..len).map(|_| fastrand::i32(0..100)).collect();
        let (at, mut out) = (Guarded::new(gpu, &at)?, Guarded::random(gpu, len)?);
        gpu.run(plans::pick(at.slice(), table.slice(), out.slice_mut()))?;
        out.assert_holds(at.iter().map(|at| table.items()[at as usize]));
    }
    Ok(())
}

fn a_gather_out_of_range_is_an_error(gpu: &Device) -> Outcome {
    let len = sizes::ragged::<i64>();
    let (table, mut out) = (gpu.zeros(100)?, gpu.zeros(len)?);
    for (position, bad) in [(0, 100), (len / 2, -1), (len - 1, i32::MAX), (33, i32::MIN)] {
        let mut at = vec![99; len];
        at[position] = bad;
        let result = gpu.run(plans::pick(&gpu.upload(&at)?, &table, &mut out))?.get();
        let Err(Error::OutOfRange { index, len: 100 }) = result else { panic!("{result:?}") };
        assert_eq!(index as i64, bad.into());
    }
    gpu.run(plans::pick(&gpu.zeros(len)?, table.slice(..0), &mut out))?;
    assert_fails!(out.to_vec(), Error::OutOfRange { index: 0, len: 0 });
    Ok(())
}

fn bits_are_unpacked_from_the_least_significant(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<u32>(gpu) {
        let words = Guarded::random(gpu, len.div_ceil(16))?;
        let (mut forwards, mut backwards) =
            (Guarded::random(gpu, len)?, Guarded::random(gpu, len)?);
        gpu.run(plans::unpack(words.slice(), forwards.slice_mut(), backwards.slice_mut()))?;
        let bits = (0..len).map(|bit| words.items()[bit / 16] >> (bit % 16) & 1 == 1);
        forwards.assert_holds(bits.clone());
        backwards.assert_holds(bits.rev());
    }
    Ok(())
}

/// The last 13 bits end in the middle of a byte: alone, and after a warp's and a tile's worth.
fn unused_bits_are_ignored(gpu: &Device) -> Outcome {
    let patterns = [0, 1, 1 << 12, 0x0fff, 0x1ffe, 0x1fff_u16];
    for before in [0, 63, 4095] {
        let count = 8 * before as u64 + 13;
        for (used, unused) in patterns.into_iter().flat_map(|used| [(used, 0), (used, 0xe000)]) {
            let last = (used | unused).to_le_bytes();
            let after = |filler| Guarded::new(gpu, &[&vec![filler; before][..], &last].concat());
            let all = gpu.run(plans::all_set(after(0xff)?.slice(), count))?.get()?;
            let any = gpu.run(plans::any_set(after(0)?.slice(), count))?.get()?;
            assert_eq!((all, any), (used == 0x1fff, used != 0), "{last:x?} after {before} bytes");
        }
    }
    Ok(())
}

fn too_few_bits_are_an_error(gpu: &Device) -> Outcome {
    let bytes = gpu.zeros(2)?;
    assert_fails!(
        gpu.run(plans::any_set(&bytes, 17)),
        Error::LengthMismatch { left: 17, right: 16 }
    );
    Ok(())
}
