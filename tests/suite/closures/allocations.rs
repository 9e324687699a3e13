//! What a warm job costs the host.

use warpfold_tests::prelude::*;

use super::fusion::plans;

cases! {
    a_warm_job_allocates_nothing,
}

/// Counts this thread's allocations only, so other tests can run beside it.
fn a_warm_job_allocates_nothing(gpu: &Device) -> Outcome {
    if gpu.is_simulated() {
        return Err(Stop::Skipped("the simulator allocates for each launch".into()));
    }
    skip_if_brief("10,000 jobs")?;
    for len in [1, 1 << 20] {
        let p = gpu.upload(&random::<f64>(len))?;
        let (mut q, mut x, mut r) = (gpu.zeros(len)?, gpu.zeros(len)?, gpu.zeros(len)?);
        let mut round = |_| -> warpfold::Result<()> {
            let pq = gpu.run(plans::multiply(&p, &mut q))?;
            let rr = gpu.run(plans::step(1.0, &pq, &p, &q, &mut x, &mut r))?;
            gpu.run(plans::turn(&rr, &pq, &r, &mut q))?;
            gpu.run(ops::prefix_sum_in_place(&mut q))?;
            gpu.run(ops::argmax(&q))?.get().map(drop)
        };
        (0..500).try_for_each(&mut round)?;
        let mut outcome = Ok(());
        let counted = allocation_counter::measure(|| outcome = (0..500).try_for_each(round));
        outcome?;
        assert_eq!(counted.count_total, 0, "allocations in 2,500 jobs of {len} items");
    }
    Ok(())
}
