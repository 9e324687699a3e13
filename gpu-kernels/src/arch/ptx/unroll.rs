//! Says which loops are unrolled.

/// Calls the closure with each index below a constant count.
///
/// An array stays in registers only if every index into it is a constant. LLVM unrolls large loop
/// bodies only under a flag that would unroll users' loops too, so short counts are spelled out.
macro_rules! unroll {
    ($count:expr, |$index:pat_param| $body:expr) => {{
        #[allow(unused_mut)]
        let mut step = core::convert::identity(
            #[inline(always)]
            |$index: usize| $body,
        );
        if const { $count > 16 } {
            for index in 0..$count {
                step(index);
            }
        } else {
            $crate::arch::unroll!(@each step, $count, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        }
    }};
    (@each $step:ident, $count:expr, $($index:literal)*) => {$(
        if const { $count > $index } {
            $step($index);
        }
    )*};
}

pub(crate) use unroll;

/// As [`keep_loop_rolled`], for LLVM too. That unrolls a short loop whose length it knows, and counts each
/// directive as an instruction.
#[inline(always)]
pub(crate) fn keep_short_loop_rolled() {
    unroll!(4, |_| unroll!(16, |_| keep_loop_rolled()));
}

/// At the top of a loop's body, keeps ptxas from unrolling it. That would only lengthen the kernel,
/// and the driver's work on first use.
#[inline(always)]
pub(crate) fn keep_loop_rolled() {
    // SAFETY: a directive, not an instruction.
    unsafe { core::arch::asm!(".pragma \"nounroll\";", options(nomem, nostack)) }
}
