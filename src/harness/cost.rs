//! What the selected tests would cost.

use super::TestArguments;
use super::catalogue::{Catalogue, Test};
use super::inference::all_asked;
use super::planning::Plan;
use crate::cases::{ModelCase, Project};
use crate::model::cost::format_amount;
use crate::model::{Session, Spending};
use crate::support::terminal;
use anyhow::{Result, anyhow};

fn is_paid_for(model: &ModelCase) -> bool {
    model.endpoint().is_some() && model.recording().is_none()
}

/// A budget could not hold a model that has no price.
pub fn check_prices(tests: &[&Test]) -> Result<()> {
    tests.iter().try_for_each(|Test { model, .. }| {
        model.file.require(
            !is_paid_for(model) || model.price.is_some(),
            "endpoint",
            "`--budget` needs the price of a million tokens, as in `price: { input: 2, output: 8 }`",
        )
    })
}

pub fn dry_run(project: &Project, catalogue: &Catalogue, arguments: &TestArguments) -> Result<()> {
    let tests = arguments.select(catalogue);
    if tests.is_empty() {
        return Err(arguments.nothing_to_run(catalogue));
    }
    let mut costs = Vec::new();
    for of_model in tests.chunk_by(|a, b| a.name.model == b.name.model) {
        let model = of_model[0].model;
        if !is_paid_for(model) {
            terminal::print(&format!(
                "{}: no requests, since it is not an endpoint\n",
                model.name
            ))?;
            continue;
        }
        let plan = Plan::new(project, of_model);
        let question_sets = plan.question_sets_of(model);
        if let Some(error) = question_sets.values().find_map(|set| set.as_ref().err()) {
            return Err(anyhow!("{error}"));
        }
        let asked = all_asked(&question_sets);
        let session = Session::open(model, &project.root, Spending::Unlimited)?;
        let forecast = session.forecast(asked.iter().map(|(_, phrasing)| &phrasing.request));
        terminal::print(&format!(
            "{}: {}",
            model.name,
            forecast.describe(model.price)
        ))?;
        costs.push(
            model
                .price
                .map(|price| (price.of(forecast.likely), price.of(forecast.greatest))),
        );
    }
    if let Some(costs @ [_, _, ..]) = costs.into_iter().collect::<Option<Vec<_>>>().as_deref() {
        let likely = format_amount(costs.iter().map(|(likely, _)| likely).sum());
        let greatest = format_amount(costs.iter().map(|(_, greatest)| greatest).sum());
        terminal::print(&format!("in all: about {likely}, and at most {greatest}\n"))?;
    }
    Ok(())
}
