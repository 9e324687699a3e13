//! What needs a simulator set up in a particular way.

use warpfold::sim::{BlockOrder, Config};
use warpfold_tests::prelude::*;

cases! {
    any_block_order_works for [u8, f32, i64],
    the_schedule_does_not_change_a_float,
    a_failure_ends_in_any_block_order,
    running_out_of_memory_is_recoverable,
    a_buffer_of_another_device_is_refused,
}

fn only_on_simulator(gpu: &Device) -> Outcome {
    let skipped = || Stop::Skipped("only the simulator can be set up this way".into());
    gpu.is_simulated().then_some(()).ok_or_else(skipped)
}

fn simulators(gpu: &Device) -> Outcome<impl Iterator<Item = Device>> {
    only_on_simulator(gpu)?;
    let schedules = [
        (BlockOrder::Reverse, 1),
        (BlockOrder::Reverse, 3),
        (BlockOrder::Forward, 1),
        (BlockOrder::Shuffled, 1),
        (BlockOrder::Shuffled, 40),
    ];
    Ok(schedules.into_iter().map(|(block_order, resident)| {
        let (seed, resident_blocks) = (fastrand::u64(..), Some(resident));
        Device::simulated_with(Config { seed, block_order, resident_blocks, memory_limit: None })
    }))
}

fn any_block_order_works<T: Sample>(gpu: &Device) -> Outcome {
    simulators(gpu)?.try_for_each(|gpu| check::one_of_each::<T>(&gpu, 35 * sizes::tile::<T>() + 1))
}

fn the_schedule_does_not_change_a_float(gpu: &Device) -> Outcome {
    let items = random::<f32>(70 * sizes::tile::<f32>() + 1);
    let results = |gpu: &Device| -> Outcome<Vec<f32>> {
        let mut buffer = gpu.upload(&items)?;
        let sum = gpu.run(ops::sum(&buffer))?;
        gpu.run(ops::prefix_sum_in_place(&mut buffer))?;
        Ok([buffer.to_vec()?, vec![sum.get()?]].concat())
    };
    let (others, expected) = (simulators(gpu)?, results(gpu)?);
    for other in others {
        assert_same(&results(&other)?, &expected, "the prefix sums, then the sum");
    }
    Ok(())
}

fn a_failure_ends_in_any_block_order(gpu: &Device) -> Outcome {
    let len = 35 * sizes::tile::<i32>();
    for gpu in simulators(gpu)? {
        let mut buffer = gpu.upload(&vec![i32::MAX / 10_000; len])?;
        assert_fails!(gpu.run(ops::prefix_sum_in_place(&mut buffer))?.get(), Error::Overflow);
        check::scan(&gpu, Scan::exact()[0], None, &i32::summable(len))?;
    }
    Ok(())
}

fn running_out_of_memory_is_recoverable(gpu: &Device) -> Outcome {
    only_on_simulator(gpu)?;
    let gpu = Device::simulated_with(Config { memory_limit: Some(16 << 20), ..Config::default() });
    let first = gpu.zeros::<u8>(10 << 20)?;
    assert_fails!(gpu.zeros::<u8>(10 << 20), Error::OutOfMemory { .. });
    assert_fails!(gpu.upload(&vec![0u8; 10 << 20]), Error::OutOfMemory { .. });
    drop(first);
    let _second = gpu.zeros::<u8>(10 << 20)?;
    check::one_of_each::<i32>(&gpu, 1000)
}

fn a_buffer_of_another_device_is_refused(gpu: &Device) -> Outcome {
    let other = Device::simulated();
    let (mut ours, mut theirs) = (gpu.upload(&[1u64, 2])?, other.upload(&[3u64, 4])?);
    let (graph, _) = other.record(|recording| recording.run(ops::sum(&theirs)))?;
    let result = other.run(ops::sum(&theirs))?;

    assert_fails!(gpu.run(ops::sum(&theirs)), Error::WrongDevice);
    assert_fails!(gpu.run(ops::prefix_sum(&ours, &mut theirs)), Error::WrongDevice);
    assert_fails!(gpu.run(ops::prefix_sum_in_place(&mut ours).init(&result)), Error::WrongDevice);
    assert_fails!(gpu.run(ops::sum(ours.slice(..).take(&result))), Error::WrongDevice);
    assert_fails!(gpu.copy(&theirs, &mut ours), Error::WrongDevice);
    assert_fails!(gpu.replay(&graph), Error::WrongDevice);
    assert_eq!((ours.to_vec()?, theirs.to_vec()?), (vec![1, 2], vec![3, 4]));
    Ok(())
}
