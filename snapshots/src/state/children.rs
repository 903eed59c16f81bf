//! A bot's view of its children, and a child's of its bot.

use bincode::{Decode, Encode};
use serde::Serialize;
use stead_events::limits::ENDED_CHILDREN_MAX;
use stead_events::{Circle, Ending, Event, Pos, Record, StreamId, Target, Thinking, Time};

use super::State;

#[derive(Clone, Debug, PartialEq, Serialize, Encode, Decode)]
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Encode, Decode)]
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

    fn become_(&mut self, status: ChildStatus, record: &Record) {
        if self.status != status {
            (self.status, self.since, self.changed) = (status, record.at, record.pos);
        }
    }
}

pub(super) fn evolve(state: &mut State, record: &Record) -> Option<()> {
    match &record.event {
        Event::ChildStarted { child, stream, brief, thinking, target } => {
            let started = Child {
                stream: *stream,
                circle: record.circle.clone()?,
                target: target.clone(),
                title: super::title(brief),
                thinking: *thinking,
                status: ChildStatus::Working,
                since: record.at,
                changed: record.pos,
                notes_sent: 1,
            };
            state.children_started = child.0;
            state.children.insert(*child, started);
            forget_oldest_ended(state);
        }
        Event::ChildMessaged { child, .. } => {
            let child = state.children.get_mut(child)?;
            child.notes_sent += 1;
            child.become_(ChildStatus::Working, record);
        }
        Event::ChildStopped { child } => {
            state.children.get_mut(child)?.become_(ChildStatus::Stopped, record);
        }
        Event::ChildReported(report) => {
            // A report that crossed with a message does not end the child: it has more to do.
            let child = state.children.get_mut(&report.child)?;
            if report.read >= child.notes_sent {
                child.become_(ChildStatus::Ended(report.ending), record);
            }
        }
        // One that was set aside counts too, or no later report would end the child.
        event => match event.unwrapped() {
            Event::BriefReceived { parent, .. } => {
                (state.parent, state.notes_received) = (Some(parent.clone()), 1);
            }
            Event::NoteReceived { .. } => state.notes_received += 1,
            _ => {}
        },
    }
    Some(())
}

fn forget_oldest_ended(state: &mut State) {
    let ended = state.children.iter().filter(|(_, child)| !child.is_working());
    let mut ended: Vec<_> = ended.map(|(id, child)| (child.changed, *id)).collect();
    ended.sort();
    for (_, id) in ended.iter().rev().skip(ENDED_CHILDREN_MAX) {
        state.children.remove(id);
    }
}
