use warpfold::prelude::*;

#[gpu]
fn noisy(x: In<i32>) -> impl Plan<Output = ()> {
    let _text = "a string
        on two lines";
    x.for_each(|v| {
        println!("{v}"); // error: on the GPU, cannot find macro `println`
    })
}

fn main() {}
