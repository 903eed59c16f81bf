//! Reads a settings file as text, and then as checked keys that know their lines.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use stead_events::limits::CONFIG_BYTES_MAX;
use toml_edit::{Document, InlineTable, TableLike};

use super::entry::{Entries, Entry};
use super::keys;
use crate::error::{Error, Result};

#[derive(Default)]
pub struct Source {
    /// What errors call it.
    pub name: String,
    /// Without a byte order mark, and with plain line ends.
    pub text: String,
    /// The text is on disk, so its line numbers mean something to the user.
    saved: bool,
    has_mark: bool,
    has_crlf: bool,
}

impl Source {
    /// None if there is no such file.
    pub fn read(path: &Path) -> Result<Option<Source>> {
        let name = path.display().to_string();
        let source = Source { name, saved: true, ..Source::default() };
        let bytes = match read_bytes(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            bytes => bytes.map_err(|error| source.wrong(error))?,
        };
        source.check_size(bytes.len())?;
        let Some(raw) = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')) else {
            let error = source.wrong("it is not UTF-8 text");
            return Err(error.hint("save it as UTF-8, not as UTF-16 (\"Unicode\") or ANSI"));
        };
        let text = raw.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let (has_mark, has_crlf) = (raw.starts_with('\u{feff}'), raw.contains("\r\n"));
        Ok(Some(Source { text, has_mark, has_crlf, ..source }))
    }

    /// Text that is to take this one's place.
    pub fn draft(&self, bot: &str, text: String) -> Result<Source> {
        let name = format!("these settings for {bot}");
        let draft = Source { name, text, saved: false, ..*self };
        draft.check_size(draft.to_file().len())?;
        Ok(draft)
    }

    /// The text in the manner of the file that was read.
    pub fn to_file(&self) -> String {
        let mark = if self.has_mark { "\u{feff}" } else { "" };
        format!("{mark}{}", self.text.replace('\n', if self.has_crlf { "\r\n" } else { "\n" }))
    }

    fn check_size(&self, bytes: usize) -> Result<()> {
        if bytes > CONFIG_BYTES_MAX {
            let cause = format!("it is larger than {} KiB", CONFIG_BYTES_MAX / 1024);
            return Err(self.wrong(cause).hint("move long text to the bot's workspace"));
        }
        Ok(())
    }

    pub fn wrong(&self, cause: impl Display) -> Error {
        Error::usage(format!("cannot use {}", self.name)).cause(cause)
    }

    pub fn parse(&self) -> Result<Document<&str>> {
        // The parser's own report would quote the line.
        Document::parse(self.text.as_str()).map_err(|error| {
            Error::usage(format!("cannot use {}", self.spot(error.span())))
                .cause(error.message().trim())
                .hint(
                    "write each key once, as key = \"text\", with straight quotes, plain spaces \
                     and LF or CRLF line ends",
                )
        })
    }

    pub fn entries(&self, file: keys::File) -> Result<Entries> {
        let mut entries = Entries::default();
        self.gather(file, "", self.parse()?.as_table(), &mut entries)?;
        Ok(entries)
    }

    fn gather(
        &self,
        file: keys::File,
        prefix: &str,
        table: &dyn TableLike,
        entries: &mut Entries,
    ) -> Result<()> {
        for (name, item) in table.iter() {
            // Quotes keep a name with a dot in it from passing for a path.
            let quote = if name.contains('.') { "\"" } else { "" };
            let entry = Entry {
                key: format!("{prefix}{quote}{name}{quote}"),
                spot: self.spot(table.key(name).and_then(|key| key.span())),
                value: match item.as_value() {
                    Some(value) => value.clone(),
                    None if item.is_table() => InlineTable::new().into(),
                    None => toml_edit::Array::new().into(),
                },
            };
            keys::check(file, &entry)?;
            if let Some(table) = item.as_table_like() {
                self.gather(file, &format!("{}.", entry.key), table, entries)?;
            }
            entries.insert(entry);
        }
        Ok(())
    }

    fn spot(&self, span: Option<Range<usize>>) -> String {
        match span.filter(|_| self.saved) {
            Some(span) => {
                let breaks = self.text.bytes().take(span.start).filter(|&byte| byte == b'\n');
                format!("{}, line {}", self.name, breaks.count() + 1)
            }
            None => self.name.clone(),
        }
    }
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe would wait for ever.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(CONFIG_BYTES_MAX as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
