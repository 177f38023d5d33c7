//! Escapes control characters, so that text from a file or an engine cannot control the terminal.

use std::fmt::Display;

/// The text on one line, with each control character escaped. The escapes are JSON's, so that a
/// JSON text keeps its meaning.
pub fn printable(text: impl Display) -> String {
    let mut shown = String::new();
    for letter in text.to_string().chars() {
        // Unicode's separators of lines and paragraphs, and its controls of writing direction.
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
    let lines: Vec<String> = text.to_string().split('\n').map(printable).collect();
    lines.join("\n")
}
