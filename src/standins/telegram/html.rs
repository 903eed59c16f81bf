//! Reads `parse_mode: "HTML"` as strictly as the Bot API's manual states it.

const TAGS: [&str; 13] =
    ["a", "b", "blockquote", "code", "del", "em", "i", "ins", "pre", "s", "strike", "strong", "u"];
const ESCAPES: [(&str, char); 4] = [("lt;", '<'), ("gt;", '>'), ("amp;", '&'), ("quot;", '"')];

/// The text that people see, or what is wrong with the markup.
pub fn shown(mut html: &str) -> Result<String, String> {
    let (mut text, mut open) = (String::new(), Vec::new());
    while let Some(at) = html.find(['<', '>', '&']) {
        text.push_str(&html[..at]);
        let (sign, rest) = html[at..].split_at(1);
        html = match sign {
            "<" => {
                let (tag, rest) = rest.split_once('>').ok_or("Unclosed start tag")?;
                enter_or_leave(tag, &mut open)?;
                rest
            }
            "&" => {
                let known = |(name, c): &(&str, char)| Some((*c, rest.strip_prefix(name)?));
                let (c, rest) = ESCAPES.iter().find_map(known).ok_or("Unsupported HTML entity")?;
                text.push(c);
                rest
            }
            _ => return Err("Character '>' must be escaped".to_owned()),
        };
    }
    match open.pop() {
        Some(tag) => Err(format!("Can't find end tag corresponding to start tag \"{tag}\"")),
        None => Ok(text + html),
    }
}

fn enter_or_leave<'t>(tag: &'t str, open: &mut Vec<&'t str>) -> Result<(), String> {
    if let Some(name) = tag.strip_prefix('/') {
        let matched = open.pop() == Some(name);
        return if matched { Ok(()) } else { Err(format!("Unmatched end tag \"{name}\"")) };
    }
    let name = tag.split_once(' ').map_or(tag, |(name, _)| name);
    if !TAGS.contains(&name) {
        return Err(format!("Unsupported start tag \"{name}\""));
    }
    open.push(name);
    Ok(())
}
