//! What a model is tuned on: a property's example pool, and never a query of the suite.

use super::{Arguments, Lesson};
use crate::cases::{Project, Task, named};
use crate::engine::tokenizer::Tokenizer;
use crate::plan::{Asker, Draw, Molecules};
use crate::support::random::Key;
use anyhow::{Result, ensure};
use std::collections::BTreeSet;

/// Each pool molecule's prompt and answer.
pub fn texts(project: &Project, arguments: &Arguments) -> Result<Vec<(String, String)>> {
    let suite = named(&project.suites, "suite", &arguments.suite)?;
    let property = named(&project.properties, "property", &arguments.property)?;
    let prompt = named(&project.prompts, "prompt", &arguments.prompt)?;
    ensure!(
        prompt.examples.is_none(),
        "`{}` has examples; tune with a prompt that has none",
        prompt.name
    );

    let tasks = BTreeSet::from_iter(suite.combinations().into_iter().map(|(task, _)| task));
    let own = tasks
        .iter()
        .copied()
        .find(|task| task.property() == property.name);
    let draw = Draw::new(project, suite, own.unwrap_or(Task(&property.name)))?;
    let mut queries = draw.queries.clone();
    for task in tasks {
        queries.extend(Draw::new(project, suite, task)?.queries);
    }
    let asked = Molecules::new(&queries);
    let mut rows: Vec<_> = draw
        .pool
        .iter()
        .filter(|row| asked.find(row).is_none())
        .collect();
    rows.sort_by_cached_key(|row| Key(arguments.seed).with(&row.smiles));
    rows.truncate(arguments.rows.map_or(usize::MAX, Into::into));
    ensure!(
        !rows.is_empty(),
        "every molecule of {} is a query of the suite",
        property.name
    );

    let asker = Asker {
        property,
        prompt,
        draw: &draw,
    };
    let unit = property
        .unit
        .as_ref()
        .map(|unit| format!(" {unit}"))
        .unwrap_or_default();
    let text = |row| {
        Ok((
            asker.question(row, 0)?.original.request.prompt,
            asker.shown(&row.value) + &unit,
        ))
    };
    rows.into_iter().map(text).collect()
}

pub fn tokenize(tokenizer: &Tokenizer, prompt: &str, answer: &str) -> Result<Lesson> {
    let gap = if tokenizer.is_chat() || prompt.ends_with(char::is_whitespace) {
        ""
    } else {
        " "
    };
    let mut tokens = tokenizer.encode_exchange(prompt, &format!("{gap}{answer}"))?;
    tokens.extend(tokenizer.end_tokens.first());
    let shared = tokenizer
        .encode_prompt(prompt)?
        .iter()
        .zip(&tokens)
        .take_while(|(a, b)| a == b)
        .count();
    ensure!(
        (1..tokens.len()).contains(&shared),
        "the tokens of the prompt and of its answer cannot be told apart"
    );
    Ok(Lesson {
        answer_length: tokens.len() - shared,
        tokens,
    })
}
