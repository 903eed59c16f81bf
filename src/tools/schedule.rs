//! `schedule`: sets, cancels and lists wakes. The rules carry it out.

use stead_actors::ports::ToolSpec;
use stead_events::Schedule::{Add, Cancel, List};
use stead_events::{Plan, Tense, Time, parse_span};

use super::{Arguments, Call, Tool};
use crate::config::is_name;

pub struct Schedule;

impl Tool for Schedule {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "schedule",
            description: "Wake yourself once, later. add needs note and in (90s, 2h) or at (5pm, 2027-03-01 09:00); cancel, name.",
            parameters: r#"{"type":"object","properties":{"action":{"type":"string","enum":["add","cancel","list"]},"note":{"type":"string"},"in":{"type":"string"},"at":{"type":"string"},"to":{"type":"string"},"name":{"type":"string"}},"required":["action"]}"#,
        }
    }

    fn for_children(&self) -> bool {
        false
    }

    fn plan(&self, call: &Call, arguments: &Arguments) -> Result<Plan, String> {
        let name = arguments.optional("name")?;
        if name.as_deref().is_some_and(|name| !is_name(name)) {
            return Err("`name` must be a short run of letters, digits, - and _.".to_owned());
        }
        Ok(Plan::Schedule(match arguments.text("action")?.trim().to_ascii_lowercase().as_str() {
            "add" => Add {
                due: due(call, arguments)?,
                note: arguments.message("note")?,
                name,
                to: arguments.optional("to")?.map(|to| to.parse()).transpose()?,
            },
            "cancel" => Cancel { name: name.ok_or("`name` is missing. Add it.")? },
            "list" => List,
            _ => return Err("`action` must be add, cancel or list.".to_owned()),
        }))
    }
}

fn due(call: &Call, arguments: &Arguments) -> Result<Time, String> {
    let (now, zone) = (Time::now(), &call.job.settings.zone);
    match (arguments.optional("in")?, arguments.optional("at")?) {
        (Some(span), None) => Ok(now + parse_span(&span)?),
        (None, Some(time)) => match zone.parse(&time, now, Tense::Future)? {
            due if due < now => {
                Err(format!("That has passed: it is {}.", zone.format(now, "%F %R%:z")))
            }
            due => Ok(due),
        },
        _ => Err("Give either `in` or `at`.".to_owned()),
    }
}
