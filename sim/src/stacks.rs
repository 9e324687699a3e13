//! A process-wide pool of coroutine stacks, which are slow to map and limited in number.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use corosensei::stack::DefaultStack;

/// Room for unoptimized kernels with large items. Only the pages that a lane touches are committed.
const STACK_BYTES: usize = 1 << 20;

/// A stack and its guard page take two of the 65,530 mappings that Linux allows by default.
/// Launches on other threads wait rather than go past this many stacks together.
const STACK_BUDGET: usize = 16_384;

struct Pool {
    idle: Vec<DefaultStack>,
    lent: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { idle: Vec::new(), lent: 0 });
static RETURNED: Condvar = Condvar::new();

fn pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The stacks of one launch.
pub(crate) struct Stacks {
    idle: Vec<DefaultStack>,
    count: usize,
}

impl Stacks {
    pub(crate) fn reserve(count: usize) -> Self {
        let over_budget = |pool: &mut Pool| pool.lent > 0 && pool.lent + count > STACK_BUDGET;
        let mut pool =
            RETURNED.wait_while(pool(), over_budget).unwrap_or_else(PoisonError::into_inner);
        pool.lent += count;
        let kept = pool.idle.len().saturating_sub(count);
        Self { idle: pool.idle.split_off(kept), count }
    }

    pub(crate) fn take(&mut self) -> DefaultStack {
        self.idle.pop().unwrap_or_else(|| {
            DefaultStack::new(STACK_BYTES)
                .expect("no room for another lane's stack; lower `Config::resident_blocks`")
        })
    }

    pub(crate) fn give_back(&mut self, stack: DefaultStack) {
        self.idle.push(stack);
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        let mut pool = pool();
        pool.idle.append(&mut self.idle);
        pool.lent -= self.count;
        RETURNED.notify_all();
    }
}
