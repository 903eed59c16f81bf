//! A table as lines that align in a fixed-width font.

use std::mem::take;

use pulldown_cmark::Alignment;
use unicode_width::UnicodeWidthStr;

/// A wider cell sticks out, rather than have every other row padded to match.
const COLUMN_WIDTH_MAX: usize = 40;

#[derive(Default)]
pub struct Table {
    alignments: Vec<Alignment>,
    rows: Vec<Vec<String>>,
    row: Vec<String>,
    cell: String,
    /// Where in the source the last cell ended.
    read_to: usize,
}

impl Table {
    pub fn new(alignments: Vec<Alignment>) -> Table {
        Table { alignments, ..Table::default() }
    }

    pub fn write(&mut self, text: &str) {
        self.cell.push_str(text);
    }

    pub fn end_cell(&mut self, read_to: usize) {
        self.row.push(take(&mut self.cell));
        self.read_to = read_to;
    }

    /// `source` ends where the row does. The parser drops cells that have no heading.
    pub fn end_row(&mut self, source: &str) {
        let surplus = source.get(self.read_to..).unwrap_or_default();
        self.row.push(surplus.trim_matches(|c: char| c == '|' || c.is_whitespace()).to_owned());
        while self.row.pop_if(|cell| cell.is_empty()).is_some() {}
        self.rows.push(take(&mut self.row));
    }

    pub fn lay_out(self) -> String {
        let mut widths = vec![1; self.alignments.len()];
        for row in &self.rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.width().clamp(*width, COLUMN_WIDTH_MAX);
            }
        }
        let mut lines: Vec<_> = self.rows.iter().map(|row| self.line(row, &widths)).collect();
        let rule: Vec<_> = widths.iter().map(|&width| "-".repeat(width)).collect();
        lines.insert(lines.len().min(1), rule.join("-+-"));
        lines.join("\n")
    }

    fn line(&self, row: &[String], widths: &[usize]) -> String {
        let pad = |(column, cell): (usize, &String)| {
            let room = widths.get(column).map_or(0, |width| width.saturating_sub(cell.width()));
            let left = match self.alignments.get(column) {
                Some(Alignment::Right) => room,
                Some(Alignment::Center) => room / 2,
                _ => 0,
            };
            format!("{}{cell}{}", " ".repeat(left), " ".repeat(room - left))
        };
        row.iter().enumerate().map(pad).collect::<Vec<_>>().join(" | ").trim_end().to_owned()
    }
}
