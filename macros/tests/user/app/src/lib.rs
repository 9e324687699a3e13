//! Jobs in a library.
//!
//! ```
//! use warpfold::prelude::*;
//!
//! #[gpu]
//! fn count_odd(x: In<u8>) -> impl Plan<Output = u64> {
//!     x.filter(|v| v % 2 == 1).count()
//! }
//!
//! let gpu = Device::simulated();
//! assert_eq!(gpu.run(count_odd(&gpu.upload(&[1, 2, 3])?))?.get()?, 2);
//! # let program = std::fs::read(std::env::current_exe().unwrap()).unwrap();
//! # let entry = [".entry", "count_odd"].join(" ");
//! # assert!(String::from_utf8_lossy(&program).contains(&entry));
//! # Ok::<(), warpfold::Error>(())
//! ```

use warpfold::gpu;

/// Types, constants, helpers and other crates.
#[gpu(crates = [helper, num_traits], T = [i32, f32])]
pub mod shapes {
    use warpfold::prelude::*;

    /// An interval.
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    pub struct Span<T> {
        /// The lower end.
        pub low: T,
        /// The upper end.
        pub high: T,
    }

    pub(super) const FACTOR: f32 = if cfg!(feature = "triple") { 3.0 } else { 1.0 };

    #[cfg(feature = "triple")]
    fn scaled(angle: f32) -> f32 {
        helper::halve(helper::wrap_degrees(angle)) * FACTOR
    }

    fn hull<T: PartialOrd>(a: Span<T>, b: Span<T>) -> Span<T> {
        let low = num_traits::clamp_max(a.low, b.low);
        Span { low, high: num_traits::clamp_min(a.high, b.high) }
    }

    /// The smallest interval that holds every item.
    pub fn extent<T: Element + PartialOrd>(x: In<T>) -> impl Plan<Output = Option<Span<T>>> {
        x.map(|v| Span { low: v, high: v }).reduce(hull)
    }

    /// A job that builds on another.
    pub fn width(x: In<f32>) -> impl Plan<Output = f32> {
        extent(x).map(|span| span.map_or(0.0, |span| span.high - span.low))
    }

    /// A job with a list of its own.
    #[gpu(N = [2, 3])]
    pub fn firsts<const N: usize>(x: In<[u8; N]>) -> impl Plan<Output = u64> {
        x.map(|item| item[0]).sum()
    }

    /// Scales angles.
    #[cfg(feature = "triple")]
    pub fn scale(angles: InOut<f32>) -> impl Plan<Output = ()> {
        angles.update(scaled)
    }

    #[cfg(not(feature = "triple"))]
    pub fn scale(angles: InOut<Missing>) -> impl Plan<Output = ()> {
        angles.update(missing)
    }

    #[cfg(test)]
    mod tests {
        #[test]
        fn helpers_are_ordinary_functions() {
            assert_eq!(std::format!("{}", super::scaled(364.0)), "6");
        }
    }
}

/// What [`shapes::scale`] multiplies by.
pub const FACTOR: f32 = shapes::FACTOR;
