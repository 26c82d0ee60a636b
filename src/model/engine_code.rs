//! The code that computes a local completion. A change to it misses the completion cache.

use include_dir::{Dir, include_dir};

static SHARED: [Dir; 3] = [
    include_dir!("$CARGO_MANIFEST_DIR/src/completion"),
    include_dir!("$CARGO_MANIFEST_DIR/src/engine/decoding"),
    include_dir!("$CARGO_MANIFEST_DIR/src/engine/loading"),
];
static EXACT: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/engine/exact");
static FALLBACK: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/engine/fallback");

pub fn lines(is_exact: bool) -> Vec<&'static str> {
    let engine = if is_exact { &EXACT } else { &FALLBACK };
    SHARED.iter().chain([engine]).flat_map(lines_in).collect()
}

/// Leaves out tests, comments and indentation, which change no completion.
fn lines_in<'a>(folder: &'a Dir<'a>) -> Vec<&'a str> {
    let files = folder
        .files()
        .filter(|file| !file.path().ends_with("tests.rs"));
    let before_tests = |source: &'a str| source.lines().take_while(|&line| line != "mod tests {");
    let sources = files.filter_map(|file| file.contents_utf8());
    let mut lines: Vec<_> = sources.flat_map(before_tests).map(str::trim).collect();
    lines.retain(|line| !line.is_empty() && !line.starts_with("//"));
    lines.extend(folder.dirs().flat_map(lines_in));
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use include_dir::{DirEntry, File};

    #[test]
    fn a_comment_or_a_test_is_no_change_to_the_engine_and_a_line_of_code_is() {
        let code_of = |source: &str| {
            let files = [DirEntry::File(File::new("a.rs", source.as_bytes()))];
            let folders = [DirEntry::Dir(Dir::new("inner", &files))];
            lines_in(&Dir::new("", &folders)).join("\n")
        };
        let code = code_of("let x = 1;");
        assert_eq!(
            code_of("/// Why.\n  let x = 1;\r\n\nmod tests {\nlet y;\n}"),
            code
        );
        assert_ne!(code_of("let x = 2;"), code);
    }

    #[test]
    fn it_holds_what_computes_a_completion_and_nothing_that_downloads_or_trains() {
        let holds = |is_exact, name| lines(is_exact).iter().any(|line| line.contains(name));
        for is_exact in [true, false] {
            assert!(holds(is_exact, "fn log_sum_exp"));
            assert!(!holds(is_exact, "hf_hub") && !holds(is_exact, "AdamW"));
            assert_eq!(holds(is_exact, "struct Scheduler"), is_exact);
            assert_eq!(holds(is_exact, "candle_transformers"), !is_exact);
        }
    }
}
