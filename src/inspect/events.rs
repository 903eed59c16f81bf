//! Listing events a page at a time, and showing one.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stead_events::log::Logged;
use stead_events::{Circle, Seq, Time};

use super::{Row, Rows};
use crate::api::{Query, View};
use crate::error::{Error, Result};

/// One answer looks at no more events than this, so that no reader holds the log for long.
const SCAN_MAX: usize = 20_000;
const ROWS_MAX: usize = 500;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Filter {
    pub bot: Option<String>,
    pub circle: Option<Circle>,
    /// Any of them. None means all.
    pub kinds: Vec<String>,
    pub since: Option<Time>,
    /// In any text of the event, in any letter case.
    pub text: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Events {
    pub filter: Filter,
    pub span: Range<Seq>,
    pub newest_first: bool,
    pub limit: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Found {
    pub rows: Vec<Row>,
    /// The part of the span that is in the log and has not been looked at.
    pub rest: Range<Seq>,
    /// The last event in the log.
    pub last: Seq,
}

impl Events {
    /// All that matches from `first` on.
    pub fn from(first: Seq, filter: &Filter) -> Events {
        Events {
            filter: filter.clone(),
            span: first..Seq(u64::MAX),
            newest_first: false,
            limit: usize::MAX,
        }
    }

    /// Only finds out where the log ends.
    pub fn none() -> Events {
        Events { limit: 0, ..Events::from(Seq(0), &Filter::default()) }
    }
}

impl Query for Events {
    type Answer = Found;

    fn answer(&self, view: &View) -> Result<Found> {
        let Filter { bot, circle, kinds, since, text } = &self.filter;
        let bot = match bot {
            Some(bot) => Some(view.bots(Some(bot))?.pop().map_or(bot.clone(), |(name, _)| name)),
            None => None,
        };
        let text = text.as_ref().map(|text| text.to_lowercase());
        let last = view.log.last_seq()?;
        let mut rest = self.span.start.max(Seq(1))..self.span.end.min(Seq(last.0 + 1));
        let mut events = view.log.events(rest.clone())?;
        let (mut maker, mut rows) = (Rows::new(view), Vec::new());
        for _ in 0..SCAN_MAX {
            if rows.len() >= self.limit.min(ROWS_MAX) {
                break;
            }
            let next = if self.newest_first { events.next_back() } else { events.next() };
            let Some(logged) = next.transpose()? else {
                rest.start = rest.end;
                break;
            };
            match self.newest_first {
                true => rest.end = logged.seq,
                false => rest.start = Seq(logged.seq.0 + 1),
            }
            let Logged { record, stream, .. } = &logged;
            let wanted = (kinds.is_empty() || kinds.iter().any(|kind| kind == record.event.kind()))
                && since.is_none_or(|since| record.at >= since)
                && (circle.is_none() || record.circle == *circle)
                && (bot.is_none() || bot.as_ref() == Some(&maker.owner(*stream)?.bot));
            if wanted {
                let row = maker.row(logged)?;
                rows.extend(
                    row.filter(|row| text.as_ref().is_none_or(|text| holds(&row.data(), text))),
                );
            }
        }
        Ok(Found { rows, rest, last })
    }
}

fn holds(value: &Value, lowercase: &str) -> bool {
    match value {
        Value::String(text) => text.to_lowercase().contains(lowercase),
        Value::Array(values) => values.iter().any(|value| holds(value, lowercase)),
        Value::Object(fields) => fields.values().any(|value| holds(value, lowercase)),
        _ => false,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Show(pub Seq);

impl Query for Show {
    type Answer = Row;

    fn answer(&self, view: &View) -> Result<Row> {
        let row = Rows::new(view).row(view.event(self.0)?)?;
        row.ok_or_else(|| {
            Error::failed(format!("event {} is not this conversation's to read", self.0))
        })
    }
}

impl View<'_> {
    /// The event, or an error that names the nearest.
    pub fn event(&self, seq: Seq) -> Result<Logged> {
        if let Some(logged) = self.log.event(seq)? {
            return Ok(logged);
        }
        let error = Error::usage(format!("there is no event {seq}"));
        Err(match self.log.last_seq()? {
            Seq(0) => error.cause("the log is empty"),
            last => error.hint(format!("the nearest is {}", seq.clamp(Seq(1), last))),
        })
    }
}
