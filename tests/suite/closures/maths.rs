//! The float functions that `core` lacks, against `std`'s in `f64`.

use warpfold_tests::prelude::*;

cases! {
    single_precision_is_accurate,
    double_precision_is_accurate,
}

#[gpu(T = [f32, f64])]
mod plans {
    use core::ops::Range;

    pub(crate) struct Function {
        pub(crate) name: &'static str,
        pub(crate) ulps: u64,
        /// Where it is interesting, and `std` itself accurate.
        pub(crate) domain: Range<f64>,
    }

    macro_rules! functions {
        ($(|$x:ident, $y:ident| $($call:expr, $ulps:literal, $domain:expr;)*)*) => {$(
            pub(crate) const FUNCTIONS: &[Function] =
                &[$(Function { name: stringify!($call), ulps: $ulps, domain: $domain }),*];

            /// Being generic, it calls the GPU's functions in the simulator too.
            #[inline(never)]
            fn evaluate<T: FloatMath>(function: usize, $x: T, $y: T) -> T {
                let mut indices = 0..;
                $(if indices.next() == Some(function) {
                    return $call;
                })*
                unreachable!()
            }

            /// On the host, `std`'s methods take precedence.
            pub(crate) fn reference(function: usize, $x: f64, $y: f64) -> f64 {
                [$($call),*][function]
            }
        )*};
    }

    functions! {
        |x, y|
        x.sqrt(), 0, -1.0..1e30;
        x.cbrt(), 4, -1e30..1e30;
        x.hypot(y), 4, -1e30..1e30;
        x.powf(y), 4, -1.0..20.0;
        x.powi(3), 4, -1e6..1e6;
        x.powi(-2), 4, -1e6..1e6;
        x.exp(), 4, -110.0..110.0;
        x.exp2(), 4, -160.0..160.0;
        x.exp_m1(), 4, -50.0..50.0;
        x.ln(), 4, -1.0..1e9;
        x.ln_1p(), 4, -1.0..100.0;
        x.log2(), 4, 0.0..1e9;
        x.log10(), 4, 0.0..1e9;
        x.log(y), 4, 0.0..1e9;
        x.sin(), 4, -1e3..1e3;
        x.sin(), 4, -1e30..1e30;
        x.cos(), 4, -1e3..1e3;
        x.tan(), 4, -1e3..1e3;
        x.sin_cos().0, 4, -1e3..1e3;
        x.sin_cos().1, 4, -1e30..1e30;
        x.asin(), 4, -1.1..1.1;
        x.acos(), 4, -1.1..1.1;
        x.atan(), 4, -1e3..1e3;
        x.atan2(y), 4, -1e3..1e3;
        x.sinh(), 4, -100.0..100.0;
        x.cosh(), 4, -100.0..100.0;
        x.tanh(), 4, -30.0..30.0;
        x.asinh(), 4, -1e6..1e6;
        x.acosh(), 4, 1.5..1e6;
        x.atanh(), 4, -0.5..1.0;
    }

    pub(crate) fn apply<T: Element + FloatMath>(
        function: usize,
        operands: In<[T; 2]>,
        out: Out<T>,
    ) -> impl Plan<Output = ()> {
        operands.map(move |[x, y]| evaluate(function, x, y)).write(out)
    }
}

/// Pairs of special values, then of values in the domain, half of them scaled towards zero.
fn operands<T: Float>(domain: &std::ops::Range<f64>, count: usize) -> Vec<[T; 2]> {
    let special = [0.0, -0.0, 1.0, -1.0, 1e-40, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let special = special.into_iter().flat_map(|x| special.map(|y| [x, y]));
    let value = || {
        let value = domain.start + fastrand::f64() * (domain.end - domain.start);
        let scaled = value * 0.5f64.powi(fastrand::i32(0..40));
        if fastrand::bool() && domain.contains(&scaled) { scaled } else { value }
    };
    special.chain((0..count).map(|_| [value(), value()])).map(|pair| pair.map(T::round)).collect()
}

fn check<T: Float>(
    gpu: &Device,
    apply: impl Fn(usize, &Buffer<[T; 2]>, &mut Buffer<T>) -> warpfold::Result<Pending<()>>,
) -> Outcome {
    let mut misses = Vec::new();
    for (index, function) in plans::FUNCTIONS.iter().enumerate() {
        let operands = operands::<T>(&function.domain, repeats(gpu, 20_000, 2000));
        let mut out = gpu.zeros(operands.len())?;
        apply(index, &gpu.upload(&operands)?, &mut out)?;
        misses.extend(operands.into_iter().zip(out.to_vec()?).find_map(|([x, y], actual)| {
            let expected = T::round(plans::reference(index, x.into(), y.into()));
            let agrees = match expected.into().is_nan() {
                true => actual.into().is_nan(),
                false => actual.bits().abs_diff(expected.bits()) <= function.ulps,
            };
            let name = function.name;
            (!agrees).then(|| format!("{name} of {x:?}, {y:?} is {actual:?}, not {expected:?}"))
        }));
    }
    assert!(misses.is_empty(), "{misses:#?}");
    Ok(())
}

fn single_precision_is_accurate(gpu: &Device) -> Outcome {
    check::<f32>(gpu, |function, operands, out| gpu.run(plans::apply(function, operands, out)))
}

fn double_precision_is_accurate(gpu: &Device) -> Outcome {
    check::<f64>(gpu, |function, operands, out| gpu.run(plans::apply(function, operands, out)))
}
