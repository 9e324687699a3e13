//! What is copied between the host and the device, and what is not.

use warpfold_tests::prelude::*;

use super::{plans, under_each_schedule};

cases! {
    written_data_is_not_uploaded,
    a_current_copy_is_not_replaced,
    a_buffer_is_used_in_place,
    reads_of_the_same_data_share_a_copy,
    data_belongs_to_its_scope,
}

fn written_data_is_not_uploaded(gpu: &Device) -> Outcome {
    under_each_schedule(|schedule| {
        let (mut written, mut updated) = ([7], [7]);
        let found = gpu.inner().tasks(schedule, |tasks| {
            let written = tasks.slice_mut("written", &mut written)?.write();
            let updated = tasks.slice_mut("updated", &mut updated)?.update();
            tasks.on_stream("look", (written, updated), |_, (written, updated)| {
                Ok([written.slice(..).to_vec()?, updated.slice(..).to_vec()?])
            })
        })?;
        assert_eq!(found, [[0], [7]]);
        Ok(())
    })
}

/// Changes the device's copy behind the tasks' back, so that a second copy either way would show.
fn a_current_copy_is_not_replaced(gpu: &Device) -> Outcome {
    under_each_schedule(|schedule| {
        let mut x = [1u32];
        let sum = gpu.inner().tasks(schedule, |tasks| {
            let x = tasks.slice_mut("x", &mut x)?;
            tasks.run("upload", plans::increment(x))?;
            tasks.on_host("download", x.read(), |_| Ok(()))?;
            tasks.wait()?;
            tasks.on_stream("tamper", x.read(), |stream, x| {
                // SAFETY: no other task is running, and this one waits.
                let mut same = unsafe { stream.raw_buffer::<u32>(x.as_device_ptr(), 1) }?;
                same.copy_from(&[50])
            })?;
            tasks.run("sum", ops::sum(x))
        })?;
        assert_eq!((x, sum.get()?), ([2], 50));
        Ok(())
    })
}

fn a_buffer_is_used_in_place(gpu: &Device) -> Outcome {
    let buffer = gpu.upload(&[1u8, 2, 3])?;
    let address = gpu.inner().tasks(Schedule::Streams, |tasks| {
        tasks.on_stream("", tasks.buffer("tail", buffer.slice(1..))?, |_, tail| {
            Ok(tail.as_device_ptr())
        })
    })?;
    assert_eq!(address, buffer.as_device_ptr() + 1);
    Ok(())
}

fn reads_of_the_same_data_share_a_copy(gpu: &Device) -> Outcome {
    let values = [1u8, 2];
    Ok(gpu.inner().tasks(Schedule::Streams, |tasks| {
        let x = tasks.slice("x", &values)?;
        tasks.on_stream("", (x, x), |_, (a, b)| {
            assert_eq!(a.as_device_ptr(), b.as_device_ptr());
            Ok(())
        })?;
        tasks.on_host("", (x, x), |(a, b)| {
            assert_eq!([a.as_ptr(), b.as_ptr()], [values.as_ptr(); 2]);
            Ok(())
        })
    })?)
}

fn data_belongs_to_its_scope(gpu: &Device) -> Outcome {
    Ok(gpu.inner().tasks(Schedule::Streams, |outer| {
        let x = outer.slice("x", &[1u8])?;
        assert_fails!(gpu.run(ops::sum(x)), Error::WrongScope("x"));
        assert_fails!(gpu.record(|recording| recording.run(ops::sum(x))), Error::WrongScope("x"));
        gpu.inner().tasks(Schedule::Streams, |inner| {
            inner.zeros::<u8>("also the first", 1)?;
            assert_fails!(inner.run("", ops::sum(x)), Error::WrongScope("x"));
            assert_fails!(inner.on_host("", x, |_| Ok(())), Error::WrongScope("x"));
            Ok(())
        })
    })?)
}
