//! `molrecall complete`: JSON Lines in, and the same lines with `text` or `log_likelihoods` out.

use crate::cases::{self, Api, Project};
use crate::completion::constraint::Constraints;
use crate::completion::{Finish, Request};
use crate::model::{self, ModelFailure, Session, Spending};
use crate::support::terminal;
use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::{Map, Value as Json};
use std::io::{BufRead, Read};

/// Room for the largest prompt, however it is escaped.
const MAX_LINE_BYTES: u64 = 8 << 20;

struct InputLine {
    number: u64,
    /// All of them are given back.
    fields: Map<String, Json>,
    request: Request,
}

pub fn run(project: &Project, model: &str) -> Result<()> {
    let model = cases::find(&project.models, model)?;
    let lines = read_lines(std::io::stdin().lock())?;
    let mut session = Session::open(model, &project.root, Spending::Unlimited)?;
    let is_chat = model::api_of(model, &project.root)? == Api::Chat;
    let outcomes = session.complete(lines.iter().map(|line| &line.request));

    let mut output = String::new();
    for (line, outcome) in lines.iter().zip(outcomes) {
        let completion = outcome.map_err(|failure| describe(&failure, &lines))?;
        let mut fields = line.fields.clone();
        if line.request.wants_likelihoods() {
            fields.insert("log_likelihoods".into(), completion.log_likelihoods.into());
        } else {
            fields.insert("text".into(), completion.text.into());
        }
        if let Some(reasoning) = completion.reasoning {
            fields.insert("reasoning".into(), reasoning.into());
        }
        if completion.finish == Finish::Refused {
            fields.insert("refused".into(), true.into());
        }
        if is_chat && completion.finish.is_cut_off() {
            fields.insert("cut_off".into(), true.into());
        }
        output += &format!("{}\n", Json::Object(fields));
    }
    terminal::print(&output)?;
    session.tally.print(model);
    session.finish()
}

fn place(line_number: u64) -> String {
    format!("standard input, line {line_number}")
}

fn describe(failure: &ModelFailure, lines: &[InputLine]) -> anyhow::Error {
    let cause = anyhow!("{:#}", failure.cause);
    match failure.request_index {
        Some(index) => cause.context(place(lines[index].number)),
        None => cause,
    }
}

/// Every line is checked before any model is loaded.
fn read_lines(mut input: impl BufRead) -> Result<Vec<InputLine>> {
    let constraints = Constraints::default();
    let mut lines = Vec::new();
    for number in 1.. {
        let mut bytes = Vec::new();
        let mut limited = input.by_ref().take(MAX_LINE_BYTES + 1);
        if limited
            .read_until(b'\n', &mut bytes)
            .context("cannot read standard input")?
            == 0
        {
            break;
        }
        let line = parse_line(number, &bytes, &constraints).with_context(|| place(number))?;
        lines.extend(line);
    }
    Ok(lines)
}

/// None for a blank line.
fn parse_line(number: u64, bytes: &[u8], constraints: &Constraints) -> Result<Option<InputLine>> {
    ensure!(
        bytes.len() as u64 <= MAX_LINE_BYTES,
        "the line is longer than the limit of 8 MiB; a prompt may be at most 1 MiB"
    );
    let text = str::from_utf8(bytes).context("this is not UTF-8 text")?;
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.is_empty() {
        return Ok(None);
    }
    let fields: Map<String, Json> = serde_json::from_str(text)?;
    let request = Request::deserialize(&fields)?;
    request.check_limits()?;
    constraints.of(&request)?;
    Ok(Some(InputLine {
        number,
        fields,
        request,
    }))
}
