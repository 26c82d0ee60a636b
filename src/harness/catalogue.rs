//! The tests that a project's cases make, and their thresholds. Making it loads no data or model.

use crate::cases::{Bounds, ModelCase, Project, Rule, Source, Suite, Task};
use crate::chemistry::value::written;
use crate::score::analysis::{self, Analysis};
use crate::score::metrics::{self, Metrics};
use crate::snapshot::store::TestName;
use anyhow::{Result, anyhow, ensure};
use std::collections::HashMap;

pub struct Test<'a> {
    pub name: TestName,
    pub model: &'a ModelCase,
    pub suite: &'a Suite,
    pub analysis: Option<&'static Analysis>,
    /// The tasks and prompts that it asks: one, unless it is an analysis.
    pub inputs: Vec<(Task<'a>, &'a str)>,
    pub thresholds: Vec<Threshold>,
}

#[derive(Clone)]
pub struct Threshold {
    metric: String,
    bounds: Bounds,
    /// `path:line` of the rule.
    place: String,
}

impl Threshold {
    /// What is wrong, if anything. A metric that is undefined never passes.
    pub fn breach(&self, metrics: &Metrics) -> Option<String> {
        let value = metrics.number(&self.metric);
        if value.is_some_and(|value| self.bounds.hold(value)) {
            return None;
        }
        let limits = [("at least", self.bounds.min), ("at most", self.bounds.max)];
        let limits = limits
            .into_iter()
            .filter_map(|(words, limit)| Some(format!("{words} {}", written(limit?))));
        let value = value.map_or("undefined".into(), written);
        Some(format!(
            "{} is {value}, but must be {} ({})",
            self.metric,
            Vec::from_iter(limits).join(" and "),
            self.place
        ))
    }
}

pub fn tests(project: &Project) -> Result<Vec<Test<'_>>> {
    let mut all = Vec::new();
    for suite in project.suites.values() {
        let mut tests = Vec::new();
        for model in suite.models.iter().map(|name| &project.models[name]) {
            let test = |parts: [&str; 2], analysis, inputs| {
                let name = TestName::new([&model.name, &suite.name, parts[0], parts[1]]);
                Test {
                    name,
                    model,
                    suite,
                    analysis,
                    inputs,
                    thresholds: Vec::new(),
                }
            };
            let is_endpoint = matches!(model.source(), Source::Endpoint(_));
            let can_be_asked =
                |(_, prompt): &(Task, &str)| !(is_endpoint && project.prompts[*prompt].constrained);
            let asked: Vec<_> = suite
                .combinations()
                .into_iter()
                .filter(can_be_asked)
                .collect();
            let message =
                "an endpoint cannot give constrained answers, and the suite has no other prompt";
            suite.file.ensure(!asked.is_empty(), &model.name, message)?;
            tests.extend(
                asked
                    .iter()
                    .map(|&(task, prompt)| test([task.0, prompt], None, vec![(task, prompt)])),
            );
            for analysis in analysis::ALL {
                let inputs: Vec<_> = analysis
                    .inputs(project, suite)
                    .into_iter()
                    .filter(can_be_asked)
                    .collect();
                tests.extend(
                    (!inputs.is_empty())
                        .then(|| test(["analysis", analysis.name], Some(analysis), inputs)),
                );
            }
        }
        apply_rules(suite, &mut tests)?;
        all.extend(tests);
    }
    ensure!(!all.is_empty(), "no test found: cases/suites has no suite");
    all.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(all)
}

fn selects(rule: &Rule, test: &Test) -> bool {
    let agrees = |selector: &Option<String>, name: &str| {
        selector.as_ref().is_none_or(|wanted| wanted == name)
    };
    agrees(&rule.model, &test.name.model)
        && rule.analysis.as_deref() == test.analysis.map(|analysis| analysis.name)
        && agrees(&rule.property, &test.name.property)
        && agrees(&rule.prompt, &test.name.prompt)
}

fn apply_rules(suite: &Suite, tests: &mut [Test]) -> Result<()> {
    let (file, mut seen) = (&suite.file, HashMap::<&str, usize>::new());
    for rule in &suite.expect {
        let known = if rule.analysis.is_some() {
            analysis::METRIC_NAMES
        } else {
            metrics::NAMES
        };
        let names = || {
            tests
                .iter()
                .map(|test| (&test.name, test.analysis.is_some()))
        };
        for (what, selector, known) in [
            (
                "model",
                &rule.model,
                Vec::from_iter(names().map(|(name, _)| &*name.model)),
            ),
            (
                "property",
                &rule.property,
                names()
                    .filter(|one| !one.1)
                    .map(|(name, _)| &*name.property)
                    .collect(),
            ),
            (
                "prompt",
                &rule.prompt,
                names()
                    .filter(|one| !one.1)
                    .map(|(name, _)| &*name.prompt)
                    .collect(),
            ),
            (
                "analysis",
                &rule.analysis,
                names()
                    .filter(|one| one.1)
                    .map(|(name, _)| &*name.prompt)
                    .collect(),
            ),
        ] {
            selector.iter().try_for_each(|name| {
                file.known(&format!("{what} of this suite"), name, known.clone())
            })?;
        }
        file.ensure(
            !rule.thresholds.is_empty(),
            "expect",
            "a rule sets no threshold",
        )?;
        for (metric, bounds) in &rule.thresholds {
            let metric = metric.as_str().unwrap_or_default();
            file.known(
                "metric",
                metric,
                known
                    .iter()
                    .copied()
                    .chain(["model", "property", "prompt", "analysis"]),
            )?;
            // `queries` is also a key of the suite itself.
            let occurrence = seen
                .entry(metric)
                .or_insert(usize::from(metric == "queries"));
            let place = file.place_of_key(metric, *occurrence);
            *occurrence += 1;
            let bounds: Bounds = serde_yaml::from_value(bounds.clone())
                .map_err(|error| anyhow!("{place}: {metric}: {error}"))?;
            let limits = bounds.min.or(bounds.max).is_some() && bounds.are_ordered();
            ensure!(
                limits,
                "{place}: {metric} needs a `min`, a `max`, or both in that order"
            );
            let selected: Vec<_> = tests
                .iter_mut()
                .filter(|test| selects(rule, test))
                .collect();
            ensure!(!selected.is_empty(), "{place}: this rule matches no test");
            let threshold = Threshold {
                metric: metric.into(),
                bounds,
                place,
            };
            selected
                .into_iter()
                .for_each(|test| test.thresholds.push(threshold.clone()));
        }
    }
    Ok(())
}
