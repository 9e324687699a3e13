//! Learns how work ended, and passes each failure on to what depends on it.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Access, Entry, Ledger, Mark, Reported};
use crate::{Error, Result};

impl Ledger {
    /// Notes that a stream is done up to `mark`.
    pub(crate) fn finish(&mut self, mark: Mark) {
        let timeline = &mut self.timelines[mark.stream];
        timeline.finished = timeline.finished.max(mark.step);
        self.settle(mark);
    }

    /// Works out the outcome of a stream's entries up to `mark`, none of which can still fail.
    fn settle(&mut self, mark: Mark) {
        let stream = mark.stream;
        while !self.timelines[stream].has_settled(mark.step) {
            // Its parents are done, since it waited for them, and may have a failure to hand down.
            let step = self.timelines[stream].entries[0].step;
            while let Some(&(_, parent)) =
                self.timelines[stream].parents.front().filter(|&&(child, _)| child == step)
            {
                self.finish(parent);
                self.timelines[stream].parents.pop_front();
            }
            let Entry { mut failure, job, .. } =
                self.timelines[stream].entries.pop_front().expect("the step is not settled");
            let mark = Mark { stream, step };
            if let Some(job) = job {
                if let Some(own) = job.failure() {
                    failure.get_or_insert(own.into());
                    if let Some(scratch) = &mut self.timelines[stream].scratch {
                        scratch.flag_is_stale = true;
                    }
                }
                let result = &mut self.regions[job.result_region];
                if result.last_write == mark {
                    result.reported = job.report.result(job.reported_words);
                }
                self.discard(job);
            }
            if let Some(failure) = failure {
                self.hand_down(mark, failure);
            }
        }
    }

    /// Fails what `mark` wrote, and the work that reads it.
    #[cold]
    fn hand_down(&mut self, mark: Mark, failure: Arc<Error>) {
        let writes = self.regions.iter_mut().flat_map(|(_, region)| region.history.writes_mut());
        for write in writes.filter(|write| write.mark == mark) {
            write.failure.get_or_insert_with(|| failure.clone());
        }
        for timeline in &mut self.timelines {
            for index in 0..timeline.parents.len() {
                let (child, parent) = timeline.parents[index];
                if parent == mark {
                    timeline.fail(child, &failure);
                }
            }
        }
        self.timelines[mark.stream].failure.get_or_insert(failure);
    }

    /// The first failure on a stream since this was last asked.
    pub(crate) fn take_failure(&mut self, stream: usize) -> Result<()> {
        let failure = self.timelines[stream].failure.take().as_deref().cloned();
        failure.or_else(|| self.failure_captured_from(stream)).map_or(Ok(()), Err)
    }

    /// The failure, if any, of the work that wrote these bytes. All of it has finished.
    pub(crate) fn check(&mut self, access: &Access) -> Result<()> {
        let writes = self.regions[access.region].history.writes_to(&access.addresses).iter();
        let marks: SmallVec<[Mark; 4]> = writes.map(|write| write.mark).collect();
        marks.into_iter().for_each(|mark| self.settle(mark));
        let mut writes = self.regions[access.region].history.writes_to(&access.addresses).iter();
        let failure = writes.find_map(|write| write.failure.as_deref().cloned());
        failure.or_else(|| self.captured_failure(access)).map_or(Ok(()), Err)
    }

    /// Notes that the host has overwritten these bytes.
    pub(crate) fn absolve(&mut self, access: &Access) {
        self.regions[access.region].history.replace(&access.addresses, None);
    }

    /// Looks, without waiting, for the outcome of the job that writes a result.
    pub(crate) fn poll(&mut self, result: &Access) -> Poll {
        let mark = self.regions[result.region].last_write;
        if let Some(entry) = self.timelines[mark.stream].entry(mark.step) {
            let Some(job) = entry.job.as_ref().filter(|job| job.reported_words > 0) else {
                return Poll::Never;
            };
            // A failure comes before the result, so it is looked for after.
            let arrived = job.report.result(job.reported_words).is_some();
            if job.is_replayed || job.has_failed() {
                return Poll::Never;
            } else if !arrived {
                return Poll::NotYet;
            }
        }
        Poll::Settled(self.check(result).map(|()| self.regions[result.region].reported))
    }
}

/// What [`Ledger::poll`] finds.
pub(crate) enum Poll {
    /// The job's failure, or else its result if it reported one.
    Settled(Result<Option<Reported>>),
    /// The job will report its result as its last act.
    NotYet,
    /// It will not, so the host must wait for the stream.
    Never,
}
