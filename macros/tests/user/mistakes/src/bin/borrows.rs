use warpfold::prelude::*;

#[gpu]
fn negate(x: In<i32>, out: Out<i32>) -> impl Plan<Output = ()> {
    x.map(|v| -v).write(out)
}

fn main() -> warpfold::Result<()> {
    let gpu = Device::simulated();
    let (mut x, mut y) = (gpu.zeros::<i32>(4)?, gpu.zeros::<i32>(4)?);
    gpu.run(negate(&x, &mut x))?; // error: cannot borrow `x` as mutable

    let job = negate(&x, &mut y);
    drop(x); // error: cannot move out of `x`
    gpu.run(job)?;
    Ok(())
}
