//! `stead backup`.

use std::path::PathBuf;

use indicatif::HumanBytes;

use super::output::{self, clean};
use crate::api::Client;
use crate::error::{Context, Error, Result};
use crate::home::Home;
use crate::upkeep::Job;

#[derive(clap::Args)]
pub struct Args {
    /// The archive to write, a gzipped tar. It holds your secrets
    file: PathBuf,
}

pub async fn run(home: &Home, args: Args) -> Result<()> {
    if !home.path().is_dir() {
        let error = Error::usage(format!("there is no home at {}", home.path().display()));
        return Err(error.hint("name it with --home"));
    }
    let file = std::path::absolute(&args.file).context("cannot use that file")?;
    output::busy("Backing up", Client::new(home).upkeep(&Job::Backup(file.clone()))).await?;
    let size = HumanBytes(file.metadata().context("the backup has gone")?.len());
    let name = args.file.to_string_lossy();
    output::note(format_args!("Wrote {} ({size}). It holds your secrets.", clean(&name)));
    Ok(())
}
