//! Checking the log: each stream against itself, and then the file against its indexes.

mod file;
mod letters;
mod promises;
mod stream;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use stead_events::Seq;
use stead_events::log::LogError;

use self::file::Sweep;
use self::stream::{Audit, Progress};
use super::walk::{Bookmark, PAGE_EVENTS, who};
use crate::api::{Query, View};
use crate::error::Result;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Verify {
    pub bot: Option<String>,
    pub cursor: Cursor,
}

/// The default is the start.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cursor {
    bookmark: Bookmark,
    progress: Progress,
    /// Set once the streams are done.
    sweep: Option<Sweep>,
    /// A stream has named an event that fails its checksum.
    damage_named: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Verified {
    pub findings: Vec<Finding>,
    pub checked: Checked,
    /// Events read by this answer, and by all answers together.
    pub work: (u64, u64),
    pub next: Option<Cursor>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Checked {
    pub streams: u64,
    pub events: u64,
    pub requests: u64,
    pub snapshots: u64,
    /// Those of another version of Stead, which are never used.
    pub outdated_snapshots: u64,
}

impl std::ops::AddAssign for Checked {
    fn add_assign(&mut self, more: Checked) {
        self.streams += more.streams;
        self.events += more.events;
        self.requests += more.requests;
        self.snapshots += more.snapshots;
        self.outdated_snapshots += more.outdated_snapshots;
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Finding {
    /// A bot, or `bot/child`. None if the fault is the file's.
    pub stream: Option<String>,
    pub seq: Option<Seq>,
    pub check: Check,
    pub problem: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Checksum,
    Index,
    Cause,
    Snapshot,
    Request,
    Mail,
    Promise,
}

impl Check {
    fn fails(self, problem: impl Into<String>) -> Finding {
        Finding { stream: None, seq: None, check: self, problem: problem.into() }
    }

    fn require(self, holds: bool, otherwise: &str) -> Sound {
        if holds { Ok(()) } else { Err(self.fails(otherwise)) }
    }
}

impl Finding {
    /// Unless it already names an event.
    fn at(self, seq: Seq) -> Finding {
        Finding { seq: self.seq.or(Some(seq)), ..self }
    }
}

impl From<LogError> for Finding {
    fn from(error: LogError) -> Finding {
        match error {
            LogError::Damaged(seq) => Check::Checksum.fails("the event is damaged or gone").at(seq),
            LogError::RequestDamaged(_) => {
                Check::Request.fails("the request does not match its digest")
            }
            other => Check::Index.fails(other.to_string()),
        }
    }
}

type Sound<T = ()> = std::result::Result<T, Finding>;

impl Query for Verify {
    type Answer = Verified;

    fn answer(&self, view: &View) -> Result<Verified> {
        let (log, only) = (view.log, view.walked_bot(self.bot.as_deref())?);
        let mut cursor = self.cursor.clone();
        let passes = if only.is_some() { 1 } else { 2 };
        let mut page = Verified { work: (0, passes * log.event_count()?), ..Verified::default() };
        if let Some(sweep) = &mut cursor.sweep {
            view.caller.must_be_owner()?;
            let done = sweep.go_on(log, cursor.damage_named, &mut page)?;
            return Ok(Verified { next: (!done).then_some(cursor), ..page });
        }
        let mut room = PAGE_EVENTS;
        while room > 0 {
            let Some((owner, stream)) = cursor.bookmark.seek(log, only.as_deref())? else {
                cursor.sweep = Some(Sweep::default());
                break;
            };
            room -= 1;
            let (known, requests) = (page.findings.len(), HashMap::new());
            let Cursor { bookmark, progress, .. } = &mut cursor;
            let (page, room) = (&mut page, &mut room);
            let outcome = Audit { log, stream, progress, requests, room, page }.go_on(bookmark);
            let done = outcome.unwrap_or_else(|finding| {
                cursor.damage_named |= finding.check == Check::Checksum;
                page.findings.push(finding);
                true
            });
            page.findings[known..].iter_mut().for_each(|found| found.stream = Some(who(&owner)));
            if done {
                page.checked.streams += 1;
                cursor.bookmark.leave_stream();
                cursor.progress = Progress::default();
            }
        }
        page.work.0 = page.checked.events;
        page.next = (cursor.sweep.is_none() || only.is_none()).then_some(cursor);
        Ok(page)
    }
}
