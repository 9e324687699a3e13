//! What a kernel does around its plan, and what the host must pass it.
//!
//! `#[gpu]` and the host crate build on this module. Other code has no need of it.

mod param;

use core::mem::MaybeUninit;

pub use self::param::{Param, SliceWire, ValWire};
use self::param::{fingerprint, mix};
use crate::arch::{self, unroll};
use crate::fault::{Alarm, Fault, Report, or_raise};
pub use crate::grid::hand_written::hand_written;
use crate::grid::{Grid, Plan, Scratch, Shape};
use crate::iter::Gate;
use crate::op::Item;
use crate::thread::memory::{Words, word_count};

/// Together they prefetch about as much as memory delivers while a launch gets going.
const PREFETCHING_BLOCKS: u32 = 256;

/// A function from arguments to a plan, as a type.
pub trait Program: 'static {
    /// The arguments, as nested pairs that end in `()`.
    type Args<'a>: Param;
    /// The plan's result.
    type Output: Item;

    /// Builds the plan.
    fn plan<'a>(args: Self::Args<'a>) -> impl Plan<Output = Self::Output>;
}

/// What every kernel is told about its launch.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Launch {
    /// The host's [`Blueprint::fingerprint`].
    pub fingerprint: u64,
    /// The job's report, zeroed.
    pub report: *mut Report,
    /// The stream's scratch.
    pub scratch: *mut Scratch,
    /// The words that follow it.
    pub mailbox_words: u64,
    /// The bytes that follow those.
    pub workspace_bytes: u64,
    /// Which of the plan's passes this is.
    pub pass: u32,
    /// Their number.
    pub passes: u32,
    /// Device memory for the result.
    pub result: *mut u8,
    /// Null, or where the parts of the result go besides.
    pub result_parts: [*mut u8; 2],
}

impl Launch {
    #[inline(always)]
    fn covers(&self, shape: &Shape) -> bool {
        let is_spare_pass = self.pass >= shape.passes.count;
        (is_spare_pass || shape.geometry_of(self.pass).grid[0] <= arch::block_count())
            && shape.mailbox_words <= self.mailbox_words
            && shape.passes.count <= self.passes
            && shape.passes.workspace_bytes <= self.workspace_bytes
    }
}

/// A kernel's one parameter. It is packed because PTX parameters cannot be aligned to 32 bytes.
#[derive(Clone, Copy)]
#[repr(C, packed(8))]
pub struct Params<W> {
    /// The same for every program.
    pub launch: Launch,
    /// The [wire](Param::Wire) of the arguments.
    pub args: W,
}

/// The wire of a program's arguments.
pub type Wire<'a, P> = <<P as Program>::Args<'a> as Param>::Wire;

/// What the host learns by building a plan.
#[derive(Clone, Copy, Debug)]
pub struct Blueprint {
    /// What the plan needs for these arguments.
    pub shape: Shape,
    /// Summarizes the types of the arguments and the result, and the resources. A kernel that
    /// computes another value refuses to run.
    pub fingerprint: u64,
    /// The words of [`Report::result`] that the kernel writes last, if any.
    pub reported_words: usize,
}

/// The constants of a program `P` whose plan has type `L`.
struct Facts<P, L>(P, L);

impl<P: Program, L: Plan> Facts<P, L> {
    const REPORTED_WORDS: usize = {
        let words = word_count::<<L::Output as Item>::Wire>();
        if L::RESOURCES.result_is_last && words <= Report::RESULT_WORDS { words } else { 0 }
    };

    const FINGERPRINT: u64 = {
        let types = fingerprint::<<L::Output as Item>::Wire>(P::Args::FINGERPRINT);
        let threads = match L::RESOURCES.threads {
            Some(threads) => threads,
            None => 0,
        };
        assert!(threads == 0 || !P::Args::CAN_RACE, "only a `#[kernel]` can take a `Global`");
        let block = mix(threads as u64, L::RESOURCES.shared_bytes as u64);
        mix(mix(types, block), Self::REPORTED_WORDS as u64)
    };
}

