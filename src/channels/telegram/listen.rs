//! The long poll.
//!
//! Invariant: the offset, which makes Telegram forget updates, passes only those that are on disk.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use serde_json::value::RawValue;
use stead_actors::ports::{Inbox, Trouble};
use tokio::time::{Instant, sleep_until};

use super::Telegram;
use super::api::{Api, CALL_TIMEOUT, COURTESY_TIMEOUT};
use super::update::{Me, Update};

/// Telegram holds a poll no longer than this.
const POLL_SECONDS_MAX: u32 = 50;
/// How late a poll's answer may be, at most.
const POLL_GRACE: Duration = Duration::from_secs(10);
/// Keeps a server that does not hold polls from being asked in a tight loop.
const EMPTY_POLL_MIN: Duration = Duration::from_millis(250);

/// Read apart from the rest of an update, so that one which cannot be read is still passed.
#[derive(Deserialize)]
struct Numbered {
    update_id: i64,
}

impl Telegram {
    pub(super) async fn poll_for_ever(&self, inbox: &dyn Inbox) -> Result<Infallible, Trouble> {
        // The bot that the offset is for: the token can change between polls.
        let mut owed: Option<(i64, i64)> = None;
        loop {
            let (api, started) = (self.api()?, Instant::now());
            // An offset is used once. After an idle week IDs can restart lower, and it would eat them.
            let offset = owed.take().filter(|&(bot, _)| bot == api.bot).map(|(_, offset)| offset);
            let (me, updates) = tokio::try_join!(self.me(&api, inbox), self.poll(&api, offset))?;
            take_in(&api, &me, &updates, inbox).await?;

            let numbers = updates.iter().filter_map(|raw| serde_json::from_str(raw.get()).ok());
            match numbers.map(|Numbered { update_id }| update_id).next_back() {
                Some(last) => owed = Some((api.bot, last.saturating_add(1))),
                None => sleep_until(started + EMPTY_POLL_MIN).await,
            }
        }
    }

    async fn me(&self, api: &Api<'_>, inbox: &dyn Inbox) -> Result<Arc<Me>, Trouble> {
        let mut known = self.me.lock().await;
        if let Some(me) = known.as_ref().filter(|me| me.id == api.bot) {
            return Ok(me.clone());
        }
        let me = Arc::new(api.call("getMe", &json!({}), CALL_TIMEOUT).await?);
        inbox.accept(Vec::new()).await?;
        Ok(known.insert(me).clone())
    }

    async fn poll(
        &self,
        api: &Api<'_>,
        offset: Option<i64>,
    ) -> Result<Vec<Box<RawValue>>, Trouble> {
        let seconds = self.settings.poll_seconds.clamp(1, POLL_SECONDS_MAX);
        let mut params = json!({ "timeout": seconds, "allowed_updates": ["message", "edited_message", "callback_query"] });
        if let Some(offset) = offset {
            params["offset"] = offset.into();
        }
        let held = Duration::from_secs(seconds.into());
        Ok(api.call("getUpdates", &params, held + held.min(POLL_GRACE)).await?)
    }
}

async fn take_in(
    api: &Api<'_>,
    me: &Me,
    updates: &[Box<RawValue>],
    inbox: &dyn Inbox,
) -> Result<(), Trouble> {
    let read = updates.iter().filter_map(|raw| {
        let update = serde_json::from_str::<Update>(raw.get());
        update.inspect_err(|error| tracing::warn!(%error, "skipped a Telegram update")).ok()
    });
    let updates: Vec<_> = read.collect();
    inbox.accept(updates.iter().filter_map(|update| update.input(me)).collect()).await?;

    let answers = updates.iter().filter_map(Update::press_id).map(|id| async move {
        let params = json!({ "callback_query_id": id });
        let answer = api.call::<IgnoredAny>("answerCallbackQuery", &params, COURTESY_TIMEOUT).await;
        if let Err(Trouble { problem, .. }) = answer.map_err(Trouble::from) {
            tracing::debug!(problem, "cannot stop a button's spinner");
        }
    });
    join_all(answers).await;
    Ok(())
}
