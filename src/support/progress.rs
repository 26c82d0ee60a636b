//! Progress on standard error: a bar on a terminal, and a line now and then in a log.

use super::terminal;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use std::cell::Cell;
use std::io::IsTerminal;
use std::time::{Duration, Instant};

const LOG_INTERVAL: Duration = Duration::from_secs(15);

pub struct Progress {
    bar: ProgressBar,
    last_logged: Cell<Instant>,
}

impl Progress {
    pub fn of_items(label: &str, total: usize) -> Self {
        Self::new(label, total as u64, "{pos}/{len}")
    }

    pub fn of_bytes(label: &str, total: u64) -> Self {
        Self::new(label, total, "{bytes}/{total_bytes}")
    }

    fn new(label: &str, total: u64, amount: &str) -> Self {
        let template = format!("{{prefix}} {{wide_bar}} {amount} {{msg}} ({{eta}} left)");
        let bar = ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::stderr())
            .with_style(ProgressStyle::with_template(&template).expect("a valid template"))
            .with_prefix(terminal::escape(label))
            .with_finish(ProgressFinish::AndClear);
        Self {
            bar,
            last_logged: Cell::new(Instant::now()),
        }
    }

    pub fn advance(&self) {
        self.set(self.bar.position() + 1, self.bar.length().unwrap_or(0));
    }

    pub fn set(&self, done: u64, total: u64) {
        self.bar.set_length(total);
        self.bar.set_position(done);
        if self.last_logged.get().elapsed() >= LOG_INTERVAL && !std::io::stderr().is_terminal() {
            let label = self.bar.prefix();
            terminal::note(&format!("{label}: {done}/{total} {}", self.bar.message()));
            self.last_logged.set(Instant::now());
        }
    }

    /// Sets the text beside the bar.
    pub fn set_message(&self, message: String) {
        self.bar.set_message(message);
    }

    /// Prints a line that stays above the bar.
    pub fn note(&self, line: &str) {
        self.bar.suspend(|| terminal::note(line));
    }
}
