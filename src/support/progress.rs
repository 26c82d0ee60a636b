//! Progress on stderr: a bar on a terminal, and a line now and then in a log.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::{Duration, Instant};

const LOG_INTERVAL: Duration = Duration::from_secs(15);

pub struct Progress {
    bar: ProgressBar,
    last_line: Mutex<Instant>,
}

pub fn count(label: &str, total: usize) -> Progress {
    Progress::new(label, total as u64, "{pos}/{len}")
}

pub fn bytes(label: &str) -> Progress {
    Progress::new(label, 0, "{bytes}/{total_bytes}")
}

impl Progress {
    fn new(label: &str, total: u64, amount: &str) -> Self {
        let template = format!("{{prefix}} {{wide_bar}} {amount} {{msg}} ({{eta}} left)");
        let bar = ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::stderr())
            .with_style(ProgressStyle::with_template(&template).expect("valid"))
            .with_prefix(label.to_string())
            .with_finish(ProgressFinish::AndClear);
        Self {
            bar,
            last_line: Mutex::new(Instant::now()),
        }
    }

    pub fn advance(&self) {
        self.set(self.bar.position() + 1, self.bar.length().unwrap_or(0));
    }

    pub fn note(&self, message: String) {
        self.bar.set_message(message);
    }

    /// Prints a line that stays.
    pub fn say(&self, line: &str) {
        self.bar.suspend(|| eprintln!("{line}"));
    }

    pub fn set(&self, done: u64, total: u64) {
        self.bar.set_length(total);
        self.bar.set_position(done);
        let mut last_line = self.last_line.lock().expect("never poisoned");
        if last_line.elapsed() >= LOG_INTERVAL && !std::io::stderr().is_terminal() {
            eprintln!(
                "{}: {done}/{total} {}",
                self.bar.prefix(),
                self.bar.message()
            );
            *last_line = Instant::now();
        }
    }
}
