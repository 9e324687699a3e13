//! The commands that are a few calls of cargo.

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use crate::cargo::{Cargo, Devices};
use crate::{peer, shell, tools};

const NO_DRIVER: &str = "this needs an NVIDIA GPU and its driver (libcuda.so.1); for a GPU on \
                         another machine, use `cargo xtask pack`";

pub(crate) fn demo(example: &str, device: Option<u32>) -> Result<()> {
    if example == "torch" {
        return torch(device);
    }
    let cargo = Cargo::new(available_devices(device.is_some())?)?;
    let run = cargo.command("run", &["warpfold"]).args(["--release", "--example", example]);
    Ok(run.envs(device_variable(device)).run()?)
}

/// This example is a library, which Python loads.
fn torch(device: Option<u32>) -> Result<()> {
    ensure!(tools::has_driver(), NO_DRIVER);
    let (sh, cargo) = (shell()?, Cargo::new(Devices::Gpu)?);
    let built = cargo.programs(&["warpfold"], &["--example=torch", "--features=dlpack"])?;
    let library = &built.last().context("cargo built no library")?.path;
    let python = cmd!(sh, "python3 host/examples/torch/main.py {library}");
    Ok(python.envs(device.map(|ordinal| ("CUDA_VISIBLE_DEVICES", ordinal.to_string()))).run()?)
}

pub(crate) fn test(gpu: bool, device: Option<u32>) -> Result<()> {
    let needs_gpu = gpu || device.is_some();
    let cargo = Cargo::new(available_devices(needs_gpu)?)?;
    let test = cargo.command("test", &[]).arg("--no-fail-fast").envs(device_variable(device));
    Ok(test.envs(needs_gpu.then_some(("WARPFOLD_REQUIRE_GPU", "1"))).run()?)
}

pub(crate) fn sanitize(arguments: &[String]) -> Result<()> {
    ensure!(tools::has_driver(), NO_DRIVER);
    let cargo = Cargo::new(Devices::Gpu)?;
    let test = cargo.command("test", &["warpfold-tests"]).args(["--release", "--test=suite"]);
    Ok(test.args(["--", "--sanitize"]).args(arguments).run()?)
}

pub(crate) fn bench(arguments: &[String]) -> Result<()> {
    ensure!(tools::has_driver(), NO_DRIVER);
    let cargo = Cargo::new(Devices::Gpu)?;
    let run = cargo.command("run", &["warpfold-bench"]).args(["--release", "--bin=bench", "--"]);
    let run = run.args(arguments);
    if arguments.iter().any(|argument| argument.trim_start_matches("--mode=") == "tasks") {
        run.env("WARPFOLD_STF", peer::stf_chain()?).run()?;
    } else {
        let [library, _] = peer::build()?;
        run.env("WARPFOLD_PEER", library).run()?;
    }
    Ok(cargo.command("run", &["warpfold-bench"]).args(["--release", "--bin=report"]).run()?)
}

pub(crate) fn report() -> Result<()> {
    let cargo = Cargo::without_tools(Devices::Simulator)?;
    Ok(cargo.command("run", &["warpfold-bench"]).arg("--bin=report").run()?)
}

pub(crate) fn lint() -> Result<()> {
    let sh = shell()?;
    cmd!(sh, "cargo fmt --all --check").run()?;
    for devices in [Devices::Simulator, Devices::Both] {
        Cargo::without_tools(devices)?
            .command("clippy", &[])
            .args(["--all-targets", "--", "-Dwarnings"])
            .run()?;
    }
    // The features are those of docs.rs, which has no CUDA either.
    Cargo::without_tools(Devices::Both)?
        .command("doc", &[])
        .args(["--lib", "--no-deps"])
        .env("RUSTDOCFLAGS", "-Dwarnings")
        .run()?;

    sh.set_var("RUSTC_BOOTSTRAP", "1");
    // The only way to point `-Zbuild-std` at sources outside the sysroot.
    sh.set_var("__CARGO_TESTS_ONLY_SRC_ROOT", tools::rust_src()?);
    for architecture in ["sm_75", "sm_90"] {
        cmd!(sh, "cargo clippy --package warpfold-kernels --target nvptx64-nvidia-cuda")
            // The variables above would make Cargo rebuild what the host has built in `target`.
            .args(["--target-dir=target/gpu-lint", "-Zbuild-std=core", "--", "-Dwarnings"])
            .env("RUSTFLAGS", format!("-Ctarget-cpu={architecture}"))
            .run()?;
    }
    Ok(())
}

/// What to build for: a program with the `cuda` feature cannot start without a driver.
fn available_devices(needs_gpu: bool) -> Result<Devices> {
    if tools::has_driver() {
        return Ok(Devices::Both);
    }
    ensure!(!needs_gpu, NO_DRIVER);
    eprintln!("No NVIDIA driver here: building for the simulator only.");
    Ok(Devices::Simulator)
}

fn device_variable(device: Option<u32>) -> Option<(&'static str, String)> {
    device.map(|ordinal| ("WARPFOLD_DEVICE", ordinal.to_string()))
}
