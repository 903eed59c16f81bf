//! From an input to a batch: the rules' events, their rendered requests, and all else that must
//! land in the same commit.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use stead_events::log::{LogError, Owner, Reader, Spent};
use stead_events::{Event, Fault, Input, Parent, Record, Ref, StreamId, Usage};

use super::Engine;
use crate::page::{History, Page};
use crate::ports::Profile;
use crate::rules::{Moment, decide};

impl<Ack> Engine<Ack> {
    pub(super) fn stage(&mut self, mut input: Input, moment: Moment) -> Result<(), LogError> {
        self.store.clone().read(|log| {
            self.check_fence(log)?;
            let key = input.key.take();
            if let Some(key) = &key {
                let staged = self.batch.keys.iter().any(|(staged, _)| staged == key);
                if staged || log.keyed(self.stream, key)?.is_some() {
                    return Ok(());
                }
            }
            let records = decide(&mut self.state, self.stream, input, moment);
            self.batch.keys.extend(key.zip(records.first().map(|input| input.pos)));
            for mut record in records {
                self.show_to_page(log, &mut record)?;
                self.accompany(log, &record)?;
                self.batch.records.push(record);
            }
            Ok(())
        })
    }

    /// Keeps a loaded page up to date, and fills in an ask's request.
    fn show_to_page(&mut self, log: &Reader, record: &mut Record) -> Result<(), LogError> {
        let Some(circle) = &record.circle else { return Ok(()) };
        let is_child = self.state.parent.is_some();
        let history = History { log, stream: self.stream, staged: &self.batch.records, is_child };
        let page = match (self.pages.entry(circle.clone()), &record.event) {
            (Entry::Occupied(page), _) => page.into_mut(),
            (Entry::Vacant(slot), Event::ModelAsked(_)) => {
                slot.insert(Page::load(&history, circle)?)
            }
            _ => return Ok(()),
        };
        page.apply(&history, record)?;
        if let (Event::ModelAsked(ask), Some(model)) =
            (&mut record.event, self.state.model_settings())
        {
            let model = stead_events::ModelSettings { thinking: ask.thinking, ..model.clone() };
            let (dialect, tools) = (self.adapters.model(&model), self.adapters.tools());
            let rendered =
                page.render(&history, &ask.purpose, (&*dialect, &model), tools.specs(is_child))?;
            ask.request = rendered.stored;
            self.batch.blobs.extend(rendered.blob);
            self.requests.insert(record.pos, (model, rendered.body));
        }
        Ok(())
    }

    /// What an event means beyond its own stream: mail, new and sealed streams, and spending.
    fn accompany(&mut self, log: &Reader, record: &Record) -> Result<(), LogError> {
        match &record.event {
            Event::SettingsChanged { settings, brief } => {
                let (settings, brief) = (Arc::new((**settings).clone()), brief.as_str().into());
                self.profile = Some(Profile { settings, brief });
            }
            Event::InputRetried { aside } => {
                let event = log.record(self.stream, *aside)?.event.unwrapped().clone();
                self.mail(self.stream, record, event);
            }
            Event::ModelAsked(_) => self.charge(record, 1, Usage::default()),
            Event::ModelAnswered { answer, .. } => self.charge(record, 0, answer.usage),
            Event::ModelFailed { failure, .. } => {
                // Waiting out a fault that costs nothing must not use up the day's calls.
                let free = matches!(
                    failure.fault,
                    Fault::OverBudget | Fault::Setup | Fault::Unavailable { .. }
                );
                self.charge(record, -i64::from(free), failure.usage);
            }
            Event::ChildStarted { child, stream, brief, thinking, target } => {
                let owner = Owner { child: Some(*child), ..log.owner(self.stream)? };
                self.batch.new_streams.push((*stream, owner));
                let parent = Parent {
                    stream: self.stream,
                    child: *child,
                    circle: record.circle.clone().ok_or(LogError::Missing(record.pos))?,
                    target: target.clone(),
                    thinking: *thinking,
                };
                self.mail(*stream, record, Event::BriefReceived { parent, text: brief.clone() });
            }
            Event::ChildMessaged { child, text } => {
                let child = self.state.children.get(child).ok_or(LogError::Missing(record.pos))?;
                self.mail(child.stream, record, Event::NoteReceived { text: text.clone() });
            }
            Event::ChildStopped { child } => {
                self.batch.sealed.extend(self.state.children.get(child).map(|child| child.stream));
            }
            Event::ReportSent(report) => {
                let bot = log.stream_of(&log.owner(self.stream)?.bot, None)?;
                let bot = bot.ok_or(LogError::Missing(record.pos))?;
                self.mail(bot, record, Event::ChildReported(report.clone()));
            }
            _ => {}
        }
        Ok(())
    }

    fn mail(&mut self, to: StreamId, cause: &Record, event: Event) {
        let cause = Some(Ref { stream: self.stream, pos: cause.pos });
        self.batch.mail_left.push((to, Input { event, cause, key: None }.into()));
    }

    fn charge(&mut self, record: &Record, calls: i64, usage: Usage) {
        let price = self.state.model_settings().and_then(|model| model.price);
        let usd = price.map(|price| price.of(usage)).unwrap_or_default();
        let spent = Spent { calls, tokens: usage.total().try_into().unwrap_or(i64::MAX), usd };
        let day = self.state.settings.as_ref().map_or(0, |settings| settings.zone.day(record.at));
        self.batch.charges.push(((self.account(), day), spent));
    }

    /// Children spend from their bot's budget.
    pub(super) fn account(&self) -> StreamId {
        self.state.parent.as_ref().map_or(self.stream, |parent| parent.stream)
    }
}
