//! Classes a server's error. Its words come first: servers disagree on what each status means.

use reqwest::header::HeaderMap;
use serde_json::Value;
use stead_events::{Failure, Fault, Time};

use super::exchange::{Exchange, server};

/// Each is followed by the size of the context.
const OVERFLOW_WITH_LIMIT: &[&str] = &[
    "maximum context length is",
    "maximum prompt length is",
    "exceeds the available context size",
    "exceeds the maximum number of tokens allowed",
    "exceeded model token limit",
    "too large for model with",
    " tokens >",
];
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size_error",
    "exceeds the context window",
    "greater than the context length",
    "prompt is too long",
    "reduce the length of the messages",
    // Also sent with a 429, for a request that is larger than a whole minute's allowance.
    "request too large",
];
const EFFORT: &[&str] = &[
    "reasoning_effort",
    "reasoning effort",
    "reasoning.effort",
    "reasoningeffort",
    "does not support thinking",
    "think value",
    "thinking level",
];
const QUOTA: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "credit balance is too low",
    "spend_limit",
    "usage_limit_exceeded",
    "you have reached your specified",
    "perday",
];
const KEY: &[&str] =
    &["invalid_api_key", "api_key_invalid", "incorrect api key", "valid api key", "key not valid"];
const MODEL: &[&str] = &[
    "model_not_found",
    "model_decommissioned",
    "invalid model",
    "model not exist",
    "model not found",
    "not a valid model",
    "unknown model",
];
const TOOLS: &[&str] =
    &["--enable-auto-tool-choice", "--jinja", "does not support tools", "support tool use"];

#[derive(Clone, Copy)]
enum Cause {
    Overflow(Option<u64>),
    Effort,
    EffortMissing,
    Key,
    Quota,
    Model,
    Tools,
    Address,
    Busy,
    Inside,
    Request,
}

/// `status` is 200 for an error that came in place of an answer, or in the middle of one.
pub fn class(exchange: &Exchange, status: u16, wait_ms: Option<u64>, body: &[u8]) -> Failure {
    let model = exchange.model;
    let said = Said::read(body);
    let cause = by_words(&said, status, model.thinking.is_some())
        .unwrap_or_else(|| by_status(&said, status, wait_ms));
    let key_fix;
    let (fault, what, fix) = match cause {
        Cause::Overflow(limit) => (
            Fault::Overflow { limit, request_bytes: exchange.body.len() as u64 },
            "has no room for this request",
            "Send less at once, or use a model with a larger context.",
        ),
        Cause::Effort => {
            (Fault::Thinking, "does not take this thinking level", "Change or remove `thinking`.")
        }
        Cause::EffortMissing => {
            (Fault::Setup, "needs a thinking level", "Set `thinking`; \"none\" turns it off.")
        }
        Cause::Key => {
            key_fix = match &model.key {
                Some(key) => format!("Check the key in {key}, and that it may use this model."),
                None => "Give it a key with `key_env` or `key_secret`.".to_owned(),
            };
            (Fault::Setup, "denied access", key_fix.as_str())
        }
        Cause::Quota => {
            (Fault::Setup, "says that the quota is spent", "Add credit, or raise the limit there.")
        }
        Cause::Model => {
            (Fault::Setup, "does not have this model", "Set the model's `name` to one that it has.")
        }
        Cause::Tools => (
            Fault::Setup,
            "does not take tools",
            "Turn on tool calling in the server, or use a model that has it.",
        ),
        Cause::Address => (
            Fault::Setup,
            "has no model API at this address",
            "Check `base_url`, which usually ends in /v1.",
        ),
        Cause::Busy => (Fault::Unavailable { wait_ms }, "is busy or down", "This usually passes."),
        Cause::Inside => {
            (Fault::Broken, "failed", "If this goes on, check the server or try another model.")
        }
        Cause::Request => {
            (Fault::Refused, "refused the request", "Say it another way, or try another model.")
        }
    };
    let quote = if said.is_page { "a web page".to_owned() } else { exchange.quote(&said.message) };
    let detail = match (status, quote.is_empty()) {
        (200, false) => quote,
        (_, false) => format!("{status}: {quote}"),
        (_, true) => format!("status {status}"),
    };
    Failure::new(fault, format!("{} {what} ({detail}). {fix}", server(model)))
}

