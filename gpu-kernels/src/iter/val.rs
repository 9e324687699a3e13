//! Single values that only the device may know.

/// One value from the device: the result of an earlier job, or a buffer of one element. A plain
/// value will do too.
///
/// The host also runs the body of a plan, and does not wait for the value. So read it with
/// [`get`](Self::get) inside a closure, or compute with [`map`](Self::map) and [`zip`](Self::zip)
/// outside.
///
/// ```
/// use warpfold_kernels::prelude::*;
///
/// fn normalize(x: InOut<f32>, squares: Val<f32>) -> impl Plan<Output = ()> {
///     let scale = squares.map(|squares| 1.0 / squares.sqrt());
///     x.update(move |x| x * scale.get())
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Val<T>(pub(crate) Option<T>);

impl<T> Val<T> {
    /// The value.
    ///
    /// # Panics
    ///
    /// Outside a closure, where the host would run it.
    #[inline(always)]
    #[track_caller]
    pub fn get(self) -> T {
        self.0.expect("a `Val` was read outside a closure, where the host runs too")
    }

    /// Computes another value from this one, on the device.
    #[inline(always)]
    pub fn map<U>(self, f: impl FnOnce(T) -> U) -> Val<U> {
        Val(self.0.map(f))
    }

    /// Pairs two values.
    #[inline(always)]
    pub fn zip<U>(self, other: Val<U>) -> Val<(T, U)> {
        Val(self.0.zip(other.0))
    }
}

impl<T> From<T> for Val<T> {
    #[inline(always)]
    fn from(value: T) -> Self {
        Self(Some(value))
    }
}
