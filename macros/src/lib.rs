//! The procedural macros of warpfold. Use them through the `warpfold` crate.

mod element;
#[cfg(any(feature = "cuda", test))]
mod invocation;
mod job;
mod kernel;
mod options;
#[cfg(feature = "cuda")]
mod ptx;
mod signature;
mod unit;

use proc_macro::TokenStream;
use quote::quote;

/// Turns a function that returns a plan into one that returns a job, and compiles it for the GPU.
///
/// ```
/// use warpfold::prelude::*;
///
/// #[gpu]
/// fn dot(a: In<f32>, b: In<f32>) -> impl Plan<Output = f32> {
///     a.zip(b).map(|(x, y)| x * y).sum()
/// }
///
/// let gpu = Device::simulated();
/// let x = gpu.upload(&[1.0f32, 3.0, 2.0])?;
/// assert_eq!(gpu.run(dot(&x, &x))?.get()?, 14.0);
/// # Ok::<(), warpfold::Error>(())
/// ```
///
/// A lone function sees only `core` and the prelude. On a module, the attribute carries the types,
/// constants and helpers in it too, and each public function that returns `impl Plan` is a job.
///
/// | Option | Meaning |
/// |---|---|
/// | `T = [i32, f32]` | the types, or constants, that a generic parameter is built for |
/// | `crates = [glam]` | the `no_std` dependencies that the code uses |
///
/// ```
/// use warpfold::prelude::*;
///
/// #[gpu(T = [i32, f32])]
/// mod bounds {
///     fn wider<T: PartialOrd>(a: [T; 2], b: [T; 2]) -> [T; 2] {
///         let ([a_low, a_high], [b_low, b_high]) = (a, b);
///         [if b_low < a_low { b_low } else { a_low }, if b_high > a_high { b_high } else { a_high }]
///     }
///
///     pub fn extent<T: Element + PartialOrd>(x: In<T>) -> impl Plan<Output = Option<[T; 2]>> {
///         x.map(|v| [v, v]).reduce(wider)
///     }
/// }
///
/// let gpu = Device::simulated();
/// let x = gpu.upload(&[4, -1, 7])?;
/// assert_eq!(gpu.run(bounds::extent(&x))?.get()?, Some([-1, 7]));
/// # Ok::<(), warpfold::Error>(())
/// ```
#[proc_macro_attribute]
pub fn gpu(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(options, item, false)
}

/// Turns a function that every thread runs into one that returns a job, and compiles it for the GPU.
///
/// Callers pass a `Geometry`, then the buffers and values. The launch provides each parameter of
/// type `Block`, `Place`, `Storage`, `Exchange`, `Shared` or `Workspace`. The call is `unsafe`: the
/// compiler cannot see that the threads do not race. The simulator can.
///
/// ```
/// use warpfold::prelude::*;
///
/// #[kernel]
/// fn block_sums(place: Place, block: Block, mut storage: Storage<u32>, x: In<u32>, sums: Global<u32>) {
///     let sum = block.reduce(&mut storage, x[place.thread_in_grid() as usize], |a, b| a + b);
///     if block.thread() == 0 {
///         sums.set(place.block_index(), sum);
///     }
/// }
///
/// let gpu = Device::simulated();
/// let (x, mut sums) = (gpu.upload(&[1, 2, 3, 4, 5, 6])?, gpu.zeros(2)?);
/// // SAFETY: each block writes its own sum.
/// gpu.run(unsafe { block_sums(Geometry::new(2, 3), &x, &mut sums) })?;
/// assert_eq!(sums.to_vec()?, [6, 15]);
/// # Ok::<(), warpfold::Error>(())
/// ```
///
/// It takes the options of [`macro@gpu`], and can stand in a `#[gpu]` module.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(options, item, true)
}

fn expand(options: TokenStream, item: TokenStream, is_kernel: bool) -> TokenStream {
    let item = proc_macro2::TokenStream::from(item);
    match unit::Unit::parse(options.into(), item.clone(), is_kernel) {
        Ok(unit) => unit.expand().into(),
        Err(error) => {
            let error = error.into_compile_error();
            // The item stays, so that editors go on working in it.
            quote!(#error #item).into()
        }
    }
}

/// Lets buffers hold a struct, which must be `#[repr(C)]`, `Copy`, and made of elements.
///
/// ```
/// use warpfold::prelude::*;
///
/// #[derive(Clone, Copy, Debug, PartialEq, Element)]
/// #[repr(C)]
/// struct Particle {
///     position: [f32; 3],
///     alive: bool,
/// }
///
/// let particles = [Particle { position: [1.0, 2.0, 3.0], alive: true }];
/// assert_eq!(Device::simulated().upload(&particles)?.to_vec()?, particles);
/// # Ok::<(), warpfold::Error>(())
/// ```
#[proc_macro_derive(Element)]
pub fn derive_element(item: TokenStream) -> TokenStream {
    syn::parse(item).and_then(element::derive).unwrap_or_else(syn::Error::into_compile_error).into()
}
