//! The causes of an event and, for a message, what came of it.

use serde::{Deserialize, Serialize};
use stead_actors::explain::{chain, fate};
use stead_events::Seq;

use super::turns::heard_in;
use super::{Row, Rows, Show};
use crate::api::{Query, View};
use crate::error::Result;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Why(pub Seq);

#[derive(Serialize, Deserialize)]
pub struct Explanation {
    /// Oldest first, down to the event itself.
    pub causes: Vec<Row>,
    /// Inputs that are not in that chain, but that the model read on the way.
    pub also_heard: Vec<Row>,
    pub outcome: Option<Outcome>,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub answered: bool,
    pub verdict: String,
    /// What led from the event to that, oldest first.
    pub events: Vec<Row>,
}

impl Query for Why {
    type Answer = Explanation;

    fn answer(&self, view: &View) -> Result<Explanation> {
        Show(self.0).answer(view)?;
        let (log, event) = (view.log, view.event(self.0)?);
        let mut maker = Rows::new(view);
        let outcome = match fate(log, &event)? {
            Some(fate) => {
                let mut events =
                    fate.settled_by.map(|last| chain(log, last)).transpose()?.unwrap_or_default();
                events.retain(|later| later.seq > event.seq);
                Some(Outcome {
                    answered: fate.answered,
                    verdict: fate.verdict,
                    events: maker.rows(events)?,
                })
            }
            None => None,
        };
        let causes = chain(log, event)?;
        let mut also_heard = heard_in(log, &causes)?;
        also_heard
            .retain(|input| causes.binary_search_by_key(&input.seq, |cause| cause.seq).is_err());
        Ok(Explanation {
            causes: maker.rows(causes)?,
            also_heard: maker.rows(also_heard)?,
            outcome,
        })
    }
}
