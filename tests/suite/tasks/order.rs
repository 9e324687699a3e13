//! Tasks give what running them one by one gives.

use std::sync::Mutex;
use std::thread;

use warpfold::task::{DataMut, Tasks};
use warpfold_tests::prelude::*;

use super::{plans, under_each_schedule};

cases! {
    random_graphs_match_running_in_order,
    sixteen_threads_lose_no_increment,
    results_and_kernels_are_tasks_too,
    independent_tasks_take_different_streams,
    a_host_task_holds_up_only_its_dependents,
    the_graph_can_be_drawn,
    memory_does_not_grow_with_the_tasks,
}

const DATA: usize = 6;

#[derive(Clone, Copy, Debug)]
enum Kind {
    Combine,
    Absorb,
    Scan,
    ScanOnStream,
    CombineOnHost,
    AbsorbOnHost,
    Look,
}

/// A kind of task, with two inputs and an output that may all be the same data.
type Step = (Kind, [usize; 3]);

fn random_step() -> Step {
    use Kind::*;
    let kinds =
        [Combine, Combine, Absorb, Absorb, Scan, ScanOnStream, CombineOnHost, AbsorbOnHost, Look];
    (fastrand::choice(kinds).unwrap(), [(); 3].map(|()| fastrand::usize(..DATA)))
}

fn combined(a: &[u32], b: &[u32]) -> Vec<u32> {
    a.iter().zip(b.iter().rev()).map(|(&a, &b)| plans::mix(a, b)).collect()
}

fn run_in_order((kind, [a, b, out]): Step, data: &mut [Vec<u32>], seen: &mut Vec<Vec<u32>>) {
    data[out] = match kind {
        Kind::Combine | Kind::CombineOnHost => combined(&data[a], &data[b]),
        Kind::Absorb | Kind::AbsorbOnHost => combined(&data[out], &data[a]),
        Kind::Scan | Kind::ScanOnStream => Scan::wrapping()[0].expected(None, &data[a]).unwrap(),
        Kind::Look => return seen.push(data[a].clone()),
    };
}

fn submit<'env>(
    tasks: &Tasks<'env>,
    kind: Kind,
    [a, b, out]: [DataMut<'_, u32>; 3],
    seen: &'env Mutex<Vec<Vec<u32>>>,
) -> warpfold::Result<()> {
    match kind {
        Kind::Combine => tasks.run("combine", plans::combine(a, b, out)).map(drop),
        Kind::Absorb => tasks.run("absorb", plans::absorb(out, a)).map(drop),
        Kind::Scan => tasks.run("scan", ops::wrapping_prefix_sum(a, out)).map(drop),
        Kind::ScanOnStream => {
            tasks.on_stream("scan", (a.read(), out.write()), |stream, (a, mut out)| {
                stream.copy(a, &mut out)?;
                stream.run(ops::wrapping_prefix_sum_in_place(out)).map(drop)
            })
        }
        Kind::CombineOnHost => {
            tasks.on_host("combine", (a.read(), b.read(), out.write()), |(a, b, out)| {
                out.copy_from_slice(&combined(a, b));
                Ok(())
            })
        }
        Kind::AbsorbOnHost => tasks.on_host("absorb", (out.update(), a.read()), |(x, other)| {
            x.iter_mut().zip(other.iter().rev()).for_each(|(x, &other)| *x = plans::mix(*x, other));
            Ok(())
        }),
        Kind::Look => tasks.on_host("look", a.read(), |a| {
            seen.lock().unwrap().push(a.to_vec());
            Ok(())
        }),
    }
}

fn random_graphs_match_running_in_order(gpu: &Device) -> Outcome {
    for round in 0..if is_brief() { 4 } else { repeats(gpu, 100, 12) } {
        let len = [0, 1, 100, repeats(gpu, 200_000, 3000)][round % 4];
        let steps: Vec<Step> = (0..50).map(|_| random_step()).collect();
        let mut first = [(); DATA].map(|()| random::<u32>(len));
        first[DATA - 1].fill(0);
        let (mut expected, mut expected_seen) = (first.clone(), Vec::new());
        steps.iter().for_each(|&step| run_in_order(step, &mut expected, &mut expected_seen));

        under_each_schedule(|schedule| {
            let [mut x, mut y, mut z, left, right, _] = first.clone();
            let (mut buffer, seen) = (gpu.upload(&[left, right].concat())?, Mutex::default());
            let (left, right) = buffer.slice_mut(..).split_at_mut(len);
            gpu.inner().tasks(schedule, |tasks| {
                let data: [_; DATA] = [
                    tasks.slice_mut("x", &mut x)?,
                    tasks.slice_mut("y", &mut y)?,
                    tasks.slice_mut("z", &mut z)?,
                    tasks.buffer_mut("left", left)?,
                    tasks.buffer_mut("right", right)?,
                    tasks.zeros("temporary", len)?,
                ];
                steps
                    .iter()
                    .try_for_each(|&(kind, at)| submit(tasks, kind, at.map(|at| data[at]), &seen))
            })?;
            let actual = [x, y, z, buffer.to_vec()?].concat();
            assert_same(
                &actual,
                &expected[..DATA - 1].concat(),
                format!("{schedule:?}: {steps:?}"),
            );
            assert!(seen.into_inner().unwrap() == expected_seen, "{schedule:?}: {steps:?}");
            Ok(())
        })?;
    }
    Ok(())
}

