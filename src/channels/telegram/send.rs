//! One attempt at one part.
//!
//! Invariant: a second request is made only when Telegram has refused the first.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use stead_actors::ports::{Delivery, Landed, Parcel, Seen, Trouble};

use super::api::{CALL_TIMEOUT, Failure};
use super::compose::Part;
use super::{Chat, Telegram};
use crate::channels::pacing::Rate;

const PRIVATE_RATE: Rate = Rate { every: Duration::from_secs(1), burst: 3 };
const GROUP_RATE: Rate = Rate { every: Duration::from_secs(3), burst: 3 };
/// Words of the refusals that markup can cause.
const MARKUP_FAULTS: [&str; 3] = ["entit", "url", "too long"];

#[derive(Deserialize)]
struct Posted {
    message_id: i64,
}

impl Telegram {
    pub(super) async fn deliver(&self, parcel: &Parcel) -> Result<Landed, Delivery> {
        let named = Chat::of(&parcel.post.to).map_err(Delivery::Refused)?;
        let part = Part::of(parcel).map_err(Delivery::Refused)?;
        let api = self.api().map_err(Delivery::Deferred)?;
        let rate = if named.is_private() { PRIVATE_RATE } else { GROUP_RATE };
        self.pacer.pace_message(&parcel.post.to.place, rate).await;

        let (mut moved_to, mut styled) = (None, true);
        loop {
            let chat = Chat { id: moved_to.unwrap_or(named.id), ..named };
            let mut params = part.with_keyboard(chat.params());
            // A preview would fetch any address that the model writes, with no one asked.
            params["link_preview_options"] = json!({ "is_disabled": true });
            params["text"] = if styled { part.html() } else { part.plain() }.into();
            if styled {
                params["parse_mode"] = "HTML".into();
            }
            let refusal = match api.call("sendMessage", &params, CALL_TIMEOUT).await {
                Ok(Posted { message_id }) => {
                    return Ok(Landed { message: name(moved_to, message_id), last: part.last });
                }
                Err(Failure::Unsent(problem)) => {
                    return Err(Delivery::Deferred(Trouble::new(problem)));
                }
                Err(Failure::Unanswered(problem)) => return Err(Delivery::Unknown(problem)),
                Err(Failure::Refused(refusal)) => refusal,
            };
            if refusal.may_pass() {
                return Err(Delivery::Deferred(refusal.trouble));
            } else if refusal.migrate_to.is_some() && moved_to.is_none() {
                moved_to = refusal.migrate_to;
            } else if styled && MARKUP_FAULTS.iter().any(|words| refusal.says(words)) {
                tracing::warn!(problem = refusal.trouble.problem, "sending as plain text");
                styled = false;
            } else {
                return Err(Delivery::Refused(refusal.trouble.problem));
            }
        }
    }
}

/// An ID means nothing outside its chat, so one that landed in another is written `CHAT/ID`.
fn name(moved_to: Option<i64>, id: i64) -> String {
    moved_to.map_or_else(|| id.to_string(), |chat| format!("{chat}/{id}"))
}

/// The chat that a message is in, and its ID there.
pub fn locate(seen: &Seen) -> Option<(i64, i64)> {
    let (chat, id) = seen.message.split_once('/').unwrap_or((seen.place.id(), &seen.message));
    Some((chat.parse().ok()?, id.parse().ok()?))
}
