//! Someone else's kernel kills the context that all libraries in the process share.

use warpfold_tests::prelude::*;

cases! {
    every_later_call_says_so,
}

#[kernel]
fn write_to(address: u64) {
    // SAFETY: none. This stands for another library's mistake, in a process or simulator of its own.
    unsafe { Global::from_raw_parts(address as *mut u32, 1) }.set(0, 1);
}

fn every_later_call_says_so(gpu: &Device) -> Outcome {
    let (mut x, mut y) = (gpu.upload(&[1u32, 2, 3])?, gpu.zeros::<u32>(3)?);
    let (graph, _) = gpu.record(|recording| recording.run(ops::sum(&x)))?;
    let (stream, earlier) = (gpu.stream()?, gpu.run(ops::sum(&x))?);
    assert_eq!(earlier.get()?, 6);

    // Two simulators share nothing.
    let other = if gpu.is_simulated() { gpu.clone() } else { gpu.another()? };
    // SAFETY: as in the kernel.
    let culprit = other.run(unsafe { write_to(Geometry::new(1, 1), 256) })?;
    let cause = if gpu.is_simulated() { "in no allocation" } else { "killed the context" };
    let calls = [
        ("get", culprit.get()),
        ("run", stream.run(ops::sum(&x)).map(drop)),
        ("run, of a new kernel", gpu.run(ops::max(&x)).map(drop)),
        ("synchronize", stream.synchronize()),
        ("synchronize, again", stream.synchronize()),
        ("to_vec", x.to_vec().map(drop)),
        ("copy_from", x.copy_from(&[0; 3])),
        ("copy", gpu.copy(&x, &mut y)),
        ("upload", gpu.upload(&[1u8]).map(drop)),
        ("zeros", gpu.zeros::<u8>(1).map(drop)),
        ("record", gpu.record(|recording| recording.run(ops::sum(&x))).map(drop)),
        ("replay", gpu.replay(&graph)),
        ("stream", gpu.stream().map(drop)),
        ("tasks", gpu.inner().tasks(Schedule::Streams, |_| Ok(()))),
    ];
    let says_so = |error: &Error| error.to_string().contains(cause);
    let silent = calls.iter().filter(|(_, result)| !result.as_ref().is_err_and(says_so));
    let silent: Vec<_> = silent.collect();
    assert!(silent.is_empty(), "{silent:#?}");
    assert_eq!(earlier.get()?, 6, "a result that has reached the host");
    Ok(())
}
