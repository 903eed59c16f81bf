//! `stead replay`.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stead_events::{Event, Record, Seq};

use super::output::{self, ACCENT, BAD, BOLD, DIM, GOOD};
use crate::api::Client;
use crate::error::{Error, Result};
use crate::home::Home;
use crate::inspect::{Difference, Replay, Show, Step, describe};

const FIELDS_SHOWN: usize = 8;
/// Of two long texts, this much is shown ahead of the first character that differs.
const LEAD_CHARS: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Start from the state ahead of this event
    #[arg(long, value_name = "SEQ")]
    from: Option<u64>,
    /// Stop after this event
    #[arg(long, value_name = "SEQ")]
    to: Option<u64>,
    /// Print each input with its decisions
    #[arg(long)]
    step: bool,
    /// Print JSON: a line for each step, and one for the result
    #[arg(long)]
    json: bool,
}

pub async fn run(home: &Home, bot: Option<&str>, args: Args) -> Result<()> {
    let (from, to) = (args.from.map(Seq), args.to.map(Seq));
    if from.zip(to).is_some_and(|(from, to)| from > to) {
        return Err(Error::usage("--from is after --to").hint("swap them"));
    }
    let mut client = Client::new(home);
    for seq in from.into_iter().chain(to) {
        client.ask(Show(seq)).await?;
    }
    let mut query =
        Replay { bot: bot.map(str::to_owned), from, to, step: args.step, ..Replay::default() };
    let _pager = (args.step && !args.json).then(super::pager::start);
    let bar = output::progress("replaying", !args.step)?;
    let (mut inputs, mut decisions, mut first) = (0, 0, None);
    let mut redacted = 0;
    loop {
        let page = client.ask(query.clone()).await?;
        (inputs, decisions) = (inputs + page.inputs, decisions + page.decisions);
        redacted += page.redacted;
        bar.set_length(page.events);
        bar.set_position(inputs + decisions);
        for step in page.steps {
            if step.difference.is_some() {
                // Only an earlier difference, in another stream, is still of interest.
                query.to = Some(Seq(step.recorded[0].0.0 - 1));
                first = Some(step);
            } else if args.json {
                output::json(&step_json(&step))?;
            } else {
                print_agreed(&step, step.recorded.len())?;
            }
        }
        let Some(next) = page.next else { break };
        query.bookmark = next;
    }
    bar.finish_and_clear();
    if redacted > 0 {
        output::note(format_args!(
            "Inputs passed over, as a redaction has changed them: {redacted}."
        ));
    }

    if args.json {
        let difference = first.as_ref().map(step_json);
        output::json(&json!({"inputs": inputs, "decisions": decisions, "difference": difference}))?;
    }
    match &first {
        Some(step @ Step { difference: Some(difference), .. }) => {
            if !args.json {
                print_difference(step, difference)?;
            }
            let input = step.recorded[0].0;
            Err(Error::failed(format!("today's rules decide differently on event {input}"))
                .hint(format!("`stead state --at {input}` shows the state once it was taken")))
        }
        _ if args.json => Ok(()),
        _ => output::line(format_args!(
            "{GOOD}Today's rules decide the same{GOOD:#} (inputs: {inputs}, decisions: {decisions})."
        )),
    }
}

fn record_json(record: &Record) -> Value {
    let Record { pos, circle, cause, event, .. } = record;
    let (kind, cause) = (event.kind(), cause.map(|cause| cause.pos));
    json!({"kind": kind, "pos": pos, "circle": circle, "cause_pos": cause, "data": json!(event)[kind]})
}

fn step_json(Step { who, recorded, difference }: &Step) -> Value {
    let with_seq = |(seq, record): &(Seq, Record)| {
        let mut value = record_json(record);
        value["seq"] = json!(seq);
        value
    };
    let mut value =
        json!({"stream": who, "recorded": Vec::from_iter(recorded.iter().map(with_seq))});
    if let Some(Difference { index, today, panic }) = difference {
        value["today"] = today.iter().map(record_json).collect();
        (value["index"], value["panic"]) = (json!(index), json!(panic));
    }
    value
}

fn summary(record: &Record) -> String {
    let about = match &record.event {
        // The request is no part of the decision, so it has no size here.
        Event::ModelAsked(ask) => ask.model.clone(),
        other => describe(other),
    };
    let about = output::fit(&about, output::width().saturating_sub(40).max(20));
    format!("{:<17} {about}", record.event.kind()).trim_end().to_owned()
}

/// The input, and its decisions up to the record at `end`.
fn print_agreed(Step { who, recorded, .. }: &Step, end: usize) -> Result<()> {
    let (seq, input) = &recorded[0];
    output::line(format_args!(
        "{ACCENT}{seq:>7}{ACCENT:#} {BOLD}{who}{BOLD:#} {}",
        summary(input)
    ))?;
    let indent = " ".repeat(who.len());
    for (seq, decision) in recorded.iter().take(end).skip(1) {
        output::line(format_args!("{DIM}{seq:>7}{DIM:#} {indent} {}", summary(decision)))?;
    }
    Ok(())
}

fn print_difference(step: &Step, Difference { index, today, panic }: &Difference) -> Result<()> {
    print_agreed(step, *index)?;
    let (recorded, today) = (&step.recorded[*index..], &today[*index..]);
    output::line(format_args!("\n{BAD}recorded{BAD:#}"))?;
    for (seq, record) in recorded {
        output::line(format_args!("{seq:>7} {}", summary(record)))?;
    }
    if recorded.is_empty() {
        output::line("        nothing more")?;
    }
    output::line(format_args!("{GOOD}today{GOOD:#}"))?;
    for record in today {
        output::line(format_args!("        {}", summary(record)))?;
    }
    match (panic, recorded.first(), today.first()) {
        (Some(panic), ..) => {
            output::line(format!("        the rules panic: {}", output::fit(panic, 200)))
        }
        (_, _, None) if *index == 0 => output::line("        the rules do not take this input"),
        (_, _, None) => output::line("        nothing more"),
        (_, Some((_, then)), Some(now)) if then.event.kind() == now.event.kind() => {
            output::line("")?;
            output::table(["FIELD", "RECORDED", "TODAY"], differing_fields(then, now))
        }
        _ => Ok(()),
    }
}

fn differing_fields(then: &Record, now: &Record) -> Vec<[String; 3]> {
    let mut fields: BTreeMap<String, [String; 2]> = BTreeMap::new();
    for (side, record) in [then, now].into_iter().enumerate() {
        let mut open = vec![(String::new(), record_json(record))];
        while let Some((path, value)) = open.pop() {
            match value {
                Value::Object(inner) => {
                    open.extend(
                        inner.into_iter().map(|(name, value)| (format!("{path}.{name}"), value)),
                    );
                }
                leaf => fields.entry(path).or_default()[side] = leaf.to_string(),
            }
        }
    }
    let differing = fields.into_iter().filter(|(_, [then, now])| then != now);
    let row = |(path, [then, now]): (String, [String; 2])| {
        let same = then.chars().zip(now.chars()).take_while(|(a, b)| a == b).count();
        let skipped = same.saturating_sub(LEAD_CHARS);
        let cut = |text: &str| {
            let lead = (skipped > 0).then_some('…');
            output::fit(&lead.into_iter().chain(text.chars().skip(skipped)).collect::<String>(), 50)
        };
        [path[1..].to_owned(), cut(&then), cut(&now)]
    };
    differing.take(FIELDS_SHOWN).map(row).collect()
}
