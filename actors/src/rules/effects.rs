//! What should be running, and when to look again. Both are read off the state alone, which is why
//! recovery needs no code of its own.

use stead_events::{CallId, Circle, Place, Pos, Target, Time};
use stead_snapshots::{SendStatus, State};

use super::{outbox, tools};

/// Work outside the rules. It runs for as long as [`pending`] lists it, and no longer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Ask {
        circle: Circle,
        attempt: Pos,
    },
    Plan {
        circle: Circle,
        call: CallId,
    },
    Run {
        circle: Circle,
        call: CallId,
        plan: Pos,
        cut_off: bool,
    },
    Send {
        place: Place,
        attempt: Pos,
    },
    /// `tries` makes each look-up of one attempt a new effect.
    LookUp {
        place: Place,
        attempt: Pos,
        tries: u32,
    },
    Explain {
        message: Pos,
        target: Target,
    },
    ShowTyping(Target),
}

pub fn pending(state: &State) -> Vec<Effect> {
    let mut effects = Vec::new();
    for (circle, conversation) in &state.conversations {
        let ask = conversation.call.attempt;
        effects.extend(
            ask.map(|attempt| Effect::Ask { circle: circle.clone(), attempt: attempt.pos }),
        );
        for open in conversation.open_calls() {
            let (circle, call) = (circle.clone(), open.id);
            effects.push(match open.plan.zip(open.run) {
                Some((plan, run)) => Effect::Run { circle, call, plan, cut_off: run.cut_off },
                None => Effect::Plan { circle, call },
            });
        }
        let questions = conversation.questions.iter();
        effects.extend(
            questions
                .map(|asked| Effect::Explain { message: asked.pos, target: asked.target.clone() }),
        );
        // Typing promises an answer: only to a person, and not once they know that it is held up.
        let turn = conversation.turn.iter().filter(|turn| turn.asker().is_some() && !turn.told);
        let seen = turn.filter(|turn| !turn.target.place.is_terminal());
        effects.extend(seen.map(|turn| Effect::ShowTyping(turn.target.clone())));
    }
    for send in state.outbox.values().filter_map(|lane| lane.front()) {
        let (place, tries) = (send.to.place.clone(), send.progress.failures);
        match send.progress.status {
            SendStatus::Sending { attempt } => effects.push(Effect::Send { place, attempt }),
            SendStatus::Doubtful { attempt, .. } if outbox::due_at(send) <= Some(state.now) => {
                effects.push(Effect::LookUp { place, attempt, tries });
            }
            _ => {}
        }
    }
    effects
}

/// Whether anything was in flight that a new actor must settle rather than simply start.
pub fn has_open_attempts(state: &State) -> bool {
    pending(state).iter().any(|effect| {
        matches!(
            effect,
            Effect::Ask { .. } | Effect::Run { cut_off: false, .. } | Effect::Send { .. }
        )
    })
}

pub fn deadline(state: &State) -> Option<Time> {
    let conversations = state.conversations.values();
    let turns = conversations.flat_map(|c| [c.call.retry_at, tools::detach_at(c)]);
    let sends = state.outbox.values().filter_map(|lane| lane.front()).map(outbox::due_at);
    let wake = state.live_wakes().next().map(|wake| wake.due);
    turns.chain(sends).chain([wake]).flatten().filter(|at| *at > state.now).min()
}
