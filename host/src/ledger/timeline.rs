//! Each stream's work, and how far the host knows it to have come.

use std::collections::VecDeque;
use std::sync::Arc;

use super::foreign::Detour;
use super::results::Spares;
use super::{JobRecord, Ledger, Mark, Scratch, TaskName};
use crate::backend::RawStream;
use crate::{Error, Result};

/// The steps between two looks at how far a stream has come, which keep its records short.
const CHECKPOINT_STEPS: u64 = 256;

/// A piece of work whose outcome the host does not know yet.
pub(super) struct Entry {
    pub(super) step: u64,
    /// A failure that it has inherited.
    pub(super) failure: Option<Arc<Error>>,
    pub(super) job: Option<JobRecord>,
}

/// The state of one stream.
pub(super) struct Timeline {
    pub(super) raw: RawStream,
    /// Another library's stream, on which the work runs instead.
    pub(super) detour: Option<Detour>,
    /// The task whose closure is using the stream.
    pub(super) task: Option<TaskName>,
    pub(super) submitted: u64,
    /// The last step that the host knows to be done.
    pub(super) finished: u64,
    /// The step after which the back end's checkpoint was set.
    checkpoint: u64,
    /// For each other stream, the last of its steps that this one has been made to wait for.
    pub(super) awaited: Vec<u64>,
    pub(super) entries: VecDeque<Entry>,
    /// For each entry's step in turn, the work that wrote what it reads.
    pub(super) parents: VecDeque<(u64, Mark)>,
    /// The first failure since the last `synchronize`.
    pub(super) failure: Option<Arc<Error>>,
    pub(super) scratch: Option<Scratch>,
    pub(super) spare_results: Vec<Spares>,
    /// Whether no `Stream` holds it.
    idle: bool,
}

impl Timeline {
    /// Whether a step's failure, if it had one, has been passed on.
    pub(super) fn has_settled(&self, step: u64) -> bool {
        self.entries.front().is_none_or(|entry| entry.step > step)
    }

    /// The entry of a step that has not settled.
    pub(super) fn entry(&mut self, step: u64) -> Option<&mut Entry> {
        let index = self.entries.binary_search_by_key(&step, |entry| entry.step).ok()?;
        Some(&mut self.entries[index])
    }

    /// Lets a step that has not settled inherit a failure, unless it has one.
    #[cold]
    pub(super) fn fail(&mut self, step: u64, failure: &Arc<Error>) {
        let entry = self.entry(step).expect("the step has not settled");
        entry.failure.get_or_insert_with(|| failure.clone());
    }
}

impl Ledger {
    /// A stream that no one holds. One that was closed is used again once its work is known done.
    pub(crate) fn open_stream(&mut self) -> Result<usize> {
        for stream in 0..self.timelines.len() {
            if self.timelines[stream].idle {
                self.pass_checkpoint(stream)?;
                let timeline = &mut self.timelines[stream];
                if timeline.entries.is_empty() {
                    (timeline.idle, timeline.failure) = (false, None);
                    return Ok(stream);
                }
            }
        }
        self.timelines.push(Timeline {
            raw: self.backend.create_stream()?,
            detour: None,
            task: None,
            submitted: 0,
            finished: 0,
            checkpoint: 0,
            awaited: Vec::new(),
            entries: VecDeque::new(),
            parents: VecDeque::new(),
            failure: None,
            scratch: None,
            spare_results: Vec::new(),
            idle: false,
        });
        Ok(self.timelines.len() - 1)
    }

    pub(crate) fn close_stream(&mut self, stream: usize) {
        let timeline = &mut self.timelines[stream];
        (timeline.idle, timeline.detour) = (true, None);
        self.release_workspace(stream);
    }

    /// Names the task to blame for the stream's next jobs.
    pub(crate) fn set_task(&mut self, stream: usize, task: Option<TaskName>) {
        self.timelines[stream].task = task;
    }

    pub(crate) fn raw(&self, stream: usize) -> RawStream {
        self.timelines[stream].raw
    }

    /// As [`raw`](Self::raw), to be given something that the stream's next work must wait for.
    pub(super) fn raw_for_setup(&mut self, stream: usize) -> RawStream {
        self.timelines[stream].hold_back_detour();
        self.raw(stream)
    }

    /// The last step that a stream has been given.
    pub(crate) fn end_of(&self, stream: usize) -> Mark {
        Mark { stream, step: self.timelines[stream].submitted }
    }

    pub(crate) fn is_finished(&self, mark: Mark) -> bool {
        mark.step <= self.timelines[mark.stream].finished
    }

    pub(super) fn next_step(&mut self, stream: usize) -> Mark {
        self.timelines[stream].submitted += 1;
        self.end_of(stream)
    }

    /// Looks at how far a stream has come, if the host has learned nothing for long.
    #[inline]
    pub(super) fn keep_up_with(&mut self, stream: usize) -> Result<()> {
        let timeline = &self.timelines[stream];
        if timeline.submitted - timeline.checkpoint.max(timeline.finished) >= CHECKPOINT_STEPS {
            self.pass_checkpoint(stream)?;
        }
        Ok(())
    }

    #[cold]
    fn pass_checkpoint(&mut self, stream: usize) -> Result<()> {
        let timeline = &mut self.timelines[stream];
        if self.backend.renew_checkpoint(timeline.raw)? {
            let step = std::mem::replace(&mut timeline.checkpoint, timeline.submitted);
            self.finish(Mark { stream, step });
        }
        Ok(())
    }
}
