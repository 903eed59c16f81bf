//! `stead restore`.

use std::path::PathBuf;

use super::output::{self, clean};
use crate::api::Client;
use crate::error::Result;
use crate::home::Home;
use crate::inspect::Status;
use crate::upkeep::restore;

#[derive(clap::Args)]
pub struct Args {
    /// An archive that `stead backup` wrote
    file: PathBuf,
}

pub async fn run(home: &Home, args: Args) -> Result<()> {
    for problem in output::busy("Restoring", restore(home, &args.file)).await? {
        output::note(clean(&problem));
    }
    let bots = Client::new(home).ask(Status { bot: None }).await?.bots;
    output::note(
        "Restored. Make sure that the original no longer runs, then start with `stead run`.",
    );
    let held: usize = bots.iter().map(|bot| bot.held).sum();
    if held > 0 {
        output::note(format_args!(
            "Open work is held ({held}), as the original may have done it. See it with `stead \
             owed`, then use `stead release` or `stead release --drop`."
        ));
    }
    Ok(())
}
