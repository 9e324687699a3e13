//! The float methods that `std` has and `core` lacks.

use crate::arch;

macro_rules! float_math {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident),*) = $single:path, $double:path;)*) => {
        /// The methods of `f32` and `f64` that need `std`, for closures that run on a GPU.
        ///
        /// Roots, roundings and `mul_add` are exact. The rest come from `libm` and are within
        /// 4 ulp. On the host, and so in the simulator, `std`'s own methods take precedence.
        ///
        /// ```
        /// use warpfold_kernels::op::FloatMath;
        ///
        /// assert_eq!(FloatMath::hypot(3.0f32, 4.0), 5.0);
        /// ```
        pub trait FloatMath: Copy {
            $($(#[$doc])* fn $name(self $(, $argument: Self)*) -> Self;)*
            /// Raises to an integer power.
            fn powi(self, power: i32) -> Self;
            /// The part after the point, with the value's sign.
            fn fract(self) -> Self;
            /// The logarithm to any base.
            fn log(self, base: Self) -> Self;
            /// The sine and the cosine.
            fn sin_cos(self) -> (Self, Self);
            /// The remainder that is not negative.
            fn rem_euclid(self, divisor: Self) -> Self;
            /// The quotient that goes with [`rem_euclid`](Self::rem_euclid).
            fn div_euclid(self, divisor: Self) -> Self;
        }

        float_math!(@impl f32, libm::sincosf, $($name($($argument),*) = $single;)*);
        float_math!(@impl f64, libm::sincos, $($name($($argument),*) = $double;)*);
    };
    (@impl $type:ty, $sin_cos:path, $($name:ident($($argument:ident),*) = $function:path;)*) => {
        impl FloatMath for $type {
            $(#[inline]
            fn $name(self $(, $argument: Self)*) -> Self {
                $function(self $(, $argument)*)
            })*

            #[inline]
            fn powi(self, power: i32) -> Self {
                let magnitude = num_traits::pow(self, power.unsigned_abs() as usize);
                if power < 0 { magnitude.recip() } else { magnitude }
            }

            #[inline]
            fn fract(self) -> Self {
                self - FloatMath::trunc(self)
            }

            #[inline]
            fn log(self, base: Self) -> Self {
                FloatMath::ln(self) / FloatMath::ln(base)
            }

            #[inline]
            fn sin_cos(self) -> (Self, Self) {
                $sin_cos(self)
            }

            #[inline]
            fn rem_euclid(self, divisor: Self) -> Self {
                num_traits::Euclid::rem_euclid(&self, &divisor)
            }

            #[inline]
            fn div_euclid(self, divisor: Self) -> Self {
                let quotient = FloatMath::trunc(self / divisor);
                if self % divisor < 0.0 { quotient - divisor.signum() } else { quotient }
            }
        }
    };
}

float_math! {
    /// The square root.
    fn sqrt() = arch::sqrt_f32, arch::sqrt_f64;
    /// `self * factor + addend`, rounded once.
    fn mul_add(factor, addend) = arch::fma_f32, arch::fma_f64;
    /// Rounds down.
    fn floor() = libm::floorf, libm::floor;
    /// Rounds up.
    fn ceil() = libm::ceilf, libm::ceil;
    /// Rounds toward zero.
    fn trunc() = libm::truncf, libm::trunc;
    /// Rounds to nearest, ties away from zero.
    fn round() = libm::roundf, libm::round;
    /// Rounds to nearest, ties to even.
    fn round_ties_even() = libm::roundevenf, libm::roundeven;
    /// The cube root.
    fn cbrt() = libm::cbrtf, libm::cbrt;
    /// The length of the vector `(self, other)`.
    fn hypot(other) = libm::hypotf, libm::hypot;
    /// Raises to a power.
    fn powf(power) = libm::powf, libm::pow;
    /// `e` to this power.
    fn exp() = libm::expf, libm::exp;
    /// 2 to this power.
    fn exp2() = libm::exp2f, libm::exp2;
    /// `exp() - 1`, accurate near zero.
    fn exp_m1() = libm::expm1f, libm::expm1;
    /// The natural logarithm.
    fn ln() = libm::logf, libm::log;
    /// `(1 + self).ln()`, accurate near zero.
    fn ln_1p() = libm::log1pf, libm::log1p;
    /// The logarithm to base 2.
    fn log2() = libm::log2f, libm::log2;
    /// The logarithm to base 10.
    fn log10() = libm::log10f, libm::log10;
    /// The sine of an angle in radians.
    fn sin() = libm::sinf, libm::sin;
    /// The cosine of an angle in radians.
    fn cos() = libm::cosf, libm::cos;
    /// The tangent of an angle in radians.
    fn tan() = libm::tanf, libm::tan;
    /// The arcsine.
    fn asin() = libm::asinf, libm::asin;
    /// The arccosine.
    fn acos() = libm::acosf, libm::acos;
    /// The arctangent.
    fn atan() = libm::atanf, libm::atan;
    /// The angle of the point `(x, self)`.
    fn atan2(x) = libm::atan2f, libm::atan2;
    /// The hyperbolic sine.
    fn sinh() = libm::sinhf, libm::sinh;
    /// The hyperbolic cosine.
    fn cosh() = libm::coshf, libm::cosh;
    /// The hyperbolic tangent.
    fn tanh() = libm::tanhf, libm::tanh;
    /// The inverse hyperbolic sine.
    fn asinh() = libm::asinhf, libm::asinh;
    /// The inverse hyperbolic cosine.
    fn acosh() = libm::acoshf, libm::acosh;
    /// The inverse hyperbolic tangent.
    fn atanh() = libm::atanhf, libm::atanh;
}
