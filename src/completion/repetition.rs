//! Greedy decoding can fall into a loop, which no token limit is high enough to finish.

const MIN_REPEATS: usize = 4;
const MIN_LOOP_BYTES: usize = 600;
/// A list of a long chain's atoms also differs only in its numbers, so this takes more text.
const MIN_COUNTING_LOOP_BYTES: usize = 2000;
const MAX_PERIOD_BYTES: usize = 2000;

/// Whether the text ends by saying one thing over and over, perhaps with other numbers.
pub fn is_looping(text: &str) -> bool {
    let hide_digit = |byte: u8| if byte.is_ascii_digit() { b'0' } else { byte };
    let without_digits: Vec<_> = text.bytes().map(hide_digit).collect();
    has_periodic_end(text.as_bytes(), MIN_LOOP_BYTES)
        || has_periodic_end(&without_digits, MIN_COUNTING_LOOP_BYTES)
}

fn has_periodic_end(text: &[u8], min_length: usize) -> bool {
    (1..=MAX_PERIOD_BYTES).any(|period| {
        let length = (period * MIN_REPEATS).max(min_length);
        text.len().checked_sub(length).is_some_and(|start| {
            let end = &text[start..];
            end[period..] == end[..length - period]
        })
    })
}

#[cfg(test)]
mod tests {
    use super::is_looping;

    #[test]
    fn a_loop_is_told_from_long_working() {
        let atoms = |count| (1..=count).map(|number| format!("Carbon {number}: CH2\n"));
        assert!(is_looping(&format!("It is {}", "C-".repeat(300))));
        assert!(is_looping(&atoms(300).collect::<String>()));
        assert!(!is_looping(&atoms(60).collect::<String>()));
        assert!(!is_looping(&format!("{} So it is 5.", "C-".repeat(300))));
    }
}
