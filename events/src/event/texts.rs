//! Where in an event words can be, as against the names, addresses and IDs that give it structure.

use super::*;

/// What stands where a text was redacted.
pub const REDACTED: &str = "[redacted]";

impl Event {
    /// All that a person, a model, a tool or a server wrote here as plain text. What is JSON is not
    /// among it: an answer's arguments and reasoning, and an ask's request.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Event::SettingsChanged { settings, brief } => vec![&mut settings.role, brief],
            Event::InputSetAside { input, problem } => {
                input.event.texts_mut().into_iter().chain([problem]).collect()
            }
            Event::MessageReceived(message) | Event::MessageEdited(message) => {
                vec![&mut message.name, &mut message.text]
            }
            Event::ToolPlanned { plan, .. } => plan.texts_mut(),
            Event::SendRequested { post, .. } | Event::SendQueued { post, .. } => {
                post.buttons.iter_mut().chain([&mut post.text]).collect()
            }
            Event::WakeFired { children, .. } => children.iter_mut().collect(),
            Event::StateRestated(state) => {
                let titles = state.children.values_mut().map(|child| &mut child.title);
                titles.chain(&mut state.settings_problem).chain(&mut state.model.problem).collect()
            }

            Event::SettingsRejected { problem: text }
            | Event::PageTurned { summary: text, .. }
            | Event::ModelAnswered { answer: Answer { text, .. }, .. }
            | Event::ModelFailed { failure: Failure { problem: text, .. }, .. }
            | Event::ToolFinished { output: Output { text, .. }, .. }
            | Event::SendDeferred { problem: text, .. }
            | Event::SendDoubted { problem: text, .. }
            | Event::SendRefused { problem: text, .. }
            | Event::SendFailed { problem: text, .. }
            | Event::WhyAnswered { text, .. }
            | Event::WakeSet { note: text, .. }
            | Event::ChildStarted { brief: text, .. }
            | Event::ChildMessaged { text, .. }
            | Event::ChildReported(Report { text, .. })
            | Event::ReportSent(Report { text, .. })
            | Event::BriefReceived { text, .. }
            | Event::NoteReceived { text } => vec![text],

            Event::Halted {}
            | Event::Resumed { .. }
            | Event::TimerFired {}
            | Event::InputRetried { .. }
            | Event::Redacted { .. }
            | Event::Pruned { .. }
            | Event::Restored {}
            | Event::Released { .. }
            | Event::MessageHeld { .. }
            | Event::MessageDeclined { .. }
            | Event::CommandAnswered { .. }
            | Event::WhyAsked { .. }
            | Event::TurnStarted { .. }
            | Event::TurnEnded { .. }
            | Event::TurnDelayed {}
            | Event::RetrySet { .. }
            | Event::PageTurnOrdered(_)
            | Event::PageTurnAbandoned {}
            | Event::ModelAsked(_)
            | Event::ToolStarted { .. }
            | Event::ToolDetached { .. }
            | Event::SendAttempted { .. }
            | Event::PartConfirmed { .. }
            | Event::SendConfirmed { .. }
            | Event::SendNotFound { .. }
            | Event::SendCutShort { .. }
            | Event::WakeCancelled { .. }
            | Event::StopRequested { .. }
            | Event::ChildStopped { .. } => Vec::new(),
        }
    }
}

impl Plan {
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Plan::Send { text, buttons, .. } => buttons.iter_mut().chain([text]).collect(),
            Plan::Read { path: text }
            | Plan::Recall { query: text, .. }
            | Plan::Change { path: text, .. }
            | Plan::Command { command: text, .. }
            | Plan::Task(Task::Start { brief: text, .. } | Task::Message { text, .. })
            | Plan::Schedule(Schedule::Add { note: text, .. }) => vec![text],
            Plan::Task(Task::Stop { .. } | Task::List)
            | Plan::Schedule(Schedule::Cancel { .. } | Schedule::List) => Vec::new(),
        }
    }
}
