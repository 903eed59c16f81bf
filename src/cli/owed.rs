//! `stead owed`, and `stead retry` for the inputs that it lists as set aside.

use stead_events::{Seq, Time, roughly};

use super::{Listing, output};
use crate::api::{Act, Client, Deed};
use crate::error::Result;
use crate::home::Home;
use crate::inspect::{OwedRow, Owing, Show};

pub async fn run(home: &Home, bot: Option<&str>, args: Listing) -> Result<()> {
    let rows = Client::new(home).ask(Owing { bot: bot.map(str::to_owned) }).await?;
    if args.json {
        return rows.iter().try_for_each(output::json);
    }
    if rows.is_empty() {
        output::note("Nothing is owed.");
        return Ok(());
    }
    let row = |owed: OwedRow| {
        let seq = owed.seq.map(|seq| seq.to_string()).unwrap_or_default();
        let age = owed.since.map(|since| roughly(Time::now().since(since))).unwrap_or_default();
        let problem = owed.problem.map(|problem| format!(": {problem}")).unwrap_or_default();
        [seq, owed.bot, age, owed.what, owed.waits_for + &problem]
    };
    output::table(["SEQ", "BOT", "AGE", "WHAT", "WAITS FOR"], rows.into_iter().map(row))
}

#[derive(clap::Args)]
pub struct RetryArgs {
    /// As `stead owed` lists it
    seq: u64,
}

pub async fn retry(home: &Home, bot: Option<&str>, args: RetryArgs) -> Result<()> {
    let (mut client, seq) = (Client::new(home), Seq(args.seq));
    let owner = client.ask(Show(seq)).await?.bot;
    client.act(&Act::new(bot.unwrap_or(&owner), None, Deed::Retry(seq))?).await?;
    output::note(format_args!("{owner} will try it again."));
    Ok(())
}
