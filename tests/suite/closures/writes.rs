//! Element-wise plans: whole, conditional and scattered writes.

use warpfold_tests::prelude::*;

cases! {
    small_examples_on_two_streams,
    conditional_writes_keep_the_other_outputs,
    every_pair_of_offsets_works,
    one_pass_writes_several_outputs,
    a_long_input_can_be_cut_short,
    fill_sets_every_element,
    scatter_inverts_a_permutation,
    scatter_keeps_one_value_of_a_repeated_index,
    a_scatter_out_of_range_is_an_error,
}

#[gpu]
mod plans {
    pub(crate) fn negate(x: In<i32>, out: Out<i32>) -> impl Plan<Output = ()> {
        x.map(|x| -x).write(out)
    }

    pub(crate) fn subtract(x: In<i32>, y: In<i32>, out: Out<i32>) -> impl Plan<Output = ()> {
        x.zip(y).map(|(x, y)| x - y).write(out)
    }

    pub(crate) fn negate_where(
        x: In<i32>,
        stencil: In<u8>,
        out: InOut<i32>,
    ) -> impl Plan<Output = ()> {
        x.zip(stencil).filter(|&(_, stencil)| stencil != 0).map(|(x, _)| -x).overwrite(out)
    }

    pub(crate) fn subtract_unless(
        x: In<i32>,
        y: In<i32>,
        stencil: In<u8>,
        out: InOut<i32>,
    ) -> impl Plan<Output = ()> {
        zip!(x, y, stencil)
            .filter_map(|(x, y, stencil)| (stencil == 0).then(|| x - y))
            .overwrite(out)
    }

    pub(crate) fn negate_nonzero(x: In<i32>, out: InOut<i32>) -> impl Plan<Output = ()> {
        x.filter(|&x| x != 0).map(|x| -x).overwrite(out)
    }

    pub(crate) fn invert(x: In<u8>, out: Out<u8>) -> impl Plan<Output = ()> {
        x.map(|x| !x).write(out)
    }

    pub(crate) fn take_apart(
        x: InOut<u32>,
        odd: Out<bool>,
        squares: Out<u64>,
    ) -> impl Plan<Output = ()> {
        let (x, halves) = x.split();
        x.map(|x| (x / 2, x % 2 == 1, u64::from(x).pow(2))).write((halves, odd, squares))
    }

    pub(crate) fn increment(x: InOut<u64>) -> impl Plan<Output = ()> {
        x.update(|x| x.wrapping_add(1))
    }

    pub(crate) fn fill(out: Out<u16>, value: u16) -> impl Plan<Output = ()> {
        out.fill(value)
    }

    pub(crate) fn scatter(at: In<i32>, x: In<u64>, out: InOut<u64>) -> impl Plan<Output = ()> {
        at.zip(x).scatter(out)
    }
}

fn small_examples_on_two_streams(gpu: &Device) -> Outcome {
    let (x, y, sparse) =
        (gpu.upload(&[1, -2, 3])?, gpu.upload(&[-4, 5, 6])?, gpu.upload(&[0, -2, 0])?);
    let (ends, middle) = (gpu.upload(&[1, 0, 1])?, gpu.upload(&[0, 1, 0])?);
    for stream in [Stream::clone(gpu), gpu.stream()?] {
        let [a, b, c, d, e] = [(); 5].map(|()| gpu.upload(&[9, 9, 9]));
        let mut out = [a?, b?, c?, d?, e?];
        stream.run(plans::negate(&x, &mut out[0]))?;
        stream.run(plans::subtract(&x, &y, &mut out[1]))?;
        stream.run(plans::negate_where(&x, &ends, &mut out[2]))?;
        stream.run(plans::subtract_unless(&x, &y, &middle, &mut out[3]))?;
        stream.run(plans::negate_nonzero(&sparse, &mut out[4]))?;
        let results = out.iter().map(Buffer::to_vec).collect::<Result<Vec<_>, _>>()?;
        assert_eq!(results, [[-1, 2, -3], [5, -7, -3], [-1, 9, -3], [5, 9, -3], [9, 2, 9]]);
    }
    Ok(())
}

fn conditional_writes_keep_the_other_outputs(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<i64>(gpu) {
        let x: Vec<i32> = (0..len).map(|_| fastrand::i32(-1..=1)).collect();
        let spacing = fastrand::choice([1, 2, 50]).unwrap();
        let stencil: Vec<u8> = (0..len).map(|_| (fastrand::u8(..spacing) == 0).into()).collect();
        let (x, stencil) = (Guarded::new(gpu, &x)?, Guarded::new(gpu, &stencil)?);

        let mut out = Guarded::random(gpu, len)?;
        gpu.run(plans::negate_where(x.slice(), stencil.slice(), out.slice_mut()))?;
        let rows = x.iter().zip(stencil.iter()).zip(out.iter());
        out.assert_holds(rows.map(|((x, stencil), old)| if stencil != 0 { -x } else { old }));

        let mut out = Guarded::random(gpu, len)?;
        gpu.run(plans::negate_nonzero(x.slice(), out.slice_mut()))?;
        out.assert_holds(x.iter().zip(out.iter()).map(|(x, old)| if x != 0 { -x } else { old }));
    }
    Ok(())
}

