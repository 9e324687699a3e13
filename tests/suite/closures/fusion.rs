//! Writing and reducing in one launch, in the conjugate-gradient method.

use warpfold_tests::prelude::*;

cases! {
    a_step_writes_and_reduces,
    the_method_converges_with_no_wait,
}

#[gpu]
pub(super) mod plans {
    /// `x += a * p; r -= a * q; r . r`, with `a = rr / pq`.
    pub(crate) fn step(
        rr: Val<f64>,
        pq: Val<f64>,
        p: In<f64>,
        q: In<f64>,
        x: InOut<f64>,
        r: InOut<f64>,
    ) -> impl Plan<Output = f64> {
        let a = rr.zip(pq).map(|(rr, pq)| rr / pq);
        let ((x, new_x), (r, new_r)) = (x.split(), r.split());
        zip!(x, r, p, q)
            .map(move |(x, r, p, q)| (x + a.get() * p, r - a.get() * q))
            .tee((new_x, new_r))
            .map(|(_, r)| r * r)
            .sum()
    }

    /// A row of the matrix with 4 on its diagonal and -1 beside it, times `p`.
    pub(crate) fn row_times(row: usize, p: &[f64]) -> f64 {
        let at = |column: usize| p.get(column).copied().unwrap_or(0.0);
        4.0 * p[row] - at(row.wrapping_sub(1)) - at(row + 1)
    }

    /// `q = A * p; p . q`
    pub(crate) fn multiply(p: In<f64>, q: Out<f64>) -> impl Plan<Output = f64> {
        let product = range(0..p.len()).map(move |row| row_times(row as usize, p.as_slice()));
        product.tee(q).zip(p).map(|(q, p)| p * q).sum()
    }

    /// `p = r + new / old * p`
    pub(crate) fn turn(
        new: Val<f64>,
        old: Val<f64>,
        r: In<f64>,
        p: InOut<f64>,
    ) -> impl Plan<Output = ()> {
        let (p, new_p) = p.split();
        r.zip(p).map(move |(r, p)| r + new.get() / old.get() * p).write(new_p)
    }
}

/// Small whole numbers and an `a` of 3/4 keep every result exact.
fn a_step_writes_and_reduces(gpu: &Device) -> Outcome {
    let rr = gpu.run(ops::sum(&gpu.upload(&[1.0f64, 2.0])?))?;
    let pq = gpu.run(ops::sum(&gpu.upload(&[1.0f64, 3.0])?))?;
    for len in sizes::lengths::<[f64; 2]>(gpu) {
        let vector = || Guarded::new(gpu, &f64::summable(len));
        let (p, q, mut x, mut r) = (vector()?, vector()?, vector()?, vector()?);
        let step = plans::step(&rr, &pq, p.slice(), q.slice(), x.slice_mut(), r.slice_mut());
        let norm = gpu.run(step)?.get()?;

        let new_r = r.iter().zip(q.iter()).map(|(r, q)| r - 0.75 * q);
        assert_eq!(norm, new_r.clone().map(|r| r * r).sum(), "of {len}");
        r.assert_holds(new_r);
        x.assert_holds(x.iter().zip(p.iter()).map(|(x, p)| x + 0.75 * p));
    }
    Ok(())
}

fn the_method_converges_with_no_wait(gpu: &Device) -> Outcome {
    let b = random::<f64>(repeats(gpu, 1_000_003, 3001));
    let (mut r, mut p) = (gpu.upload(&b)?, gpu.upload(&b)?);
    let (mut x, mut q) = (gpu.zeros(b.len())?, gpu.zeros(b.len())?);
    let mut rr = gpu.run(ops::sum(&gpu.upload(&Vec::from_iter(b.iter().map(|b| b * b)))?))?;
    for _ in 0..20 {
        let pq = gpu.run(plans::multiply(&p, &mut q))?;
        let next = gpu.run(plans::step(&rr, &pq, &p, &q, &mut x, &mut r))?;
        gpu.run(plans::turn(&next, &rr, &r, &mut p))?;
        rr = next;
    }
    let x = x.to_vec()?;
    for (row, b) in b.into_iter().enumerate() {
        let residual = b - plans::row_times(row, &x);
        assert!(residual.abs() < 1e-9, "row {row} is off by {residual}");
    }
    Ok(())
}
