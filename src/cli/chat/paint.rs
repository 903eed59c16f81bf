//! Markdown as styled rows that fit a terminal.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::output::{DIM, clean};
use crate::markdown::{self, Span};

/// Adding to the end of `text` changes only the last row, unless it closes something left open.
pub fn rows(text: &str, columns: usize) -> Vec<String> {
    let mut rows = Rows { done: Vec::new(), row: String::new(), used: 0, columns };
    let spans = markdown::parse(text);
    for (index, Span { text, style }) in spans.iter().enumerate() {
        rows.add(&clean(text), look(style), style.code_block.is_none());
        let link_ends = spans.get(index + 1).is_none_or(|next| next.style.link != style.link);
        if let Some(address) =
            style.link.as_ref().filter(|address| link_ends && ***address != **text)
        {
            rows.add(&format!(" ({})", clean(address)), DIM, true);
        }
    }
    rows.end_row();
    rows.done
}

fn look(style: &markdown::Style) -> Style {
    let effects = [
        (style.bold, anstyle::Effects::BOLD),
        (style.italic || style.quote, anstyle::Effects::ITALIC),
        (style.strike, anstyle::Effects::STRIKETHROUGH),
        (style.link.is_some(), anstyle::Effects::UNDERLINE),
    ];
    let code = style.code || style.code_block.is_some();
    let plain = Style::new().fg_color(code.then_some(AnsiColor::Cyan.into()));
    effects.into_iter().filter(|(on, _)| *on).fold(plain, |look, (_, effect)| look | effect)
}

struct Rows {
    done: Vec<String>,
    row: String,
    used: usize,
    columns: usize,
}

impl Rows {
    /// Code is not wrapped, so that it can be copied.
    fn add(&mut self, text: &str, look: Style, wrap: bool) {
        for word in text.split_inclusive([' ', '\n']) {
            let shown = word.trim_end_matches('\n');
            if wrap && self.used > 0 && self.used + shown.trim_end().width() >= self.columns {
                self.end_row();
            }
            self.row += &format!("{look}{shown}{look:#}");
            self.used += shown.width();
            if word.ends_with('\n') {
                self.end_row();
            }
        }
    }

    fn end_row(&mut self) {
        self.done.push(std::mem::take(&mut self.row));
        self.used = 0;
    }
}
