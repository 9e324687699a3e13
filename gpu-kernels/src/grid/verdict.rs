//! What a select learns of each item.

use crate::op::Item;

/// An item, and whether it is kept: an `Option`, or a `Result` whose rejects are written too.
pub(crate) trait Verdict: Copy {
    type Item: Item;
    const HAS_REJECTS: bool;

    fn is_kept(&self) -> bool;

    fn item(self) -> Option<Self::Item>;
}

impl<T: Item> Verdict for Option<T> {
    type Item = T;
    const HAS_REJECTS: bool = false;

    #[inline(always)]
    fn is_kept(&self) -> bool {
        self.is_some()
    }

    #[inline(always)]
    fn item(self) -> Self {
        self
    }
}

impl<T: Item> Verdict for Result<T, T> {
    type Item = T;
    const HAS_REJECTS: bool = true;

    #[inline(always)]
    fn is_kept(&self) -> bool {
        self.is_ok()
    }

    #[inline(always)]
    fn item(self) -> Option<T> {
        let (Ok(item) | Err(item)) = self;
        Some(item)
    }
}
