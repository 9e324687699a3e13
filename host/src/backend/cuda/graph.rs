//! CUDA graphs, built node by node.
//!
//! Capturing a stream would be shorter, but while any stream is captured, another library's wait for
//! the whole device fails, on any thread, and breaks the capture.

use std::ffi::{c_uint, c_void};
use std::ptr;
use std::sync::Arc;

use super::context::PrimaryContext;
use super::driver::{self, Handle, call};
use super::{Build, Cuda, parameter};
use crate::Result;
use crate::backend::{RawStream, Replay, Step};

#[repr(C)]
pub(super) struct KernelNode {
    function: Handle,
    grid: [c_uint; 3],
    block: [c_uint; 3],
    shared_bytes: c_uint,
    params: *const *const c_void,
    extra: *const usize,
}

#[repr(C)]
pub(super) struct MemsetNode {
    address: u64,
    pitch: usize,
    value: c_uint,
    element_bytes: c_uint,
    extent: [usize; 2],
}

/// `CUDA_MEMCPY3D`.
#[repr(C)]
pub(super) struct CopyNode {
    from: CopySide,
    to: CopySide,
    extent: [usize; 3],
}

#[derive(Default)]
#[repr(C)]
struct CopySide {
    offsets: [usize; 4],
    memory_type: c_uint,
    host: usize,
    address: u64,
    array_and_pitches: [usize; 4],
}

impl CopySide {
    fn at(address: u64) -> Self {
        Self { memory_type: driver::MEMORY_UNIFIED, address, ..Self::default() }
    }
}

/// `cuGraphAddDependencies` as of CUDA 12.3, whose edges have a kind.
pub(super) type AddEdges = unsafe extern "C" fn(
    graph: Handle,
    from: *const Handle,
    to: *const Handle,
    kinds: *const [u8; 8],
    count: usize,
) -> u32;

/// An edge that lets a kernel start before the one ahead of it has ended.
const DEPENDENT_LAUNCH: [u8; 8] = [1, 0, 1, 0, 0, 0, 0, 0];

impl Cuda {
    pub(super) fn build_graph(&self, steps: &[Step]) -> Result<GraphExec> {
        // SAFETY: building runs nothing, and the graph is destroyed once, after its use.
        let exec = self.context.enter(|| unsafe {
            let graph = call!(cuGraphCreate(_, 0))?;
            let chained = self.add_chain(graph, steps);
            let exec = chained.and_then(|()| call!(cuGraphInstantiateWithFlags(_, graph, 0)));
            driver::cuGraphDestroy(graph);
            exec
        })?;
        Ok(GraphExec { context: self.context.clone(), exec })
    }

    /// # Safety
    ///
    /// The graph is alive, and the context current.
    unsafe fn add_chain(&self, graph: Handle, steps: &[Step]) -> Result<()> {
        // Only the Hopper build waits for the kernel ahead of it.
        let add_edges = self.add_edges.filter(|_| self.build == Build::Hopper);
        let (mut last, mut follows_kernel) = (None, false);
        for step in steps.iter().filter(|step| !step.is_empty()) {
            let is_kernel = matches!(step, Step::Launch(_));
            // SAFETY: the caller's promise, and the nodes are the graph's.
            last = Some(unsafe {
                match add_edges.zip(last).filter(|_| is_kernel && follows_kernel) {
                    None => self.add_node(graph, step, last.as_slice())?,
                    Some((add_edges, last)) => {
                        let node = self.add_node(graph, step, &[])?;
                        let code = add_edges(graph, &last, &node, &DEPENDENT_LAUNCH, 1);
                        driver::check("cuGraphAddDependencies", code).map(|()| node)?
                    }
                }
            });
            follows_kernel = is_kernel;
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`add_chain`](Self::add_chain), with `after` in the graph.
    unsafe fn add_node(&self, graph: Handle, step: &Step, after: &[Handle]) -> Result<Handle> {
        let (count, context) = (after.len(), self.context.handle);
        let after = after.first().map_or(ptr::null(), ptr::from_ref);
        // SAFETY: the caller's promise; the driver copies each description before it returns.
        unsafe {
            match *step {
                Step::Launch(ref dispatch) => {
                    let (geometry, size) = (dispatch.geometry(), size_of_val(&*dispatch.params));
                    let extra = parameter(dispatch, &size);
                    let node = KernelNode {
                        function: Handle(dispatch.function),
                        grid: geometry.grid,
                        block: geometry.block,
                        shared_bytes: dispatch.blueprint.shape.shared_bytes,
                        params: ptr::null(),
                        extra: extra.as_ptr(),
                    };
                    call!(cuGraphAddKernelNode(_, graph, after, count, &node))
                }
                Step::Zero { address, bytes } => {
                    let node = MemsetNode {
                        address,
                        pitch: 0,
                        value: 0,
                        element_bytes: 1,
                        extent: [bytes, 1],
                    };
                    call!(cuGraphAddMemsetNode(_, graph, after, count, &node, context))
                }
                Step::Copy { from, to, bytes } => {
                    let node = CopyNode {
                        from: CopySide::at(from),
                        to: CopySide::at(to),
                        extent: [bytes, 1, 1],
                    };
                    call!(cuGraphAddMemcpyNode(_, graph, after, count, &node, context))
                }
            }
        }
    }
}

pub(super) struct GraphExec {
    context: Arc<PrimaryContext>,
    exec: Handle,
}

impl Replay for GraphExec {
    unsafe fn launch(&self, stream: RawStream) -> Result<()> {
        // SAFETY: the caller's promise.
        self.context
            .enter_to_enqueue(|| unsafe { call!(cuGraphLaunch(self.exec, Handle(stream.0))) })
    }
}

impl Drop for GraphExec {
    fn drop(&mut self) {
        // SAFETY: the driver lets launches in flight finish.
        _ = self.context.enter(|| unsafe { call!(cuGraphExecDestroy(self.exec)) });
    }
}
