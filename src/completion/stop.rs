//! Stop strings.

/// Where the first stop string begins. Leading white space never ends a completion.
pub fn find_stop(text: &str, stops: &[String]) -> Option<usize> {
    let visible = text.trim_start();
    let first = stops.iter().filter_map(|stop| visible.find(stop)).min()?;
    Some(text.len() - visible.len() + first)
}

#[cfg(test)]
mod tests {
    use super::find_stop;

    #[test]
    fn a_leading_line_break_does_not_stop() {
        let stops = ["\n".to_string(), ";".to_string()];
        assert_eq!(find_stop("\n\n180.16", &stops), None);
        assert_eq!(find_stop("\n18;0\n", &stops), Some(3));
    }
}
