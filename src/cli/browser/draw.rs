//! The browser's screen: the timeline above, and the event and the state side by side below.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, List, ListState, Paragraph, Wrap};
use serde_json::Value;
use stead_events::Zone;

use super::cursor::Cursor;
use crate::cli::{output, rows};
use crate::inspect::Row;

const KEYS: &str =
    "↑↓ move  ← cause  → back  / find  n next  : go to  g G ends  J K scroll  q quit";

/// What is being typed after `/` or `:`.
pub struct Prompt {
    pub sign: char,
    pub typed: String,
}

pub struct Panes {
    zone: Zone,
    pub scroll: u16,
    pub prompt: Option<Prompt>,
    pub notice: Option<String>,
}

impl Panes {
    pub fn new(zone: Zone) -> Self {
        Panes { zone, scroll: 0, prompt: None, notice: None }
    }

    pub fn draw(&self, frame: &mut Frame, cursor: &Cursor) {
        let [timeline, details, footer] = Layout::vertical([
            Constraint::Percentage(45),
            Constraint::Fill(1),
            Constraint::Length(1),
        ])
        .areas(frame.area());
        let [event, state] = Layout::horizontal([Constraint::Fill(1); 2]).areas(details);
        let row = cursor.row();

        let lines =
            cursor.rows.iter().map(|other| self.line(other, row, timeline.width.saturating_sub(2)));
        let list = List::new(lines)
            .block(Block::bordered().title(" Timeline "))
            .highlight_style(ratatui::style::Style::new().reversed());
        let height = usize::from(timeline.height.saturating_sub(2));
        let top =
            cursor.index.saturating_sub(height / 2).min(cursor.rows.len().saturating_sub(height));
        let mut chosen = ListState::default().with_offset(top).with_selected(Some(cursor.index));
        frame.render_stateful_widget(list, timeline, &mut chosen);

        let cause =
            row.cause.map_or("from outside".to_owned(), |cause| format!("caused by {cause}"));
        self.outline(
            frame,
            event,
            format!(" {} {}, {cause} ", row.seq, row.event.kind()),
            &row.data(),
        );
        self.outline(
            frame,
            state,
            format!(" State of {} after it ", row.who()),
            &open_work_first(&cursor.state),
        );

        let footer_text = match (&self.prompt, &self.notice) {
            (Some(Prompt { sign, typed }), _) => format!("{sign}{}", output::clean(typed)).bold(),
            (_, Some(notice)) => output::clean(notice).into_owned().yellow(),
            _ => KEYS.dim(),
        };
        frame.render_widget(footer_text, footer);
    }

    /// The cause of the event at the cursor is marked.
    fn line(&self, row: &Row, at_cursor: &Row, columns: u16) -> Line<'static> {
        let [seq, at, who, kind, text] =
            rows::cells(row, &self.zone, columns.into()).map(|cell| Span::raw(cell + "  "));
        let seq = if at_cursor.cause == Some(row.seq) { seq.yellow().bold() } else { seq.cyan() };
        Line::from(vec![seq, at.dim(), who, if row.input { kind.bold() } else { kind }, text])
    }

    fn outline(&self, frame: &mut Frame, area: Rect, title: String, value: &Value) {
        let plain =
            |line: &String| anstream::adapter::strip_str(line).to_string().replace('\t', "    ");
        let lines: Vec<Line> =
            output::outline(value, "").iter().map(|line| plain(line).into()).collect();
        let text = Paragraph::new(lines).block(Block::bordered().title(title));
        frame.render_widget(text.wrap(Wrap { trim: false }).scroll((self.scroll, 0)), area);
    }
}

/// The settings are long and seldom change, so they go last.
fn open_work_first(state: &Value) -> Value {
    let mut state = state.clone();
    if let Some(fields) = state.as_object_mut()
        && let Some(settings) = fields.shift_remove("settings")
    {
        fields.insert("settings".to_owned(), settings);
    }
    state
}
