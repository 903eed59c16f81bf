//! Joins the fragments of tool calls. Servers drop, blank and repeat both indexes and IDs.

use serde::de::IgnoredAny;
use serde_json::Value;
use stead_events::{Digest, ToolCall};

use super::wire::{Fragment, loose, text};

/// Mistral takes no other length, and every server takes this one.
const MADE_ID_CHARS: usize = 9;

#[derive(Default)]
pub struct Calls(Vec<Joined>);

struct Joined {
    index: Option<i64>,
    call: ToolCall,
    extra: Value,
}

impl Calls {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Returns how many bytes this added.
    pub fn add(&mut self, fragment: Fragment) -> usize {
        let Fragment { index, id, function, extra_content } = fragment;
        let function = function.unwrap_or_default();
        let (id, name, arguments) = (loose(id), text(&function.name), loose(function.arguments));

        let latest = |matches: &dyn Fn(&Joined) -> bool| self.0.iter().rposition(matches);
        let known = match index {
            Some(_) => latest(&|joined| joined.index == index),
            None => latest(&|joined| !id.is_empty() && joined.call.id == id).or(latest(&|_| true)),
        };
        let continued = known.filter(|&at| {
            let call = &self.0[at].call;
            if name.is_empty() || call.name.is_empty() {
                return true;
            }
            let other_id = !id.is_empty() && !call.id.is_empty() && call.id != id;
            let only_repeats_name = index.is_some() && name == call.name && arguments.is_empty();
            !other_id && name == call.name && (only_repeats_name || !is_whole(&call.arguments))
        });
        let at = continued.unwrap_or_else(|| {
            let [id, name, arguments] = Default::default();
            let call = ToolCall { id, name, arguments };
            self.0.push(Joined { index, call, extra: Value::Null });
            self.0.len() - 1
        });

        let Joined { call, extra, .. } = &mut self.0[at];
        let mut added = arguments.len();
        call.arguments.push_str(&arguments);
        for (field, value) in [(&mut call.id, &*id), (&mut call.name, name)] {
            if field.is_empty() {
                field.push_str(value);
                added += value.len();
            }
        }
        if let Some(content) = extra_content {
            added += content.to_string().len();
            *extra = content;
        }
        added
    }

    /// The calls, and the `extra_content` of each. An ID that is missing or taken is made from
    /// `request`, so it differs from those made earlier in the conversation.
    pub fn finish(self, request: &[u8]) -> (Vec<ToolCall>, Vec<Value>) {
        let (mut calls, mut extras) = (Vec::<ToolCall>::new(), Vec::new());
        let mut made: Option<Digest> = None;
        for Joined { mut call, extra, .. } in self.0 {
            if call.arguments.trim().is_empty() {
                if call.name.is_empty() {
                    continue;
                }
                call.arguments = "{}".to_owned();
            }
            while call.id.trim().is_empty() || calls.iter().any(|other| other.id == call.id) {
                let digest = Digest::of(made.as_ref().map_or(request, |last| last.0.as_bytes()));
                call.id = made.insert(digest).0[..MADE_ID_CHARS].to_owned();
            }
            calls.push(call);
            extras.push(extra);
        }
        (calls, extras)
    }
}

fn is_whole(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(arguments).is_ok()
}
