//! Work on every core, with results in the order of their items.

use anyhow::Result;
use rayon::prelude::*;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

struct Task<Item, Output> {
    item: Option<Item>,
    output: Option<Output>,
}

/// Each item is a task of its own, so it should take a microsecond or more.
pub fn map<Item: Send, Output: Send>(
    items: impl IntoIterator<Item = Item>,
    work: impl Fn(Item) -> Output + Sync,
) -> Vec<Output> {
    let task_of = |item| {
        Mutex::new(Task {
            item: Some(item),
            output: None,
        })
    };
    let tasks: Vec<_> = items.into_iter().map(task_of).collect();
    for_each_index(tasks.len(), &|index| {
        let mut task = tasks[index].lock().expect("locked only once");
        task.output = task.item.take().map(&work);
    });
    let output_of = |task: Mutex<Task<_, _>>| task.into_inner().ok()?.output;
    tasks
        .into_iter()
        .map(|task| output_of(task).expect("every task has run"))
        .collect()
}

/// Of several errors, it gives the first in order, which is the same on every run. No item starts
/// once an earlier one has failed.
pub fn try_map<Item: Send, Output: Send>(
    items: impl IntoIterator<Item = Item>,
    work: impl Fn(Item) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    let first_failed = AtomicUsize::new(usize::MAX);
    let unless_too_late = |(index, item)| {
        if index > first_failed.load(Ordering::Relaxed) {
            return None;
        }
        let outcome = work(item);
        if outcome.is_err() {
            first_failed.fetch_min(index, Ordering::Relaxed);
        }
        Some(outcome)
    };
    let outcomes = map(items.into_iter().enumerate(), unless_too_late);
    outcomes.into_iter().flatten().collect()
}

/// Not generic, since rayon's machinery is slow to compile anew for each caller.
fn for_each_index(count: usize, work: &(dyn Fn(usize) + Sync)) {
    (0..count).into_par_iter().with_max_len(1).for_each(work);
}

#[cfg(test)]
mod tests {
    use super::*;
    use anyhow::{bail, ensure};

    #[test]
    fn results_keep_their_order_and_the_first_error_wins() {
        let doubled = map(0..1000, |number| 2 * number);
        assert_eq!(doubled, Vec::from_iter((0..2000).step_by(2)));

        let below_499 = |number| {
            ensure!(number < 499, "{number}");
            Ok(number)
        };
        assert_eq!(try_map(0..1000, below_499).unwrap_err().to_string(), "499");
    }

    #[test]
    fn an_error_spares_the_work_after_it() {
        let started = AtomicUsize::new(0);
        let fail = |_| -> Result<()> {
            started.fetch_add(1, Ordering::Relaxed);
            bail!("always")
        };
        assert!(try_map(0..100_000, fail).is_err());
        assert!(started.into_inner() < 10_000);
    }
}
