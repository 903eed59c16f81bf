use futures_util::FutureExt;

use super::*;
use crate::http;

async fn send(server: &ScriptedModel, body: String) -> reqwest::Response {
    let url = format!("{}/chat/completions", server.url());
    http::request(reqwest::Method::POST, &url).unwrap().body(body).send().await.unwrap()
}

fn body(messages: &[Value]) -> String {
    json!({"model": "m", "messages": messages}).to_string()
}

fn said(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

fn call(name: &str, arguments: &str) -> Value {
    let function = json!({"name": name, "arguments": arguments});
    json!({"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]})
}

fn result() -> Value {
    json!({"role": "tool", "tool_call_id": "1", "content": "done"})
}

#[tokio::test]
async fn an_invalid_request_is_refused_with_its_reason() {
    let server = ScriptedModel::start(|_| Reply::text("Hi")).await.unwrap();
    for (body, reason) in [
        ("{".to_owned(), "not JSON"),
        (body(&[]), "`messages`"),
        (body(&[call("bash", "{}")]), "no results"),
        (body(&[call("bash", "{}"), said("user", "Hi"), result()]), "no results"),
        (body(&[call("bash", "{}"), result(), result()]), "no open tool call"),
        (body(&[call("a b", "{}"), result()]), "`name`"),
        (body(&[call("bash", "{"), result()]), "`arguments`"),
    ] {
        assert_eq!(send(&server, body).await.status(), 400);
        assert!(server.refused().last().unwrap().contains(reason), "{:?}", server.refused());
    }
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn a_held_request_can_be_read_before_its_gate_opens() {
    let gate = Gate::new();
    let held = Reply::text("Late").when(gate.clone());
    let script = move |request: &Request| {
        if request.last_is_result() { held.clone() } else { Reply::text("Now") }
    };
    let server = ScriptedModel::start(script).await.unwrap();
    let history = body(&[said("system", "rules"), said("user", "old"), call("a", "{}"), result()]);
    let client = server.clone();
    let mut asking =
        tokio::spawn(async move { send(&client, history).await.json::<Value>().await });

    let request = server.wait_for(Request::last_is_result).await;
    let read = [request.system(), request.text(), request.fresh()];
    assert_eq!(read, ["rules", "rules\nold\ndone", "done"]);

    server.stop_recording();
    assert_eq!(send(&server, body(&[said("user", "Hi")])).await.status(), 200);
    assert_eq!(server.requests().len(), 1);
    assert!((&mut asking).now_or_never().is_none());

    gate.open();
    assert_eq!(asking.await.unwrap().unwrap()["choices"][0]["message"]["content"], "Late");
    assert!(Arc::ptr_eq(&server.wait_for(|_| true).await, &request));
}
