//! `stead why`.

use stead_events::{Event, Seq, Zone};

use super::output::{self, BOLD, DIM, GOOD, WARNING};
use super::{pager, rows};
use crate::api::Client;
use crate::error::Result;
use crate::home::Home;
use crate::inspect::{Row, Why};

#[derive(clap::Args)]
pub struct Args {
    /// Any event. For a message, it also says what came of it
    seq: u64,
    /// Print JSON, one event a line
    #[arg(long)]
    json: bool,
}

pub async fn run(home: &Home, args: Args) -> Result<()> {
    let why = Client::new(home).ask(Why(Seq(args.seq))).await?;
    if args.json {
        let silence = why
            .outcome
            .iter()
            .filter(|outcome| !outcome.answered)
            .flat_map(|outcome| &outcome.events);
        return why.causes.iter().chain(silence).try_for_each(|row| output::json(&row.to_json()));
    }
    let _pager = pager::start();
    let zone = Zone::of_this_machine();
    let list = |rows: &[Row]| {
        rows.iter().try_for_each(|row| output::line(rows::line(row, &zone, output::width())))
    };
    if let Some(earlier) = why.causes.first().and_then(|first| first.cause) {
        output::line(format_args!("{DIM}The chain goes on: stead why {earlier}{DIM:#}"))?;
    }
    list(&why.causes)?;
    if !why.also_heard.is_empty() {
        output::line(format_args!("\n{BOLD}The model had also been told:{BOLD:#}"))?;
        list(&why.also_heard)?;
    }
    if let Some(outcome) = &why.outcome {
        let style = if outcome.answered { GOOD } else { WARNING };
        output::line(format_args!("\n{style}{}{style:#}", outcome.verdict))?;
        return list(&outcome.events);
    }
    match why.causes.iter().rfind(|row| matches!(row.event, Event::ModelAsked(_))) {
        Some(ask) => output::line(format_args!(
            "\n{DIM}What the model saw: stead request {} --pretty{DIM:#}",
            ask.seq
        )),
        None => Ok(()),
    }
}
