//! `stead children`.

use stead_events::{ChildId, Time, roughly};

use super::output;
use crate::api::{Act, Client, Deed};
use crate::config;
use crate::error::Result;
use crate::home::Home;
use crate::inspect::{ChildRow, Children};

#[derive(clap::Args)]
pub struct Args {
    /// Stop this child. It reports nothing and does nothing more
    #[arg(long, value_name = "ID", conflicts_with = "stop_all")]
    stop: Option<ChildId>,
    /// Stop all of the bot's children
    #[arg(long)]
    stop_all: bool,
    /// Print JSON, one child a line
    #[arg(long)]
    json: bool,
}

pub async fn run(home: &Home, bot: Option<&str>, args: Args) -> Result<()> {
    let mut client = Client::new(home);
    let mut bot = bot.map(str::to_owned);
    if args.stop.is_some() || args.stop_all {
        let chosen = bot.insert(config::pick(home, bot.as_deref())?);
        if client.act(&Act::new(chosen, None, Deed::StopChildren(args.stop))?).await?.is_none() {
            output::note(format_args!("{chosen} is down. The stop counts as soon as it is up."));
        }
    }
    let mut rows = client.ask(Children { bot }).await?;
    rows.retain(|row| args.stop.is_none_or(|id| row.id == id.to_string()));
    if args.json {
        return rows.iter().try_for_each(output::json);
    }
    if rows.is_empty() {
        output::note("There are no children.");
        return Ok(());
    }
    let row = |child: ChildRow| {
        let span = roughly(Time::now().since(child.since));
        [child.id, child.bot, child.state, span, child.thinking.to_string(), child.title]
    };
    output::table(["ID", "BOT", "STATE", "FOR", "THINKING", "BRIEF"], rows.into_iter().map(row))
}
