//! Installs warpfold as a user would, and builds the README's example on it.

mod project;
mod route;

use anyhow::{Context, Result, ensure};
use warpfold_kernels::SOURCE_HASH;
use xshell::cmd;

use self::project::{Project, Tools};
use self::route::Route;
use crate::build_ptx::bundle::check_hash;
use crate::{root, shell, tools};

const SIMULATOR: &str = r#"default-features = false, features = ["sim"]"#;

const PRINT_HASH: &str = r#"fn main() { print!("{}", warpfold::kernels::SOURCE_HASH) }"#;

const BUILT_IN: &str = "fn main() -> warpfold::Result<()> {
    let gpu = warpfold::Device::new(0)?;
    assert_eq!(gpu.run(warpfold::ops::sum(&gpu.upload(&[1u8, 2, 3])?))?.get()?, 6);
    Ok(())
}";

/// Leaves each route's GPU program in `target/install`.
pub(crate) fn check() -> Result<()> {
    check_hash(&root().join("host/ptx"))?;
    let sh = shell()?;
    let on_simulator = snippets("README.md")?.into_iter().next().context("it has no example")?;
    let on_gpu = on_simulator.replace("Device::simulated()", "Device::new(0)?");
    ensure!(on_gpu != on_simulator, "the README's example opens no simulator");

    let (git, crates) = (Route::git()?, Route::crates()?);
    for route in [&git, &crates] {
        println!("From {}, for the simulator", route.name);
        let project = Project::new(route, SIMULATOR, "")?;
        let example = project.build(&on_simulator, Tools::None)?;
        cmd!(sh, "{example}").run()?;
        let print_hash = project.build(PRINT_HASH, Tools::None)?;
        let hash = cmd!(sh, "{print_hash}").read()?;
        ensure!(hash == SOURCE_HASH, "the installed kernels would refuse the installed bundle");

        println!("From {}, for a GPU", route.name);
        let project = Project::new(route, "default-features = true", "")?;
        for (source, tools) in [(BUILT_IN, Tools::Libcuda), (&on_gpu, Tools::LibcudaAndRustSrc)] {
            let program = project.build(source, tools)?;
            if tools::has_driver() {
                cmd!(sh, "{program}").run()?;
            }
            if source == on_gpu {
                sh.copy_file(program, format!("target/install/readme-{}", route.name))?;
            }
        }
    }

    println!("With cudarc and DLPack");
    let cudarc = r#"cudarc = { version = "0.19", default-features = false }"#;
    let project = Project::new(&crates, r#"features = ["cudarc", "dlpack"]"#, cudarc)?;
    for snippet in snippets("docs/interop.md")? {
        project.build(&snippet, Tools::Libcuda)?;
    }

    println!("Both routes work. The README's GPU programs are target/install/readme-*.");
    if !tools::has_driver() {
        println!("They were built and not run: there is no NVIDIA driver here.");
    }
    Ok(())
}

/// The blocks of Rust on a page.
fn snippets(page: &str) -> Result<Vec<String>> {
    let text = shell()?.read_file(page)?;
    let blocks = text.split("```").filter(|block| block.starts_with("rust"));
    Ok(blocks.filter_map(|block| Some(block.split_once('\n')?.1.to_owned())).collect())
}
