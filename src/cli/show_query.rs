//! `molrecall show --query`: the exact prompt, the reply, and what was read from it.
//!
//! The prompt is written anew from the cases, so it is shown only beside replies to the same
//! questions.

use crate::cases::Project;
use crate::harness::TestArguments;
use crate::harness::catalogue::{Body, Catalogue, Test};
use crate::harness::planning::Plan;
use crate::harness::record::combined;
use crate::harness::transcript::{self, SavedReply};
use crate::plan::{Phrasing, Question, QuestionSet};
use crate::snapshot::store::Store;
use crate::snapshot::{ProbeLine, QueryLine, Snapshot, TestName, TestSnapshot, reply_digest};
use crate::support::terminal;
use anyhow::{Result, anyhow, bail, ensure};
use std::path::Path;

const ALL_QUERIES: &str = "all";

/// `wanted` is a position from 1, a SMILES, a name, or `all`.
pub fn print(root: &Path, filters: &[String], wanted: &str) -> Result<()> {
    let project = Project::load(root)?;
    let catalogue = Catalogue::of(&project)?;
    let test = only_test(&catalogue, filters)?;
    let plan = Plan::new(&project, &[test]);
    let question_sets = plan.question_sets_of(test.model);
    let question_set = question_sets[&test.name]
        .as_ref()
        .map_err(|error| anyhow!("{error}"))?;
    let mut entries = replies_to(question_set, &test.name, root)?.into_iter();

    let mut text = String::new();
    for (position, question) in (1..).zip(&question_set.questions) {
        let exchanges: Vec<_> = question.phrasings().zip(&mut entries).collect();
        if is_wanted(question, position, wanted) {
            for (index, (phrasing, entry)) in exchanges.iter().enumerate() {
                text += &heading(question, position, index);
                text += &exchange(phrasing, entry);
            }
        }
    }
    ensure!(
        !text.is_empty(),
        "{} has no query `{wanted}`. Give a position from 1 to {}, a SMILES as the snapshot \
         spells it, or `{ALL_QUERIES}`",
        test.name,
        question_set.questions.len()
    );
    Ok(terminal::print(&text)?)
}

/// A whole name chooses its test, though `few_shot` is also part of `few_shot_random`.
fn only_test<'t, 'a>(catalogue: &'t Catalogue<'a>, filters: &[String]) -> Result<&'t Test<'a>> {
    let matching = |exact| -> Vec<_> {
        let arguments = TestArguments::selecting(filters, exact, true);
        let is_selected = |test: &&Test| {
            matches!(test.body, Body::Task(_)) && arguments.matches(&test.name, test.is_default())
        };
        catalogue.tests.iter().filter(is_selected).collect()
    };
    match (&matching(true)[..], &matching(false)[..]) {
        (&[only], _) | (_, &[only]) => Ok(only),
        (_, []) => bail!("no test with queries matches; `molrecall run --list` shows them all"),
        (_, several) => bail!(
            "`--query` needs one test, and {} match. Give a whole name, such as {}",
            several.len(),
            several[0].name
        ),
    }
}

/// Those of the latest snapshot, whole if this machine has them.
fn replies_to(question_set: &QuestionSet, name: &TestName, root: &Path) -> Result<Vec<SavedReply>> {
    let digest = question_set.digest();
    let transcript = transcript::load(root, name).filter(|own| own.questions_digest == digest);
    let snapshot = match Store::of_project(root).latest_of(name)? {
        Some(Snapshot::Test(test)) => Some(test),
        _ => None,
    };
    let questions = combined([&digest].into_iter());
    let snapshot = snapshot.filter(|test| test.provenance.questions == questions);
    match (transcript, snapshot) {
        (Some(transcript), None) => Ok(transcript.entries),
        (Some(transcript), Some(_)) if transcript.was_stopped => Ok(transcript.entries),
        (transcript, Some(snapshot)) => {
            let whole = transcript.into_iter().flat_map(|own| own.entries);
            Ok(with_whole_replies(&snapshot, whole))
        }
        (None, None) => bail!(
            "{name} has no replies to the questions that its cases ask now. \
             `molrecall run --include-ignored --exact {name}` gets them"
        ),
    }
}

/// What was read always comes from the snapshot. `whole` may be of another run.
fn with_whole_replies(
    snapshot: &TestSnapshot,
    mut whole: impl Iterator<Item = SavedReply>,
) -> Vec<SavedReply> {
    let entry_of = |line: ProbeLine| {
        let digest = line.digest_of_reply();
        let same = whole.next().filter(|own| reply_digest(&own.text) == digest);
        SavedReply {
            is_excerpt: same.is_none() && line.reply_digest.is_some(),
            reasoning: same.as_ref().and_then(|own| own.reasoning.clone()),
            text: same.map_or(line.answer, |own| own.text),
            prediction: line.prediction,
            unanswered: line.unanswered,
        }
    };
    let lines = snapshot.queries.iter().flat_map(QueryLine::replies);
    lines.map(entry_of).collect()
}

fn is_wanted(question: &Question, position: usize, wanted: &str) -> bool {
    wanted == ALL_QUERIES
        || wanted.parse() == Ok(position)
        || question.name.as_deref() == Some(wanted)
        || question
            .phrasings()
            .any(|phrasing| phrasing.smiles == wanted)
}

/// `index` is that of one of the question's phrasings.
fn heading(question: &Question, position: usize, index: usize) -> String {
    let row = &question.row;
    let subject = match (index.checked_sub(1), &question.twin) {
        (None, _) => format!(": {}, whose true value is {}", row.smiles, row.value),
        (Some(respelling), Some(twin)) if respelling == question.respelled.len() => {
            format!("'s twin: {}", twin.phrasing.smiles)
        }
        (Some(respelling), _) => format!(", respelled: {}", question.respelled[respelling].smiles),
    };
    format!("== query {position}{subject}\n")
}

fn exchange(phrasing: &Phrasing, entry: &SavedReply) -> String {
    let request = &phrasing.request;
    let reply_label = if entry.is_excerpt {
        "excerpt of the reply; running the test here gives the whole"
    } else {
        "reply"
    };
    let parts = [
        ("system message", request.system.as_ref()),
        ("prompt", Some(&request.prompt)),
        (
            "pattern that the reply had to match",
            request.pattern.as_ref(),
        ),
        ("reasoning", entry.reasoning.as_ref()),
        (reply_label, Some(&entry.text)),
    ];
    let mut text = String::new();
    for (label, part) in parts {
        text.extend(part.map(|part| format!("-- {label}\n{part}\n")));
    }
    let reading = match (&entry.prediction, entry.unanswered) {
        (Some(value), _) => format!("read as {value}"),
        (None, Some(reason)) => format!("unanswered: {reason}"),
        (None, None) => "unanswered".into(),
    };
    text + &format!("-- {reading}\n\n")
}
