//! `stead log`.

use std::io::IsTerminal;

use stead_events::{Event, Seq, Tense, Time, Zone};

use super::output::{self, ACCENT, BOLD, DIM};
use crate::api::Client;
use crate::error::{Error, Result, nearest};
use crate::home::Home;
use crate::inspect::{Events, Filter, Row, describe};

/// What a terminal is shown if `-n` is not given.
const LATEST: usize = 40;

#[derive(clap::Args)]
pub struct Args {
    /// Only the latest N [default: 40 on a terminal, else all]
    #[arg(short = 'n', value_name = "N")]
    latest: Option<usize>,
    /// Go on printing events as they come
    #[arg(short, long)]
    follow: bool,
    /// Only events of these kinds, such as message_received
    #[arg(long, value_delimiter = ',', value_parser = kind)]
    kind: Vec<String>,
    /// Only events from this time on: 2h, yesterday, 2027-03-01 09:00
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only events that hold this text, in any letter case
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    grep: Option<String>,
    /// Print JSON, one event a line
    #[arg(long)]
    json: bool,
}

fn kind(typed: &str) -> std::result::Result<String, String> {
    let kind = typed.trim().to_lowercase().replace('-', "_");
    match nearest(&kind, Event::KINDS.iter().copied()) {
        Some(known) if known != kind => {
            Err(format!("no event is of that kind; did you mean `{known}`?"))
        }
        _ => Ok(kind),
    }
}

pub async fn run(home: &Home, bot: Option<&str>, args: Args) -> Result<()> {
    let zone = Zone::of_this_machine();
    let since = args.since.map(|since| zone.parse(&since, Time::now(), Tense::Past)).transpose();
    let filter = Filter {
        bot: bot.map(str::to_owned),
        circle: None,
        kinds: args.kind,
        since: since.map_err(Error::usage)?,
        text: args.grep,
    };
    let mut client = Client::new(home);
    let latest = args.latest.or(std::io::stdout().is_terminal().then_some(LATEST));
    let mut next = match latest {
        Some(count) => start_of_latest(&mut client, &filter, count).await?,
        None => Seq(1),
    };
    let mut end = None;
    loop {
        let span = next..end.unwrap_or(Seq(u64::MAX));
        let found = client.ask(Events { span, ..Events::from(next, &filter) }).await?;
        for row in &found.rows {
            if args.json { output::json(&row.to_json()) } else { output::line(line(row, &zone)) }?;
        }
        // Without --follow, a busy daemon must not keep the listing going for ever.
        (next, end) = (found.rest.start, (!args.follow).then_some(found.rest.end));
        if found.rest.is_empty() {
            if !args.follow {
                return Ok(());
            }
            client.watch(found.last, None).await?;
        }
    }
}

/// Where the last `count` matches begin.
pub async fn start_of_latest(
    client: &mut Client,
    filter: &Filter,
    mut count: usize,
) -> Result<Seq> {
    let mut span = Seq(1)..Seq(u64::MAX);
    loop {
        let query = Events { filter: filter.clone(), span, newest_first: true, limit: count };
        let found = client.ask(query).await?;
        (count, span) = (count - found.rows.len(), found.rest);
        match (count, span.is_empty()) {
            (0, _) => return Ok(span.end),
            (_, true) => return Ok(Seq(1)),
            _ => {}
        }
    }
}

fn line(row: &Row, zone: &Zone) -> String {
    let (at, who, kind) = (zone.format(row.at, "%m-%d %H:%M:%S"), row.who(), row.event.kind());
    let used = format!("{:>6}  {at}  {who:8}  {kind:19}  ", row.seq).chars().count();
    let text = output::fit(&describe(&row.event), output::width().saturating_sub(used).max(20));
    let style = if row.input { BOLD } else { anstyle::Style::new() };
    let line = format!(
        "{ACCENT}{:>6}{ACCENT:#}  {DIM}{at}{DIM:#}  {who:8}  {style}{kind:19}{style:#}  {text}",
        row.seq
    );
    line.trim_end().to_owned()
}
