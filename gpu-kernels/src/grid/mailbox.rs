//! Messages between the blocks of a launch, in scratch that never needs clearing.
//!
//! Each 64-bit word holds 32 bits of a value and a tag that names the launch. A word is written and
//! read in one relaxed atomic access, so a value has arrived once all its words carry the tag: no
//! fence is needed, and what earlier launches left is ignored. The tag comes from a counter on the
//! device, and so changes when a graph is replayed.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::Range;

use crate::arch::{self, AtomicWord, unroll};
use crate::block::Block;
use crate::block::tile::Part;
use crate::fault::Alarm;
use crate::op::{Item, merge};
use crate::thread::memory::{Words, word_count};

/// Tags repeat after 2^31 launches. Well before that, a launch erases what older ones left.
const LAUNCHES_BETWEEN_ERASURES: u32 = 1 << 28;

/// The slots of a small type that one thread gathers.
const POLLED_AT_ONCE: usize = 4;

/// What a block learns from one atomic addition.
#[derive(Clone, Copy)]
pub(super) struct Ticket {
    /// The number of blocks that started before this one.
    pub(super) place: u32,
    /// The number of earlier launches that drew tickets.
    launch: u32,
}

impl Ticket {
    /// The blocks' additions total 2^32: block 0 adds what the others' ones lack. So the counter
    /// moves on to the next launch with no reset, which a failing block might miss.
    ///
    /// # Safety
    ///
    /// Thread 0 of each block calls this once, with the scratch's counter.
    #[inline(always)]
    pub(super) unsafe fn draw(counter: *mut u64) -> u64 {
        let others = u64::from(arch::block_count() - 1);
        let step = if arch::block_index() == 0 { (1 << 32) - others } else { 1 };
        // Seeing an address that all lanes share, ptxas would pass the old value around the warp at
        // once, and the warp's loads would wait for it.
        let counter = counter.wrapping_add(arch::lane_index() as usize);
        // SAFETY: this is lane 0, and the counter is accessed only atomically.
        unsafe { u64::atomic_add(counter, step) }
    }

    #[inline(always)]
    pub(super) fn read(drawn: u64) -> Self {
        let count = drawn as i32;
        let after_block_0 = count < 0;
        let place = if after_block_0 { count + arch::block_count() as i32 } else { count };
        Self { place: place as u32, launch: (drawn >> 32) as u32 }
    }
}

/// The running launch's view of the scratch.
#[derive(Clone, Copy)]
pub(super) struct Mailbox {
    words: *mut u64,
    /// Odd, so that zeroed memory holds no message.
    tag: u32,
    alarm: Alarm,
}

impl Mailbox {
    /// The words that hold `count` values.
    pub(super) const fn words_for<T>(count: u64) -> u64 {
        // Polls read words in pairs, since requests for one cache line queue up.
        let words = if word_count::<T>() > 1 { word_count::<T>().next_multiple_of(2) } else { 1 };
        count.saturating_mul(words as u64)
    }

    /// # Safety
    ///
    /// The whole block calls this with its ticket. The `len` words are the scratch's.
    #[inline(always)]
    pub(super) unsafe fn open(
        block: Block,
        ticket: Ticket,
        words: *mut u64,
        len: u64,
        alarm: Alarm,
    ) -> Self {
        let tag = ticket.launch << 1 | 1;
        if ticket.place == 0
            && ticket.launch.wrapping_add(1).is_multiple_of(LAUNCHES_BETWEEN_ERASURES)
        {
            let mut index = u64::from(block.thread());
            while index < len {
                arch::keep_loop_rolled();
                // SAFETY: in bounds, and atomic. The swap fails if a message has just arrived.
                unsafe {
                    let word = words.add(index as usize);
                    let old = u64::atomic_load(word);
                    if (old >> 32) as u32 != tag {
                        u64::atomic_compare_swap(word, old, 0);
                    }
                }
                index += u64::from(block.threads());
            }
        }
        Self { words, tag, alarm }
    }

    /// The most slots that a block of so many threads can [gather](Self::gather).
    pub(super) const fn max_gathered<T>(threads: u32) -> u32 {
        threads * if size_of::<T>() <= 8 { POLLED_AT_ONCE as u32 } else { 1 }
    }

