//! `stead inspect`: a browser of the log in the terminal.

mod cursor;
mod draw;
#[cfg(test)]
mod tests;

use std::io::IsTerminal;
use std::time::Duration;

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, KeyCode, KeyEvent, KeyModifiers};
use stead_events::{Seq, Zone};

use super::log::FilterArgs;
use crate::api::Client;
use crate::error::{Context, Error, Result};
use crate::home::Home;
use cursor::{Cursor, Move};
use draw::{Panes, Prompt};

/// How often a cursor at the end of the log looks for new events.
const FOLLOW_EVERY: Duration = Duration::from_millis(500);
const PAGE: isize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// The event to start at [default: the last]
    seq: Option<u64>,
    #[command(flatten)]
    filter: FilterArgs,
}

pub async fn run(home: &Home, bot: Option<&str>, args: Args) -> Result<()> {
    if !std::io::stdout().is_terminal() {
        return Err(Error::usage("`stead inspect` needs a terminal")
            .hint("in a script, use `stead log --json`"));
    }
    let zone = Zone::of_this_machine();
    let cursor =
        Cursor::open(Client::new(home), args.filter.read(bot, &zone)?, args.seq.map(Seq)).await?;
    let mut terminal = ratatui::try_init().context("cannot use the terminal")?;
    let outcome = browse(&mut terminal, cursor, Panes::new(zone)).await;
    ratatui::restore();
    outcome
}

async fn browse(
    terminal: &mut DefaultTerminal,
    mut cursor: Cursor,
    mut panes: Panes,
) -> Result<()> {
    loop {
        terminal.draw(|frame| panes.draw(frame, &cursor)).context("cannot draw")?;
        if !event::poll(FOLLOW_EVERY).context("cannot read the terminal")? {
            cursor.follow().await?;
            continue;
        }
        let Some(key) = event::read().context("cannot read the terminal")?.as_key_press_event()
        else {
            continue;
        };
        let interrupt =
            key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL);
        if interrupt || (key.code == KeyCode::Char('q') && panes.prompt.is_none()) {
            return Ok(());
        }
        panes.notice = None;
        if let Some(movement) = interpret(key, &mut panes) {
            panes.scroll = 0;
            panes.notice = cursor.go(movement).await.err().map(|error| error.to_string());
        }
    }
}

fn interpret(key: KeyEvent, panes: &mut Panes) -> Option<Move> {
    if let Some(Prompt { sign, mut typed }) = panes.prompt.take() {
        match key.code {
            KeyCode::Enter if sign == '/' => return Some(Move::Find(typed)),
            KeyCode::Enter => return typed.parse().ok().map(|seq| Move::To(Seq(seq))),
            KeyCode::Esc => return None,
            KeyCode::Backspace => {
                typed.truncate(typed.floor_char_boundary(typed.len().saturating_sub(1)))
            }
            KeyCode::Char(c) if sign == '/' || c.is_ascii_digit() => typed.push(c),
            _ => {}
        }
        panes.prompt = Some(Prompt { sign, typed });
        return None;
    }
    match key.code {
        KeyCode::Up | KeyCode::Char('k') => return Some(Move::By(-1)),
        KeyCode::Down | KeyCode::Char('j') => return Some(Move::By(1)),
        KeyCode::PageUp => return Some(Move::By(-PAGE)),
        KeyCode::PageDown => return Some(Move::By(PAGE)),
        KeyCode::Home | KeyCode::Char('g') => return Some(Move::First),
        KeyCode::End | KeyCode::Char('G') => return Some(Move::Last),
        KeyCode::Left | KeyCode::Enter | KeyCode::Char('c') => return Some(Move::Cause),
        KeyCode::Right | KeyCode::Backspace | KeyCode::Char('b') => return Some(Move::Back),
        KeyCode::Char('n') => return Some(Move::FindNext),
        KeyCode::Char(sign @ ('/' | ':')) => {
            panes.prompt = Some(Prompt { sign, typed: String::new() })
        }
        KeyCode::Char('J') => panes.scroll = panes.scroll.saturating_add(3),
        KeyCode::Char('K') => panes.scroll = panes.scroll.saturating_sub(3),
        _ => {}
    }
    None
}
