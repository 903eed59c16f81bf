//! Everything that is still open, and what each thing waits for (P7).

use stead_events::{Circle, Pos, Time};
use stead_snapshots::{Conversation, Outgoing, SendStatus, Source, State, Waiting};

#[derive(Clone, Debug, PartialEq)]
pub struct Owed {
    /// `message`, `report`, `outcome`, `command`, `send`, `wake`, `child` or `set_aside`.
    pub kind: &'static str,
    /// The event that made it owed.
    pub pos: Pos,
    pub circle: Option<Circle>,
    pub since: Time,
    pub what: String,
    pub waits_for: String,
    /// Why it is held up. Only the owner may see this.
    pub problem: Option<String>,
}

const HELD: &str = "`stead release` (held since a restore)";

impl Owed {
    pub fn is_held(&self) -> bool {
        self.waits_for == HELD
    }
}

/// Oldest first.
pub fn owed(state: &State) -> Vec<Owed> {
    let mut all = Vec::new();
    for (circle, conversation) in &state.conversations {
        let (progress, problem) = progress(state, conversation);
        let heard = conversation.turn.iter().flat_map(|turn| &turn.heard);
        all.extend(heard.map(|(input, _)| unanswered(circle, input, &progress, &problem)));
        let queue = if conversation.turn.is_some() { "the turn ahead of it" } else { &progress };
        all.extend(
            conversation.waiting.iter().map(|input| unanswered(circle, input, queue, &problem)),
        );
        all.extend(
            conversation.questions.iter().map(|input| unanswered(circle, input, "the log", &None)),
        );
        for (call, target) in &conversation.background {
            all.extend(call.run.map(|run| Owed {
                kind: "command",
                pos: run.pos,
                circle: Some(circle.clone()),
                since: run.since,
                what: format!("a command for {target}"),
                waits_for: "its end".to_owned(),
                problem: None,
            }));
        }
    }
    for lane in state.outbox.values() {
        all.extend(lane.iter().enumerate().map(|(index, send)| unsent(send, index == 0)));
    }
    let held = &state.held;
    all.extend(held.inputs.iter().map(|(circle, input)| unanswered(circle, input, HELD, &None)));
    let sends = held.sends.iter().map(|send| unsent(send, true));
    all.extend(sends.map(|send| Owed { waits_for: HELD.to_owned(), problem: None, ..send }));
    all.extend(state.wakes.iter().map(|wake| Owed {
        kind: "wake",
        pos: wake.set,
        circle: Some(wake.circle.clone()),
        since: wake.since,
        what: format!("wake {} ({})", wake.name, wake.title),
        waits_for: match held.has_wake(wake) {
            true => HELD.to_owned(),
            false => super::wakes::local_time(state, wake.due),
        },
        problem: None,
    }));
    let working = state.children.iter().filter(|(_, child)| child.is_working());
    all.extend(working.map(|(id, child)| Owed {
        kind: "child",
        pos: child.changed,
        circle: Some(child.circle.clone()),
        since: child.since,
        what: format!("child {id} ({})", child.title),
        waits_for: if held.has_child(child) { HELD } else { "its report" }.to_owned(),
        problem: None,
    }));
    all.extend(state.set_aside.iter().map(|input| Owed {
        kind: "set_aside",
        pos: input.pos,
        circle: input.circle.clone(),
        since: input.since,
        what: format!("an input that was set aside ({})", input.kind),
        waits_for: "`stead retry`".to_owned(),
        problem: None,
    }));
    all.sort_by_key(|owed| owed.pos);
    all
}

fn progress(state: &State, conversation: &Conversation) -> (String, Option<String>) {
    let call = conversation.turn.as_ref().and_then(|turn| turn.calls.front());
    if state.settings.is_none() {
        ("working settings".to_owned(), state.settings_problem.clone())
    } else if let Some(call) = call {
        (format!("the tool `{}`", call.tool), None)
    } else if conversation.call.failures > 0 {
        ("another try at the model".to_owned(), state.model.problem.clone())
    } else if conversation.page_turn.is_some() {
        ("the page to turn".to_owned(), None)
    } else {
        ("the model".to_owned(), None)
    }
}

fn unanswered(circle: &Circle, input: &Waiting, waits_for: &str, problem: &Option<String>) -> Owed {
    let (kind, what) = match &input.source {
        Source::Person(person) => ("message", format!("a message from {person}")),
        Source::Parent => ("message", "a message from its bot".to_owned()),
        Source::Child(child) => ("report", format!("the report of {child}")),
        Source::Wake => ("wake", "a wake that has fired".to_owned()),
        Source::Command => ("outcome", "the outcome of a command".to_owned()),
    };
    let (circle, waits_for, problem) =
        (Some(circle.clone()), waits_for.to_owned(), problem.clone());
    Owed { kind, pos: input.pos, circle, since: input.since, what, waits_for, problem }
}

fn unsent(send: &Outgoing, first: bool) -> Owed {
    let waits_for = match send.progress.status {
        _ if !first => "the send ahead of it",
        SendStatus::Ready if send.progress.setback.is_some() => "another try",
        SendStatus::Ready | SendStatus::Sending { .. } => "the platform",
        SendStatus::Doubtful { .. } => "a look-up of whether it arrived",
    };
    Owed {
        kind: "send",
        pos: send.queued,
        circle: send.circle.clone(),
        since: send.since,
        what: format!("a send to {}", send.to),
        waits_for: waits_for.to_owned(),
        problem: send.progress.setback.as_ref().map(|setback| setback.problem.clone()),
    }
}
