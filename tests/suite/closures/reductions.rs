//! Every reduction, with and without a filter, against the iterator method of the same name.

use std::cmp::Reverse;

use warpfold_tests::prelude::*;

cases! {
    sums_and_counts,
    products_are_exact_or_an_error,
    extremes_by_magnitude,
    searches,
    after_a_filter,
    #[cfg(feature = "sim")]
    a_float_sum_has_the_same_bits_as_in_a_simulator,
}

#[gpu]
mod plans {
    use core::cmp::Ordering;

    /// Neither `Copy` nor `Clone`, and so neither is a closure that owns it.
    struct Magnitude;

    impl Magnitude {
        fn compare(&self, a: &i32, b: &i32) -> Ordering {
            a.unsigned_abs().cmp(&b.unsigned_abs())
        }
    }

    fn by_magnitude() -> impl Fn(&i32, &i32) -> Ordering {
        let magnitude = Magnitude;
        move |a, b| magnitude.compare(a, b)
    }

    pub(crate) fn sum_of_squares(x: In<i16>) -> impl Plan<Output = i64> {
        x.map(|x| i32::from(x).pow(2)).sum()
    }

    pub(crate) fn parity(x: In<i16>) -> impl Plan<Output = Option<i16>> {
        x.reduce_unordered(|a, b| a ^ b)
    }

    pub(crate) fn count(x: In<i16>) -> impl Plan<Output = u64> {
        x.count()
    }

    pub(crate) fn product(x: In<i32>) -> impl Plan<Output = i64> {
        x.product()
    }

    pub(crate) fn min_by(x: In<i32>) -> impl Plan<Output = Option<i32>> {
        x.min_by(by_magnitude())
    }

    pub(crate) fn max_by(x: In<i32>) -> impl Plan<Output = Option<i32>> {
        x.max_by(by_magnitude())
    }

    pub(crate) fn min_by_key(x: In<i32>) -> impl Plan<Output = Option<i32>> {
        x.min_by_key(|x| x.unsigned_abs())
    }

    pub(crate) fn max_by_key(x: In<i32>) -> impl Plan<Output = Option<i32>> {
        x.max_by_key(|x| x.unsigned_abs())
    }

    pub(crate) fn argmin_by(x: In<i32>) -> impl Plan<Output = Option<(u64, i32)>> {
        x.argmin_by(by_magnitude())
    }

    pub(crate) fn argmax_by(x: In<i32>) -> impl Plan<Output = Option<(u64, i32)>> {
        x.argmax_by(by_magnitude())
    }

    pub(crate) fn any(x: In<i32>, bound: i32) -> impl Plan<Output = bool> {
        x.any(move |x| x > bound)
    }

    pub(crate) fn all(x: In<i32>, bound: i32) -> impl Plan<Output = bool> {
        x.all(move |x| x <= bound)
    }

    pub(crate) fn position(x: In<i32>, bound: i32) -> impl Plan<Output = Option<u64>> {
        x.position(move |x| x > bound)
    }

    fn multiples(x: In<i32>, of: i32) -> impl Reductions<i32> {
        x.filter(move |x| x % of == 0)
    }

    pub(crate) fn last_multiple(x: In<i32>, of: i32) -> impl Plan<Output = Option<i32>> {
        multiples(x, of).reduce(|_, right| right)
    }

    pub(crate) fn count_multiples(x: In<i32>, of: i32) -> impl Plan<Output = u64> {
        multiples(x, of).count()
    }

    pub(crate) fn largest_multiple(x: In<i32>, of: i32) -> impl Plan<Output = Option<(u64, i32)>> {
        multiples(x, of).argmax()
    }

    pub(crate) fn first_odd_multiple(x: In<i32>, of: i32) -> impl Plan<Output = Option<u64>> {
        multiples(x, of).position(|x| x % 2 != 0)
    }

    pub(crate) fn sum_positive_quotients(x: In<i32>, of: i32) -> impl Plan<Output = i64> {
        x.filter(move |x| x % of == 0).map(move |x| x / of).filter(|&x| x > 0).sum()
    }

    #[cfg(feature = "sim")]
    pub(crate) fn dot(a: In<f32>, b: In<f32>) -> impl Plan<Output = f32> {
        a.zip(b).map(|(x, y)| x * y).sum()
    }
}

fn sums_and_counts(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<i16>(gpu) {
        let x = Guarded::<i16>::random(gpu, len)?;
        let squares: i64 = x.iter().map(|x| i64::from(x).pow(2)).sum();
        assert_eq!(gpu.run(plans::sum_of_squares(x.slice()))?.get()?, squares, "of {len}");
        let parity = x.iter().reduce(|a, b| a ^ b);
        assert_eq!(gpu.run(plans::parity(x.slice()))?.get()?, parity, "of {len}");
        assert_eq!(gpu.run(plans::count(x.slice()))?.get()?, len as u64);
    }
    Ok(())
}

