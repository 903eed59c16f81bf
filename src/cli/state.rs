//! `stead state`.

use stead_events::Seq;

use super::output::{self, BOLD};
use crate::api::Client;
use crate::error::Result;
use crate::home::Home;
use crate::inspect::StateAt;

#[derive(clap::Args)]
pub struct Args {
    /// As it was just after this event
    #[arg(long, value_name = "SEQ")]
    at: Option<u64>,
    /// Print JSON, one bot a line
    #[arg(long)]
    json: bool,
}

pub async fn run(home: &Home, bot: Option<&str>, args: Args) -> Result<()> {
    let query = StateAt { bot: bot.map(str::to_owned), at: args.at.map(Seq) };
    for row in Client::new(home).ask(query).await? {
        if args.json {
            output::json(&row)?;
            continue;
        }
        let child = row.child.map(|child| format!("/{child}")).unwrap_or_default();
        output::line(format_args!("{BOLD}{}{child}{BOLD:#} at event {}", row.bot, row.seq))?;
        output::tree(&row.state)?;
    }
    Ok(())
}
