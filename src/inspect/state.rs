//! The folded state, now or as it was once a given event was in the log.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stead_events::{Pos, Seq};

use crate::api::{Query, View};
use crate::error::{Context, Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StateAt {
    pub bot: Option<String>,
    /// With no bot: the stream that holds this event or, with neither, every bot.
    pub stream_of: Option<Seq>,
    pub at: Option<Seq>,
}

#[derive(Serialize, Deserialize)]
pub struct StateRow {
    pub bot: String,
    pub child: Option<String>,
    /// The last event in the log at that time.
    pub seq: Seq,
    pub state: Value,
}

impl StateRow {
    pub fn who(&self) -> String {
        super::who(&self.bot, self.child.as_ref())
    }
}

impl Query for StateAt {
    type Answer = Vec<StateRow>;

    fn answer(&self, view: &View) -> Result<Vec<StateRow>> {
        self.at.map(|seq| view.event(seq)).transpose()?;
        let streams = match (&self.bot, self.stream_of.map(|seq| view.event(seq)).transpose()?) {
            (None, Some(event)) => vec![event.stream],
            (bot, _) => view.bots(bot.as_deref())?.into_iter().map(|(_, stream)| stream).collect(),
        };
        let seq = self.at.map_or_else(|| view.log.last_seq(), Ok)?;
        let row = |stream| {
            let owner = view.log.owner(stream)?;
            if !view.caller.may_see(&owner.bot, None) {
                return Err(Error::failed(
                    "a bot's whole state is not this conversation's to read",
                ));
            }
            let end = self.at.map_or(Ok(Pos::END), |seq| view.log.length_at(stream, seq))?;
            if end < view.log.start_of(stream)? {
                return Err(stead_events::log::LogError::Pruned.into());
            }
            let state = stead_snapshots::load(view.log, stream, end)?.state;
            let state = serde_json::to_value(state).context("cannot write the state")?;
            Ok(StateRow {
                bot: owner.bot,
                child: owner.child.map(|child| child.to_string()),
                seq,
                state,
            })
        };
        streams.into_iter().map(row).collect()
    }
}
