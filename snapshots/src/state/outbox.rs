//! Sends that are not yet known to have arrived. Only the first for each place is ever attempted.

use std::collections::{BTreeMap, VecDeque};

use bincode::{Decode, Encode};
use serde::Serialize;
use stead_events::{Circle, Event, Place, Pos, Record, SendId, Target, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Encode, Decode)]
pub struct Outgoing {
    pub id: SendId,
    /// The `SendQueued`, which holds the text.
    pub queued: Pos,
    pub since: Time,
    pub circle: Option<Circle>,
    pub to: Target,
    pub origin: Option<Target>,
    /// The last event about it.
    pub last: Pos,
    pub part: u32,
    pub cut_short: bool,
    pub progress: Progress,
}

/// How the present part stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Encode, Decode)]
pub struct Progress {
    pub status: SendStatus,
    /// The first attempt that may have landed.
    pub first_doubted: Option<Pos>,
    /// Look-ups that could not tell.
    pub unknowns: u32,
    /// Those of them that followed the platform's silence, rather than a crash of our own.
    pub silences: u32,
    /// The attempt in doubt was cut off by a crash, and may never have left.
    pub cut_off: bool,
    pub failures: u32,
    pub setback: Option<Setback>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Encode, Decode)]
#[serde(rename_all = "snake_case")]
pub enum SendStatus {
    #[default]
    Ready,
    Sending {
        attempt: Pos,
    },
    Doubtful {
        attempt: Pos,
        since: Time,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Encode, Decode)]
pub struct Setback {
    pub at: Time,
    pub wait_ms: Option<u64>,
    pub problem: String,
}

impl Progress {
    /// An attempt that was ordered ahead of `before` has died with its actor.
    pub(super) fn cut_off_before(&mut self, before: Pos, now: Time) {
        match self.status {
            SendStatus::Sending { attempt } if attempt < before => self.doubt(attempt, now, true),
            _ => {}
        }
    }

    fn doubt(&mut self, attempt: Pos, since: Time, cut_off: bool) {
        (self.status, self.cut_off) = (SendStatus::Doubtful { attempt, since }, cut_off);
        self.first_doubted.get_or_insert(attempt);
    }

    fn set_back(&mut self, at: Time, wait_ms: Option<u64>, problem: &str) {
        self.failures += 1;
        self.setback = Some(Setback { at, wait_ms, problem: problem.to_owned() });
    }
}

pub(super) fn evolve(outbox: &mut BTreeMap<Place, VecDeque<Outgoing>>, record: &Record) {
    match &record.event {
        Event::SendQueued { id, post, origin, .. } => {
            outbox.entry(post.to.place.clone()).or_default().push_back(Outgoing {
                id: id.clone(),
                queued: record.pos,
                since: record.at,
                circle: record.circle.clone(),
                to: post.to.clone(),
                origin: origin.clone(),
                last: record.pos,
                part: 0,
                cut_short: false,
                progress: Progress::default(),
            });
        }
        Event::Resumed { before } => {
            for send in outbox.values_mut().filter_map(VecDeque::front_mut) {
                send.progress.cut_off_before(*before, record.at);
            }
        }
        _ => {}
    }
    let Some(to) = record.event.send_target() else { return };
    let Some(lane) = outbox.get_mut(&to.place) else { return };
    if let Event::SendConfirmed { .. } | Event::SendFailed { .. } = record.event {
        lane.pop_front();
    } else if let Some(send) = lane.front_mut() {
        evolve_first(send, record);
    }
    if lane.is_empty() {
        outbox.remove(&to.place);
    }
}

fn evolve_first(send: &mut Outgoing, record: &Record) {
    send.last = record.pos;
    let progress = &mut send.progress;
    match &record.event {
        Event::SendAttempted { .. } => {
            progress.status = SendStatus::Sending { attempt: record.pos }
        }
        Event::SendCutShort { .. } => send.cut_short = true,
        Event::PartConfirmed { .. } => {
            (send.part, *progress) = (send.part + 1, Progress::default())
        }
        Event::SendDeferred { wait_ms, problem, .. } => {
            progress.set_back(record.at, *wait_ms, problem);
            if let SendStatus::Sending { .. } = progress.status {
                progress.status = SendStatus::Ready;
            }
        }
        Event::SendDoubted { attempt, problem, .. } => {
            progress.set_back(record.at, None, problem);
            progress.doubt(*attempt, record.at, false);
        }
        Event::SendNotFound { certain, .. } => {
            progress.status = SendStatus::Ready;
            progress.unknowns += u32::from(!certain);
            progress.silences += u32::from(!certain && !progress.cut_off);
        }
        _ => {}
    }
}
