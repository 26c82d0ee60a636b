//! Which names are safe in a path or an address.

/// Names become parts of paths and of test names.
pub fn is_plain_name(name: &str) -> bool {
    let is_allowed = |character: char| character.is_alphanumeric() || "_-.".contains(character);
    name.starts_with(char::is_alphanumeric) && name.chars().all(is_allowed)
}

/// `OWNER/NAME`, as the hub and GitHub write it.
pub fn is_repository_name(text: &str) -> bool {
    let (owner, name) = text.split_once('/').unwrap_or_default();
    is_plain_name(owner) && is_plain_name(name)
}

/// `Qwen3:8b` becomes `qwen3-8b`. It is empty if the text has no letter or digit.
pub fn plain_name_from(text: &str) -> String {
    let is_separator = |character: char| !character.is_alphanumeric() && !"._".contains(character);
    let name = Vec::from_iter(text.split(is_separator))
        .join("-")
        .to_lowercase();
    name.trim_matches(|character: char| !character.is_alphanumeric())
        .into()
}
