//! The arguments of a plan, as they cross to the device.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use crate::arch;
use crate::iter::{Atomic, Atomics, Extent, Global, In, InOut, Out, Span, Val};
use crate::op::{Element, Item, Pair, check_size};

/// What a plan's function can take. A list of them is nested pairs that end in `()`.
///
/// # Safety
///
/// `Wire` has the same layout on the host and on the GPU.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a GPU",
    note = "take `In`, `Out`, `InOut`, `Atomics`, `Val`, or plain data that is `Element`"
)]
pub unsafe trait Param {
    /// What the kernel receives.
    type Wire: Copy + 'static;

    /// Summarizes the layouts that the kernel relies on.
    const FINGERPRINT: u64;

    /// Whether it lets threads race, so that only a hand-written kernel may take it.
    const CAN_RACE: bool = false;

    /// # Safety
    ///
    /// What `wire` points to is the running job's to use as `Self` says, for `Self`'s lifetime.
    unsafe fn open(wire: Self::Wire) -> Self;

    /// Whether it holds [`Atomics`].
    const HAS_ATOMICS: bool = false;

    /// The buffers that it reads.
    const INPUTS: u32 = 0;

    /// Starts to bring this block's share of the start of each input into the cache, if it is one of
    /// the first `blocks`. That reads nothing, so it need not wait for the kernel ahead.
    ///
    /// # Safety
    ///
    /// As for [`open`](Self::open), on the device.
    #[inline(always)]
    unsafe fn prefetch(_wire: Self::Wire, _blocks: u32) {}
}

/// Folds one more number into a fingerprint.
pub(super) const fn mix(fingerprint: u64, number: u64) -> u64 {
    (fingerprint.rotate_left(23) ^ number).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

pub(super) const fn fingerprint<T>(kind: u64) -> u64 {
    mix(mix(kind, size_of::<T>() as u64), align_of::<T>() as u64)
}

// SAFETY: `Element` promises the layout.
unsafe impl<T: Element> Param for T {
    type Wire = T;
    const FINGERPRINT: u64 = fingerprint::<T>(0);

    #[inline(always)]
    unsafe fn open(wire: T) -> T {
        wire
    }
}

// SAFETY: a `repr(C)` struct of wires.
unsafe impl<A: Param, B: Param> Param for (A, B) {
    type Wire = Pair<A::Wire, B::Wire>;
    const FINGERPRINT: u64 = mix(A::FINGERPRINT, B::FINGERPRINT);
    const CAN_RACE: bool = A::CAN_RACE || B::CAN_RACE;
    const HAS_ATOMICS: bool = A::HAS_ATOMICS || B::HAS_ATOMICS;
    const INPUTS: u32 = A::INPUTS + B::INPUTS;

    #[inline(always)]
    unsafe fn open(Pair(first, rest): Self::Wire) -> Self {
        // SAFETY: the caller's promise.
        unsafe { (A::open(first), B::open(rest)) }
    }

    #[inline(always)]
    unsafe fn prefetch(Pair(first, rest): Self::Wire, blocks: u32) {
        // SAFETY: the caller's promise.
        unsafe {
            A::prefetch(first, blocks);
            B::prefetch(rest, blocks);
        }
    }
}

/// A slice of a buffer.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SliceWire {
    /// The device address of the first element: aligned, and never zero.
    pub address: u64,
    /// The number of elements.
    pub len: u64,
    /// Zero, or the device address of a `u64` to which `len` is cut.
    pub limit: u64,
}

impl SliceWire {
    /// # Safety
    ///
    /// As for [`Param::open`].
    #[inline(always)]
    unsafe fn open<T>(self) -> Span<T> {
        check_size::<T>();
        let mut extent = Extent { len: self.len, exact: self.limit == 0 || arch::on_device() };
        if self.limit != 0 && arch::on_device() {
            // SAFETY: the job reads this result.
            extent.len = self.len.min(unsafe { arch::load_global::<u64, false>(self.limit as _) });
        }
        Span { first: self.address as *mut T, extent }
    }

    /// # Safety
    ///
    /// The wire is that of a buffer of `T`s, on the device.
    #[inline(always)]
    unsafe fn prefetch<T>(self, blocks: u32) {
        const BLOCK_BYTES: u64 = 16 << 10;
        if arch::block_index() < blocks {
            let first = u64::from(arch::block_index()) * BLOCK_BYTES;
            let count = (self.len * size_of::<T>() as u64).saturating_sub(first).min(BLOCK_BYTES);
            // SAFETY: these bytes, if there are any, are in the buffer.
            unsafe { arch::prefetch((self.address + first) as _, count as u32) }
        }
    }
}

// The kinds of buffer that need a name. Each kind has its number in fingerprints.
const IN: u64 = 1;
const IN_OUT: u64 = 3;
const ATOMICS: u64 = 4;
const GLOBAL: u64 = 6;

macro_rules! slice_params {
    ($($kind:tt: $Param:ident<$Bound:ident> = |$span:ident| $open:expr;)*) => {$(
        // SAFETY: a `repr(C)` struct of integers.
        unsafe impl<T: $Bound> Param for $Param<'_, T> {
            type Wire = SliceWire;
            const FINGERPRINT: u64 = fingerprint::<T>($kind);
            const CAN_RACE: bool = $kind == GLOBAL;
            const HAS_ATOMICS: bool = $kind == ATOMICS;
            const INPUTS: u32 = matches!($kind, IN | IN_OUT) as u32;

            #[inline(always)]
            unsafe fn open(wire: SliceWire) -> Self {
                // SAFETY: the caller's promise.
                let $span = unsafe { wire.open() };
                $open
            }

            #[inline(always)]
            unsafe fn prefetch(wire: SliceWire, blocks: u32) {
                if const { Self::INPUTS > 0 } {
                    // SAFETY: the caller's promise.
                    unsafe { wire.prefetch::<T>(blocks) }
                }
            }
        }
    )*};
}

slice_params! {
    IN: In<Element> = |span| In(span, PhantomData);
    2: Out<Element> = |span| Out(span, PhantomData);
    IN_OUT: InOut<Element> = |span| InOut(Out(span, PhantomData));
    ATOMICS: Atomics<Atomic> = |span| Atomics(span, PhantomData);
    GLOBAL: Global<Element> = |span| Global(span, PhantomData);
}

/// One value, on the device or given directly.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ValWire<W: Copy> {
    address: u64,
    value: MaybeUninit<W>,
}

impl<W: Copy> ValWire<W> {
    /// The value at a device address.
    pub fn at(address: u64) -> Self {
        Self { address, value: MaybeUninit::uninit() }
    }

    /// A plain value.
    pub fn of(value: W) -> Self {
        Self { address: 0, value: MaybeUninit::new(value) }
    }
}

// SAFETY: a `repr(C)` struct of an integer and an element.
unsafe impl<T: Item> Param for Val<T> {
    type Wire = ValWire<T::Wire>;
    const FINGERPRINT: u64 = fingerprint::<T::Wire>(5);

    // The host sees no value even where it could, so that a body works with either kind.
    #[inline(always)]
    unsafe fn open(wire: Self::Wire) -> Self {
        if !arch::on_device() {
            return Val(None);
        }
        // SAFETY: the wire holds a value, or the address of one that the job reads.
        Val::from(T::from_wire(unsafe {
            match wire.address {
                0 => wire.value.assume_init(),
                address => arch::load_global::<T::Wire, false>(address as _),
            }
        }))
    }
}
