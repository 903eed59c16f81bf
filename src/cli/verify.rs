//! `stead verify`.

use std::collections::HashSet;

use serde_json::json;

use super::Listing;
use super::output::{self, ACCENT, BAD, BOLD, GOOD};
use crate::api::Client;
use crate::error::{Error, Result};
use crate::home::Home;
use crate::inspect::{Check, Checked, Finding, Verify};

pub async fn run(home: &Home, bot: Option<&str>, args: Listing) -> Result<()> {
    let mut client = Client::new(home);
    let mut query = Verify { bot: bot.map(str::to_owned), ..Verify::default() };
    let bar = output::progress("verifying", true)?;
    let (mut checked, mut faults, mut named) = (Checked::default(), 0, HashSet::new());
    loop {
        let page = client.ask(query.clone()).await?;
        checked += page.checked;
        bar.set_length(page.work.1);
        bar.inc(page.work.0);
        for finding in page.findings {
            // The sweep of the file comes again on what a stream's own check has named.
            if finding.check == Check::Snapshot || named.insert(finding.stream.clone()) {
                faults += 1;
                bar.suspend(|| if args.json { output::json(&finding) } else { print(&finding) })?;
            }
        }
        let Some(next) = page.next else { break };
        query.cursor = next;
    }
    bar.finish_and_clear();

    let Checked { streams, events, requests, snapshots, outdated_snapshots } = checked;
    if args.json {
        output::json(&json!({"faults": faults, "checked": checked}))?;
    } else if faults == 0 {
        let outdated = match outdated_snapshots {
            0 => String::new(),
            count => format!(", and {count} of another version, which are not used"),
        };
        output::line(format_args!(
            "{GOOD}The log is sound{GOOD:#} (streams: {streams}, events: {events}, requests: \
             {requests}, snapshots: {snapshots}{outdated})."
        ))?;
    }
    if faults == 0 {
        return Ok(());
    }
    Err(Error::failed(format!("the log is not sound (faults: {faults}, streams checked: {streams})"))
        .hint("for a broken promise, see `stead show SEQ`; for damage, check the disk and restore a backup"))
}

fn print(Finding { stream, seq, check, problem }: &Finding) -> Result<()> {
    let seq = seq.map_or("-".to_owned(), |seq| seq.to_string());
    let stream = output::clean(stream.as_deref().unwrap_or("the file"));
    let check = format!("{check:?}").to_lowercase();
    output::line(format_args!(
        "{ACCENT}{seq:>7}{ACCENT:#} {BOLD}{stream}{BOLD:#} {BAD}{check}:{BAD:#} {}",
        output::clean(problem)
    ))
}
