//! Writes the CRDs into the folder that is its argument. `make generate` runs it.

use std::{error::Error, fs, path::PathBuf};

use kube::ResourceExt;

fn main() -> Result<(), Box<dyn Error>> {
    let dir = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: generate DIR")?);
    fs::create_dir_all(&dir)?;
    for crd in ax_crds::definitions() {
        let yaml = serde_yaml::to_string(&crd)?;
        fs::write(
            dir.join(crd.name_any() + ".yaml"),
            format!("# Generated from crds/src by `make generate`.\n{yaml}"),
        )?;
    }
    Ok(())
}
