//! Tasks that run on the host.

use super::{Registry, Scheduler};
use crate::Result;
use crate::error::catch_panic;
use crate::ledger::{Mode, TaskName};
use crate::task::copies::{HostMemory, Side};
use crate::task::data::Uses;
use crate::task::needs::HostSlices;

/// The most tasks that are kept back, which bounds a scope's memory.
const MAX_QUEUED_HOST_TASKS: usize = 64;

pub(in crate::task) type HostBody<'env> =
    Box<dyn FnOnce(&mut HostSlices<'_>) -> Result<()> + Send + 'env>;

/// A host task is kept back until something needs it, so that its wait holds up no other task.
pub(super) struct HostTask<'env> {
    name: TaskName,
    /// Each piece of data, by its index, and all that is done with it.
    uses: Vec<(usize, Mode)>,
    /// Each argument's data, and whether it is written.
    arguments: Vec<(usize, bool)>,
    body: HostBody<'env>,
}

impl<'env> Scheduler<'env> {
    pub(in crate::task) fn queue_on_host(
        &mut self,
        data: &Registry,
        name: &'static str,
        (uses, arguments): (&Uses<'_>, Vec<(usize, bool)>),
        body: HostBody<'env>,
    ) -> Result<()> {
        self.submit(data, (name, Side::Host), uses, |this, name| {
            let uses: Vec<_> = uses.list.iter().map(|it| (it.datum.index, it.mode)).collect();
            for &(index, mode) in &uses {
                let queued = &mut this.copies[index].queued;
                *queued = queued.filter(|&queued| queued != Mode::Read).or(Some(mode));
            }
            this.host_tasks.push(HostTask { name, uses, arguments, body });
            if this.host_tasks.len() == MAX_QUEUED_HOST_TASKS {
                this.run_host_tasks(data);
            }
            Ok(())
        })
    }

    pub(super) fn run_host_tasks(&mut self, data: &Registry) {
        self.launch_graph();
        for HostTask { name, uses, arguments, body } in std::mem::take(&mut self.host_tasks) {
            uses.iter().for_each(|&(index, _)| self.copies[index].queued = None);
            if let Err(error) = self.run_on_host(data, &uses, &arguments, body) {
                self.fail(data, name, uses.into_iter(), error);
            }
        }
    }

    fn run_on_host(
        &mut self,
        data: &Registry,
        uses: &[(usize, Mode)],
        arguments: &[(usize, bool)],
        body: HostBody<'env>,
    ) -> Result<()> {
        for &(index, _) in uses.iter().filter(|&&(_, mode)| mode != Mode::Write) {
            self.copies[index].refresh(&data[index], Side::Host)?;
        }
        // A read of what the task also writes gets the values from before it.
        let mut snapshots = Vec::new();
        let slices = arguments.iter().map(|&(index, is_written)| {
            let datum = &data[index];
            let start = self.copies[index].host(datum);
            if is_written || !arguments.contains(&(index, true)) {
                return (start, datum.len);
            }
            let snapshot = snapshots.push_mut(HostMemory::zeroed(datum.bytes)).start();
            // SAFETY: both have the data's size.
            unsafe { snapshot.copy_from_nonoverlapping(start, datum.bytes) };
            (snapshot, datum.len)
        });
        let mut slices = slices.collect::<Vec<_>>().into_iter();
        catch_panic(|| body(&mut slices))??;
        for &(index, _) in uses.iter().filter(|&&(_, mode)| mode != Mode::Read) {
            self.copies[index].note_write(Side::Host);
        }
        Ok(())
    }
}
