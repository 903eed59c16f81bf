//! `stead state`.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stead_events::Seq;

use super::output::{self, BAD, BOLD, GOOD, clean};
use super::pager;
use crate::api::Client;
use crate::error::Result;
use crate::home::Home;
use crate::inspect::{StateAt, StateRow};

#[derive(clap::Args)]
pub struct Args {
    /// As it was just after this event
    #[arg(long, value_name = "SEQ")]
    at: Option<u64>,
    /// Only what has changed since just after this event
    #[arg(long, value_name = "SEQ")]
    from: Option<u64>,
    /// Print JSON: one bot, or with --from one change, a line
    #[arg(long)]
    json: bool,
}

pub async fn run(home: &Home, bot: Option<&str>, args: Args) -> Result<()> {
    let (at, from) = (args.at.map(Seq), args.from.map(Seq));
    let mut client = Client::new(home);
    let mut states = async |at| {
        client
            .ask(StateAt {
                bot: bot.map(str::to_owned),
                stream_of: args.at.or(args.from).map(Seq),
                at,
            })
            .await
    };
    let (rows, earlier) =
        (states(at).await?, if from.is_some() { states(from).await? } else { Vec::new() });
    let _pager = (!args.json).then(pager::start);
    if from.is_some() {
        return earlier
            .iter()
            .zip(&rows)
            .try_for_each(|(old, new)| print_changes(old, new, args.json));
    }
    for row in rows {
        if args.json {
            output::json(&row)?;
        } else {
            output::line(format_args!("{BOLD}{}{BOLD:#} at event {}", row.who(), row.seq))?;
            output::tree(&row.state)?;
        }
    }
    Ok(())
}

fn print_changes(old: &StateRow, new: &StateRow, json: bool) -> Result<()> {
    let mut leaves: BTreeMap<String, [Option<&Value>; 2]> = BTreeMap::new();
    for (side, row) in [old, new].into_iter().enumerate() {
        walk(&row.state, String::new(), &mut |path, leaf| {
            leaves.entry(path).or_default()[side] = Some(leaf)
        });
    }
    leaves.retain(|_, [before, after]| before != after);
    if json {
        let change = |(path, [old, after]): (String, [_; 2])| json!({"bot": new.who(), "path": path, "old": old, "new": after});
        return leaves.into_iter().try_for_each(|leaf| output::json(&change(leaf)));
    }
    output::line(format_args!(
        "{BOLD}{}{BOLD:#} from event {} to event {}",
        new.who(),
        old.seq,
        new.seq
    ))?;
    for (path, sides) in leaves {
        for ((sign, style), value) in [('-', BAD), ('+', GOOD)].into_iter().zip(sides) {
            let text = value.map(|value| format!("{path}: {value}"));
            text.iter().try_for_each(|text| {
                output::line(format_args!("{style}{sign} {}{style:#}", clean(text)))
            })?;
        }
    }
    Ok(())
}

fn walk<'v>(value: &'v Value, path: String, leaf: &mut impl FnMut(String, &'v Value)) {
    let dot = if path.is_empty() { "" } else { "." };
    match value {
        Value::Null => {}
        Value::Object(fields) => {
            fields.iter().for_each(|(name, value)| walk(value, format!("{path}{dot}{name}"), leaf))
        }
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(n, item)| walk(item, format!("{path}[{n}]"), leaf))
        }
        _ => leaf(path, value),
    }
}
