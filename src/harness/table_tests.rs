//! Which tests a table of predictions answers. It has one value for a molecule, so it answers one
//! property under one prompt.

use crate::cases::{Combination, ModelCase, Project, Role, Suite, TableCase};
use anyhow::Result;
use std::collections::BTreeSet;

pub fn retain_answered(
    combinations: &mut Vec<Combination>,
    project: &Project,
    suite: &Suite,
    model: &ModelCase,
    table: &TableCase,
) -> Result<()> {
    let file = &model.file;
    let of_suite = |noun| format!("{noun} of the suite `{}`,", suite.name);
    if let Some(property) = &table.property {
        let known = combinations.iter().map(|test| &*test.property.name);
        file.at("table.property")
            .require_known(&of_suite("property"), property, known)?;
        combinations.retain(|test| test.property.name == *property);
    } else {
        file.require(
            properties_asked_of(model, project).len() == 1,
            "recorded",
            "a table predicts one property, and its suites ask about several. Name it with \
             `table: { property: NAME }`",
        )?;
    }

    let is_zero_shot =
        |test: &Combination| test.prompt.role == Some(Role::ZeroShot) && !test.prompt.constrained;
    if let Some(prompt) = &table.prompt {
        let known = combinations.iter().map(|test| &*test.prompt.name);
        file.at("table.prompt")
            .require_known(&of_suite("prompt"), prompt, known)?;
        combinations.retain(|test| test.prompt.name == *prompt);
    } else if combinations.iter().any(is_zero_shot) {
        combinations.retain(is_zero_shot);
    }
    let first_prompt = &combinations[0].prompt.name;
    file.require(
        combinations
            .iter()
            .all(|test| test.prompt.name == *first_prompt),
        "recorded",
        format!(
            "a table answers one prompt, and the suite `{}` has several. Name it with \
             `table: {{ prompt: NAME }}`",
            suite.name
        ),
    )
}

fn properties_asked_of<'a>(model: &ModelCase, project: &'a Project) -> BTreeSet<&'a str> {
    let suites = project.suites.values();
    suites
        .filter(|suite| suite.models.contains(&model.name))
        .flat_map(|suite| suite.combinations(project))
        .map(|test| &*test.property.name)
        .collect()
}
