//! `stead search`.

use clap::builder::RangedU64ValueParser;
use stead_events::Zone;
use stead_events::limits::SQL_ROWS_MAX;
use unicode_width::UnicodeWidthStr;

use super::output::{self, ACCENT, BOLD, DIM};
use super::sql;
use crate::error::Result;
use crate::home::Home;
use crate::index::{Hit, Question};

#[derive(clap::Args)]
pub struct Args {
    /// A message must hold them all. Letter case and accents do not matter
    #[arg(required = true)]
    words: Vec<String>,
    /// Only the newest N
    #[arg(short = 'n', value_name = "N", default_value_t = 20)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=SQL_ROWS_MAX as u64))]
    newest: usize,
    /// Print JSON, one message a line
    #[arg(long)]
    json: bool,
}

pub async fn run(home: &Home, bot: Option<&str>, args: Args) -> Result<()> {
    let words = args.words.join(" ");
    let table = sql::look_up(home, bot, Question::Search(words.clone()), args.newest).await?;
    if args.json {
        return sql::print_json(&table);
    }
    print(&Hit::all(&table, &words)?)?;
    match table.rows.len() {
        0 => output::note("No message holds those words."),
        shown if table.cut => output::note(format_args!("These are the newest {shown}. See -n.")),
        _ => {}
    }
    Ok(())
}

fn print(hits: &[Hit]) -> Result<()> {
    let zone = Zone::of_this_machine();
    let labels = |hit: &Hit| [&hit.bot, &hit.place, hit.speaker()].map(|l| output::fit(l, 28));
    let widest = |column: usize| hits.iter().map(|hit| labels(hit)[column].width()).max();
    let widths = [0, 1, 2].map(|column| widest(column).unwrap_or(0));
    let digits = hits.first().map_or(0, |newest| newest.seq.to_string().len());
    for hit in hits {
        let (seq, at, labels) = (hit.seq, zone.format(hit.at, "%F %R"), labels(hit));
        let [bot, place, who] = [0, 1, 2].map(|column| {
            labels[column].clone() + &" ".repeat(widths[column] - labels[column].width())
        });
        let used = digits + at.len() + widths.iter().sum::<usize>() + 10;
        let text = output::fit(&hit.text, output::width().saturating_sub(used).max(20));
        output::line(format_args!(
            "{ACCENT}{seq:>digits$}{ACCENT:#}  {DIM}{at}{DIM:#}  {bot}  {place}  {BOLD}{who}{BOLD:#}  {text}"
        ))?;
    }
    Ok(())
}
