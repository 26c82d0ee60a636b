//! Stop strings.

/// Where the first stop string begins. Leading white space never ends a completion.
pub fn find(text: &str, stops: &[String]) -> Option<usize> {
    let visible = text.trim_start();
    let first = stops
        .iter()
        .filter_map(|stop| visible.find(stop.as_str()))
        .min()?;
    Some(text.len() - visible.len() + first)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_leading_line_break_does_not_stop() {
        let stops = ["\n".to_string(), ";".to_string()];
        assert_eq!(super::find("\n\n180.16", &stops), None);
        assert_eq!(super::find("\n18;0\n", &stops), Some(3));
    }
}
