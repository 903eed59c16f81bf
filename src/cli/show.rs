//! `stead show`.

use stead_events::{Event, Seq, Zone};

use super::output::{self, ACCENT, BOLD};
use crate::api::Client;
use crate::error::Result;
use crate::home::Home;
use crate::inspect::Show;

#[derive(clap::Args)]
pub struct Args {
    /// The event's number, as `stead log` lists it
    seq: u64,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(home: &Home, args: Args) -> Result<()> {
    let mut client = Client::new(home);
    let row = client.ask(Show(Seq(args.seq))).await?;
    if args.json {
        return output::json(&row.to_json());
    }
    let cause = match row.cause {
        None => "none: it came from outside".to_owned(),
        // A cause in another circle is not for everyone to read.
        Some(seq) => match client.ask(Show(seq)).await.map(|cause| cause.event) {
            Ok(Event::StateRestated(_)) => format!("pruned (see {seq})"),
            _ => seq.to_string(),
        },
    };
    let _pager = super::pager::start();
    output::line(format_args!("{ACCENT}{}{ACCENT:#} {BOLD}{}{BOLD:#}", row.seq, row.event.kind()))?;
    output::tree(&serde_json::json!({
        "at": Zone::of_this_machine().format(row.at, "%Y-%m-%d %H:%M:%S%.3f %:z"),
        "bot": row.who(),
        "circle": row.circle,
        "cause": cause,
        "data": row.data(),
    }))
}
