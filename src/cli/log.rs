//! `stead log`.

use std::io::IsTerminal;

use stead_events::{ChildId, Event, Person, Seq, Target, Tense, Time, Zone};

use super::{output, pager, rows};
use crate::api::Client;
use crate::error::{Error, Result, nearest};
use crate::home::Home;
use crate::inspect::{Events, Filter, Row, Turns};

/// How many events, or turns, a terminal is shown if `-n` is not given.
const LATEST_EVENTS: usize = 40;
const LATEST_TURNS: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// Only the latest N [default: a page on a terminal, unless --since is given; else all]
    #[arg(short = 'n', value_name = "N")]
    latest: Option<usize>,
    /// Go on printing events as they come
    #[arg(short, long)]
    follow: bool,
    /// Group events into turns, with their time, tokens and cost
    #[arg(long, conflicts_with = "kind")]
    turns: bool,
    #[command(flatten)]
    filter: FilterArgs,
    /// Print JSON, one event or turn a line
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct FilterArgs {
    /// Only events of these kinds, such as message_received
    #[arg(long, value_delimiter = ',', value_parser = kind)]
    kind: Vec<String>,
    /// Only events that name this place, such as telegram:1001, or PLACE/THREAD
    #[arg(long)]
    place: Option<Target>,
    /// Only messages from this person, such as telegram:1001
    #[arg(long)]
    person: Option<Person>,
    /// Only this child's events, and its bot's about it
    #[arg(long, value_name = "ID")]
    child: Option<ChildId>,
    /// Only events from this time on: 2h, yesterday, 2027-03-01 09:00
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only events before this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// Only events that hold this text, in any letter case
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    grep: Option<String>,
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

impl FilterArgs {
    pub fn read(self, bot: Option<&str>, zone: &Zone) -> Result<Filter> {
        let time = |typed: Option<String>| {
            typed
                .map(|typed| zone.parse(&typed, Time::now(), Tense::Past))
                .transpose()
                .map_err(Error::usage)
        };
        Ok(Filter {
            bot: bot.map(str::to_owned),
            child: self.child,
            kinds: self.kind,
            since: time(self.since)?,
            until: time(self.until)?,
            place: self.place,
            person: self.person,
            text: self.grep,
            ..Filter::default()
        })
    }
}

pub async fn run(home: &Home, bot: Option<&str>, args: Args) -> Result<()> {
    let zone = Zone::of_this_machine();
    let Args { latest, follow, turns, json, filter } = args;
    let mut filter = filter.read(bot, &zone)?;
    if turns {
        // A follower is shown each turn once, so it waits for the turn's end.
        filter.kinds = vec![if follow { "turn_ended" } else { "turn_started" }.to_owned()];
        filter.whole_turns = true;
    }
    let mut client = Client::new(home);
    let one_page = std::io::stdout().is_terminal() && filter.since.is_none();
    let mut next =
        match latest.or(one_page.then_some(if turns { LATEST_TURNS } else { LATEST_EVENTS })) {
            Some(count) => start_of_latest(&mut client, &filter, count).await?,
            None => Seq(1),
        };
    let _pager = (!follow && !json).then(pager::start);
    let mut end = Seq(u64::MAX);
    loop {
        let found = client.ask(Events { span: next..end, ..Events::from(next, &filter) }).await?;
        match turns {
            true => print_turns(&mut client, &found.rows, &zone, json).await?,
            false if json => found.rows.iter().try_for_each(|row| output::json(&row.to_json()))?,
            false => found
                .rows
                .iter()
                .try_for_each(|row| output::line(rows::line(row, &zone, output::width())))?,
        }
        next = found.rest.start;
        match (follow, found.rest.is_empty()) {
            (false, true) => return Ok(()),
            // A busy daemon must not keep the listing going for ever.
            (false, false) => end = found.rest.end,
            (true, true) => drop(client.watch(found.last, None).await?),
            (true, false) => {}
        }
    }
}

async fn print_turns(client: &mut Client, events: &[Row], zone: &Zone, json: bool) -> Result<()> {
    for some in events.chunks(50) {
        for turn in client.ask(Turns(some.iter().map(|row| row.seq).collect())).await? {
            if json {
                output::json(&turn)
            } else {
                output::line(rows::turn(&turn, zone, output::width()))
            }?;
        }
    }
    Ok(())
}

/// Where the last `count` matches begin.
async fn start_of_latest(client: &mut Client, filter: &Filter, mut count: usize) -> Result<Seq> {
    let (mut span, mut oldest) = (Seq(1)..Seq(u64::MAX), None);
    loop {
        let query = Events { filter: filter.clone(), span, newest_first: true, limit: count };
        let found = client.ask(query).await?;
        let start = oldest.get_or_insert(Seq(found.last.0 + 1));
        *start = found.rows.last().map_or(*start, |row| row.seq);
        (count, span) = (count - found.rows.len(), found.rest);
        if count == 0 || span.is_empty() {
            return Ok(*start);
        }
    }
}
