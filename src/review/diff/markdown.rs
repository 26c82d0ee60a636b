//! A diff as Markdown: regressions first, and short enough for a GitHub comment.

use super::comparison::{MetricChange, Pair};
use super::{ChangedAnalysis, ChangedTest, Diff, FALSE_ALARM_RATE, Finding};
use crate::cases::{Metric, Part};
use crate::snapshot::{AnalysisSnapshot, QueryLine, TestName};
use crate::support::number::{format_interval, format_number, round_metric, round_significant};
use crate::support::text::counted;

/// GitHub takes 65,536 characters.
const MAX_BYTES: usize = 60_000;
const MAX_MOVED_QUERIES: usize = 3;
const MAX_CODE_CHARACTERS: usize = 100;
/// A smaller share of a metric is left by arithmetic, and is no change.
const ROUNDING_NOISE: f64 = 1e-12;

/// What the two sides are.
pub struct Labels<'a> {
    pub old: &'a str,
    pub new: &'a str,
    /// How many of the results are newer than their accepted snapshots.
    pub pending: usize,
}

struct Section {
    heading: &'static str,
    blocks: Vec<String>,
}

impl Diff<'_> {
    pub fn markdown(&self, labels: &Labels) -> String {
        let blocks = |finding, block: fn(&ChangedTest) -> String| {
            self.tests_with(finding).into_iter().map(block).collect()
        };
        let list = |names: &[&TestName]| {
            names
                .iter()
                .map(|name| format!("- {}\n", code(name)))
                .collect()
        };
        let section = |heading, blocks| Section { heading, blocks };
        let analyses = &self.changed_analyses;
        let sections = [
            section("Regressions", blocks(Finding::Regression, test_details)),
            section(
                "Changed verdicts",
                analyses.iter().flat_map(verdict_lines).collect(),
            ),
            section(
                "Cannot be compared",
                blocks(Finding::NotComparable, why_not_comparable),
            ),
            section(
                "Not the same questions",
                self.changed_tests
                    .iter()
                    .filter_map(other_questions)
                    .collect(),
            ),
            section("Tests that went", list(&self.went)),
            section("Tests that came", list(&self.came)),
            section("Improvements", blocks(Finding::Improvement, test_details)),
            section(
                "Changed analyses",
                analyses.iter().filter_map(effect_line).collect(),
            ),
            section(
                "Changes within chance",
                blocks(Finding::WithinChance, test_details),
            ),
        ];

        let mut text = format!("## molrecall: {}\n\n{}", self.title(), self.summary(labels));
        for section in &sections {
            section.append_to(&mut text);
        }
        text
    }

    fn title(&self) -> String {
        if self.has_nothing_in_common() {
            return "No test in common, so nothing was compared".into();
        }
        let regressions = self.tests_with(Finding::Regression).len();
        let worse_verdicts = self.worse_verdict_count();
        let not_comparable = self.tests_with(Finding::NotComparable).len();

        let mut parts = Vec::new();
        if self.passes() {
            parts.push("No significant regression".into());
        }
        if regressions > 0 {
            parts.push(counted(regressions, "significant regression"));
        }
        if worse_verdicts > 0 {
            parts.push(counted(worse_verdicts, "worse verdict"));
        }
        if not_comparable > 0 {
            parts.push(format!(
                "{} cannot be compared",
                counted(not_comparable, "test")
            ));
        }
        if !self.went.is_empty() {
            parts.push(format!("{} went", counted(self.went.len(), "test")));
        }
        parts.join("; ")
    }

    fn summary(&self, labels: &Labels) -> String {
        let count = |finding| self.tests_with(finding).len();
        let mut text = format!(
            "From {} to {}: {} worse, {} better, {} changed within chance, {} unchanged, \
             {} came, {} went. Metrics are paired on the queries that both sides answered, \
             with 95% intervals; p-values are corrected by Holm's method.\n",
            code(labels.old),
            code(labels.new),
            count(Finding::Regression),
            count(Finding::Improvement),
            count(Finding::WithinChance),
            self.unchanged,
            self.came.len(),
            self.went.len(),
        );
        if labels.pending > 0 {
            text += &format!(
                "\n**This judges the latest run, with {} not yet accepted.** \
                 `molrecall run --accept` writes their snapshots.\n",
                counted(labels.pending, "result")
            );
        }
        text
    }
}

impl Section {
    /// Blocks that do not fit are counted, not shown.
    fn append_to(&self, text: &mut String) {
        if self.blocks.is_empty() {
            return;
        }
        *text += &format!("\n### {}\n\n", self.heading);
        // A section takes at most two thirds of what is left, so that later ones appear too.
        let limit = text.len() + MAX_BYTES.saturating_sub(text.len()) * 2 / 3;
        for (shown, block) in self.blocks.iter().enumerate() {
            if text.len() + block.len() > limit {
                *text += &format!("\n… and {} more.\n", self.blocks.len() - shown);
                return;
            }
            *text += block;
        }
    }
}

fn verdict_lines(analysis: &ChangedAnalysis) -> Vec<String> {
    let TestName { model, suite, .. } = analysis.name;
    let mut lines = Vec::new();
    for change in analysis.verdict_changes() {
        lines.push(format!(
            "- {}: {} → **{}**: {}\n",
            code(format!("{model}::{suite}::{}", change.new.property)),
            change.old.verdict,
            change.new.verdict,
            code(&change.new.because)
        ));
    }
    lines
}

