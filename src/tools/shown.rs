//! Turns bytes into text that the model may see.

use secrecy::{ExposeSecret, SecretString};
use stead_events::limits::{MASKED_BYTES_MIN, OUTPUT_SHOWN_BYTES_MAX};

use super::Call;
use crate::secrets;

/// What is left for content beside a tool's own notes.
pub const ROOM: usize = OUTPUT_SHOWN_BYTES_MAX - 512;

const MASK: &str = "[secret]";

/// The values of a job's own keys and tokens.
pub struct Secrets(Vec<SecretString>);

impl Secrets {
    pub fn of(call: &Call) -> Self {
        let credentials = call.job.settings.credentials();
        // A credential that cannot be used has no value to hide.
        let mut values: Vec<_> = credentials
            .filter_map(|credential| secrets::reveal(&call.shared.home, credential).ok())
            .filter(|value| value.expose_secret().len() >= MASKED_BYTES_MIN)
            .collect();
        // One may hold another.
        values.sort_by_key(|value| std::cmp::Reverse(value.expose_secret().len()));
        Secrets(values)
    }

    /// The text is never shorter than `bytes`. So a caller that passes more than it shows, and
    /// cuts afterwards, never shows half a secret.
    pub fn mask(&self, bytes: &[u8]) -> String {
        let text = String::from_utf8_lossy(bytes).replace('\0', "\u{fffd}");
        self.0.iter().map(ExposeSecret::expose_secret).fold(text, |text, value| {
            text.replace(value, &(MASK.to_owned() + &"*".repeat(value.len() - MASK.len())))
        })
    }
}

const _: () = assert!(MASK.len() <= MASKED_BYTES_MIN);

pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// The model's own words, short enough to repeat in an error.
pub fn quote(text: &str) -> String {
    let start = head(text, 200);
    format!("`{start}{}`", if start.len() < text.len() { "…" } else { "" })
}

/// Adds Stead's own remark, on a line of its own.
pub fn with_note(mut text: String, note: &str) -> String {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text + "[" + note + "]"
}
