//! A bot's working children, and those that ended lately.

use serde::{Deserialize, Serialize};
use stead_events::{Thinking, Time};

use crate::api::{Query, View};
use crate::error::Result;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Children {
    pub bot: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct ChildRow {
    pub id: String,
    /// `working`, `done`, `failed`, `question` or `stopped`.
    pub state: String,
    pub bot: String,
    /// When it came to that state.
    pub since: Time,
    pub thinking: Thinking,
    /// Where its work came from.
    pub place: String,
    pub title: String,
}

impl Query for Children {
    type Answer = Vec<ChildRow>;

    fn answer(&self, view: &View) -> Result<Vec<ChildRow>> {
        let mut rows = Vec::new();
        for (bot, stream) in view.bots(self.bot.as_deref())? {
            let children = view.state(stream)?.children.into_iter();
            let visible =
                children.filter(|(_, child)| view.caller.may_see(&bot, Some(&child.circle)));
            rows.extend(visible.map(|(id, child)| ChildRow {
                id: id.to_string(),
                state: child.status.to_string(),
                bot: bot.clone(),
                since: child.since,
                thinking: child.thinking,
                place: child.target.to_string(),
                title: child.title,
            }));
        }
        Ok(rows)
    }
}
