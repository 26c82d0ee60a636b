//! Markdown tables in which any text stays text.

pub fn header(titles: &[&str]) -> String {
    table_line(titles) + &table_line(&vec!["---"; titles.len()])
}

pub fn table_line(cells: &[&str]) -> String {
    format!("| {} |\n", cells.join(" | "))
}

/// A code span for a table cell, where no markup, link or mention is live.
pub fn code(text: &str) -> String {
    let mut shown = String::new();
    for character in text.chars() {
        match character {
            '`' => shown.push('\''),
            // A bar would end the cell, and escaping it is undone by a backslash before it.
            '|' => shown.push('¦'),
            '"' | '\'' | '\\' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    format!("` {shown} `")
}
