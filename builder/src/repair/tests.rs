use super::call_routines;
use super::routines::*;

const CASES: usize = 200_000;

/// Integers of every length, with runs of zeros that make ties in rounding.
fn integers() -> impl Iterator<Item = u128> {
    let mut rng = fastrand::Rng::with_seed(1);
    let random = (0..CASES).map(move |_| {
        ((rng.u128(..) << rng.u32(..128)) >> rng.u32(..128)).wrapping_add_signed(rng.i128(-1..=1))
    });
    [0, 1, u64::MAX.into(), 1 << 64, (1 << 127) - 1, 1 << 127, u128::MAX].into_iter().chain(random)
}

fn floats() -> impl Iterator<Item = f64> {
    let mut rng = fastrand::Rng::with_seed(2);
    let special = [0.5, f64::MIN_POSITIVE, f64::MAX, f64::INFINITY, f64::NAN];
    (integers().map(|x| x as f64))
        .chain((0..CASES).map(move |_| f64::from_bits(rng.u64(..))))
        .chain(special)
        .flat_map(|x| [x, -x, x * 0.75])
}

#[test]
fn integers_round_as_on_the_cpu() {
    for x in integers() {
        assert_eq!(warpfold_u128_to_float(x), x as f32, "{x}");
        assert_eq!(warpfold_u128_to_double(x), x as f64, "{x}");
        for x in [x.cast_signed(), x.cast_signed().wrapping_neg()] {
            assert_eq!(warpfold_s128_to_float(x), x as f32, "{x}");
            assert_eq!(warpfold_s128_to_double(x), x as f64, "{x}");
        }
    }
}

#[test]
fn floats_saturate_as_on_the_cpu() {
    for x in floats() {
        assert_eq!(warpfold_double_to_u128(x), x as u128, "{x}");
        assert_eq!(warpfold_double_to_s128(x), x as i128, "{x}");
        assert_eq!(warpfold_float_to_u128(x as f32), x as f32 as u128, "{x}");
        assert_eq!(warpfold_float_to_s128(x as f32), x as f32 as i128, "{x}");
    }
}

#[test]
fn remainders_are_those_of_the_cpu() {
    let same = |a: f64, b: f64| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
    for (x, y) in floats().zip(floats().skip(7)) {
        assert!(same(warpfold_rem_double(x, y), x % y), "{x} % {y}");
        let (x, y) = (x as f32, y as f32);
        assert!(same(warpfold_rem_float(x, y).into(), (x % y).into()), "{x} % {y}");
    }
}

#[test]
fn bytes_compare_as_slices_do() {
    let mut rng = fastrand::Rng::with_seed(3);
    for length in (0..5).cycle().take(1000) {
        let [a, b] = [(); 2].map(|()| [(); 4].map(|()| rng.u8(127..=128)));
        // SAFETY: both arrays have at least `length` bytes.
        let order = unsafe { warpfold_compare(a.as_ptr(), b.as_ptr(), length) };
        assert_eq!(order.cmp(&0), a[..length].cmp(&b[..length]));
    }
}

#[test]
fn only_faulty_instructions_are_replaced() {
    let sound =
        "  %a = srem i32 %x, %y\n  %b = uitofp i64 %x to float\n@s = c\"= frem float x, y\"";
    assert_eq!(call_routines(sound), None);
    assert_eq!(
        call_routines("  %r = frem nnan double %x, 2.000000e+00, !dbg !7").as_deref(),
        Some(
            "  %r = call double @warpfold_rem_double(double %x, double 2.000000e+00)\n\n\
             declare double @warpfold_rem_double(double, double)"
        )
    );
}