    /// Waits for the values of those slots in a range whose rank there `is_sent`. The threads' results,
    /// in order, make up their total.
    ///
    /// # Safety
    ///
    /// As for [`slot`](Self::slot), with no more than [`max_gathered`](Self::max_gathered).
    #[inline(always)]
    pub(super) unsafe fn gather<T: Item>(
        self,
        block: Block,
        Range { start, end }: Range<u32>,
        is_sent: impl Fn(u32) -> bool,
        op: impl Fn(T, T) -> T,
    ) -> Option<T> {
        // SAFETY: the caller's promise.
        let slot = |rank: u32| unsafe { self.slot::<T>(start + rank) };
        if const { Self::max_gathered::<T>(1) == 1 } || end - start <= block.threads() {
            let rank = block.thread();
            return if rank < end - start && is_sent(rank) {
                Some(slot(rank).receive())
            } else {
                None
            };
        }
        let own = Part::of(end - start, POLLED_AT_ONCE as u32, block.thread());
        let values = self.alarm.wait_for(
            #[inline(always)]
            || {
                let (mut values, mut arrived) = ([None; POLLED_AT_ONCE], true);
                unroll!(POLLED_AT_ONCE, |turn| {
                    let rank = own.start + turn as u32;
                    if rank < own.end && is_sent(rank) {
                        values[turn] = slot(rank).peek();
                        arrived &= values[turn].is_some();
                    }
                });
                arrived.then_some(values)
            },
        );
        let mut total = values[0];
        unroll!(POLLED_AT_ONCE - 1, |turn| {
            total = merge(total, values[turn + 1], &op);
        });
        total
    }

    /// The slot at `index`, with the mailbox seen as an array of `T`.
    ///
    /// # Safety
    ///
    /// The slot is within the shape's words. In one launch all slots have one type, and one of
    /// several words is sent at most one value.
    #[inline(always)]
    pub(super) unsafe fn slot<T: Item>(self, index: impl Into<u64>) -> Slot<T> {
        let words = self.words.wrapping_add(Self::words_for::<T>(index.into()) as usize);
        Slot { mailbox: Self { words, ..self }, value: PhantomData }
    }
}

/// Room for one message.
#[derive(Clone, Copy)]
pub(super) struct Slot<T> {
    mailbox: Mailbox,
    value: PhantomData<T>,
}

impl<T: Item> Slot<T> {
    #[inline(always)]
    pub(super) fn send(self, value: T) {
        let value = Words::new(MaybeUninit::new(value));
        let word = |index: usize| {
            let bits = if index < word_count::<T>() { value.get(index) } else { 0 };
            u64::from(self.mailbox.tag) << 32 | u64::from(bits)
        };
        // SAFETY: the promise of `slot`.
        unsafe {
            if const { word_count::<T>() > 1 } {
                unroll!(word_count::<T>().div_ceil(2), |pair| {
                    arch::store_relaxed_pair(
                        self.mailbox.words.add(2 * pair),
                        [word(2 * pair), word(2 * pair + 1)],
                    );
                });
            } else {
                arch::store_relaxed::<u64, false>(self.mailbox.words, word(0));
            }
        }
    }

    /// The value, if it has arrived.
    #[inline(always)]
    pub(super) fn peek(self) -> Option<T> {
        let (mut value, mut arrived) = (Words::new(MaybeUninit::uninit()), true);
        unroll!(word_count::<T>().div_ceil(2), |pair| {
            let from = self.mailbox.words.wrapping_add(2 * pair);
            // SAFETY: the promise of `slot`.
            let words = unsafe {
                if word_count::<T>() > 1 {
                    arch::load_relaxed_pair(from)
                } else {
                    [u64::atomic_load(from), 0]
                }
            };
            unroll!(2, |half| if 2 * pair + half < word_count::<T>() {
                arrived &= (words[half] >> 32) as u32 == self.mailbox.tag;
                value.set(2 * pair + half, words[half] as u32);
            });
        });
        // SAFETY: every word is from one value that this launch sent here.
        if arrived { Some(unsafe { value.value().assume_init() }) } else { None }
    }

    /// Whether a value of one word has arrived. If so, what its sender did before a fence happens before
    /// what follows.
    #[inline(always)]
    pub(super) fn try_acquire(self) -> bool {
        const { assert!(word_count::<T>() == 1) }
        // SAFETY: the promise of `slot`.
        (unsafe { arch::load_acquire(self.mailbox.words) } >> 32) as u32 == self.mailbox.tag
    }

    /// Waits for the value, from a block that has started.
    #[inline(always)]
    pub(super) fn receive(self) -> T {
        self.mailbox.alarm.wait_for(
            #[inline(always)]
            || self.peek(),
        )
    }
}