fn by_words(said: &Said, status: u16, sent_effort: bool) -> Option<Cause> {
    Some(match () {
        () if said.has(&["tool_use_failed"]) => Cause::Inside,
        () if said.has(OVERFLOW) || said.has(OVERFLOW_WITH_LIMIT) => Cause::Overflow(said.limit()),
        () if matches!(status, 400 | 422) && said.has(EFFORT) => {
            if sent_effort {
                Cause::Effort
            } else {
                Cause::EffortMissing
            }
        }
        () if said.has(QUOTA) => Cause::Quota,
        () if said.has(KEY) => Cause::Key,
        () if said.has(TOOLS) => Cause::Tools,
        () if said.has(MODEL) => Cause::Model,
        () => return None,
    })
}

fn by_status(said: &Said, status: u16, wait_ms: Option<u64>) -> Cause {
    match status {
        413 => Cause::Overflow(None),
        408 | 429 | 502..=504 | 529 => Cause::Busy,
        500.. => Cause::Inside,
        _ if said.is_page => Cause::Address,
        // Credit that is only held by other calls comes with a wait.
        402 if wait_ms.is_some() => Cause::Busy,
        402 => Cause::Quota,
        403 if said.has(&["moderation", "flagged"]) => Cause::Request,
        401 | 403 => Cause::Key,
        404 if said.has(&["model"]) && !said.has(&["/models"]) => Cause::Model,
        300..400 | 404 | 405 => Cause::Address,
        400.. => Cause::Request,
        // LM Studio's answer to a path that it does not know.
        _ if said.has(&["unexpected endpoint"]) => Cause::Address,
        _ => Cause::Inside,
    }
}

/// An error's body, in any of the shapes that servers use.
#[derive(Default)]
struct Said {
    message: String,
    /// The message and the codes, in lower case. Other fields can echo the conversation.
    words: String,
    context: Option<u64>,
    is_page: bool,
}

impl Said {
    fn read(body: &[u8]) -> Said {
        let Ok(json) = serde_json::from_slice::<Value>(body) else {
            if body.trim_ascii_start().starts_with(b"<") {
                return Said { is_page: true, ..Said::default() };
            }
            let message = String::from_utf8_lossy(body).into_owned();
            return Said { words: message.to_lowercase(), message, ..Said::default() };
        };
        let json = json.get(0).unwrap_or(&json);
        let error = json.get("error").filter(|error| !error.is_null()).unwrap_or(json);
        // A router's own message says only that its provider failed.
        let messages = [&error["metadata"]["raw"], &error["message"], &json["message"], error];
        let message = messages.into_iter().find_map(Value::as_str);
        let message = message.map_or_else(|| error.to_string(), str::to_owned);
        let [kind, code, param, details] = ["type", "code", "param", "details"].map(|f| &error[f]);
        let words = format!("{message} {kind} {code} {param} {details}").to_lowercase();
        Said { message, words, context: error["n_ctx"].as_u64(), is_page: false }
    }

    fn has(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.words.contains(phrase))
    }

    fn limit(&self) -> Option<u64> {
        let stated = OVERFLOW_WITH_LIMIT.iter().find_map(|phrase| {
            let rest = self.words.split_once(phrase)?.1.trim_start_matches([' ', '(', ':']);
            let number = rest.chars().take_while(|c| c.is_ascii_digit() || *c == ',');
            number.filter(char::is_ascii_digit).collect::<String>().parse().ok()
        });
        self.context.or(stated).filter(|limit| *limit > 0)
    }
}

/// How long the server asks to be left alone.
pub fn wait_ms(headers: &HeaderMap) -> Option<u64> {
    let text = |name| headers.get(name)?.to_str().ok();
    let number = |name| text(name)?.parse().ok().filter(|n: &f64| n.is_finite() && *n >= 0.0);
    let date = || Time::from_header(text("retry-after")?);
    let ms = number("retry-after-ms")
        .or_else(|| Some(number("retry-after")? * 1000.0))
        .or_else(|| Some(date()?.since(Time::now()).as_millis() as f64))?;
    Some(ms.ceil() as u64)
}
