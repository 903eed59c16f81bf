//! What passes between a bot and its children.

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::{ChildId, Circle, StreamId, Target, Thinking};

/// What a child knows of where it came from. Fixed for its life.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Encode, Decode)]
pub struct Parent {
    pub stream: StreamId,
    pub child: ChildId,
    pub circle: Circle,
    pub target: Target,
    pub thinking: Thinking,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub child: ChildId,
    pub ending: Ending,
    pub text: String,
    /// How many of the bot's messages, the brief included, the child had read by then.
    pub read: u64,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Ending {
    Done,
    Failed,
    Question,
}