fn sixteen_threads_lose_no_increment(gpu: &Device) -> Outcome {
    let turns = if is_brief() { 5 } else { 100 };
    under_each_schedule(|schedule| {
        let mut count = [0];
        gpu.inner().tasks(schedule, |tasks| {
            let count = tasks.slice_mut("count", &mut count)?;
            let increment = |turn| match turn % 25 {
                0 => tasks.on_host("increment", count.update(), |count| {
                    count[0] += 1;
                    Ok(())
                }),
                _ => tasks.run("increment", plans::increment(count)).map(drop),
            };
            thread::scope(|scope| {
                let threads = [(); 16].map(|()| scope.spawn(|| (0..turns).try_for_each(increment)));
                threads.into_iter().try_for_each(|thread| thread.join().unwrap())
            })
        })?;
        assert_eq!(count, [16 * turns], "{schedule:?}");
        Ok(())
    })
}

fn results_and_kernels_are_tasks_too(gpu: &Device) -> Outcome {
    under_each_schedule(|schedule| {
        let (mut x, mut largest) = ([9u32; 4], [0u32]);
        let sum = gpu.inner().tasks(schedule, |tasks| {
            let (x, largest) =
                (tasks.slice_mut("x", &mut x)?, tasks.slice_mut("largest", &mut largest)?);
            // SAFETY: each thread writes its own element.
            tasks.run("number", unsafe { plans::number(Geometry::new(1, 4), x) })?;
            let six = tasks.run("sum", ops::wrapping_sum(x))?;
            tasks.run("from six", ops::prefix_sum_in_place(x).init(&six))?;
            tasks.run("max", ops::max(x).write_to(largest))?;
            tasks.wait()?;
            assert_eq!(six.get()?, 6);
            tasks.run("from twelve", ops::exclusive_prefix_sum_in_place(x).init(largest))?;
            tasks.run("sum", ops::sum(x))
        })?;
        assert_eq!((x, largest, sum.get()?), ([12, 18, 25, 34], [12], 89));
        Ok(())
    })
}

fn independent_tasks_take_different_streams(gpu: &Device) -> Outcome {
    let [a, b, a_again, b_again] = gpu.inner().tasks(Schedule::Streams, |tasks| {
        let (a, b) = (tasks.zeros::<u32>("a", 1)?, tasks.zeros::<u32>("b", 1)?);
        let stream_of = |data: DataMut<'_, u32>| {
            tasks.on_stream("", data.update(), |stream, _| Ok(stream.as_raw()))
        };
        Ok([stream_of(a)?, stream_of(b)?, stream_of(a)?, stream_of(b)?])
    })?;
    assert_ne!(a, b);
    assert_eq!((a, b), (a_again, b_again));
    Ok(())
}

fn a_host_task_holds_up_only_its_dependents(gpu: &Device) -> Outcome {
    let log = Mutex::new(Vec::new());
    let note = |name| {
        log.lock().unwrap().push(name);
        Ok(())
    };
    gpu.inner().tasks(Schedule::Streams, |tasks| {
        let (a, b) = (tasks.zeros::<u32>("a", 1)?, tasks.zeros::<u32>("b", 1)?);
        tasks.on_host("", a.update(), |_| note("host"))?;
        tasks.on_stream("", b.update(), |_, _| note("independent"))?;
        tasks.on_stream("", a.read(), |_, _| note("dependent"))
    })?;
    assert_eq!(log.into_inner().unwrap(), ["independent", "host", "dependent"]);
    Ok(())
}

fn the_graph_can_be_drawn(gpu: &Device) -> Outcome {
    let expected = r#"digraph tasks {
    0 [label="first", shape=box];
    1 [label="sum", shape=box];
    2 [label="a \"look\"", shape=ellipse];
    3 [label="again", shape=box];
    4 [label="scan", shape=box];
    0 -> 1 [label="x"];
    0 -> 2 [label="x"];
    1 -> 3 [label="x"];
    1 -> 4 [label=""];
    2 -> 3 [label="x"];
}
"#;
    under_each_schedule(|schedule| {
        let drawn = gpu.inner().tasks(schedule, |tasks| {
            assert_eq!(tasks.to_graphviz(), None);
            tasks.trace();
            let (x, y) = (tasks.zeros::<u32>("x", 2)?, tasks.zeros::<u32>("y", 2)?);
            tasks.run("first", plans::increment(x))?;
            let sum = tasks.run("sum", ops::wrapping_sum(x))?;
            tasks.on_host("a \"look\"", x.read(), |_| Ok(()))?;
            tasks.run("again", plans::increment(x))?;
            tasks.run("scan", ops::prefix_sum_in_place(y).init(&sum))?;
            Ok(tasks.to_graphviz())
        })?;
        assert_eq!(drawn.as_deref(), Some(expected));
        Ok(())
    })
}

/// Counts what this thread allocates and does not free, once the pools have filled.
fn memory_does_not_grow_with_the_tasks(gpu: &Device) -> Outcome {
    skip_if_brief("thousands of tasks")?;
    let count = repeats(gpu, 100_000, 4096);
    let mut x = [0];
    let grown = gpu.inner().tasks(Schedule::Streams, |tasks| {
        let x = tasks.slice_mut("x", &mut x)?;
        let chain =
            || (0..count).try_for_each(|_| tasks.run("increment", plans::increment(x)).map(drop));
        chain()?;
        let mut outcome = Ok(());
        let counted = allocation_counter::measure(|| outcome = chain());
        outcome.map(|()| counted.bytes_current)
    })?;
    assert_eq!(x, [2 * count as u32]);
    assert!(grown < 8 * count as i64, "{count} more tasks kept {grown} bytes");
    Ok(())
}