fn products_are_exact_or_an_error(gpu: &Device) -> Outcome {
    let product = |items: &[i32]| gpu.run(plans::product(&gpu.upload(items)?))?.get();
    for len in sizes::lengths::<i32>(gpu) {
        let mut items: Vec<i32> = (0..len).map(|_| if fastrand::bool() { 1 } else { -1 }).collect();
        for factor in [3, -77, 1001, i32::MIN].into_iter().take(len) {
            items[fastrand::usize(..len)] = factor;
        }
        assert_eq!(product(&items)?, items.iter().map(|&x| i64::from(x)).product(), "of {len}");
    }
    assert_eq!(product(&[-2; 63])?, i64::MIN);
    assert_fails!(product(&[2; 63]), Error::Overflow);
    assert_fails!(product(&[2; 1000]), Error::Overflow);
    assert_eq!(product(&[&[2; 1000][..], &[0]].concat())?, 0);
    Ok(())
}

/// The items repeat with either sign, so the result shows which of equal ones won.
fn extremes_by_magnitude(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<i32>(gpu) {
        let item = |_| fastrand::i32(1..50) * if fastrand::bool() { 1 } else { -1 };
        let mut items: Vec<i32> = (0..len).map(item).collect();
        if len > 0 && fastrand::bool() {
            items[fastrand::usize(..len)] = i32::MAX;
            items[fastrand::usize(..len)] = i32::MIN;
        }
        let least = (0..).zip(items.iter().copied()).min_by_key(|x| x.1.unsigned_abs());
        let most = (0..).zip(items.iter().copied()).min_by_key(|x| Reverse(x.1.unsigned_abs()));

        let x = Guarded::new(gpu, &items)?;
        let x = x.slice();
        assert_eq!(gpu.run(plans::argmin_by(x))?.get()?, least, "of {len}");
        assert_eq!(gpu.run(plans::argmax_by(x))?.get()?, most, "of {len}");
        let (least, most) = (least.map(|x| x.1), most.map(|x| x.1));
        assert_eq!(gpu.run(plans::min_by(x))?.get()?, least, "of {len}");
        assert_eq!(gpu.run(plans::max_by(x))?.get()?, most, "of {len}");
        assert_eq!(gpu.run(plans::min_by_key(x))?.get()?, least, "of {len}");
        assert_eq!(gpu.run(plans::max_by_key(x))?.get()?, most, "of {len}");
    }
    Ok(())
}

fn searches(gpu: &Device) -> Outcome {
    let search = |items: &[i32]| -> Outcome {
        let x = Guarded::new(gpu, items)?;
        let first = x.iter().position(|x| x > 7).map(|index| index as u64);
        assert_eq!(gpu.run(plans::position(x.slice(), 7))?.get()?, first);
        assert_eq!(gpu.run(plans::any(x.slice(), 7))?.get()?, first.is_some(), "at {first:?}");
        assert_eq!(gpu.run(plans::all(x.slice(), 7))?.get()?, first.is_none(), "at {first:?}");
        Ok(())
    };
    let len = sizes::ragged::<i32>();
    for position in sizes::positions::<i32>() {
        let mut items = vec![7; len];
        items[position] = 8;
        items[fastrand::usize(position..len)] = 9;
        search(&items)?;
    }
    [0, 1, len].into_iter().try_for_each(|len| search(&vec![7; len]))
}

/// The filter keeps all items, some, or so few that whole blocks have none.
fn after_a_filter(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<i32>(gpu) {
        let of = fastrand::choice([1, 3, 101, 5003]).unwrap();
        let items = Guarded::<i32>::random(gpu, len)?;
        let kept = || (0..).zip(items.iter()).filter(|(_, x)| x % of == 0);
        let (x, what) = (items.slice(), format!("multiples of {of} in {len}"));

        let last = kept().last().map(|(_, x)| x);
        assert_eq!(gpu.run(plans::last_multiple(x, of))?.get()?, last, "{what}");
        assert_eq!(gpu.run(plans::count_multiples(x, of))?.get()?, kept().count() as u64, "{what}");
        let largest = kept().min_by_key(|&(_, x)| Reverse(x));
        assert_eq!(gpu.run(plans::largest_multiple(x, of))?.get()?, largest, "{what}");
        let odd = kept().find(|(_, x)| x % 2 != 0).map(|(index, _)| index);
        assert_eq!(gpu.run(plans::first_odd_multiple(x, of))?.get()?, odd, "{what}");
        let sum: i64 = kept().map(|(_, x)| i64::from(x / of)).filter(|&x| x > 0).sum();
        assert_eq!(gpu.run(plans::sum_positive_quotients(x, of))?.get()?, sum, "{what}");
    }
    Ok(())
}

/// Each side has its own alignment and schedule.
#[cfg(feature = "sim")]
fn a_float_sum_has_the_same_bits_as_in_a_simulator(gpu: &Device) -> Outcome {
    let simulator = Device::simulated();
    for len in [1, 3, 33, 1000, sizes::ragged::<f32>(), repeats(gpu, LARGE, 200_001)] {
        let (a, b) = (random::<f32>(len), random::<f32>(len));
        let sums = |gpu: &Device| -> Outcome<[f32; 2]> {
            let (a, b) = (Guarded::new(gpu, &a)?, Guarded::new(gpu, &b)?);
            let dot = gpu.run(plans::dot(a.slice(), b.slice()))?;
            Ok([dot.get()?, gpu.run(ops::sum(a.slice()))?.get()?])
        };
        assert_same(&sums(gpu)?, &sums(&simulator)?, format_args!("the dot and sum of {len}"));
    }
    Ok(())
}
