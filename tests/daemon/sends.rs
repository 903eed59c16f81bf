//! Sends arrive once and in order, or fail where someone sees it (P3).

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use serde_json::json;
use stead::standins::model::Reply;
use stead::standins::telegram::Twist;

use crate::support::*;

/// Gives the send with this number, counted from 1, a twist.
fn twist_send(world: &World, number: usize, twist: fn() -> Twist) {
    let sends = AtomicUsize::new(0);
    world.telegram.intercept(move |_, method, _| {
        let chosen = method == "sendMessage" && sends.fetch_add(1, Relaxed) + 1 == number;
        if chosen { twist() } else { Twist::Pass }
    });
}

#[tokio::test]
async fn a_split_reply_resumes_at_the_part_that_failed_with_its_buttons_on_the_last() {
    let mut world = World::running(|request| {
        let text = ["one ", "two ", "end "].map(|word| word.repeat(900)).join("\n\n");
        match request.fresh() {
            fresh if fresh.contains("choose") => {
                Reply::call("send", json!({"text": text, "buttons": ["Yes", "No"]}))
            }
            fresh if fresh.contains("Yes") => Reply::text("You chose."),
            _ => Reply::text(""),
        }
    })
    .await;
    twist_send(&world, 2, || Twist::RetryAfter(1));
    world.say(OWNER, "choose");
    world.logged("send_deferred", 1).await;
    world.restart().await;
    let last = world.heard("end").await;
    world.all_said().await;
    let parts: Vec<_> = world
        .telegram
        .sent()
        .iter()
        .map(|sent| (sent.text[sent.text.len() - 3..].to_owned(), sent.buttons.len()))
        .collect();
    assert_eq!(parts, [("one".into(), 0), ("two".into(), 0), ("end".into(), 2)]);

    assert!(world.telegram.press(TOKEN, &last, "Yes", OWNER));
    world.heard("You chose.").await;
}

#[tokio::test]
async fn a_send_that_landed_just_before_a_kill_is_found_and_not_repeated() {
    let mut world = World::running(echo).await;
    twist_send(&world, 1, || Twist::HoldReply);
    world.turn("landed").await;
    world.restart().await;
    world.turn("next").await;
    assert_eq!(world.all_said().await, ["re:landed", "re:next"]);
    assert_eq!(world.events("send_attempted").await.len(), 2);
}

#[tokio::test]
async fn a_send_that_lands_after_its_connection_broke_is_not_repeated() {
    let world = World::running(echo).await;
    twist_send(&world, 1, || Twist::LandLate(Duration::from_millis(200)));
    world.turn("late").await;
    assert_eq!(world.all_said().await, ["re:late"]);
}

#[tokio::test]
async fn a_send_that_nobody_can_trace_goes_once_more_marked_and_keeps_its_place_in_line() {
    let world = World::running(echo).await;
    twist_send(&world, 1, || Twist::DropRequest);
    world.say(OWNER, "#first");
    world.logged("send_doubted", 1).await;
    world.stead(&["send", "--to", "telegram:1001", "second"]).await.ok();
    let said = world.all_said().await;
    assert_holds(&said[0], &["possible repeat", "re:first"]);
    assert_eq!(said[1..], ["second"]);
    let attempts = world.events("send_attempted").await;
    assert_eq!(attempts[0]["data"]["id"], attempts[1]["data"]["id"]);
    assert_eq!(attempts[1]["data"]["possible_repeat"], true);
}

#[tokio::test]
async fn a_platforms_wait_is_obeyed_and_holds_up_only_its_own_place() {
    let world = World::running(echo).await;
    twist_send(&world, 1, || Twist::RetryAfter(3600));
    world.say(MEMBER, "#limited");
    world.logged("send_deferred", 1).await;
    world.turn("free").await;
    until("one thing owed", async || world.json(&["owed"]).await.len() == 1).await;
    assert_eq!(world.json(&["owed"]).await[0]["what"], "a send to telegram:1002");
    assert_eq!(world.telegram.calls("sendMessage"), 2);
}

#[tokio::test]
async fn a_send_that_fails_for_good_is_told_to_the_owner_without_its_text() {
    let world = World::running(echo).await;
    world.telegram.block(TOKEN, MEMBER);
    world.say(MEMBER, "#private");
    let notice = world.heard("could not deliver").await;
    assert_holds(&notice.text, &["telegram:1002", "blocked"]);
    assert!(notice.chat == OWNER && !notice.text.contains("private"));
    assert_eq!(world.all_said().await.len(), 1);
}

#[tokio::test]
async fn a_send_made_with_the_daemon_down_goes_out_once_when_it_is_up() {
    let mut world = World::new(echo).await;
    let send = ["send", "--to", "Telegram:1001", "**hello**", "--id", "a"];
    assert_holds(&world.stead(&send).await.err, &["when the daemon runs"]);
    world.stead(&send).await.ok();
    assert_eq!(world.events("send_queued").await.len(), 1);
    world.start().await;
    world.stead(&send).await.ok();
    assert_eq!(world.all_said().await, ["hello"]);
    assert_eq!(world.telegram.sent()[0].html, "<b>hello</b>");
    world
        .stead(&["send", "--to", "slack:C1", "x"])
        .await
        .fails(2, &["no channel `slack`", "telegram"]);
}

#[tokio::test]
async fn stop_ends_a_long_reply_that_is_still_going_out() {
    let world = World::running(|_| Reply::text("word ".repeat(9000))).await;
    twist_send(&world, 3, || Twist::RetryAfter(3600));
    world.say(OWNER, "talk");
    world.logged("send_deferred", 1).await;
    world.say(OWNER, "/stop");
    world.heard("Stopped.").await;
    assert_eq!(world.all_said().await.len(), 3);
}
