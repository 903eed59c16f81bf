//! What a script answers, and how that looks on the wire.

use std::io;
use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::Request;

const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";

/// Holds replies back until it is opened. Its clones are the same gate, and it stays open.
#[derive(Clone, Debug, Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    pub fn new() -> Gate {
        Gate::default()
    }

    pub fn open(&self) {
        self.0.send_replace(true);
    }

    async fn opened(&self) {
        self.0.subscribe().wait_for(|open| *open).await.expect("`self` holds the sender");
    }
}

#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Reply {
    text: Option<String>,
    /// Each a name and its arguments.
    calls: Vec<(String, String)>,
    /// A status, a content type and a body, in place of a completion.
    verbatim: Option<(u16, &'static str, Bytes)>,
    headers: Vec<(String, String)>,
    finish: Option<String>,
    usage: Option<(u64, u64)>,
    cut: bool,
    delay: Option<Duration>,
    gate: Option<Gate>,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Reply {
        Reply { text: Some(text.into()), ..Reply::default() }
    }

    pub fn call(name: &str, arguments: Value) -> Reply {
        Reply::default().and_call(name, arguments)
    }

    /// A JSON string is sent as the text that it holds, which need not be JSON.
    pub fn and_call(mut self, name: &str, arguments: Value) -> Reply {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
        self.calls.push((name.to_owned(), arguments));
        self
    }

    /// `body` is the whole body, as in `{"error": {"message": "…"}}`.
    pub fn error(status: u16, body: Value) -> Reply {
        Reply { verbatim: Some((status, JSON, body.to_string().into())), ..Reply::default() }
    }

    /// These bytes, with status 200, labelled as an event stream.
    pub fn raw(bytes: impl AsRef<[u8]>) -> Reply {
        let bytes = Bytes::copy_from_slice(bytes.as_ref());
        Reply { verbatim: Some((200, EVENTS, bytes)), ..Reply::default() }
    }

    pub fn header(mut self, name: &str, value: &str) -> Reply {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn finish(self, reason: &str) -> Reply {
        Reply { finish: Some(reason.to_owned()), ..self }
    }

    /// In tokens. Without this they are counted at four bytes each.
    pub fn usage(self, input: u64, output: u64) -> Reply {
        Reply { usage: Some((input, output)), ..self }
    }

    /// Drops the connection: just before a stream's `finish_reason`, else half way.
    pub fn cut(self) -> Reply {
        Reply { cut: true, ..self }
    }

    pub fn after(self, delay: Duration) -> Reply {
        Reply { delay: Some(delay), ..self }
    }

    pub fn when(self, gate: Gate) -> Reply {
        Reply { gate: Some(gate), ..self }
    }

    pub(super) async fn respond(self, request: &Request, number: u64) -> Response {
        if let Some(gate) = &self.gate {
            gate.opened().await;
        }
        if let Some(delay) = self.delay {
            tokio::time::sleep(delay).await;
        }
        let completion = Completion { reply: &self, request, number };
        let (status, kind, bytes, cut_at) = match self.verbatim.clone() {
            Some((status, kind, bytes)) => (status, kind, bytes, None),
            None if request.body["stream"] == true => {
                let (events, finish_at) = completion.events();
                (200, EVENTS, events.into(), Some(finish_at))
            }
            None => (200, JSON, completion.whole().to_string().into(), None),
        };
        let body = if self.cut {
            cut_off(bytes.slice(..cut_at.unwrap_or(bytes.len() / 2)))
        } else {
            bytes.into()
        };
        let mut response = Response::builder().status(status);
        if !self.headers.iter().any(|(name, _)| CONTENT_TYPE == name.as_str()) {
            response = response.header(CONTENT_TYPE, kind);
        }
        for (name, value) in &self.headers {
            response = response.header(name, value);
        }
        response.body(body).unwrap_or_else(|error| {
            (StatusCode::INTERNAL_SERVER_ERROR, format!("bad script: {error}")).into_response()
        })
    }
}

fn cut_off(sent: Bytes) -> Body {
    let reset = async {
        // The server flushes only when its body has nothing ready.
        tokio::task::yield_now().await;
        Err(io::Error::from(io::ErrorKind::ConnectionReset))
    };
    Body::from_stream(stream::iter([Ok(sent)]).chain(stream::once(reset)))
}

struct Completion<'r> {
    reply: &'r Reply,
    request: &'r Request,
    number: u64,
}

impl Completion<'_> {
    fn whole(&self) -> Value {
        let mut message = json!({"role": "assistant", "content": self.reply.text});
        if !self.reply.calls.is_empty() {
            let calls = self.reply.calls.iter().enumerate();
            message["tool_calls"] =
                calls.map(|(index, (name, arguments))| self.call(index, name, arguments)).collect();
        }
        let choice = json!({"index": 0, "message": message, "finish_reason": self.finish()});
        json!({
            "id": format!("chatcmpl-{}", self.number),
            "object": "chat.completion",
            "created": 0,
            "model": self.request.body["model"],
            "choices": [choice],
            "usage": self.usage(),
        })
    }

    /// The stream, and where its `finish_reason` event begins. Each text comes in two pieces.
    fn events(&self) -> (String, usize) {
        let head = format!(
            r#"data: {{"id":"chatcmpl-{}","object":"chat.completion.chunk","created":0,"model":{}"#,
            self.number, self.request.body["model"]
        );
        let event = |delta: Value, finish: Option<&str>| {
            let choice = json!({"index": 0, "delta": delta, "finish_reason": finish});
            format!("{head},\"choices\":[{choice}]}}\n\n")
        };
        let mut events = event(json!({"role": "assistant", "content": ""}), None);
        for half in halves(self.reply.text.as_deref().unwrap_or_default()) {
            events += &event(json!({"content": half}), None);
        }
        for (index, (name, arguments)) in self.reply.calls.iter().enumerate() {
            let mut opening = self.call(index, name, "");
            opening["index"] = index.into();
            events += &event(json!({"tool_calls": [opening]}), None);
            for half in halves(arguments) {
                let fragment = json!({"index": index, "function": {"arguments": half}});
                events += &event(json!({"tool_calls": [fragment]}), None);
            }
        }
        let finish_at = events.len();
        events += &event(json!({}), Some(self.finish()));
        if self.request.body["stream_options"]["include_usage"] == true {
            events += &format!("{head},\"choices\":[],\"usage\":{}}}\n\n", self.usage());
        }
        (events + "data: [DONE]\n\n", finish_at)
    }

    fn call(&self, index: usize, name: &str, arguments: &str) -> Value {
        let function = json!({"name": name, "arguments": arguments});
        json!({"id": format!("call_{}_{index}", self.number), "type": "function", "function": function})
    }

    fn finish(&self) -> &str {
        let usual = if self.reply.calls.is_empty() { "stop" } else { "tool_calls" };
        self.reply.finish.as_deref().unwrap_or(usual)
    }

    fn usage(&self) -> Value {
        let (input, output) = self.reply.usage.unwrap_or_else(|| {
            let arguments = self.reply.calls.iter().map(|(_, arguments)| arguments);
            let written: usize = self.reply.text.iter().chain(arguments).map(String::len).sum();
            (self.request.raw.len().div_ceil(4) as u64, written.div_ceil(4) as u64)
        });
        let total = input.saturating_add(output);
        json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": total})
    }
}

fn halves(text: &str) -> impl Iterator<Item = &str> {
    let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
    [first, second].into_iter().filter(|half| !half.is_empty())
}