fn every_pair_of_offsets_works(gpu: &Device) -> Outcome {
    let (items, guards) = (random::<u8>(9000), random::<u8>(9000));
    let x = gpu.upload(&items)?;
    for (from, to) in (0..=16).flat_map(|from| (0..=16).map(move |to| (from, to))) {
        let len = fastrand::choice([0, 500, 8192]).unwrap() + fastrand::usize(..32);
        let (mut out, mut expected) = (gpu.upload(&guards)?, guards.clone());
        gpu.run(plans::invert(x.slice(from..from + len), out.slice_mut(to..to + len)))?;
        expected.splice(to..to + len, items[from..from + len].iter().map(|x| !x));
        assert_same(&out.to_vec()?, &expected, format_args!("{len} items from {from} to {to}"));
    }
    Ok(())
}

fn one_pass_writes_several_outputs(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<u64>(gpu) {
        let mut x = Guarded::random(gpu, len)?;
        let (mut odd, mut squares) = (Guarded::random(gpu, len)?, Guarded::random(gpu, len)?);
        gpu.run(plans::take_apart(x.slice_mut(), odd.slice_mut(), squares.slice_mut()))?;
        x.assert_holds(x.iter().map(|x| x / 2));
        odd.assert_holds(x.iter().map(|x| x % 2 == 1));
        squares.assert_holds(x.iter().map(|x| u64::from(x).pow(2)));
    }
    Ok(())
}

/// Tiles are shorter in a short input, and here the launch is sized for a longer one.
fn a_long_input_can_be_cut_short(gpu: &Device) -> Outcome {
    for edge in [1 << 16, 1 << 17, 1 << 18] {
        for len in [edge, edge + 1] {
            let count = gpu.upload(&[len as u64])?;
            let mut x = Guarded::random(gpu, edge + edge / 2)?;
            gpu.run(plans::increment(x.slice_mut().take(count.slice(..))))?;
            x.assert_holds(x.iter().take(len).map(|x| x.wrapping_add(1)).chain(x.iter().skip(len)));
        }
    }
    Ok(())
}

fn fill_sets_every_element(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<u64>(gpu) {
        let (mut out, value) = (Guarded::random(gpu, len)?, u16::random());
        gpu.run(plans::fill(out.slice_mut(), value))?;
        out.assert_holds(vec![value; len]);
    }
    Ok(())
}

fn scatter_inverts_a_permutation(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<u64>(gpu) {
        // The elements that no index names keep their values.
        let mut at = Vec::from_iter(0..len as i32 + 9);
        fastrand::shuffle(&mut at);
        let (at, x) = (Guarded::new(gpu, &at[..len])?, Guarded::random(gpu, len)?);
        let mut out = Guarded::random(gpu, len + 9)?;
        gpu.run(plans::scatter(at.slice(), x.slice(), out.slice_mut()))?;
        let mut expected = out.items().to_vec();
        at.iter().zip(x.iter()).for_each(|(at, x)| expected[at as usize] = x);
        out.assert_holds(expected);
    }
    Ok(())
}

fn scatter_keeps_one_value_of_a_repeated_index(gpu: &Device) -> Outcome {
    let x = random::<u64>(repeats(gpu, 1 << 20, sizes::ragged::<u64>()));
    let at: Vec<i32> = x.iter().map(|x| (x % 7) as i32).collect();
    let mut out = gpu.zeros(7)?;
    gpu.run(plans::scatter(&gpu.upload(&at)?, &gpu.upload(&x)?, &mut out))?;
    for (index, kept) in (0..).zip(out.to_vec()?) {
        assert!(kept % 7 == index && x.contains(&kept), "{kept} at {index}");
    }
    Ok(())
}

fn a_scatter_out_of_range_is_an_error(gpu: &Device) -> Outcome {
    let len = sizes::ragged::<u64>();
    let x = gpu.zeros(len)?;
    for (position, bad) in [(0, 2), (len / 2, -1), (len - 1, i32::MAX), (33, i32::MIN)] {
        let (mut at, mut out) = (vec![1; len], gpu.upload(&[9; 4])?);
        at[position] = bad;
        let result = gpu.run(plans::scatter(&gpu.upload(&at)?, &x, out.slice_mut(1..3)))?.get();
        let Err(Error::OutOfRange { index, len: 2 }) = result else { panic!("{result:?}") };
        assert_eq!(index as i64, bad.into());
        assert_eq!([out.slice(..1).to_vec()?, out.slice(3..).to_vec()?], [[9], [9]]);
    }
    Ok(())
}
