//! Going on after an input that crashes its actor every time (P7).

use stead_events::{Circle, Decline, Ending, Event, Pos, Record};

use super::Rules;
use super::turn::LastWord;

const APOLOGY: &str = "I could not handle this: it crashes me. My owner has been told.";

impl Rules<'_> {
    pub(super) fn on_set_aside(&mut self, record: &Record, event: &Event) {
        let pos = record.pos;
        match (event, &record.circle) {
            (Event::MessageReceived(message), Some(circle)) if self.is_heard(message) => {
                self.notify(circle, pos, message.target.clone(), APOLOGY);
            }
            (Event::ChildReported(report), _) => self.stop_children(pos, Some(report.child)),
            // Setting the input aside crashed too, so the cause lies in the work that was open.
            (Event::InputSetAside { .. } | Event::Resumed { .. } | Event::TimerFired {}, _) => {
                for circle in self.state.conversations.keys().cloned().collect::<Vec<_>>() {
                    self.drop_waiting(&circle, pos);
                    self.abandon_turn(&circle, pos);
                }
            }
            (
                Event::ModelAnswered { .. }
                | Event::ModelFailed { .. }
                | Event::ToolPlanned { .. }
                | Event::ToolFinished { .. },
                Some(circle),
            ) => self.abandon_turn(circle, pos),
            _ => {}
        }
        let parent = match event {
            Event::BriefReceived { parent, .. } => Some(parent),
            _ => self.state.parent.as_ref(),
        };
        match parent.cloned() {
            None => self.tell_owner(
                pos,
                format!(
                    "An input ({}) crashed me three times, so I have set it aside and gone on. \
                     `stead owed` lists it, and `stead retry` tries it again.",
                    event.kind()
                ),
            ),
            // A child with nothing left to do would never be heard from again.
            Some(parent) if self.state.conversations.is_empty() && !self.has_reported() => {
                let text = "I could not go on: one of my inputs crashes me.".to_owned();
                let (child, ending) = (parent.child, Ending::Failed);
                let report = stead_events::Report { child, ending, text, read: u64::MAX };
                self.emit(&parent.circle, pos, Event::ReportSent(report));
            }
            Some(_) => {}
        }
    }

    fn has_reported(&self) -> bool {
        self.decisions.iter().any(|record| matches!(record.event, Event::ReportSent(_)))
    }

    fn abandon_turn(&mut self, circle: &Circle, cause: Pos) {
        self.stop_background(circle, cause);
        match self.turn(circle).map(|turn| turn.started) {
            Some(started) => {
                self.conclude(circle, LastWord::Failure(APOLOGY.to_owned(), Some(started)))
            }
            None if self.conversation(circle).is_some_and(|c| c.page_turn.is_some()) => {
                self.emit(circle, cause, Event::PageTurnAbandoned {});
            }
            None => {}
        }
    }

    fn drop_waiting(&mut self, circle: &Circle, cause: Pos) {
        while let Some(input) = self.conversation(circle).and_then(|c| c.waiting.front()).cloned() {
            self.decline(circle, cause, input.pos, Decline::Crashed);
            if !self.is_child() {
                self.notify(circle, cause, input.target, APOLOGY);
            }
        }
    }
}
