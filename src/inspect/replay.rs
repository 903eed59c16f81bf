//! Running today's rules over the recorded inputs, and comparing their decisions with the log's.

use serde::{Deserialize, Serialize};
use stead_actors::replay::{as_decided, redecide};
use stead_events::log::{LogError, Logged};
use stead_events::{Event, Pos, REDACTED, Record, Seq, StreamId};

use super::walk::{Bookmark, PAGE_EVENTS, who};
use crate::api::{Query, View};
use crate::error::Result;

/// Steps hold whole events, so an answer that lists them is shorter.
const STEPPED_EVENTS: u64 = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Replay {
    pub bot: Option<String>,
    pub from: Option<Seq>,
    pub to: Option<Seq>,
    /// Lists the inputs on which the rules agree too.
    pub step: bool,
    pub bookmark: Bookmark,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Replayed {
    /// Ends at the first one that differs, if any does.
    pub steps: Vec<Step>,
    pub inputs: u64,
    pub decisions: u64,
    /// Inputs whose decisions cannot be compared, because words that they went by are gone.
    pub redacted: u64,
    /// In the whole log.
    pub events: u64,
    pub next: Option<Bookmark>,
}

/// An input, and then its decisions.
#[derive(Serialize, Deserialize)]
pub struct Step {
    pub who: String,
    pub recorded: Vec<(Seq, Record)>,
    pub difference: Option<Difference>,
}

#[derive(Serialize, Deserialize)]
pub struct Difference {
    /// Of the first record that is not the same in both.
    pub index: usize,
    /// Empty if today's rules do not take the input.
    pub today: Vec<Record>,
    pub panic: Option<String>,
}

impl Query for Replay {
    type Answer = Replayed;

    fn answer(&self, view: &View) -> Result<Replayed> {
        let only = view.walked_bot(self.bot.as_deref())?;
        let mut bookmark = self.bookmark.clone();
        let mut page = Replayed { events: view.log.event_count()?, ..Replayed::default() };
        let mut room = if self.step { STEPPED_EVENTS } else { PAGE_EVENTS };
        while let Some((owner, stream)) = bookmark.seek(view.log, only.as_deref())? {
            room = room.saturating_sub(1);
            if self.run(view, (&who(&owner), stream), &mut bookmark, &mut room, &mut page)? {
                bookmark.leave_stream();
            }
            if room == 0 {
                page.next = Some(bookmark);
                break;
            }
        }
        Ok(page)
    }
}

impl Replay {
    /// True once the stream is done with.
    fn run(
        &self,
        view: &View,
        (who, stream): (&str, StreamId),
        bookmark: &mut Bookmark,
        room: &mut u64,
        page: &mut Replayed,
    ) -> Result<bool> {
        let Some(start) = self.start(view, stream)? else { return Ok(true) };
        let mut state = bookmark.state(view.log, stream, start)?;
        let mut events = view.log.stream(stream, state.next..Pos::END)?.peekable();
        while let Some(input) = events.next().transpose()? {
            if self.to.is_some_and(|to| input.seq > to) {
                break;
            }
            if input.record.pos != state.next {
                return Err(LogError::Missing(state.next).into());
            }
            if *room == 0 {
                bookmark.stop_at(&state);
                return Ok(false);
            }
            let today = redecide(&mut state, stream, &input.record);
            let mut recorded = vec![(input.seq, input.record)];
            let is_decision = |next: &std::result::Result<Logged, _>| {
                !next.as_ref().is_ok_and(|next| next.record.seed.is_some())
            };
            while let Some(Logged { seq, record, .. }) = events.next_if(is_decision).transpose()? {
                recorded.push((seq, as_decided(record)));
            }
            *room = room.saturating_sub(recorded.len() as u64);
            page.inputs += 1;
            page.decisions += recorded.len() as u64 - 1;
            let mut difference = compare(&recorded, today);
            if let (Some(found), Some((_, last))) = (&difference, recorded.last())
                && comes_of_redaction(view, stream, &recorded, found)?
            {
                state = stead_snapshots::load(view.log, stream, last.pos.next())?.state;
                (difference, page.redacted) = (None, page.redacted + 1);
            }
            let differs = difference.is_some();
            if differs || self.step {
                page.steps.push(Step { who: who.to_owned(), recorded, difference });
            }
            if differs {
                // From here on the state is not the one that the later inputs met.
                *room = 0;
                break;
            }
        }
        Ok(true)
    }

    /// The first input that is in the range, or has a decision there.
    fn start(&self, view: &View, stream: StreamId) -> Result<Option<Pos>> {
        let log = view.log;
        let first = log.start_of(stream)?;
        let ahead = |from: Seq| log.length_at(stream, Seq(from.0.saturating_sub(1)));
        let at = self.from.map(ahead).transpose()?.unwrap_or(first).max(first);
        let Some(event) = log.stream(stream, at..Pos::END)?.next().transpose()? else {
            return Ok(None);
        };
        if self.to.is_some_and(|to| event.seq > to) {
            return Ok(None);
        }
        for logged in log.stream(stream, first..at.next())?.rev() {
            let record = logged?.record;
            if record.seed.is_some() {
                return Ok(Some(record.pos));
            }
        }
        Ok(Some(first))
    }
}

/// Whether the rules may have decided on other words than the log now has.
fn comes_of_redaction(
    view: &View,
    stream: StreamId,
    recorded: &[(Seq, Record)],
    Difference { index, today, panic }: &Difference,
) -> Result<bool> {
    let mut all = recorded.iter().map(|(_, record)| record).chain(today);
    let marked = all.any(|record| serde_json::json!(record.event).to_string().contains(REDACTED));
    // Where a page turns goes by the length of its texts.
    let by_length = today.get(*index).is_some_and(|r| matches!(r.event, Event::PageTurnOrdered(_)));
    if panic.is_some() || !(marked || by_length) {
        return Ok(false);
    }
    Ok(match view.log.is_sealed(stream)? {
        // A stopped child's redactions are noted by its bot.
        true => view.log.rewrites()? > 0,
        false => view.state(stream)?.redacted > recorded[0].1.pos,
    })
}

fn compare(
    recorded: &[(Seq, Record)],
    today: std::result::Result<Vec<Record>, String>,
) -> Option<Difference> {
    let today = match today {
        Ok(today) => today,
        Err(panic) => return Some(Difference { index: 0, today: Vec::new(), panic: Some(panic) }),
    };
    let index = recorded.iter().zip(&today).take_while(|((_, then), now)| then == *now).count();
    (index < recorded.len().max(today.len())).then_some(Difference { index, today, panic: None })
}
