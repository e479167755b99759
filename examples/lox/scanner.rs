//! From text to tokens.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A keyword or punctuation, which its text identifies.
    Fixed,
    Identifier,
    Number,
    String,
    End,
}

#[derive(Clone, Copy)]
pub struct Token<'s> {
    pub kind: Kind,
    /// As written: a string has its quotes.
    pub text: &'s str,
    pub line: u32,
}

pub struct Scanner<'s> {
    rest: &'s str,
    line: u32,
}

const KEYWORDS: &[&str] = &[
    "and", "class", "else", "false", "for", "fun", "if", "nil", "or", "print", "return", "super",
    "this", "true", "var", "while",
];

/// The length of the longest prefix of `text` whose characters are all `wanted`.
fn span(text: &str, wanted: impl Fn(char) -> bool) -> usize {
    text.find(|it| !wanted(it)).unwrap_or(text.len())
}

impl<'s> Scanner<'s> {
    pub fn new(source: &'s str) -> Self {
        Self { rest: source.trim_start_matches('\u{feff}'), line: 1 }
    }

    pub fn next(&mut self) -> Result<Token<'s>, String> {
        self.skip_blanks();
        let (rest, line) = (self.rest, self.line);
        let error = |message| format!("[line {line}] Error: {message}");
        let digits = |from: usize| from + span(&rest[from..], |it| it.is_ascii_digit());
        let (kind, len) = match rest.as_bytes() {
            [] => (Kind::End, 0),
            [b'!' | b'=' | b'<' | b'>', b'=', ..] => (Kind::Fixed, 2),
            [first, ..] if b"(){},.-+;/*!=<>".contains(first) => (Kind::Fixed, 1),
            [b'"', ..] => (
                Kind::String,
                2 + rest[1..].find('"').ok_or_else(|| error("Unterminated string."))?,
            ),
            [b'0'..=b'9', ..] => match rest.as_bytes()[digits(0)..] {
                [b'.', b'0'..=b'9', ..] => (Kind::Number, digits(digits(0) + 1)),
                _ => (Kind::Number, digits(0)),
            },
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                let len = span(rest, |it| it.is_ascii_alphanumeric() || it == '_');
                (if KEYWORDS.contains(&&rest[..len]) { Kind::Fixed } else { Kind::Identifier }, len)
            }
            _ => return Err(error("Unexpected character.")),
        };
        Ok(Token { kind, text: self.take(len), line })
    }

    fn skip_blanks(&mut self) {
        loop {
            self.take(span(self.rest, |it| it.is_ascii_whitespace()));
            if !self.rest.starts_with("//") {
                return;
            }
            self.take(span(self.rest, |it| it != '\n'));
        }
    }

    fn take(&mut self, len: usize) -> &'s str {
        let (taken, rest) = self.rest.split_at(len);
        self.line += taken.matches('\n').count() as u32;
        self.rest = rest;
        taken
    }
}
