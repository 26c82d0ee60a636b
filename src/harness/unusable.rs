//! Stops a test whose replies say more about the set-up than about the model.

use super::scoring::{Replies, ScoredTest};
use crate::cases::{Api, ModelCase};
use crate::completion::Completion;
use crate::model::token_limit_setting;
use crate::snapshot::TestName;
use anyhow::{Result, bail, ensure};

/// A test goes on if no more than this many of its replies, or this share, were cut off.
const TOLERATED_COUNT: usize = 2;
const TOLERATED_SHARE: f64 = 0.05;

pub fn check(name: &TestName, test: &ScoredTest, model: &ModelCase) -> Result<()> {
    // A local model that says nothing has really said nothing.
    ensure!(
        model.runs_locally() || !test.completions().all(Completion::is_empty),
        "every reply in {name} is empty, so there is nothing to score. Check the settings in {}",
        model.file.path
    );
    check_room(name, test, model)
}

/// Under too low a token limit, the replies that fit would be those about the easy molecules.
fn check_room(name: &TestName, test: &ScoredTest, model: &ModelCase) -> Result<()> {
    let replies = || test.replies.iter().flat_map(Replies::iter);
    let total = replies().count();
    let cut_off = replies()
        .filter(|reply| reply.reading.needs_more_tokens)
        .count();
    let are_few = cut_off <= TOLERATED_COUNT || cut_off as f64 <= TOLERATED_SHARE * total as f64;
    if are_few && cut_off * 2 <= total {
        return Ok(());
    }

    let question_set = test.question_set;
    let prompt = question_set.prompt;
    let mut advice = format!("Raise {}", token_limit_setting(model));
    if question_set.api == Api::Chat && !prompt.has_chat_wording() {
        advice += &format!(", or give the prompt `{}` a `chat` section", prompt.name);
    }
    bail!(
        "{cut_off} of the {total} replies in {name} were cut off by the token limit, or by the \
         model's context.\n{advice}. `molrecall show {name} --query all` shows them"
    )
}
