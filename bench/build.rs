//! Cuts the `#[gpu]` module out of each example that is timed, so that the two cannot drift apart.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    for example in ["query.rs", "particles.rs"] {
        let path = format!("../host/examples/{example}");
        println!("cargo::rerun-if-changed={path}");
        let text = fs::read_to_string(&path)?;
        let module = text.split_once("\n#[gpu]\n").and_then(|(_, rest)| rest.split_once("\n}\n"));
        let (module, _) = module.ok_or(format!("{path} has no `#[gpu]` module"))?;
        fs::write(
            Path::new(&env::var("OUT_DIR")?).join(example),
            format!("#[gpu]\n{module}\n}}\n"),
        )?;
    }
    Ok(())
}
