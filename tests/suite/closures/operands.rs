//! Closures see only real items, in order, and each item once.

use warpfold_tests::prelude::*;

use super::{exclusive_prefixes, prefixes};

cases! {
    operands_keep_their_order,
    the_order_holds_across_every_edge,
    init_is_no_padding,
    operands_always_touch,
    operands_touch_across_many_tiles,
    no_identity_reaches_the_operator,
    an_empty_input_never_calls_the_operator,
    closures_run_once_for_each_item,
}

#[gpu]
mod plans {
    /// The map `x -> a * x + b`.
    pub(crate) type Affine = [u32; 2];

    pub(crate) fn then([a, b]: Affine, [c, d]: Affine) -> Affine {
        [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
    }

    pub(crate) fn compose(maps: In<Affine>) -> impl Plan<Output = Option<Affine>> {
        maps.reduce(then)
    }

    pub(crate) fn compose_after(init: Affine, maps: In<Affine>) -> impl Plan<Output = Affine> {
        maps.fold(init, then)
    }

    pub(crate) fn compose_each(init: Affine, maps: InOut<Affine>) -> impl Plan<Output = ()> {
        let (maps, out) = maps.split();
        maps.exclusive_scan(init, then).write(out)
    }

    pub(crate) fn add_evens(a: i32, b: i32) -> i32 {
        [a, b].into_iter().filter(|x| x % 2 == 0).sum()
    }

    pub(crate) fn scan_evens(x: In<i32>, out: Out<i32>) -> impl Plan<Output = ()> {
        x.scan(add_evens).write(out)
    }

    pub(crate) fn scan_evens_from(init: i32, x: In<i32>, out: Out<i32>) -> impl Plan<Output = ()> {
        x.scan(add_evens).init(init).write(out)
    }

    fn join(left: [u32; 2], right: [u32; 2]) -> [u32; 2] {
        assert!(left[0] < left[1] && left[1] == right[0] && right[0] < right[1]);
        [left[0], right[1]]
    }

    pub(crate) fn join_all(spans: In<[u32; 2]>) -> impl Plan<Output = Option<[u32; 2]>> {
        spans.reduce(join)
    }

    pub(crate) fn join_each(spans: In<[u32; 2]>, out: Out<[u32; 2]>) -> impl Plan<Output = ()> {
        spans.scan(join).write(out)
    }

    /// Neither `Copy` nor `Clone`, and so neither is a closure that owns it.
    struct Only(i32);

    impl Only {
        fn combine(&self, a: i32, b: i32) -> i32 {
            assert!(a == self.0 && b == self.0);
            a
        }
    }

    pub(crate) fn reduce_only(value: i32, x: In<i32>) -> impl Plan<Output = Option<i32>> {
        let only = Only(value);
        x.reduce(move |a, b| only.combine(a, b))
    }

    pub(crate) fn always_panic(x: In<i32>) -> impl Plan<Output = Option<i32>> {
        x.reduce(|_, _| panic!())
    }

    fn visit(at: u32, visits: Atomics<u32>) -> u32 {
        visits.fetch_add(at as usize, 1);
        at
    }

    pub(crate) fn visit_in_reduce(x: In<u32>, visits: Atomics<u32>) -> impl Plan<Output = u32> {
        x.map(move |at| visit(at, visits)).fold(0, u32::max)
    }

    pub(crate) fn visit_in_filter(x: In<u32>, visits: Atomics<u32>) -> impl Plan<Output = u64> {
        x.filter(move |&at| visit(at, visits) > 5).count()
    }

    /// Visits each item on the way in, and again on the way out.
    pub(crate) fn visit_in_scan(x: In<u32>, visits: Atomics<u32>) -> impl Plan<Output = ()> {
        let scan = x.map(move |at| visit(at, visits)).scan(u32::max);
        scan.map(move |at| _ = visit(at, visits)).write(warpfold::kernels::iter::Discard)
    }

    pub(crate) fn visit_in_update(x: InOut<u32>, visits: Atomics<u32>) -> impl Plan<Output = ()> {
        x.update(move |at| visit(at, visits))
    }

    pub(crate) fn visit_each(x: In<u32>, visits: Atomics<u32>) -> impl Plan<Output = ()> {
        x.for_each(move |at| _ = visit(at, visits))
    }
}

/// An even factor would erase the maps before it.
fn invertible_map() -> plans::Affine {
    [fastrand::u32(..) | 1, fastrand::u32(..)]
}

fn operands_keep_their_order(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<plans::Affine>(gpu) {
        let (init, maps) = (invertible_map(), Vec::from_iter((0..len).map(|_| invertible_map())));
        let mut x = Guarded::new(gpu, &maps)?;
        let composed = gpu.run(plans::compose(x.slice()))?.get()?;
        assert_eq!(composed, x.iter().reduce(plans::then), "of {len}");
        let composed = gpu.run(plans::compose_after(init, x.slice()))?.get()?;
        assert_eq!(composed, x.iter().fold(init, plans::then), "of {len}");
        gpu.run(plans::compose_each(init, x.slice_mut()))?;
        x.assert_holds(exclusive_prefixes(init, x.iter(), plans::then));
    }
    Ok(())
}

fn the_order_holds_across_every_edge(gpu: &Device) -> Outcome {
    for maps in sizes::placements(&[[2, 1], [3, 0], [1, 5]], [1, 0]) {
        assert_eq!(
            gpu.run(plans::compose(Guarded::new(gpu, &maps)?.slice()))?.get()?,
            Some([6, 8])
        );
    }
    Ok(())
}

fn init_is_no_padding(gpu: &Device) -> Outcome {
    let scan = |init, items: &[i32]| -> Outcome<Guarded<i32>> {
        let (x, mut out) = (Guarded::new(gpu, items)?, Guarded::random(gpu, items.len())?);
        gpu.run(match init {
            Some(init) => plans::scan_evens_from(init, x.slice(), out.slice_mut()),
            None => plans::scan_evens(x.slice(), out.slice_mut()),
        })?;
        Ok(out)
    };
    let items = [1, 2, 3, 4, 5, 6];
    scan(Some(0), &items)?.assert_holds([0, 2, 2, 6, 6, 12]);
    scan(Some(10), &items)?.assert_holds([10, 12, 12, 16, 16, 22]);
    scan(None, &items)?.assert_holds([1, 2, 2, 6, 6, 12]);
    for (items, init) in sizes::placements(&items, 7).zip([Some(10), None].into_iter().cycle()) {
        scan(init, &items)?.assert_holds(prefixes(init, items.into_iter(), plans::add_evens));
    }
    Ok(())
}

/// Each job finds the partial results of the one before in its scratch.
fn operands_always_touch(gpu: &Device) -> Outcome {
    let mut lengths = sizes::lengths::<[u32; 2]>(gpu);
    lengths.push(35 * sizes::tile::<[u32; 2]>() + 1);
    fastrand::shuffle(&mut lengths);
    check_spans(gpu, lengths)
}

/// A look-back takes other ways up to 128 tiles, and past 1,024.
fn operands_touch_across_many_tiles(gpu: &Device) -> Outcome {
    skip_if_brief("millions of items")?;
    let tiles = repeats(gpu, 3400, 1350);
    check_spans(gpu, vec![127 * 1024 + 5, tiles * 4096 + 5])
}

fn check_spans(gpu: &Device, lengths: Vec<usize>) -> Outcome {
    for len in lengths {
        let ends = 1..=len as u32;
        let spans = Guarded::new(gpu, &Vec::from_iter(ends.clone().map(|end| [end - 1, end])))?;
        let whole = gpu.run(plans::join_all(spans.slice()))?.get()?;
        assert_eq!(whole, (len > 0).then_some([0, len as u32]));
        let mut out = Guarded::random(gpu, len)?;
        gpu.run(plans::join_each(spans.slice(), out.slice_mut()))?;
        out.assert_holds(ends.map(|end| [0, end]));
    }
    Ok(())
}

fn no_identity_reaches_the_operator(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<i32>(gpu).into_iter().chain([1000]) {
        let x = Guarded::new(gpu, &vec![42; len])?;
        assert_eq!(gpu.run(plans::reduce_only(42, x.slice()))?.get()?, (len > 0).then_some(42));
    }
    Ok(())
}

fn an_empty_input_never_calls_the_operator(gpu: &Device) -> Outcome {
    let x = gpu.upload(&[5, 6])?;
    assert_eq!(gpu.run(plans::always_panic(x.slice(..0)))?.get()?, None);
    assert_eq!(gpu.run(plans::always_panic(x.slice(..1)))?.get()?, Some(5));
    assert_fails!(gpu.run(plans::always_panic(&x))?.get(), Error::Panic { .. });
    Ok(())
}

fn closures_run_once_for_each_item(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<u64>(gpu) {
        let mut x = Guarded::new(gpu, &Vec::from_iter(0..len as u32))?;
        let mut visits = Guarded::new(gpu, &vec![0; len])?;
        gpu.run(plans::visit_in_reduce(x.slice(), visits.slice_mut()))?;
        visits.assert_holds(vec![1; len]);
        gpu.run(plans::visit_in_filter(x.slice(), visits.slice_mut()))?;
        visits.assert_holds(vec![2; len]);
        gpu.run(plans::visit_in_scan(x.slice(), visits.slice_mut()))?;
        visits.assert_holds(vec![4; len]);
        gpu.run(plans::visit_in_update(x.slice_mut(), visits.slice_mut()))?;
        visits.assert_holds(vec![5; len]);
        gpu.run(plans::visit_each(x.slice(), visits.slice_mut()))?;
        visits.assert_holds(vec![6; len]);
    }
    Ok(())
}
