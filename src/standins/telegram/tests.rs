use std::time::Duration;

use serde_json::{Value, json};

use super::*;

const TOKEN: &str = "7:secret";

async fn try_call(telegram: &Telegram, method: &str, params: Value) -> reqwest::Result<Value> {
    let url = format!("{}/bot{TOKEN}/{method}", telegram.url());
    let request = crate::http::request(reqwest::Method::POST, &url).unwrap();
    request.json(&params).send().await?.json().await
}

async fn call(telegram: &Telegram, method: &str, params: Value) -> Value {
    try_call(telegram, method, params).await.unwrap()
}

#[tokio::test]
async fn an_update_comes_again_until_a_higher_offset_acknowledges_it() {
    let telegram = Telegram::start().await.unwrap();
    telegram.say(TOKEN, Say::direct(1, "hello"));
    for _ in 0..2 {
        let answer = call(&telegram, "getUpdates", json!({})).await;
        assert_eq!(answer["result"][0]["message"]["text"], "hello");
    }
    call(&telegram, "getUpdates", json!({ "offset": 2 })).await;
    assert_eq!(call(&telegram, "getUpdates", json!({})).await["result"], json!([]));
}

#[tokio::test]
async fn a_newer_poll_ends_the_older_one_with_409() {
    let telegram = Telegram::start().await.unwrap();
    let newer = async {
        while !telegram.polling(TOKEN) {
            tokio::task::yield_now().await;
        }
        call(&telegram, "getUpdates", json!({})).await
    };
    let (older, newer) = tokio::join!(call(&telegram, "getUpdates", json!({"timeout": 50})), newer);
    assert_eq!((&older["error_code"], &newer["ok"]), (&json!(409), &json!(true)));
    assert!(!telegram.polling(TOKEN));
}

#[tokio::test]
async fn only_a_supergroup_has_an_id_counter_of_its_own() {
    let telegram = Telegram::start().await.unwrap();
    let ids = [1, 2, -5, -1001, -1002, -1001].map(|c| telegram.say(TOKEN, Say::group(c, 1, "hi")));
    assert_eq!(ids, [1, 2, 3, 1, 1, 2]);
}

#[tokio::test]
async fn an_edit_tells_own_messages_from_others_and_from_none() {
    let telegram = Telegram::start().await.unwrap();
    telegram.say(TOKEN, Say::direct(1, "hi"));
    call(&telegram, "sendMessage", json!({ "chat_id": 1, "text": "hello" })).await;
    for (chat, id, told) in [(1, 1, "can't be edited"), (1, 2, "not modified"), (2, 2, "not found")]
    {
        let params = json!({ "chat_id": chat, "message_id": id });
        let answer = call(&telegram, "editMessageReplyMarkup", params).await;
        assert!(answer["description"].as_str().unwrap().contains(told), "{answer}");
    }
    let markup = json!({ "inline_keyboard": [[{ "text": "Yes", "callback_data": "y" }]] });
    let params = json!({ "chat_id": 1, "message_id": 2, "reply_markup": markup });
    call(&telegram, "editMessageReplyMarkup", params).await;
    assert_eq!(telegram.sent()[0].buttons, ["Yes"]);
}

#[tokio::test]
async fn bad_markup_and_empty_or_long_text_are_refused() {
    let telegram = Telegram::start().await.unwrap();
    let long = "😀".repeat(2049);
    for text in ["<b>a", "<b><i>a</b></i>", "<p>a</p>", "a < b", "a & b", "<b> </b>", &long] {
        let params = json!({ "chat_id": 1, "text": text, "parse_mode": "HTML" });
        assert_eq!(call(&telegram, "sendMessage", params).await["error_code"], 400, "{text}");
    }
}

#[tokio::test]
async fn a_send_can_land_after_its_connection_was_cut() {
    let telegram = Telegram::start().await.unwrap();
    telegram.intercept(|_, _, _| Twist::LandLate(Duration::from_millis(20)));
    let params = json!({ "chat_id": 1, "text": "<b>1 &lt; 2</b>", "parse_mode": "HTML" });
    assert!(try_call(&telegram, "sendMessage", params).await.is_err());
    assert_eq!(telegram.wait_for(|sent| sent.chat == 1).await.text, "1 < 2");
    assert_eq!(telegram.calls("sendMessage"), 1);
}
