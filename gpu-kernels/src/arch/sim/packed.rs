//! Arithmetic on several narrow numbers in one word.

pub(crate) use crate::arch::best_of_each_half as best_halves;

pub(crate) fn dot_bytes(left: u32, right: u32, sum: u32) -> u32 {
    let pairs = left.to_le_bytes().into_iter().zip(right.to_le_bytes());
    pairs.fold(sum, |sum, (left, right)| sum.wrapping_add(u32::from(left) * u32::from(right)))
}

pub(crate) fn pick_bytes([low, high]: [u32; 2], picks: u32) -> u32 {
    let bytes = (u64::from(high) << 32 | u64::from(low)).to_le_bytes();
    u32::from_le_bytes([0, 4, 8, 12].map(|digit| bytes[(picks >> digit & 0xf) as usize]))
}
