//! A search's rows, made ready to show.

use serde::Deserialize;
use serde_json::{Map, Value};
use stead_events::{Seq, Time};

use super::{Table, words};
use crate::error::{Context, Result};

#[derive(Deserialize)]
pub struct Hit {
    pub seq: Seq,
    pub at: Time,
    pub bot: String,
    pub place: String,
    /// None if it is the bot's own.
    pub person: Option<String>,
    /// From near the first word searched for.
    pub text: String,
}

impl Hit {
    pub fn all(table: &Table, words: &str) -> Result<Vec<Hit>> {
        let hit = |row: Map<String, Value>| {
            let hit: Hit = serde_json::from_value(row.into()).context("cannot read a match")?;
            Ok(Hit { text: words::excerpt(&hit.text, words), ..hit })
        };
        table.objects().map(hit).collect()
    }

    pub fn speaker(&self) -> &String {
        self.person.as_ref().unwrap_or(&self.bot)
    }
}
