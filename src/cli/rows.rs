//! How an event, and a turn, look in a listing.

use std::time::Duration;

use anstyle::Style;
use stead_events::{TurnOutcome, Zone, roughly};

use super::output::{ACCENT, BOLD, DIM, WARNING, fit};
use crate::inspect::{Row, TurnRow, describe, who};

const WHEN: &str = "%m-%d %H:%M:%S";

/// An event's seq, time, bot, kind and words, padded to line up and cut to fit.
pub fn cells(row: &Row, zone: &Zone, columns: usize) -> [String; 5] {
    let (seq, at) = (format!("{:>6}", row.seq), zone.format(row.at, WHEN));
    let (who, kind) = (format!("{:7}", row.who()), format!("{:17}", row.event.kind()));
    let used = seq.len() + at.len() + who.len() + kind.len() + 8;
    [seq, at, who, kind, fit(&describe(&row.event), columns.saturating_sub(used).max(20))]
}

/// Inputs stand out from the decisions that follow them.
pub fn line(row: &Row, zone: &Zone, columns: usize) -> String {
    let [seq, at, who, kind, text] = cells(row, zone, columns);
    let style = if row.input { BOLD } else { Style::new() };
    let kind = if text.is_empty() { kind.trim_end() } else { &kind };
    format!("{ACCENT}{seq}{ACCENT:#}  {DIM}{at}{DIM:#}  {who}  {style}{kind}{style:#}  {text}")
        .trim_end()
        .to_owned()
}

pub fn turn(turn: &TurnRow, zone: &Zone, columns: usize) -> String {
    let who = who(&turn.bot, turn.child.as_ref());
    let took = turn.milliseconds.map(|ms| match ms {
        0..60_000 => format!("{:.1}s", ms as f64 / 1000.0),
        _ => roughly(Duration::from_millis(ms)),
    });
    let ending = turn
        .outcome
        .zip(took)
        .map_or("still open".to_owned(), |(how, took)| format!("{how} in {took}"));
    let usual = matches!(turn.outcome, Some(TurnOutcome::Answered | TurnOutcome::Silent));
    let style = if usual { Style::new() } else { WARNING };
    let (seq, at, place) = (turn.seq, zone.format(turn.at, WHEN), fit(&turn.place, 60));
    let mut lines = vec![format!(
        "{ACCENT}{seq:>6}{ACCENT:#}  {DIM}{at}{DIM:#}  {BOLD}{who}{BOLD:#}  {place}  {style}{ending}{style:#}"
    )];
    let room = columns.saturating_sub(20).max(20);
    for (mark, texts) in [('<', &turn.heard), ('>', &turn.said)] {
        lines.extend(
            texts
                .iter()
                .map(|(seq, text)| format!("{DIM}{seq:>6}{DIM:#}  {mark} {}", fit(text, room))),
        );
    }
    lines.push(format!("        {DIM}{}{DIM:#}\n", fit(&turn.tally.to_string(), room)));
    lines.join("\n")
}