fn effect_line(analysis: &ChangedAnalysis) -> Option<String> {
    let describe = |side: &AnalysisSnapshot| {
        let part = |part| side.metrics.number(Metric::Effect.key(part));
        match (part(Part::Value), part(Part::Low), part(Part::High)) {
            (Some(effect), Some(low), Some(high)) => {
                format!("{} ({})", number(effect), format_interval(low, high))
            }
            (Some(effect), _, _) => number(effect),
            (None, _, _) => "not enough data".into(),
        }
    };
    let old = describe(analysis.old);
    let new = describe(analysis.new);
    (old != new).then(|| format!("- {}: {old} → {new}\n", code(analysis.name)))
}

fn why_not_comparable(test: &ChangedTest) -> String {
    let reason = match test.comparison.scoring_change() {
        Some(key) => format!("the property's `{key}` changed"),
        None => format!(
            "it takes {} shared queries to show a regression, and there are {}",
            test.pairs_needed,
            test.comparison.pairs.len()
        ),
    };
    format!("- {}: {reason}\n", code(test.name))
}

fn other_questions(test: &ChangedTest) -> Option<String> {
    let comparison = &test.comparison;
    let difference = if comparison.scoring_change().is_some() {
        return None;
    } else if !comparison.has_same_queries() {
        format!(
            "only {} queries have the same molecule and truth, of {} before and {} now",
            comparison.pairs.len(),
            comparison.old.queries.len(),
            comparison.new.queries.len()
        )
    } else if comparison.old.provenance.questions != comparison.new.provenance.questions {
        "the molecules are the same, but the prompts, examples or decoding differ".into()
    } else {
        return None;
    };
    Some(format!("- {}: {difference}\n", code(test.name)))
}

fn test_details(test: &ChangedTest) -> String {
    let mut text = format!("#### {}\n\n{}\n\n", code(test.name), significance(test));
    text += "| metric | old | new | change | interval |\n| --- | --- | --- | --- | --- |\n";
    text.extend(test.comparison.metric_changes().iter().map(metric_row));
    text += &moved_most(&test.comparison.pairs);
    text + "\n"
}

fn significance(test: &ChangedTest) -> String {
    let p_value = |p| format_number(round_significant(p, 2));
    let claims = [
        ("larger errors", test.worse.errors),
        ("fewer answers", test.worse.answered),
        ("smaller errors", test.better.errors),
        ("more answers", test.better.answered),
    ];
    let significant: Vec<_> = claims
        .into_iter()
        .filter(|&(_, p)| p < FALSE_ALARM_RATE)
        .map(|(claim, p)| format!("{claim} (p = {})", p_value(p)))
        .collect();
    if significant.is_empty() {
        return format!("p = {} for a worsening", p_value(test.worse.smallest()));
    }
    significant.join(", ")
}

fn metric_row(change: &MetricChange) -> String {
    let noise = change.old.abs().max(change.new.abs()) * ROUNDING_NOISE;
    let cleaned = |difference: f64| {
        if difference.abs() < noise {
            0.0
        } else {
            difference
        }
    };
    let interval = match change.interval {
        Some(interval) => format_interval(cleaned(interval.low), cleaned(interval.high)),
        None => "too few pairs".into(),
    };
    table_row(&[
        change.metric.name().into(),
        number(change.old),
        number(change.new),
        number(cleaned(change.new - change.old)),
        interval,
    ])
}

fn moved_most(pairs: &[Pair]) -> String {
    let mut moved: Vec<_> = pairs
        .iter()
        .filter(|pair| pair.old.line.prediction != pair.new.line.prediction)
        .collect();
    if moved.is_empty() {
        return String::new();
    }
    // An answer that came or went has moved furthest.
    let distance = |pair: &Pair| pair.error_growth().map_or(f64::INFINITY, f64::abs);
    moved.sort_by(|a, b| distance(b).total_cmp(&distance(a)));

    let answer = |line: &QueryLine| match line.unanswered {
        Some(reason) if line.answer.is_empty() => reason.to_string(),
        Some(reason) => format!("{} ({reason})", code(&line.answer)),
        None => code(&line.answer),
    };
    let mut text = String::from(
        "\n| moved most | truth | old answer | new answer |\n| --- | --- | --- | --- |\n",
    );
    for Pair { old, new } in moved.into_iter().take(MAX_MOVED_QUERIES) {
        text += &table_row(&[
            code(&new.line.smiles),
            code(&new.line.truth),
            answer(old.line),
            answer(new.line),
        ]);
    }
    text
}

fn table_row(cells: &[String]) -> String {
    format!("| {} |\n", cells.join(" | "))
}

fn number(value: f64) -> String {
    format_number(round_metric(value))
}

/// Any text as a code span in a table cell, where no markup, link or mention is live.
fn code(text: impl ToString) -> String {
    let text = text.to_string();
    let mut characters = text.chars();
    let mut shown = String::new();
    for character in characters.by_ref().take(MAX_CODE_CHARACTERS) {
        match character {
            '`' => shown.push('\''),
            // A bar would end the cell, and escaping it is undone by a backslash before it.
            '|' => shown.push('¦'),
            '"' | '\'' | '\\' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    let ellipsis = if characters.next().is_some() {
        "…"
    } else {
        ""
    };
    format!("` {shown}{ellipsis} `")
}
