//! The query's own jobs. The benchmark times them too.

use warpfold::gpu;

pub(crate) const KEYS: usize = 1000;
pub(crate) const FIRST_DAY: u16 = 180;
pub(crate) const WEIGHT: f64 = 0.1;

#[gpu]
pub(crate) mod steps {
    /// `validity` has a bit for each row, as in Arrow.
    pub fn since(
        first_day: u16,
        days: In<u16>,
        validity: In<u8>,
        keys: In<u32>,
        amounts: In<i32>,
        kept_keys: Out<u32>,
        kept_amounts: Out<i32>,
    ) -> impl Plan<Output = u64> {
        zip!(days, validity.bits(days.len()), keys, amounts)
            .filter(move |&(day, is_valid, ..)| is_valid && day >= first_day)
            .map(|(.., key, amount)| (key, amount))
            .write((kept_keys, kept_amounts))
    }

    /// Each total is a map `average -> a * average + b`, and a scan composes them.
    pub fn smooth(totals: In<i64>, weight: f64, averages: Out<f64>) -> impl Plan<Output = ()> {
        totals
            .map(move |total| (1.0 - weight, weight * total as f64))
            .scan(|(a, b), (c, d)| (c * a, c * b + d))
            .map(|(_, from_zero)| from_zero)
            .write(averages)
    }
}
