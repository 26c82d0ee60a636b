//! Slow jobs, done a few at a time, whose results are wanted as soon as each is ready.

use anyhow::Result;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

/// Calls `work` on each job, and gives `sink` the job's index and result on the calling thread.
///
/// After a result for which `is_final` holds, no new job starts, but those under way still reach
/// `sink`. An error from `sink` ends the work.
pub fn run<Job: Sync, Output: Send>(
    jobs: &[Job],
    thread_count: usize,
    work: impl Fn(&Job) -> Output + Sync,
    is_final: impl Fn(&Output) -> bool + Sync,
    mut sink: impl FnMut(usize, Output) -> Result<()>,
) -> Result<()> {
    let next_index = AtomicUsize::new(0);
    let worker = |sender: mpsc::Sender<_>| {
        loop {
            let index = next_index.fetch_add(1, Ordering::Relaxed);
            let Some(job) = jobs.get(index) else {
                return;
            };
            let output = work(job);
            if is_final(&output) {
                next_index.store(jobs.len(), Ordering::Relaxed);
            }
            if sender.send((index, output)).is_err() {
                return;
            }
        }
    };

    std::thread::scope(|scope| {
        let (sender, outputs) = mpsc::channel();
        for sender in vec![sender; thread_count.min(jobs.len())] {
            scope.spawn(|| worker(sender));
        }
        outputs
            .into_iter()
            .try_for_each(|(index, output)| sink(index, output))
    })
}
