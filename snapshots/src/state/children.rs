//! A bot's view of its children, and a child's of its bot.

use stead_events::limits::ENDED_CHILDREN_MAX;
use stead_events::{Child, ChildStatus, Event, Record};

use super::State;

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
