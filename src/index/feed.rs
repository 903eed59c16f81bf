//! Bringing the index level with the log, a short batch at a time.

use std::time::Instant;

use rusqlite::Connection;
use stead_events::Seq;
use stead_events::limits::INDEX_BATCH_TIME;
use stead_events::log::{LogError, Logged, Reader};

use super::Step;
use super::file::{Fault, Lock};
use super::project::Projector;

const END: Seq = Seq(u64::MAX);

/// The open index and, unless it is now level, how far it has come.
pub fn one_batch(lock: &Lock, log: &Reader) -> Result<(Connection, Option<Step>), Fault> {
    let mut index = lock.open()?;
    let batch = index.transaction()?;
    let (start, seen): (i64, Option<String>) =
        batch.query_row("SELECT through, witness FROM mark", [], |row| row.try_into())?;
    let start = Seq(start.cast_unsigned());
    if start > Seq(0) && seen != Some(witness(log, start)?) {
        return Err(Fault::Unusable("it is of another log".to_owned()));
    }
    let (began, mut through, mut damaged) = (Instant::now(), start, 0);
    let mut projector = Projector::new(&batch, log);
    for event in log.events(Seq(start.0.saturating_add(1))..END)? {
        through = seq_of(&event)?;
        match event {
            Ok(logged) => projector.take(&logged)?,
            Err(_) => {
                projector.skip(through)?;
                damaged += 1;
            }
        }
        if began.elapsed() > INDEX_BATCH_TIME {
            break;
        }
    }
    if through > start {
        batch.execute(
            "UPDATE mark SET through = ?, witness = ?, damaged = damaged + ?",
            (through.0.cast_signed(), witness(log, through)?, damaged),
        )?;
    }
    batch.commit()?;
    let (first, last) = (first_seq(log)?, log.last_seq()?);
    let behind = || Step::Behind { done: through.0 - first.0, total: last.0 - first.0 };
    Ok((index, (through < last).then(behind)))
}

/// Differs for a log that has been rewritten, or that has another event at `seq`.
fn witness(log: &Reader, seq: Seq) -> Result<String, LogError> {
    let event = match log.event(seq) {
        Err(LogError::Damaged(_)) => None,
        event => Some(event?),
    };
    Ok(blake3::hash(format!("{} {} {event:?}", first_seq(log)?, log.rewrites()?).as_bytes())
        .to_string())
}

fn first_seq(log: &Reader) -> Result<Seq, LogError> {
    log.events(Seq(0)..END)?.next().map_or(Ok(Seq(0)), |first| seq_of(&first))
}

/// A damaged event still has its place. Any other fault is an error.
fn seq_of(event: &Result<Logged, LogError>) -> Result<Seq, LogError> {
    match event {
        Ok(Logged { seq, .. }) | Err(LogError::Damaged(seq)) => Ok(*seq),
        Err(other) => Err(other.clone()),
    }
}
