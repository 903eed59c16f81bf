//! Keeps a model's markup out of the text meant for people. Some servers leave it in.

const THINK: &str = "<think>";
const THINK_END: &str = "</think>";
const CALL: &str = "<tool_call>";

#[derive(Default)]
pub struct Prose {
    content: String,
    /// All before this is thought or white space.
    start: usize,
    state: State,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    /// What has come so far could still be a tag.
    #[default]
    Undecided,
    Thinking,
    Speaking,
}

impl Prose {
    /// Takes the next piece of content, and gives back what people may now see.
    pub fn push(&mut self, piece: &str) -> &str {
        let end = self.content.len();
        self.content.push_str(piece);
        loop {
            let rest = &self.content[self.start..];
            match self.state {
                State::Speaking => return &self.content[end..],
                State::Thinking => {
                    let Some(at) = rest.find(THINK_END) else {
                        // The last bytes could begin the closing tag.
                        let passed = rest.len().saturating_sub(THINK_END.len());
                        self.start += rest.floor_char_boundary(passed);
                        return "";
                    };
                    self.start += at + THINK_END.len();
                    self.state = State::Undecided;
                }
                State::Undecided => {
                    let rest = rest.trim_start();
                    self.start = self.content.len() - rest.len();
                    if rest.starts_with(THINK) {
                        self.state = State::Thinking;
                    } else if THINK.starts_with(rest)
                        || CALL.starts_with(rest)
                        || rest.starts_with(CALL)
                    {
                        return "";
                    } else {
                        self.state = State::Speaking;
                        return &self.content[self.start..];
                    }
                }
            }
        }
    }

    pub fn text(&self) -> &str {
        let text = if self.state == State::Thinking { "" } else { &self.content[self.start..] };
        // Some templates open the thought themselves, so only its end shows. In code it is a mention.
        match text.split_once(THINK_END) {
            Some((thought, said))
                if !self.content.contains(THINK) && thought.matches('`').count() % 2 == 0 =>
            {
                said.trim()
            }
            _ => text.trim(),
        }
    }

    /// Whether the text holds a call that the server failed to parse. A mention of the tag, in
    /// code or in a sentence, is not one.
    pub fn leaks_a_call(&self) -> bool {
        let mut outside_code = self.text().split('`').step_by(2);
        self.text().starts_with(CALL)
            || outside_code.any(|text| {
                text.split(CALL).skip(1).any(|after| {
                    after.starts_with('\n') || after.trim_start().starts_with(['{', '[', '<'])
                })
            })
    }
}