/// Builds the plan on the host, which follows no pointer, to learn how to launch it.
///
/// # Safety
///
/// The caller is not a thread of a kernel.
pub unsafe fn blueprint<'a, P: Program>(args: Wire<'a, P>) -> Result<Blueprint, Fault> {
    fn describe<P: Program, L: Plan>(plan: L) -> Result<Blueprint, Fault> {
        Ok(Blueprint {
            shape: plan.shape()?,
            fingerprint: Facts::<P, L>::FINGERPRINT,
            reported_words: Facts::<P, L>::REPORTED_WORDS,
        })
    }
    // SAFETY: off the device, arguments give access to no memory.
    describe::<P, _>(P::plan(unsafe { P::Args::<'a>::open(args) }))
}

/// The body of every kernel.
///
/// # Safety
///
/// Every thread of a launch that follows the [`Blueprint`] of these arguments calls this once. What
/// the parameters point to is the job's to use until the launch ends.
#[inline(always)]
pub unsafe fn run<P: Program>(params: Params<Wire<'static, P>>) {
    let Params { launch, args } = params;
    // SAFETY: the caller's promise.
    unsafe {
        run_plan::<P, _>(
            launch,
            args,
            #[inline(always)]
            move || P::plan(P::Args::<'static>::open(args)),
        );
    }
}

#[inline(always)]
unsafe fn run_plan<P: Program, L: Plan>(
    launch: Launch,
    args: Wire<'static, P>,
    build: impl FnOnce() -> L,
) {
    if L::RESOURCES.threads.is_some() && arch::thread_x() == 0 {
        let blocks = PREFETCHING_BLOCKS / P::Args::<'static>::INPUTS.max(1);
        // SAFETY: the caller's promise.
        unsafe { P::Args::<'static>::prefetch(args, blocks) }
    }
    arch::await_previous_kernel();
    // SAFETY: the caller's promise. The body is the user's code and may build another plan here than
    // on the host, so the plan runs only if the launch is large enough for it.
    unsafe {
        let abort_flag = &raw mut (*launch.scratch).abort_flag;
        let alarm = Alarm { report: launch.report, abort_flag };
        let grid =
            Grid::enter(L::RESOURCES, alarm, launch.scratch, launch.mailbox_words, launch.pass);
        if launch.fingerprint != Facts::<P, L>::FINGERPRINT {
            Fault::PlanMismatch.raise();
        }
        let set_gate = |is_open| {
            if const { P::Args::<'static>::HAS_ATOMICS } {
                Gate::set(is_open)
            }
        };
        set_gate(false);
        let plan = build();
        set_gate(true);
        // A plan with passes meets at a barrier before it relies on the launch, so one thread can check.
        let checks = !L::RESOURCES.has_passes || arch::thread_x() == 0;
        if L::RESOURCES.threads.is_some() && checks && !launch.covers(&or_raise(plan.shape())) {
            Fault::PlanMismatch.raise();
        }
        if let Some(result) = plan.execute(&grid) {
            deliver::<P, L>(launch, result);
        }
    }
}

/// # Safety
///
/// One thread calls this, with a launch whose fingerprint matches.
#[inline(always)]
unsafe fn deliver<P: Program, L: Plan>(launch: Launch, result: L::Output) {
    if const { size_of::<L::Output>() == 0 } {
        return;
    }
    let wire = result.to_wire();
    // SAFETY: the caller's promise; the host gives parts only for a result that has them.
    unsafe {
        if !launch.result_parts[0].is_null() {
            or_raise(result.store_parts(launch.result_parts));
        }
        let words = Words::new(MaybeUninit::new(wire));
        unroll!(Facts::<P, L>::REPORTED_WORDS, |index| {
            let to = (&raw mut (*launch.report).result).cast::<u64>().add(index);
            arch::store_for_host::<u64, false>(to, 1 << 32 | u64::from(words.get(index)));
        });
        arch::store_global::<_, false>(launch.result.cast(), wire);
    }
}

/// Defines the kernel `$name` of a [`Program`], in a crate that is compiled to PTX.
#[doc(hidden)]
#[macro_export]
macro_rules! export_kernel {
    ($name:expr, $program:ty) => {
        const _: () = {
            #[unsafe(export_name = $name)]
            // rust-cuda's back end drops any function without it.
            #[cfg_attr(target_feature = "compute_75", nvvm_internal::kernel)]
            unsafe extern "ptx-kernel" fn kernel(
                params: $crate::entry::Params<$crate::entry::Wire<'static, $program>>,
            ) {
                // SAFETY: only the host crate launches it.
                unsafe { $crate::entry::run::<$program>(params) }
            }
        };
    };
}

/// Defines the panic handler of a crate whose kernels all come from [`export_kernel`].
#[doc(hidden)]
#[macro_export]
macro_rules! panic_handler {
    () => {
        // Inlined, it needs no stack frame for `info`.
        #[panic_handler]
        #[inline(always)]
        fn panic(info: &::core::panic::PanicInfo<'_>) -> ! {
            let (file, line) = info.location().map_or(("", 0), |at| (at.file(), at.line()));
            // SAFETY: every kernel of this crate goes through `entry::run`.
            unsafe { $crate::fault::raise_panic(file, line, "") }
        }
    };
}
