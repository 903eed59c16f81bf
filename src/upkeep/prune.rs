//! The edit that drops old history.
//!
//! Invariant: a stream is cut only where it was at rest, and what is left folds to the same state
//! as before. So no turn, send or page is cut in two, and no snapshot is needed to load it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use stead_events::log::{Edit, Letter, LogError, Reader};
use stead_events::{Event, Part, Pos, Record, StreamId, Time};
use stead_snapshots::{State, evolve, load};

use super::Change;

pub struct Pruning {
    before: Time,
    bot: Option<String>,
    cuts: BTreeMap<StreamId, Option<Cut>>,
    kept: u64,
}

#[derive(Default)]
struct Cut {
    /// Every event from here on stays. 0 if the stream is not cut.
    start: Pos,
    /// The earlier ones that stay, in order.
    sources: Vec<Pos>,
    /// What takes the place of the event just ahead of `start`, until it has.
    restated: Option<Box<Record>>,
    dropped: u64,
}

impl Pruning {
    pub fn new(before: Time, bot: Option<String>) -> Self {
        Pruning { before, bot, cuts: BTreeMap::new(), kept: 0 }
    }
}

/// The latest place ahead of `before` at which a stream can be cut.
fn find_cut(log: &Reader, stream: StreamId, before: Time) -> Result<Cut, LogError> {
    let (begins, stopped) = (log.start_of(stream)?, log.is_sealed(stream)?);
    let mut state = load(log, stream, begins)?.state;
    let can_cut = |state: &State| {
        stopped || state.is_at_rest() && state.sources().all(|pos| pos.next() != state.next)
    };
    let mut start = begins;
    let mut records = log.stream(stream, begins..Pos::END)?;
    loop {
        let next = records.next().transpose()?.map(|logged| logged.record);
        // An input and the decisions on it stay together.
        if next.as_ref().is_none_or(|next| next.seed.is_some()) && can_cut(&state) {
            start = state.next;
        }
        match next {
            Some(record) if record.at < before => evolve(&mut state, &record),
            _ => break,
        }
    }
    if start == begins || (log.owner(stream)?.child.is_some() && works_after(log, stream, start)?) {
        return Ok(Cut::default());
    }

    let state = load(log, stream, start)?.state;
    let mut sources: Vec<Pos> = state.sources().filter(|_| !stopped).collect();
    sources.sort();
    let event = Event::StateRestated(Box::new(state.restated()));
    let (pos, at) = (Pos(start.0 - 1), state.now);
    let restated = Record { pos, at, circle: None, cause: None, seed: None, event };
    let mut left = State::default();
    for source in &sources {
        evolve(&mut left, &log.record(stream, *source)?);
    }
    evolve(&mut left, &restated);
    // What a stopped child had open will never go on.
    if left != state && !stopped {
        return Err(LogError::Storage(format!("the state at position {start} cannot be restated")));
    }
    Ok(Cut { start, sources, restated: Some(Box::new(restated)), dropped: 0 })
}

/// A child has one task, and needs all of its history for as long as that goes on.
fn works_after(log: &Reader, child: StreamId, pos: Pos) -> Result<bool, LogError> {
    for logged in log.stream(child, pos..Pos::END)? {
        if logged?.record.circle.is_some() {
            return Ok(true);
        }
    }
    Ok(log.mail(child)?.next().is_some())
}

impl Edit for Pruning {
    fn event(
        &mut self,
        log: &Reader,
        stream: StreamId,
        record: &mut Record,
    ) -> Result<bool, LogError> {
        let cut = match self.cuts.entry(stream) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                let bot = log.owner(stream)?.bot;
                let chosen = self.bot.as_ref().is_none_or(|chosen| *chosen == bot);
                slot.insert(chosen.then(|| find_cut(log, stream, self.before)).transpose()?)
            }
        };
        let Some(cut) = cut else { return Ok(true) };
        if record.pos < cut.start && cut.sources.binary_search(&record.pos).is_err() {
            cut.dropped += 1;
            let restated = cut.restated.take_if(|restated| restated.pos == record.pos);
            return Ok(restated.map(|restated| *record = *restated).is_some());
        }
        let is_stand_in = matches!(record.event, Event::StateRestated(_));
        self.kept += u64::from(record.at < self.before && !is_stand_in);
        // A request that stays must still be rebuilt byte for byte (P6).
        if let Event::ModelAsked(ask) = &mut record.event
            && ask.request.base.is_some_and(|base| base < cut.start)
        {
            let parts = log.request(stream, record.pos)?;
            ask.request.parts = parts.into_iter().map(Part::Text).collect();
            (ask.request.base, ask.request.keep) = (None, 0);
        }
        Ok(true)
    }

    fn letter(&mut self, _: &Reader, _: StreamId, _: &mut Letter) -> Result<(), LogError> {
        Ok(())
    }

    fn keeps_snapshot(&self, stream: StreamId, pos: Pos) -> bool {
        self.cuts.get(&stream).and_then(Option::as_ref).is_none_or(|cut| pos > cut.start)
    }

    fn notes(&self) -> Vec<(StreamId, Event)> {
        let before = self.before;
        self.counts().map(|(stream, events)| (stream, Event::Pruned { before, events })).collect()
    }
}

impl Change for Pruning {
    fn counts(&self) -> impl Iterator<Item = (StreamId, u64)> {
        let cuts =
            self.cuts.iter().filter_map(|(stream, cut)| Some((*stream, cut.as_ref()?.dropped)));
        cuts.filter(|(_, dropped)| *dropped > 0)
    }

    fn kept(&self) -> u64 {
        self.kept
    }
}
