//! Calls the library's jobs, and defines some.

use app::shapes::{self, Span};
use warpfold::prelude::*;

#[test]
fn generic_jobs_stay_generic() -> warpfold::Result<()> {
    let gpu = Device::simulated();
    let (integers, floats) = (gpu.upload(&[4, -1, 7])?, gpu.upload(&[0.5f32, 2.0])?);
    assert_eq!(gpu.run(shapes::extent(&integers))?.get()?, Some(Span { low: -1, high: 7 }));
    assert_eq!(gpu.run(shapes::extent(&floats))?.get()?, Some(Span { low: 0.5, high: 2.0 }));
    assert_eq!(gpu.run(shapes::width(&floats))?.get()?, 1.5);
    assert_eq!(gpu.run(shapes::firsts(&gpu.upload(&[[1u8, 2, 3], [4, 5, 6]])?))?.get()?, 5);
    Ok(())
}

#[test]
fn modules_use_features_and_other_crates() -> warpfold::Result<()> {
    let gpu = Device::simulated();
    let mut angles = gpu.upload(&[364.0f32])?;
    gpu.run(shapes::scale(&mut angles))?;
    assert_eq!(angles.to_vec()?, [2.0 * app::FACTOR]);
    Ok(())
}

#[test]
fn parameters_can_be_patterns_and_results() -> warpfold::Result<()> {
    #[gpu]
    fn r#move<'a>(x: In<'a, i64>, [a, b]: [i64; 2], mut c: Val<i64>) -> impl Plan<Output = i64> {
        c = c.map(|c| -c);
        x.map(move |v| a * v + b + c.get()).sum()
    }

    let gpu = Device::simulated();
    let x = gpu.upload(&[1i64, 2])?;
    let total = gpu.run(ops::sum(&x))?;
    assert_eq!(gpu.run(r#move(&x, [10, 100], &total))?.get()?, 224);
    Ok(())
}

#[test]
fn a_job_needs_no_buffer() -> warpfold::Result<()> {
    #[gpu]
    fn turns() -> impl Plan<Output = f64> {
        repeat(std::f64::consts::TAU, 2).sum()
    }

    #[gpu(T = [u8, f16])]
    fn copies<T>(copies: u64, value: Val<T>) -> impl Plan<Output = T::Total>
    where
        T: Element + warpfold::kernels::op::Summand,
    {
        range(0..copies).map(move |_| value.get()).sum()
    }

    let gpu = Device::simulated();
    assert_eq!(gpu.run(turns())?.get()?, 2.0 * std::f64::consts::TAU);
    assert_eq!(gpu.run(copies::<f16>(3, f16::ONE))?.get()?, 3.0);
    Ok(())
}
