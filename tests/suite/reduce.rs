//! Sums and extremes at every length where the kernel changes course.

use warpfold_tests::prelude::*;

cases! {
    sum for all,
    sums_of_any_integers for integers,
    extremes for all,
    the_first_of_equal_extremes_wins for all,
    the_limits_of_the_type_are_ordinary_items for all,
}

fn sum<T: Sample>(gpu: &Device) -> Outcome {
    for len in sizes::edges::<T>() {
        for items in [T::summable(len), vec![T::of(1); len]] {
            check::sum(gpu, &gpu.upload(&items)?, &items)?;
        }
    }
    Ok(())
}

fn sums_of_any_integers<T: Integer>(gpu: &Device) -> Outcome {
    for len in sizes::edges::<T>() {
        for items in [random(len), vec![T::GREATEST; len], vec![T::LEAST; len]] {
            let input = gpu.upload(&items)?;
            check::sum(gpu, &input, &items)?;
            check::wrapping_sum(gpu, &input, &items)?;
        }
    }
    Ok(())
}

fn extremes<T: Sample>(gpu: &Device) -> Outcome {
    for len in sizes::edges::<T>() {
        for items in [random(len), vec![T::random(); len]] {
            check::extremes(gpu, &gpu.upload(&items)?, &items)?;
        }
    }
    Ok(())
}

fn the_first_of_equal_extremes_wins<T: Sample>(gpu: &Device) -> Outcome {
    let len = sizes::ragged::<T>();
    for (position, extreme) in sizes::positions::<T>().into_iter().zip([4, 6].iter().cycle()) {
        let mut items = vec![T::of(5); len];
        for index in [position, fastrand::usize(position..len), len - 1] {
            items[index] = T::of(*extreme);
        }
        check::extremes(gpu, &gpu.upload(&items)?, &items)?;
    }
    Ok(())
}

/// Padding with an identity would give the wrong index or, for floats, a finite value.
fn the_limits_of_the_type_are_ordinary_items<T: Sample>(gpu: &Device) -> Outcome {
    for len in [1, 2, 33, sizes::ragged::<T>()] {
        for items in [vec![T::LEAST; len], vec![T::GREATEST; len]] {
            check::extremes(gpu, &gpu.upload(&items)?, &items)?;
        }
    }
    Ok(())
}
