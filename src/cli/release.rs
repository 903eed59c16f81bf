//! `stead release`.

use super::output::{self, clean};
use crate::api::{Act, Client, Deed};
use crate::error::Result;
use crate::home::Home;
use crate::inspect::Status;

#[derive(clap::Args)]
pub struct Args {
    /// End the held work instead: decline its messages, and cancel its sends, wakes and children
    #[arg(long)]
    drop: bool,
}

pub async fn run(home: &Home, bot: Option<&str>, Args { drop }: Args) -> Result<()> {
    let mut client = Client::new(home);
    let mut bots = client.ask(Status { bot: bot.map(str::to_owned) }).await?.bots;
    bots.retain(|bot| bot.held > 0);
    if bots.is_empty() {
        output::note("Nothing is held.");
    }
    for bot in bots {
        client.act(&Act::new(&bot.name, None, Deed::Release { drop })?).await?;
        let done = if drop { "dropped" } else { "released" };
        output::note(format_args!("{}: {} {done}.", clean(&bot.name), bot.held));
    }
    Ok(())
}
