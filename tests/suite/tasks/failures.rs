//! A failed task is named, and stops exactly what depends on it.

use warpfold::task::{DataMut, Tasks};
use warpfold_tests::prelude::*;

use super::{plans, under_each_schedule};

cases! {
    a_job_fails_on_the_device,
    a_job_is_refused,
    a_job_fails_in_a_closure,
    a_closure_fails,
    a_host_task_fails,
    a_host_task_panics,
    data_cannot_be_written_twice,
    overwritten_data_is_good_again,
    a_panic_in_the_scope_writes_nothing_back,
}

/// Has `fail` submit a task named "culprit" that writes data which holds `u32::MAX`, among others
/// that do and do not depend on it.
fn check_failure(
    gpu: &Device,
    fail: impl for<'t> Fn(&'t Tasks<'_>, DataMut<'t, u32>) -> warpfold::Result<()>,
    check_cause: impl Fn(&Error) -> bool,
) -> Outcome {
    under_each_schedule(|schedule| {
        let (mut bad, mut derived, mut copied, mut good) = ([u32::MAX; 2], [5; 2], [5; 2], [5; 2]);
        let mut buffer = gpu.zeros::<u32>(2)?;
        let mut ran = [false; 4];
        let [earlier, dependent, indirect, independent] = ran.each_mut().map(|ran| {
            move |_: &[u32]| {
                *ran = true;
                Ok(())
            }
        });
        let ended = gpu.inner().tasks(schedule, |tasks| {
            let (bad, good) =
                (tasks.slice_mut("bad", &mut bad)?, tasks.slice_mut("good", &mut good)?);
            let derived = tasks.slice_mut("derived", &mut derived)?;
            let copied = tasks.slice_mut("copied", &mut copied)?;
            tasks.on_host("earlier", bad.read(), earlier)?;
            // The scope fails even if this error is ignored.
            _ = fail(tasks, bad);
            tasks.on_host("dependent", bad.read(), dependent)?;
            tasks.run("derive", plans::combine(bad, good, derived))?;
            tasks.on_host("copy", (derived.read(), copied.write()), |(from, to)| {
                to.copy_from_slice(from);
                Ok(())
            })?;
            tasks.on_host("indirect", copied.read(), indirect)?;
            tasks.run(
                "into a buffer",
                plans::absorb(tasks.buffer_mut("buffer", &mut buffer)?, copied),
            )?;
            tasks.run("increment", plans::increment(good))?;
            tasks.on_host("independent", good.read(), independent)
        });

        let error = ended.unwrap_err();
        assert!(
            error.to_string().starts_with("task 1 `culprit` failed: "),
            "{schedule:?}: {error}"
        );
        assert!(matches!(&error, Error::Task { cause, .. } if check_cause(cause)), "{error}");
        assert_eq!(ran, [true, false, false, true], "{schedule:?}");
        assert_eq!([bad, derived, copied, good], [[u32::MAX; 2], [5; 2], [5; 2], [6; 2]]);
        assert_fails!(buffer.to_vec(), Error::Task { name: "culprit", .. });
        Ok(())
    })
}

fn a_job_fails_on_the_device(gpu: &Device) -> Outcome {
    check_failure(
        gpu,
        |tasks, x| tasks.run("culprit", ops::prefix_sum_in_place(x)).map(drop),
        |cause| matches!(cause, Error::Overflow),
    )
}

fn a_job_is_refused(gpu: &Device) -> Outcome {
    check_failure(
        gpu,
        |tasks, x| {
            tasks.run("culprit", ops::prefix_sum(tasks.slice("three", &[1, 2, 3])?, x)).map(drop)
        },
        |cause| matches!(cause, Error::LengthMismatch { .. }),
    )
}

fn a_job_fails_in_a_closure(gpu: &Device) -> Outcome {
    check_failure(
        gpu,
        |tasks, x| {
            tasks.on_stream("culprit", x.write(), |stream, x| {
                stream.run(ops::prefix_sum(&stream.upload(&[u32::MAX; 2])?, x)).map(drop)
            })
        },
        |cause| matches!(cause, Error::Overflow),
    )
}

fn a_closure_fails(gpu: &Device) -> Outcome {
    check_failure(
        gpu,
        |tasks, x| tasks.on_stream("culprit", x.update(), |_, _| panic!("no luck")),
        |cause| cause.to_string().ends_with("no luck"),
    )
}

fn a_host_task_fails(gpu: &Device) -> Outcome {
    check_failure(
        gpu,
        |tasks, x| tasks.on_host("culprit", x.update(), |_| Err(Error::other("no luck"))),
        |cause| cause.to_string() == "no luck",
    )
}

fn a_host_task_panics(gpu: &Device) -> Outcome {
    check_failure(
        gpu,
        |tasks, x| tasks.on_host("culprit", x.write(), |_| panic!("no luck")),
        |cause| matches!(cause, Error::Panic { file, .. } if file == file!()),
    )
}

fn data_cannot_be_written_twice(gpu: &Device) -> Outcome {
    let is_refusal = |cause: &Error| matches!(cause, Error::WrittenTwice("bad"));
    check_failure(
        gpu,
        |tasks, x| tasks.run("culprit", plans::copy_twice(x, x, x)).map(drop),
        is_refusal,
    )?;
    check_failure(
        gpu,
        |tasks, x| tasks.on_host("culprit", (x.write(), x.update()), |_| Ok(())),
        is_refusal,
    )?;
    check_failure(
        gpu,
        |tasks, x| tasks.on_stream("culprit", (x.write(), x.write()), |_, _| Ok(())),
        is_refusal,
    )
}

fn overwritten_data_is_good_again(gpu: &Device) -> Outcome {
    under_each_schedule(|schedule| {
        let mut x = [u32::MAX; 2];
        gpu.inner().tasks(schedule, |tasks| {
            let x = tasks.slice_mut("x", &mut x)?;
            tasks.run("overflow", ops::prefix_sum_in_place(x))?;
            assert_fails!(tasks.wait(), Error::Task { number: 0, .. });
            tasks.run("overwrite", ops::prefix_sum(tasks.slice("ones", &[1, 1])?, x))
        })?;
        assert_eq!(x, [1, 2]);
        Ok(())
    })
}

fn a_panic_in_the_scope_writes_nothing_back(gpu: &Device) -> Outcome {
    under_each_schedule(|schedule| {
        let (mut x, mut ran) = (vec![1; 1000], false);
        let panicked = warpfold_sim::catch_panic(|| {
            gpu.inner().tasks::<()>(schedule, |tasks| {
                let x = tasks.slice_mut("x", &mut x)?;
                std::mem::forget(tasks.run("increment", plans::increment(x))?);
                tasks.on_host("late", x.update(), |_| {
                    ran = true;
                    Ok(())
                })?;
                panic!("in the scope")
            })
        });
        assert_eq!(panicked.unwrap_err().message, "in the scope");
        check::one_of_each::<i32>(gpu, 100)?;
        assert_eq!((x, ran), (vec![1; 1000], false));
        Ok(())
    })
}
