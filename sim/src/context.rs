//! The link between a running lane and the scheduler.

use std::cell::{Cell, RefCell};
use std::panic::Location;
use std::ptr;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};

use crate::checker::{Checker, LaneId};
use crate::panic::{self, Quiet};
use crate::{Error, Launch};

pub(crate) type Site = &'static Location<'static>;

/// A lane. It is resumed with the result of the collective that it waited in.
pub(crate) type Lane = Coroutine<u32, Request, (), DefaultStack>;

/// Why a lane hands control to the scheduler.
#[derive(Clone, Copy)]
pub(crate) enum Request {
    Switch,
    Pause(Site),
    /// With this lane's vote.
    Barrier(Site, bool),
    Collective {
        site: Site,
        mask: u32,
        operation: Collective,
    },
    Abort,
}

#[derive(Clone, Copy)]
pub(crate) enum Collective {
    Sync,
    Shuffle { value: u32, source: u8 },
    Ballot(bool),
}

/// What the lanes of a launch share with its scheduler.
pub(crate) struct Context<'a> {
    pub(crate) launch: &'a Launch,
    pub(crate) outlives_aborts: bool,
    pub(crate) checker: RefCell<Checker<'a>>,
    pub(crate) lane: Cell<LaneId>,
    /// Counts the events that could end a spin loop.
    pub(crate) progress: Cell<u64>,
    pub(crate) fault: Cell<Option<Error>>,
    yielder: Cell<*const Yielder<u32, Request>>,
}

thread_local! {
    static CURRENT: Cell<*const Context<'static>> = const { Cell::new(ptr::null()) };
}

impl<'a> Context<'a> {
    pub(crate) fn new(launch: &'a Launch, outlives_aborts: bool, checker: Checker<'a>) -> Self {
        Self {
            launch,
            outlives_aborts,
            checker: RefCell::new(checker),
            lane: Cell::default(),
            progress: Cell::new(0),
            fault: Cell::new(None),
            yielder: Cell::new(ptr::null()),
        }
    }

    /// Makes this the thread's context while `schedule` runs.
    pub(crate) fn enter<T>(&self, schedule: impl FnOnce() -> T) -> T {
        struct Restore(*const Context<'static>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _restore = Restore(CURRENT.replace(ptr::from_ref(self).cast()));
        let _quiet = Quiet::new();
        schedule()
    }

    pub(crate) fn is_entered() -> bool {
        !CURRENT.get().is_null()
    }

    #[inline]
    #[track_caller]
    pub(crate) fn with<T>(f: impl FnOnce(&Context<'_>) -> T) -> T {
        // SAFETY: `enter` clears the pointer before its borrow of the context ends, and no lane is
        // resumed after that.
        let context = unsafe { CURRENT.get().as_ref() };
        f(context.expect("GPU code was called outside a kernel; run it as a job on a device"))
    }

    /// Hands control from the running lane to the scheduler.
    #[inline]
    pub(crate) fn suspend(&self, request: Request) -> u32 {
        let yielder = self.yielder.get();
        // SAFETY: each lane stores its own yielder when it starts and whenever it resumes.
        let reply = unsafe { &*yielder }.suspend(request);
        self.yielder.set(yielder);
        reply
    }

    pub(crate) fn abort(&self) -> ! {
        self.suspend(Request::Abort);
        unreachable!("an aborted lane is never resumed")
    }

    /// Ends the launch with `error`.
    pub(crate) fn fail(&self, error: Error) -> ! {
        self.fault.set(Some(error));
        self.abort()
    }

    pub(crate) fn note_progress(&self) {
        self.progress.set(self.progress.get() + 1);
    }
}

/// A lane that will run the kernel of the context in which it is first resumed. It owns nothing, so
/// nothing leaks if it is abandoned.
pub(crate) fn spawn(stack: DefaultStack) -> Lane {
    Coroutine::with_stack(stack, |yielder, _| {
        Context::with(|context| {
            context.yielder.set(yielder);
            let outcome = panic::catch(&*context.launch.kernel);
            if outcome.map_err(|panic| (context.launch.on_panic)(&panic)).is_err() {
                context.abort();
            }
        });
    })
}
