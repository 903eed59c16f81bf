use std::time::Duration;

use serde_json::json;
use stead_actors::ports::{Finding, Landed, Parcel, Seen, Traffic};
use stead_events::limits::{PROBE_GAP_MAX, PROBES_MAX};
use stead_events::{Address, Time};

use super::{GROUP, Setup, TOKEN, parcel};
use crate::standins::telegram::{Say, Twist};

const PROBE: &str = "editMessageReplyMarkup";
const EARLY: Time = Time(1);
const SETTLED: Time = Time(2);
const LATE: Time = Time(3);

fn seen(chat: i64, message: impl ToString, posted_at: Time) -> Seen {
    Seen { place: Address::new("telegram", chat), message: message.to_string(), posted_at }
}

fn traffic(before: &[Seen], after: &[Seen]) -> Traffic {
    Traffic { before: before.to_vec(), after: after.to_vec(), settled_at: SETTLED, others_open: 0 }
}

fn landed(id: usize, last: bool) -> Finding {
    Finding::Landed(Landed { message: id.to_string(), last })
}

impl Setup {
    /// Posts `count` messages and returns the last.
    fn chatter(&self, chat: i64, count: usize, at: Time) -> Seen {
        let ids = (0..count).map(|_| self.telegram.say(TOKEN, Say::group(chat, 1, "hi")));
        seen(chat, ids.max().unwrap(), at)
    }

    async fn land_unheard(&self, parcel: &Parcel) {
        self.once("sendMessage", Twist::DropReply);
        self.channel.send(parcel).await;
    }

    async fn find(&self, parcel: &Parcel, traffic: &Traffic) -> Finding {
        self.channel.look_up(parcel, traffic).await.unwrap()
    }
}

#[tokio::test]
async fn a_send_that_landed_is_found_and_no_message_is_changed() {
    for chat in [1, -5, GROUP] {
        let setup = Setup::new().await;
        setup.channel.send(&parcel(chat, "older", &["Old"])).await;
        setup.channel.send(&parcel(chat, "known", &["Other"])).await;
        setup.chatter(chat, 1, EARLY);
        let parcel = parcel(chat, "doubtful", &["Yes"]);
        setup.land_unheard(&parcel).await;
        let shown = setup.telegram.sent();
        let traffic = traffic(&[seen(chat, 1, EARLY)], &[seen(chat, 2, EARLY)]);
        assert_eq!(setup.find(&parcel, &traffic).await, landed(4, true));
        assert_eq!(setup.telegram.sent(), shown);
    }
}

#[tokio::test]
async fn an_early_part_that_lands_late_is_found_without_gaining_buttons() {
    let setup = Setup::new().await;
    let traffic = traffic(&[setup.chatter(1, 1, EARLY)], &[]);
    let parcel = parcel(1, &"a ".repeat(3000), &["Yes"]);
    setup.once("sendMessage", Twist::LandLate(Duration::from_millis(20)));
    setup.channel.send(&parcel).await;
    setup.telegram.wait_for(|_| true).await;
    assert_eq!(setup.find(&parcel, &traffic).await, landed(2, false));
    assert!(setup.telegram.sent()[0].buttons.is_empty());
}

#[tokio::test]
async fn absence_is_proven_only_by_a_later_message_on_the_same_counter() {
    let setup = Setup::new().await;
    let before = [setup.chatter(1, 1, EARLY)];
    for (after, finding) in [
        (vec![], Finding::CannotTell),
        (vec![setup.chatter(2, 2, EARLY)], Finding::CannotTell),
        (vec![setup.chatter(GROUP, 9, LATE)], Finding::CannotTell),
        (vec![setup.chatter(2, 50, LATE)], Finding::Absent),
    ] {
        assert_eq!(setup.find(&parcel(1, "lost", &[]), &traffic(&before, &after)).await, finding);
    }
}

#[tokio::test]
async fn ids_of_another_counter_do_not_raise_the_floor() {
    let setup = Setup::new().await;
    let before = [setup.chatter(1, 1, EARLY), seen(GROUP, 90, EARLY), seen(-5, 90, EARLY)];
    setup.land_unheard(&parcel(1, "doubtful", &[])).await;
    assert_eq!(
        setup.find(&parcel(1, "doubtful", &[]), &traffic(&before, &[])).await,
        landed(2, true)
    );
}

#[tokio::test]
async fn a_message_that_followed_a_migration_is_not_taken_for_a_later_one() {
    let setup = Setup::new().await;
    setup.telegram.migrate(-5, GROUP);
    let asked = setup.chatter(GROUP, 1, EARLY);
    setup.channel.send(&parcel(-5, "moved", &[])).await;
    let traffic = traffic(&[asked, seen(-5, "-1001/2", EARLY)], &[]);
    assert_eq!(setup.find(&parcel(GROUP, "lost", &[]), &traffic).await, Finding::CannotTell);
}

#[tokio::test]
async fn other_open_sends_widen_the_gap_that_is_searched() {
    let setup = Setup::new().await;
    let alone = traffic(&[setup.chatter(1, 1, EARLY)], &[]);
    setup.chatter(2, PROBE_GAP_MAX, EARLY);
    let parcel = parcel(1, "doubtful", &[]);
    setup.land_unheard(&parcel).await;
    assert_eq!(setup.find(&parcel, &alone).await, Finding::CannotTell);
    let with_one = Traffic { others_open: 1, ..alone };
    assert_eq!(setup.find(&parcel, &with_one).await, landed(PROBE_GAP_MAX + 2, true));
}

#[tokio::test]
async fn a_range_too_long_to_probe_proves_nothing() {
    let setup = Setup::new().await;
    let traffic = traffic(&[setup.chatter(1, 1, EARLY)], &[setup.chatter(2, PROBES_MAX + 2, LATE)]);
    assert_eq!(setup.find(&parcel(1, "lost", &[]), &traffic).await, Finding::CannotTell);
    assert_eq!(setup.telegram.calls(PROBE), PROBES_MAX);
}

#[tokio::test]
async fn nothing_is_probed_without_a_floor_or_in_a_broadcast_channel() {
    let setup = Setup::new().await;
    let traffic = traffic(&[seen(GROUP, 1, EARLY)], &[]);
    setup.once("getChat", Twist::Answer(json!({ "id": GROUP, "type": "channel" })));
    for chat in [1, GROUP] {
        assert_eq!(setup.find(&parcel(chat, "lost", &[]), &traffic).await, Finding::CannotTell);
    }
    assert_eq!(setup.telegram.calls(PROBE), 0);
}

#[tokio::test]
async fn a_failed_probe_is_never_taken_for_a_miss() {
    let setup = Setup::new().await;
    let (asked, parcel) = (setup.chatter(1, 1, EARLY), parcel(1, "doubtful", &[]));
    setup.land_unheard(&parcel).await;
    let traffic = traffic(&[asked], &[setup.chatter(1, 1, LATE)]);
    for (twist, wait) in [(Twist::DropRequest, None), (Twist::RetryAfter(600), Some(600))] {
        setup.once(PROBE, twist);
        let trouble = setup.channel.look_up(&parcel, &traffic).await.unwrap_err();
        assert_eq!(trouble.wait, wait.map(Duration::from_secs));
    }
    setup.once(PROBE, Twist::RetryAfter(1));
    assert_eq!(setup.find(&parcel, &traffic).await, landed(2, true));
    setup.telegram.block(TOKEN, 1);
    assert_eq!(setup.find(&parcel, &traffic).await, Finding::CannotTell);
}
