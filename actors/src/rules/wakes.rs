//! Wakes: notes that a bot leaves for itself. Each fires once, in the circle that set it.

use std::sync::Arc;

use stead_events::limits::{WAKE_LATE_AFTER, WAKES_MAX};
use stead_events::{Circle, Event, Pos, Schedule, Settings, Time, Zone};
use stead_snapshots::{Child, State, Wake};

use super::outbox::is_owners;
use super::{Rules, check_send, may_read};

pub fn local_time(state: &State, time: Time) -> String {
    let zone = state.settings.as_ref().map_or_else(Zone::utc, |settings| settings.zone.clone());
    zone.format(time, "%a %Y-%m-%d %H:%M:%S%:z")
}

impl Rules<'_> {
    pub(super) fn schedule(
        &mut self,
        circle: &Circle,
        cause: Pos,
        schedule: &Schedule,
    ) -> Result<String, String> {
        let line = |wake: &Wake| {
            format!("{} at {}: {}", wake.name, local_time(self.state, wake.due), wake.title)
        };
        let visible =
            || self.state.wakes.iter().filter(|wake| may_read(circle, Some(&wake.circle)));
        let named = |name: &str| {
            visible().filter(|wake| wake.name == name).max_by_key(|wake| wake.circle == *circle)
        };
        match schedule {
            Schedule::Add { due, note, name, to } => {
                let name = name.clone().unwrap_or_else(|| format!("w{cause}"));
                if let Some(wake) = named(&name).filter(|wake| wake.circle == *circle) {
                    return Err(format!(
                        "That name is taken. Cancel it first, or use another. {}",
                        line(wake)
                    ));
                }
                if self.state.wakes.len() >= WAKES_MAX {
                    return Err(format!(
                        "{WAKES_MAX} wakes are pending, which is the limit. Cancel one."
                    ));
                }
                let turn = self.turn(circle).ok_or("The turn has ended.")?;
                let target = to.clone().unwrap_or_else(|| turn.target.clone());
                let wider = |settings: Arc<Settings>| {
                    circle.is_owner() && !is_owners(&settings, &target.place)
                };
                if to.is_some() && self.settings().is_some_and(wider) {
                    return Err("A wake set here answers only to an owner. Leave out `to`, and use `send` when it fires.".to_owned());
                }
                check_send(self.state, circle, turn.asker(), &target)?;
                let result = format!("Set {name} for {}.", local_time(self.state, *due));
                self.emit(
                    circle,
                    cause,
                    Event::WakeSet { name, due: *due, note: note.clone(), target },
                );
                Ok(result)
            }
            Schedule::Cancel { name } => {
                let wake =
                    named(name).ok_or_else(|| format!("No pending wake is named {name}."))?;
                let (its_circle, wake) = (wake.circle.clone(), wake.set);
                self.emit(&its_circle, cause, Event::WakeCancelled { wake });
                Ok(format!("Cancelled {name}."))
            }
            Schedule::List if visible().next().is_none() => Ok("No wakes are pending.".to_owned()),
            Schedule::List => Ok(visible().map(line).collect::<Vec<_>>().join("\n")),
        }
    }

    pub(super) fn fire_wakes(&mut self) {
        let due = self.state.live_wakes().take_while(|wake| wake.due <= self.now);
        for wake in due.cloned().collect::<Vec<_>>() {
            let late = self.now.since(wake.due) > WAKE_LATE_AFTER;
            let children = self.list_children(&wake.circle, Child::is_working);
            self.emit(&wake.circle, wake.set, Event::WakeFired { wake: wake.set, late, children });
        }
    }
}
