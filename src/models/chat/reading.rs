//! Takes a request's body apart again, for people to read and to weigh.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// One tool's definition, or one message.
pub struct Piece {
    /// `system`, `tools`, `user`, `assistant`, `calls` or `results`.
    pub kind: &'static str,
    /// The tool that it defines, calls or is the result of.
    pub tool: String,
    pub text: String,
    /// Its size in the body.
    pub bytes: usize,
}

#[derive(Deserialize)]
struct Body<'b> {
    #[serde(borrow, default)]
    tools: Vec<&'b RawValue>,
    #[serde(borrow)]
    messages: Vec<&'b RawValue>,
}

pub fn pieces(body: &str) -> serde_json::Result<Vec<Piece>> {
    let Body { tools, messages } = serde_json::from_str(body)?;
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut pieces = Vec::new();
    for raw in tools {
        let function = &serde_json::from_str::<Value>(raw.get())?["function"];
        let (tool, text) = (text(&function["name"]), text(&function["description"]));
        pieces.push(Piece { kind: "tools", tool, text, bytes: raw.get().len() });
    }
    let mut calls = Vec::new();
    for raw in messages {
        let message: Value = serde_json::from_str(raw.get())?;
        let mut lines = vec![text(&message["content"])];
        let name = |call: &Value| text(&call["function"]["name"]);
        let (kind, tool) = match (message["role"].as_str(), message["tool_calls"].as_array()) {
            (_, Some(made)) => {
                calls.clone_from(made);
                let spell =
                    |call| format!("{} {}", name(call), text(&call["function"]["arguments"]));
                lines.extend(made.iter().map(spell));
                ("calls", made.iter().map(name).collect::<Vec<_>>().join(", "))
            }
            (Some("tool"), _) => {
                let call = calls.iter().find(|call| call["id"] == message["tool_call_id"]);
                ("results", call.map(name).unwrap_or_default())
            }
            (Some("system"), _) => ("system", String::new()),
            (Some("assistant"), _) => ("assistant", String::new()),
            _ => ("user", String::new()),
        };
        lines.retain(|line| !line.is_empty());
        pieces.push(Piece { kind, tool, text: lines.join("\n"), bytes: raw.get().len() });
    }
    Ok(pieces)
}
