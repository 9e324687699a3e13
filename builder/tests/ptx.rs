//! Builds small kernels and reads their PTX.

use std::path::Path;
use std::process::ExitCode;
use std::thread;

use libtest_mimic::{Arguments, Completion, Trial};
use warpfold_builder::{Arch, Builder, Checks, Error, Result};

fn main() -> ExitCode {
    let tests: [(&str, fn()); _] = [
        ("each_architecture_gets_its_own_module", each_architecture_gets_its_own_module),
        ("float_remainders_are_calls", float_remainders_are_calls),
        ("wide_casts_and_comparisons_link", wide_casts_and_comparisons_link),
        ("panics_use_no_stack_and_no_trap", panics_use_no_stack_and_no_trap),
        ("checks_follow_the_settings", checks_follow_the_settings),
        ("undefined_symbols_are_named", undefined_symbols_are_named),
        ("errors_point_into_the_source", errors_point_into_the_source),
        ("outside_inputs_are_refused", outside_inputs_are_refused),
        ("parallel_builds_agree", parallel_builds_agree),
        ("missing_rust_src_says_what_to_do", missing_rust_src_says_what_to_do),
    ];
    let trial = |(name, test): (&str, fn())| {
        Trial::ignorable_test(name, move || {
            if let Err(error @ Error::MissingRustSrc(_)) = builder().build("", Arch::Sm75) {
                return Ok(Completion::ignored_with(error));
            }
            test();
            Ok(Completion::Completed)
        })
    };
    libtest_mimic::run(&Arguments::from_args(), tests.map(trial).into()).exit_code()
}

/// Shares the cache of `cargo xtask build-ptx`.
fn builder() -> Builder {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("warpfold");
    Builder::new(cache, env!("CARGO_MANIFEST_DIR"))
}

/// A kernel that stores the value of `expression`, in which `a` and `b` have the type `input`.
fn kernel(input: &str, expression: &str) -> String {
    format!(
        r#"#[unsafe(no_mangle)]
        unsafe extern "ptx-kernel" fn kernel(input: *const [{input}; 2], output: *mut u8) {{
            let [a, b] = unsafe {{ &*input }}.clone();
            let value = {expression};
            unsafe {{ *output.cast() = value }}
        }}"#
    )
}

fn build(input: &str, expression: &str) -> Result<String> {
    builder().build(&kernel(input, expression), Arch::Sm75)
}

fn each_architecture_gets_its_own_module() {
    let source = kernel("u32", r#"if cfg!(target_feature = "sm_90") { a / b } else { a % b }"#);
    let [baseline, tuned] = Arch::ALL.map(|arch| builder().build(&source, arch).unwrap());
    assert!(baseline.contains(".version 6.3\n.target sm_75") && baseline.contains("rem.u32"));
    assert!(tuned.contains(".version 8.0\n.target sm_90") && tuned.contains("div.u32"));
}

fn float_remainders_are_calls() {
    for (input, routine) in [("f32", "warpfold_rem_float"), ("f64", "warpfold_rem_double")] {
        // The last `%` is in num-traits.
        let euclid = "warpfold_kernels::prelude::FloatMath::rem_euclid(b, a)";
        let ptx = build(input, &format!("[a % b, b % 2.0, {euclid}]")).unwrap();
        assert_eq!(ptx.matches(&format!("{routine}, (")).count(), 3, "{ptx}");
        assert!(!ptx.contains("cvt.rzi.f"), "a truncated quotient is left:\n{ptx}");
    }
}

fn wide_casts_and_comparisons_link() {
    let expression = "(
        [a as f32, a as u128 as f32], [a as f64, a as u128 as f64], a / b, a % b,
        [f64::from_bits(b as u64) as i128, f32::from_bits(b as u32) as i128],
        [f64::from_bits(b as u64) as u128, f32::from_bits(b as u32) as u128],
        a.to_le_bytes()[..b as usize].cmp(&b.to_le_bytes()),
    )";
    let ptx = build("i128", expression).unwrap();
    for routine in ["s128_to_float", "u128_to_double", "float_to_u128", "double_to_s128", "compare"]
    {
        assert!(ptx.contains(&format!("warpfold_{routine}, (")), "no call of {routine}:\n{ptx}");
    }
    assert!(!ptx.contains("warpfold_rem"), "an unused routine is left:\n{ptx}");
}

fn panics_use_no_stack_and_no_trap() {
    let expression = r#"{
        assert_ne!(a, b * 3, "{a} is three times {b:?}");
        if a > 500 { panic!("{a} is large") }
        let table = unsafe { core::slice::from_raw_parts(input.cast::<i32>(), a as usize) };
        table[b as usize] + table[3..b as usize][0] + i32::from(u8::try_from(a).unwrap())
            + a.checked_mul(b).expect("too large") / b + (a as f32).clamp(b as f32, 9.0) as i32
    }"#;
    let mut builder = builder();
    builder.checks = Checks { overflow: true, debug_assertions: true };
    let ptx = builder.build(&kernel("i32", expression), Arch::Sm90).unwrap();
    assert!(ptx.contains("panic") && !ptx.contains(".local") && !ptx.contains("trap;"), "{ptx}");
}

fn checks_follow_the_settings() {
    let can_panic = |expression, overflow, debug_assertions| {
        let mut builder = builder();
        builder.checks = Checks { overflow, debug_assertions };
        builder.build(&kernel("i32", expression), Arch::Sm75).unwrap().contains("panic")
    };
    assert!(can_panic("a + b", true, false) && !can_panic("a + b", false, true));
    let assertion = "debug_assert!(a < b)";
    assert!(can_panic(assertion, false, true) && !can_panic(assertion, true, false));
}

fn undefined_symbols_are_named() {
    let expression = r#"{
        unsafe extern "C" { safe fn elsewhere(x: u8) -> u8; safe static TABLE: [u8; 4]; }
        elsewhere(a) + TABLE[1]
    }"#;
    let Err(Error::UnresolvedSymbols(symbols)) = build("u8", expression) else {
        panic!("it built")
    };
    assert_eq!(symbols, ["elsewhere", "TABLE"]);
}

fn errors_point_into_the_source() {
    let Err(Error::Source(errors)) = build("u8", "a + unknown") else { panic!("it built") };
    assert_eq!(errors.len(), 1);
    assert_eq!(errors[0].offset, kernel("u8", "a + unknown").find("unknown"));
}

fn outside_inputs_are_refused() {
    let file = format!("include_str!({:?}).len()", env!("CARGO_MANIFEST_PATH"));
    for expression in [&file, r#"option_env!("SETTING").is_some()"#] {
        assert!(matches!(build("u8", expression), Err(Error::OutsideInput(_))), "{expression}");
    }
}

fn parallel_builds_agree() {
    // The number is new on each run, so that the threads race to fill the same entry.
    let expression = format!("a ^ {}", fastrand::u64(..));
    let modules = thread::scope(|scope| {
        [(); 8]
            .map(|()| scope.spawn(|| build("u64", &expression)))
            .map(|b| b.join().unwrap().unwrap())
    });
    assert!(modules.iter().all(|ptx| ptx.contains("xor.b64") && *ptx == modules[0]));
}

fn missing_rust_src_says_what_to_do() {
    let mut builder = builder();
    builder.cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("without-rust-src");
    builder.rust_src = Some(builder.cache.join("nowhere"));
    let error = builder.build("", Arch::Sm75).unwrap_err().to_string();
    assert!(error.contains("rustup component add rust-src"), "{error}");
}
