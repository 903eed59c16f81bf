//! Cuts spans into parts that a platform will take.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::{Span, is_blank};

/// Parts of at most `units_max` UTF-16 units, none blank. Only blank text is dropped at a cut.
pub fn split(spans: &[Span], units_max: usize) -> Vec<Vec<Span>> {
    let text: String = spans.iter().map(|span| span.text.as_str()).collect();
    let ends = spans.iter().scan(0, |end, span| {
        *end += span.text.len();
        Some(*end)
    });
    let ends: Vec<_> = ends.collect();
    let spans_within = |Range { mut start, end }| {
        let mut part = Vec::new();
        while start < end {
            let index = ends.partition_point(|&span_end| span_end <= start);
            let stop = ends[index].min(end);
            part.push(Span {
                text: text[start..stop].to_owned(),
                style: spans[index].style.clone(),
            });
            start = stop;
        }
        part
    };

    let (mut parts, mut start) = (Vec::new(), 0);
    while start < text.len() {
        // One character can take two units.
        let length = first_cut(&text[start..], units_max.max(2));
        let piece = text[start..start + length].trim_end();
        if !is_blank(piece) {
            // Empty lines go, but the first line's indent may be code's.
            let indent = &piece[..piece.len() - piece.trim_start().len()];
            let skipped = indent.rfind('\n').map_or(0, |at| at + 1);
            parts.push(spans_within(start + skipped..start + piece.len()));
        }
        start += length;
    }
    parts
}

/// How many bytes the first part takes, with the white space that ends it. Never 0.
fn first_cut(text: &str, units_max: usize) -> usize {
    let mut units = 0;
    let overflow = text.char_indices().find(|(_, c)| {
        units += c.len_utf16();
        units > units_max
    });
    let Some((fits, next)) = overflow else { return text.len() };
    let window = &text[..fits + next.len_utf8()];
    // An earlier break would leave a stub of a message.
    let late = |gap: &str| window.rfind(gap).filter(|&at| at >= fits / 2).map(|at| at + gap.len());
    let word =
        || window.char_indices().rfind(|(_, c)| c.is_whitespace()).map(|(at, c)| at + c.len_utf8());
    let letter =
        || window.grapheme_indices(true).map(|(at, _)| at).take_while(|&at| at <= fits).last();
    let cut = late("\n\n").or_else(|| late("\n")).or_else(word).or_else(letter);
    cut.filter(|&at| at > 0).unwrap_or(fits)
}
