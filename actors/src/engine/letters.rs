//! Taking inputs, from senders and from the mail, so that one which panics is counted and in the
//! end set aside, and is never lost.

use std::panic::{AssertUnwindSafe, catch_unwind};

use stead_events::limits::{MAILBOX_MAX, STRIKES_MAX};
use stead_events::log::{Batch, Letter, LogError};
use stead_events::{Event, Input};

use super::{Engine, Fatal, Host};

/// An input is wrapped once to set it aside, and again if even that panics.
const WRAPPINGS_MAX: usize = 2;

impl<Ack> Engine<Ack> {
    /// Takes the next letters that wait. True if there may be more after a flush.
    pub async fn take_mail<H: Host<Ack = Ack>>(&mut self, host: &mut H) -> Result<bool, Fatal> {
        Ok(self.take_letters(host, |_| true).await? == MAILBOX_MAX)
    }

    pub(super) async fn take_struck_mail<H: Host<Ack = Ack>>(
        &mut self,
        host: &mut H,
        wanted: fn(&Event) -> bool,
    ) -> Result<(), Fatal> {
        let struck = |letter: &Letter| !letter.strikes.is_empty() && wanted(&letter.input.event);
        self.take_letters(host, struck).await.map(drop)
    }

    async fn take_letters<H: Host<Ack = Ack>>(
        &mut self,
        host: &mut H,
        wanted: impl Fn(&Letter) -> bool,
    ) -> Result<usize, Fatal> {
        let taken = &self.batch.mail_taken;
        let letters: Vec<(u64, Letter)> = self.store.read(|log| {
            self.check_fence(log)?;
            let fresh = log.mail(self.stream)?.filter(|letter| match letter {
                Ok((number, letter)) => wanted(letter) && !taken.contains(number),
                Err(_) => true,
            });
            fresh.take(MAILBOX_MAX).collect::<Result<_, LogError>>()
        })?;
        let count = letters.len();
        for (number, letter) in letters {
            self.take_letter(host, Some(number), letter).await?;
        }
        Ok(count)
    }

    /// `number` is the letter's place in the mail, if it came from there.
    pub(super) async fn take_letter<H: Host<Ack = Ack>>(
        &mut self,
        host: &mut H,
        number: Option<u64>,
        mut letter: Letter,
    ) -> Result<(), Fatal> {
        let mut input = letter.input.clone();
        for _ in 0..(letter.strikes.len() / STRIKES_MAX).min(WRAPPINGS_MAX) {
            let (cause, key) = (input.cause, input.key.take());
            let problem = letter.strikes.last().cloned().unwrap_or_default();
            input = Input {
                event: Event::InputSetAside { input: Box::new(input), problem },
                cause,
                key,
            };
        }
        let moment = host.moment();
        let problem = match catch_unwind(AssertUnwindSafe(|| self.stage(input, moment))) {
            Ok(staged) => {
                self.batch.mail_taken.extend(number);
                return Ok(staged?);
            }
            Err(panic) => crate::panic_message(&*panic),
        };
        letter.strikes.truncate(STRIKES_MAX * WRAPPINGS_MAX);
        letter.strikes.push(problem.clone());
        let mail_taken = number.into_iter().collect();
        host.commit(Batch { mail_taken, ..Batch::mail(self.stream, letter) }).await?;
        Err(Fatal::Panic(problem))
    }
}
