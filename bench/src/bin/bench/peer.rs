//! CUB, Thrust and the limit kernels, from the C++ library in `bench/peer`.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::ptr::{self, NonNull};

use anyhow::{Context, Result, bail};
use libloading::Library;
use warpfold::Stream;
use warpfold_bench::Arrays;

/// Null, or what went wrong.
type Status = *const c_char;

/// The driver's handle of a stream or a graph.
type Handle = *mut c_void;

/// A function of the peer's that makes the calls of a [`Batch`].
pub(crate) type Routine = NonNull<c_void>;

#[repr(C)]
struct Batch {
    stream: Handle,
    arrays: Arrays,
    first_call: u64,
    calls: u64,
}

/// The functions of `peer.cu`.
struct Api {
    cub_version: extern "C" fn() -> c_int,
    open: extern "C" fn(device: c_int) -> Status,
    find: unsafe extern "C" fn(name: *const c_char) -> Option<Routine>,
    run: unsafe extern "C" fn(Routine, &Batch) -> Status,
    start: unsafe extern "C" fn(stream: Handle) -> Status,
    stop: unsafe extern "C" fn(stream: Handle, milliseconds: &mut f32) -> Status,
    capture: unsafe extern "C" fn(Routine, &Batch, graph: &mut Handle) -> Status,
    replay: unsafe extern "C" fn(graph: Handle, stream: Handle) -> Status,
    destroy: unsafe extern "C" fn(graph: Handle),
}

impl Api {
    fn load(path: &Path, device: usize) -> Result<Self> {
        // SAFETY: `Api` has the signatures of peer.cu, and the library is never unloaded.
        let api = unsafe {
            let library = Box::leak(Box::new(Library::new(path)?));
            Api {
                cub_version: *library.get(b"peer_cub_version")?,
                open: *library.get(b"peer_open")?,
                find: *library.get(b"peer_find")?,
                run: *library.get(b"peer_run")?,
                start: *library.get(b"peer_start")?,
                stop: *library.get(b"peer_stop")?,
                capture: *library.get(b"peer_capture")?,
                replay: *library.get(b"peer_replay")?,
                destroy: *library.get(b"peer_destroy")?,
            }
        };
        check((api.open)(device.try_into()?))?;
        Ok(api)
    }

    fn cub_version(&self) -> String {
        let version = (self.cub_version)();
        format!("{}.{}.{}", version / 100_000, version / 100 % 1000, version % 100)
    }

    fn find(&self, name: &str) -> Option<Routine> {
        let name = CString::new(name).ok()?;
        // SAFETY: `name` ends in a zero.
        unsafe { (self.find)(name.as_ptr()) }
    }
}

/// The peer, working on one of warpfold's streams.
pub(crate) struct Peer {
    api: Api,
    /// Some cells again, with the CUDA toolkit's older CUB. `api` runs these routines too.
    toolkit: Api,
    stream: Stream,
}

impl Peer {
    pub(crate) fn open(device: usize, stream: &Stream) -> Result<Self> {
        let path: PathBuf = std::env::var_os("WARPFOLD_PEER")
            .context("WARPFOLD_PEER must name libpeer.so: start this with `cargo xtask bench`")?
            .into();
        Ok(Self {
            api: Api::load(&path, device)?,
            toolkit: Api::load(&path.with_file_name("libpeer-toolkit.so"), device)?,
            stream: stream.clone(),
        })
    }

    pub(crate) fn newest_cub(&self) -> String {
        self.api.cub_version()
    }

    pub(crate) fn cub_versions(&self) -> String {
        format!("{} and {}", self.api.cub_version(), self.toolkit.cub_version())
    }

    /// The routine of this name from the newest headers.
    pub(crate) fn find(&self, name: &str) -> Option<Routine> {
        self.api.find(name)
    }

    /// The routine of this name from each version of the headers that has it.
    pub(crate) fn find_all(&self, name: &str) -> Vec<Routine> {
        [&self.api, &self.toolkit].into_iter().filter_map(|api| api.find(name)).collect()
    }

    /// Makes `calls` in a native loop.
    ///
    /// # Safety
    /// `arrays` must be of the types that `routine` takes, and alive until the stream is done.
    pub(crate) unsafe fn run(
        &self,
        routine: Routine,
        arrays: Arrays,
        calls: Range<u64>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the arrays.
        check(unsafe { (self.api.run)(routine, &self.batch(arrays, calls)) })
    }

    /// Records `calls` as a graph.
    ///
    /// # Safety
    /// As for [`Self::run`], for every replay.
    pub(crate) unsafe fn capture(
        &self,
        routine: Routine,
        arrays: Arrays,
        calls: Range<u64>,
    ) -> Result<PeerGraph<'_>> {
        let mut handle = ptr::null_mut();
        // SAFETY: the caller vouches for the arrays.
        check(unsafe { (self.api.capture)(routine, &self.batch(arrays, calls), &mut handle) })?;
        Ok(PeerGraph { peer: self, handle })
    }

    /// Pushes every array out of the L2 cache.
    pub(crate) fn evict(&self) -> Result<()> {
        let evict = self.find("evict").context("the peer cannot evict")?;
        // SAFETY: this routine takes no arrays.
        unsafe { self.run(evict, Arrays::default(), 0..1) }
    }

    /// The microseconds between two events on the stream, one on each side of `enqueue`'s work.
    pub(crate) fn time(&self, enqueue: impl FnOnce() -> Result<()>) -> Result<f64> {
        let stream = self.stream.as_raw();
        // SAFETY: `self` keeps the stream alive.
        check(unsafe { (self.api.start)(stream) })?;
        enqueue()?;
        let mut milliseconds = 0.0;
        // SAFETY: as above.
        check(unsafe { (self.api.stop)(stream, &mut milliseconds) })?;
        Ok(f64::from(milliseconds) * 1e3)
    }

    fn batch(&self, arrays: Arrays, calls: Range<u64>) -> Batch {
        let stream = self.stream.as_raw();
        Batch { stream, arrays, first_call: calls.start, calls: calls.end - calls.start }
    }
}

pub(crate) struct PeerGraph<'a> {
    peer: &'a Peer,
    handle: Handle,
}

impl PeerGraph<'_> {
    pub(crate) fn replay(&self) -> Result<()> {
        // SAFETY: the graph and the stream are alive, and so are the arrays, by `capture`'s terms.
        check(unsafe { (self.peer.api.replay)(self.handle, self.peer.stream.as_raw()) })
    }
}

impl Drop for PeerGraph<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle came from `capture`, and is not used again.
        unsafe { (self.peer.api.destroy)(self.handle) }
    }
}

fn check(status: Status) -> Result<()> {
    if !status.is_null() {
        // SAFETY: the peer keeps its message until its next failure.
        bail!("{}", unsafe { CStr::from_ptr(status) }.to_string_lossy());
    }
    Ok(())
}
