//! Turns a scenario's deeds into inputs and edits.

use std::sync::Arc;

use stead_events::{Circle, Event, Input, Post};

use super::{Daemon, Step, stream_of};
use crate::scenario::{Deed, Speaker, address};

impl Daemon {
    pub(super) fn act(&mut self, bot: usize, deed: Deed) {
        let event = match deed {
            Deed::Say(speaker) => {
                let text = self.ports.world().text(bot, speaker.circle());
                self.said(bot, speaker, &text)
            }
            Deed::Command(speaker, command) => self.said(bot, speaker, command),
            Deed::Send => {
                let text = self.ports.world().tag(bot, None);
                let post = Post::new(address("group").into(), text);
                Event::SendRequested { post, by: Circle::owner() }
            }
            Deed::StopChildren => Event::StopRequested { child: None },
            Deed::Retry => {
                let state = self.workers.get(&stream_of(bot)).map(|worker| worker.engine.state());
                let Some(aside) = state.and_then(|state| state.set_aside.front()) else { return };
                self.ports.world().cured = self.rng.bool();
                Event::InputRetried { aside: aside.pos }
            }
            Deed::EditSettings => return self.edit(bot),
            Deed::BreakSettings => {
                // A bot that never had good settings rightly waits for ever.
                if self.workers.contains_key(&stream_of(bot)) {
                    self.bots[bot].files = Err("A key is wrong.".to_owned());
                }
                return self.sweep(bot, 1000);
            }
        };
        let on_platform = matches!(&event, Event::MessageReceived(m) if !m.person.is_terminal());
        let input = Input::keyed(self.bots[bot].inputs.len().to_string(), event);
        self.bots[bot].inputs.push(input.clone());
        match self.store {
            Some(_) => self.soon(20, Step::Poll(bot)),
            None if on_platform => {}
            None => self.act_offline(bot, input),
        }
    }

    fn said(&self, bot: usize, speaker: Speaker, text: &str) -> Event {
        let mut message = speaker.says(text, self.now);
        message.id = Some(self.bots[bot].inputs.len().to_string());
        Event::MessageReceived(message)
    }

    fn edit(&mut self, bot: usize) {
        let (name, profile) = (format!("edit{}", self.number()), &mut self.bots[bot].last_good);
        let settings = Arc::make_mut(&mut profile.settings);
        match self.rng.u8(..3) {
            0 => settings.model.name = name,
            1 => settings.role = name,
            _ => profile.brief = name.into(),
        }
        self.bots[bot].files = Ok(profile.clone());
        self.sweep(bot, 1000);
    }
}
