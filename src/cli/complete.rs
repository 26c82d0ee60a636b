//! `molrecall complete`: JSON Lines in, the same lines with `text` out.

use crate::cases::{Project, named};
use crate::model::{Model, Request, Session};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::io::Write;

pub fn run(project: &Project, model: &str) -> Result<()> {
    let case = named(&project.models, "model", model)?;
    let input = std::io::read_to_string(std::io::stdin()).context("cannot read standard input")?;
    let (mut lines, mut requests) = (Vec::new(), Vec::new());
    for (text, number) in input
        .trim_start_matches('\u{feff}')
        .lines()
        .zip(1..)
        .filter(|(text, _)| !text.trim().is_empty())
    {
        let parse = || {
            let fields: Map<String, Value> = serde_json::from_str(text)?;
            let request = Request::deserialize(&fields)?;
            ensure!(
                request.max_new_tokens > 0,
                "max_new_tokens must be at least 1"
            );
            ensure!(
                !request.stop.iter().any(String::is_empty),
                "a stop string must not be empty"
            );
            Ok((fields, request))
        };
        let (fields, request) =
            parse().with_context(|| format!("standard input, line {number}"))?;
        lines.push((number, fields));
        requests.push(request);
    }
    Session::open(case, &project.root)?.complete(&requests, &mut |index, outcome| {
        let (number, fields) = &mut lines[index];
        let completion = outcome.with_context(|| format!("standard input, line {number}"))?;
        fields.insert("text".into(), completion.text.into());
        fields.extend(
            completion
                .reasoning
                .map(|reasoning| ("reasoning".into(), reasoning.into())),
        );
        Ok(())
    })?;
    let mut out = std::io::stdout().lock();
    lines
        .into_iter()
        .try_for_each(|(_, fields)| Ok(writeln!(out, "{}", Value::Object(fields))?))
}
