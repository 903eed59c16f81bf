//! What passes between a bot and its children.

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::{ChildId, Circle, Pos, Record, StreamId, Target, Thinking, Time};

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

/// What a bot knows of a child.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Encode, Decode)]
pub struct Child {
    pub stream: StreamId,
    pub circle: Circle,
    /// Where the work came from, and so where its reports are answered.
    pub target: Target,
    /// The start of its brief.
    pub title: String,
    pub thinking: Thinking,
    pub status: ChildStatus,
    /// When it came to that status, and by which event.
    pub since: Time,
    pub changed: Pos,
    /// Messages that it has been sent, the brief included.
    pub notes_sent: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Encode, Decode)]
#[serde(rename_all = "snake_case")]
pub enum ChildStatus {
    Working,
    Stopped,
    #[serde(untagged)]
    Ended(Ending),
}

impl std::fmt::Display for ChildStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            ChildStatus::Working => f.pad("working"),
            ChildStatus::Stopped => f.pad("stopped"),
            ChildStatus::Ended(ending) => ending.fmt(f),
        }
    }
}

impl Child {
    pub fn is_working(&self) -> bool {
        self.status == ChildStatus::Working
    }

    pub fn become_(&mut self, status: ChildStatus, record: &Record) {
        if self.status != status {
            (self.status, self.since, self.changed) = (status, record.at, record.pos);
        }
    }
}
