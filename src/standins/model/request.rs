//! A request to the stand-in model, and what the real service demands of one.

use bytes::Bytes;
use serde_json::{Map, Value};

#[derive(Debug)]
pub struct Request {
    pub raw: Bytes,
    pub body: Value,
    /// The whole header, as in `Bearer KEY`.
    pub authorization: Option<String>,
}

impl Request {
    pub(super) fn check(raw: Bytes, authorization: Option<String>) -> Result<Request, String> {
        let body = serde_json::from_slice(&raw);
        let body = body.map_err(|error| format!("the body is not JSON: {error}"))?;
        let request = Request { raw, body, authorization };
        require(request.body["model"].is_string(), "`model` is missing")?;
        require(!request.messages().is_empty(), "`messages` is missing or empty")?;
        if let Some(tools) = request.body.get("tools") {
            require(!list(tools).is_empty(), "`tools` is empty")?;
            list(tools).iter().try_for_each(check_function)?;
        }
        let mut open = Vec::new();
        for (at, message) in request.messages().iter().enumerate() {
            check_message(message, &mut open).map_err(|why| format!("messages[{at}]: {why}"))?;
        }
        require(open.is_empty(), "the last tool calls have no results")?;
        Ok(request)
    }

    pub fn system(&self) -> String {
        joined(self.messages().iter().filter(|message| is_system(message)))
    }

    /// The content of every message, the system's too.
    pub fn text(&self) -> String {
        joined(self.messages().iter())
    }

    /// What users and tools have said since the model last spoke.
    pub fn fresh(&self) -> String {
        let mut runs = self.messages().rsplit(|message| message["role"] == "assistant");
        joined(runs.next().unwrap_or_default().iter().filter(|message| !is_system(message)))
    }

    pub fn last_is_result(&self) -> bool {
        self.messages().last().is_some_and(|message| message["role"] == "tool")
    }

    /// The tools on offer.
    pub fn tool_names(&self) -> Vec<&str> {
        let tools = list(&self.body["tools"]).iter();
        tools.filter_map(|tool| tool["function"]["name"].as_str()).collect()
    }

    pub fn messages(&self) -> &[Value] {
        list(&self.body["messages"])
    }
}

/// `open` holds the IDs of the calls that still need a result.
fn check_message<'m>(message: &'m Value, open: &mut Vec<&'m str>) -> Result<(), String> {
    let (role, content) = (message["role"].as_str(), &message["content"]);
    let calls = message.get("tool_calls");
    let has_content = content.is_string() || content.is_array();
    require(has_content || calls.is_some(), "`content` is missing")?;
    if role == Some("tool") {
        let answered = open.iter().position(|id| message["tool_call_id"] == *id);
        open.remove(answered.ok_or("this result answers no open tool call")?);
        return Ok(());
    }
    require(is_system(message) || matches!(role, Some("user" | "assistant")), "unknown `role`")?;
    require(open.is_empty(), "the tool calls before it have no results")?;
    let Some(calls) = calls.map(list) else { return Ok(()) };
    require(role == Some("assistant"), "only an assistant has `tool_calls`")?;
    require(!calls.is_empty(), "`tool_calls` is empty")?;
    for call in calls {
        check_function(call)?;
        let arguments = call["function"]["arguments"].as_str().unwrap_or_default();
        let arguments = serde_json::from_str::<Map<String, Value>>(arguments);
        require(arguments.is_ok(), "`arguments` is not a string that holds a JSON object")?;
        let id = call["id"].as_str().unwrap_or_default();
        require((1..=40).contains(&id.len()), "a call's `id` is empty or too long")?;
        require(!open.contains(&id), "two calls have one `id`")?;
        open.push(id);
    }
    Ok(())
}

fn check_function(tool: &Value) -> Result<(), String> {
    require(tool["type"] == "function", "`type` is not `function`")?;
    let name = tool["function"]["name"].as_str().unwrap_or_default();
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    let valid = (1..=64).contains(&name.len()) && name.bytes().all(allowed);
    require(valid, "a function's `name` does not match [a-zA-Z0-9_-]{1,64}")
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

fn is_system(message: &Value) -> bool {
    matches!(message["role"].as_str(), Some("system" | "developer"))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn joined<'m>(messages: impl Iterator<Item = &'m Value>) -> String {
    let texts = messages.map(|message| &message["content"]).flat_map(|content| {
        let parts = list(content).iter().filter_map(|part| part["text"].as_str());
        content.as_str().into_iter().chain(parts)
    });
    texts.collect::<Vec<_>>().join("\n")
}
