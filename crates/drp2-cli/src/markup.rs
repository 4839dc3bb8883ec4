//! Text inside HTML and XML.

use std::fmt::{self, Display, Write};

/// Shows its contents as text, in an element or a quoted attribute.
pub(crate) struct Escaped<T>(pub(crate) T);

impl<T: Display> Display for Escaped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' | '\n' => write!(f, "&#{};", u32::from(character)),
            // XML has no way to write these.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => write!(f, "{}", character.escape_unicode()),
            _ => f.write_char(character),
        })
    }
}
