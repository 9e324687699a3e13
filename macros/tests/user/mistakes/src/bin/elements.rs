use warpfold::prelude::*;

#[derive(Clone, Copy, Element)]
struct NoLayout(u8, u32); // error: needs `#[repr(C)]`

#[derive(Clone, Copy, Element)]
#[repr(C)]
enum Choice { Yes, No } // error: only a struct

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Borrowed {
    count: u32,
    name: &'static str, // error: is not plain data
}

fn main() {
    let _ = Device::simulated().upload(&[&1u8]); // error: is not plain data
}
