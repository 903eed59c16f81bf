//! A bot is a folder, picked up live, and a bad edit does no harm.

use stead::standins::telegram::Say;

use crate::support::*;

#[tokio::test]
async fn after_a_wrong_key_and_a_restart_the_last_good_settings_hold_and_the_owner_is_told_once() {
    let mut world = World::running(echo).await;
    world.turn("before").await;
    world.all_said().await;
    world.kill().await;
    world.edit("members", "membrs");
    world.start().await;
    assert_holds(
        &world.heard("last good settings").await.text,
        &["bot.toml, line 8", "membrs", "people.members?"],
    );
    world.all_said().await;
    world.restart().await;
    world.say(MEMBER, "#after");
    world.heard("re:after").await;
    assert_eq!(world.all_said().await.len(), 3);
    assert_holds(&world.stead(&["status"]).await.ok(), &["membrs"]);

    world.edit("membrs", "members");
    world.logged("settings_changed", 2).await;
    assert!(!world.stead(&["status"]).await.ok().contains("membrs"));
}

#[tokio::test]
async fn a_key_that_points_at_an_unset_variable_is_rejected_and_the_working_settings_stay() {
    let world = World::running(echo).await;
    world.turn("before").await;
    world.edit("name = \"scripted\"", "name = \"other\"\nkey_env = \"NOT_SET\"");
    assert_holds(&world.heard("last good settings").await.text, &["$NOT_SET", "not set", "export"]);
    world.turn("after").await;
    assert_eq!(world.asked("#after").await.body["model"], "scripted");
}

#[tokio::test]
async fn a_missing_key_keeps_the_message_and_says_what_to_do() {
    let mut world = World::new(echo).await;
    world.edit("[people]", "key_secret = \"KEY\"\n[people]");
    world.start().await;
    world.say(MEMBER, "#waits");
    assert!(!world.heard("Your message is kept").await.text.contains("KEY"));
    assert_holds(
        &world.heard("People are waiting").await.text,
        &["secrets/KEY", "stead secret set KEY"],
    );
    assert_eq!(world.json(&["status"]).await[0]["bots"][0]["state"], "held");
    world.write("secrets/KEY", "the-key-itself\n");
    world.heard("re:waits").await;
    assert_eq!(world.model.requests()[0].authorization.as_deref(), Some("Bearer the-key-itself"));
    assert_eq!(world.all_said().await.len(), 3);
    let log = String::from_utf8_lossy(&std::fs::read(world.path("log.redb")).unwrap()).into_owned();
    assert!(!log.contains("the-key-itself") && !log.contains(TOKEN));
}

#[tokio::test]
async fn a_bot_that_was_never_valid_keeps_its_messages_and_stops_no_other() {
    let mut world = World::new(echo).await;
    world.write("bots/bob/bot.toml", "role = [oops");
    world.start().await;
    let chat = ["chat", "--bot", "bob", "--id", "one", "#waits"];
    world.stead(&chat).await.fails(1, &["bob/bot.toml, line 1", "--id one"]);
    world.turn("fine").await;
    assert_eq!(world.stead(&["bot", "show", "bob"]).await.code, 2);
    world.add_bot("bob", "2:the-token-of-bob");
    assert_eq!(world.stead(&chat).await.ok(), "re:waits\n");
}

#[tokio::test]
async fn a_new_folder_becomes_a_bot_and_an_edit_to_its_brief_is_appended_as_a_note() {
    let world = World::running(echo).await;
    world.write("bots/bob/BOT.md", "\u{feff}Speak French.\r\n");
    world.add_bot("bob", "2:the-token-of-bob");
    let ask = async |mark: &str| {
        world.telegram.say("2:the-token-of-bob", Say::direct(OWNER, format!("#{mark}")));
        world.heard(&format!("re:{mark}")).await;
        world.asked(&format!("#{mark}")).await
    };
    let first = ask("first").await;
    assert_holds(&first.system(), &["You are bob", "Helps.\n\nSpeak French."]);
    world.write("bots/bob/BOT.md", "Speak Welsh.");
    let second = ask("second").await;
    assert_holds(&second.fresh(), &["instructions have changed", "Speak Welsh."]);
    assert!(second.raw.starts_with(&first.raw[..first.raw.len() - 2]));
}

#[tokio::test]
async fn a_second_bot_with_the_same_token_is_kept_off_the_channel() {
    let world = World::running(echo).await;
    world.turn("first").await;
    world.add_bot("bob", TOKEN);
    until("a word", async || {
        world.stead(&["status"]).await.ok().contains("ada already uses this telegram token")
    })
    .await;
    world.turn("second").await;
    assert_eq!(world.all_said().await, ["re:first", "re:second"]);
}

#[tokio::test]
async fn work_whose_folder_is_gone_is_shown_and_a_new_bot_of_that_name_is_warned_of_it() {
    let world =
        World::running(|request| echo(request).when(stead::standins::model::Gate::new())).await;
    world.say(OWNER, "#stranded");
    world.asked("#stranded").await;
    std::fs::rename(world.path("bots/ada"), world.path("bots/eve")).unwrap();
    assert_holds(&world.stead(&["status"]).await.ok(), &["ada  gone", "put the folder back"]);
    assert_holds(&world.stead(&["owed"]).await.ok(), &["folder, which is gone"]);
    assert_holds(&world.stead(&["bot", "create", "ada"]).await.err, &["earlier bot named ada"]);
    assert!(!world.stead(&["bot", "create", "bob"]).await.err.contains("earlier"));
}
