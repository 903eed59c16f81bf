//! Turns messages and searches into the same terms, so that SQLite need only split at spaces.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// What a message is found by.
pub fn terms(text: &str, bot: &str, circle: Option<&str>) -> String {
    let mut terms = tag(bot, None) + " " + &tag(bot, circle);
    let mut add = |term: &str| terms.extend([" ", term]);
    for (kind, run) in runs(&fold(text)) {
        match kind {
            // The single characters also keep the pairs of two runs from making one phrase.
            Kind::Unspaced => grams(run, 2).chain(grams(run, 1)).for_each(&mut add),
            _ => add(run),
        }
    }
    terms
}

/// A term that all messages of a bot, or of one of its circles, have. No text yields an `_`.
pub fn tag(bot: &str, circle: Option<&str>) -> String {
    let hash = blake3::hash(format!("{bot}/{}", circle.unwrap_or_default()).as_bytes());
    format!("_{}", &hash.to_hex()[..12])
}

/// The FTS5 phrases that a message must all hold. Terms have no quotes, so none of `words` is syntax.
pub fn phrases(words: &str) -> Vec<String> {
    let mut phrases = Vec::new();
    for word in fold(words).split_whitespace() {
        // The parts of `10.0.0.1` or `don't` stay together.
        let runs: Vec<_> = runs(word).collect();
        for parts in runs.chunk_by(|a, b| (a.0, b.0) == (Kind::Word, Kind::Word)) {
            let terms: Vec<_> = match parts {
                [(Kind::Unspaced, run)] if run.chars().count() > 1 => grams(run, 2).collect(),
                _ => parts.iter().map(|(_, run)| *run).collect(),
            };
            phrases.push(format!("\"{}\"", terms.join(" ")));
        }
    }
    phrases
}

/// `text` from shortly ahead of where the first of `words` is.
pub fn excerpt(text: &str, words: &str) -> String {
    const STRIDE: usize = 24;
    let words = fold(words);
    let word = runs(&words).next().map_or("", |(_, word)| word);
    let holds = |at: &usize| {
        let window: String = text[*at..].chars().take(2 * STRIDE + word.len()).collect();
        fold(&window).contains(word)
    };
    match text.char_indices().map(|(at, _)| at).step_by(STRIDE).find(holds) {
        None | Some(0) => text.to_owned(),
        Some(at) => format!("…{}", &text[at..]),
    }
}

/// Takes away letter case, accents and variant forms such as full width.
fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(text.len());
    for c in text.nfkd().flat_map(char::to_lowercase).filter(|c| !is_accent(*c)).nfc() {
        // Unicode does not take these apart.
        match c {
            'ß' => folded.push_str("ss"),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' => folded.push('d'),
            'ħ' => folded.push('h'),
            'ı' => folded.push('i'),
            'ς' => folded.push('σ'),
            _ => folded.push(c),
        }
    }
    folded
}

/// Marks that people leave out when they type: accents, Hebrew and Arabic vowels, soft hyphens and
/// variation selectors. Those of kana and Indic scripts make another word, and stay.
fn is_accent(c: char) -> bool {
    let optional = matches!(c as u32, 0x300..=0x6ff | 0xfe00..=0xfe0f | 0xe0100..=0xe01ef);
    c == '\u{ad}' || (optional && is_combining_mark(c))
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Word,
    /// Of a script in which a word can start at any character.
    Unspaced,
}

fn kind(c: char) -> Option<Kind> {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric().then_some(Kind::Word);
    }
    match c as u32 {
        // Emoji.
        0x2600..=0x27bf | 0x1f1e6..=0x1f1ff | 0x1f300..=0x1faff => Some(Kind::Unspaced),
        _ if !c.is_alphanumeric() && !is_combining_mark(c) => None,
        // Thai, Lao, Myanmar and Khmer.
        0xe00..=0xeff | 0x1000..=0x109f | 0x1780..=0x17ff => Some(Kind::Unspaced),
        // Han, kana and Hangul.
        0x1100..=0x11ff | 0x2e80..=0x9fff | 0xac00..=0xfaff | 0x20000..=0x3ffff => {
            Some(Kind::Unspaced)
        }
        _ => Some(Kind::Word),
    }
}

/// The longest stretches of one kind, without what lies between them.
fn runs(mut rest: &str) -> impl Iterator<Item = (Kind, &str)> {
    std::iter::from_fn(move || {
        let (start, first) = rest.char_indices().find_map(|(at, c)| Some((at, kind(c)?)))?;
        let from = &rest[start..];
        let run;
        (run, rest) = from.split_at(from.find(|c| kind(c) != Some(first)).unwrap_or(from.len()));
        Some((first, run))
    })
}

/// Every stretch of `length` characters.
fn grams(run: &str, length: usize) -> impl Iterator<Item = &str> {
    let edges = || run.char_indices().map(|(at, _)| at).chain([run.len()]);
    edges().zip(edges().skip(length)).map(|(start, end)| &run[start..end])
}
