//! Text that a terminal shows, and does not obey.

use std::fmt::Display;

/// On one line, with each control character written as JSON would write it, so that JSON keeps its
/// meaning.
pub fn printable(text: impl Display) -> String {
    let mut shown = String::new();
    for letter in text.to_string().chars() {
        let is_layout = matches!(letter, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        match letter {
            '\n' => shown += "\\n",
            _ if letter.is_control() || is_layout => {
                shown += &format!("\\u{:04x}", u32::from(letter))
            }
            _ => shown.push(letter),
        }
    }
    shown
}

/// The same for each line.
pub fn printable_lines(text: impl Display) -> String {
    text.to_string()
        .split('\n')
        .map(printable)
        .collect::<Vec<_>>()
        .join("\n")
}
