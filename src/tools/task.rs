//! `task`: starts, messages, stops and lists children. The rules carry it out.

use stead_actors::ports::ToolSpec;
use stead_events::Task::{List, Message, Start, Stop};
use stead_events::{ChildId, Plan, Thinking};

use super::{Arguments, Call, Tool};

pub struct Task;

impl Tool for Task {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "task",
            description: "Give long work to a child. It sees only its brief; its report wakes you. start needs brief; message, id and text; stop, id.",
            parameters: r#"{"type":"object","properties":{"action":{"type":"string","enum":["start","message","stop","list"]},"brief":{"type":"string"},"id":{"type":"string"},"text":{"type":"string"},"thinking":{"type":"string","enum":["high","xhigh","max"]}},"required":["action"]}"#,
        }
    }

    fn for_children(&self) -> bool {
        false
    }

    fn plan(&self, _: &Call, arguments: &Arguments) -> Result<Plan, String> {
        Ok(Plan::Task(match arguments.text("action")?.trim().to_ascii_lowercase().as_str() {
            "start" => Start { brief: arguments.message("brief")?, thinking: thinking(arguments)? },
            "message" => Message { child: child(arguments)?, text: arguments.message("text")? },
            "stop" => Stop { child: child(arguments)? },
            "list" => List,
            _ => return Err("`action` must be start, message, stop or list.".to_owned()),
        }))
    }
}

fn child(arguments: &Arguments) -> Result<ChildId, String> {
    arguments.text("id")?.parse().map_err(|_| "`id` must be a child's ID, such as c1.".to_owned())
}

fn thinking(arguments: &Arguments) -> Result<Option<Thinking>, String> {
    match arguments.optional("thinking")?.map(|level| level.parse()) {
        None => Ok(None),
        Some(Ok(level)) if level >= Thinking::High => Ok(Some(level)),
        Some(_) => Err("`thinking` must be high, xhigh or max.".to_owned()),
    }
}
