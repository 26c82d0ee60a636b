//! A diff as Markdown: one table of what changed, short enough for a GitHub comment.

use super::comparison::{Comparison, MetricChange, Pair, scoring_change};
use super::suite::{ChangedAnalysis, ChangedTest, ChangedVerdict, Finding, SuiteChange};
use super::{Diff, described};
use crate::cases::{Metric, Part};
use crate::snapshot::{AnalysisSnapshot, QueryLine, TestName, TestSnapshot};
use crate::support::markdown::{code, header, table_line};
use crate::support::number::{format_interval, format_number, round_metric};
use crate::support::text::{counted, shortened};

/// GitHub takes 65,536 characters.
const MAX_TABLE_BYTES: usize = 55_000;
const MAX_MOVED_QUERIES: usize = 8;
const MAX_EXCERPT_CHARACTERS: usize = 100;
/// A smaller share of a metric is left by arithmetic, and is no change.
const ROUNDING_NOISE: f64 = 1e-12;

/// What the two sides are.
pub struct Labels<'a> {
    pub old: &'a str,
    pub new: &'a str,
    /// How many of the results are newer than their accepted snapshots.
    pub pending: usize,
}

/// In the order of the table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    WorseVerdict,
    Verdict,
    Unfinished,
    WorseSuite,
    Worse,
    NotComparable,
    Went,
    Came,
    BetterSuite,
    Better,
    WithinChance,
    Analysis,
}

impl Kind {
    fn label(self) -> &'static str {
        match self {
            Self::WorseVerdict => "**worse verdict**",
            Self::Verdict => "changed verdict",
            Self::Unfinished => "**did not finish**",
            Self::WorseSuite => "**worse as a whole**",
            Self::Worse => "**worse**",
            Self::NotComparable => "**cannot be compared**",
            Self::Went => "went",
            Self::Came => "came",
            Self::BetterSuite => "better as a whole",
            Self::Better => "better",
            Self::WithinChance => "within chance",
            Self::Analysis => "changed effect",
        }
    }
}

struct Row {
    kind: Kind,
    subject: String,
    change: String,
    grounds: String,
}

impl Row {
    fn about(subject: impl ToString, kind: Kind) -> Self {
        Self {
            kind,
            subject: subject.to_string(),
            change: String::new(),
            grounds: String::new(),
        }
    }
}

impl Diff<'_> {
    pub fn markdown(&self, labels: &Labels) -> String {
        let rows = self.rows();
        let title = self.title(&rows);
        let blocks = [
            format!("## molrecall: {title}\n"),
            table_of(&rows),
            self.moved_most(),
            self.footnote(labels),
        ];
        Vec::from_iter(blocks.into_iter().filter(|block| !block.is_empty())).join("\n")
    }

    fn rows(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        for suite in &self.suites {
            rows.extend(suite.verdicts.iter().map(verdict_row));
            rows.extend(suite_row(suite));
            rows.extend(suite.tests.iter().map(test_row));
            rows.extend(suite.analyses.iter().filter_map(effect_row));
        }
        let by_suite = self.unfinished.chunk_by(TestName::has_same_model_and_suite);
        rows.extend(by_suite.map(unfinished_row));
        rows.extend(self.went.iter().map(|name| Row::about(name, Kind::Went)));
        rows.extend(self.came.iter().map(|name| Row::about(name, Kind::Came)));
        rows.sort_by_key(|row| row.kind);
        rows
    }

    fn title(&self, rows: &[Row]) -> String {
        if self.shared_count == 0 && self.unfinished.is_empty() {
            return "No test in common, so nothing was compared".into();
        }
        let count = |kind| rows.iter().filter(|row| row.kind == kind).count();
        let mut parts = Vec::from_iter(self.passes().then(|| "No significant regression".into()));
        for (count, noun, predicate) in [
            (self.unfinished.len(), "test", " did not finish"),
            (count(Kind::WorseVerdict), "worse verdict", ""),
            (count(Kind::WorseSuite), "suite", " got worse"),
            (count(Kind::Worse), "test", " got worse"),
            (count(Kind::NotComparable), "test", " cannot be compared"),
            (count(Kind::Verdict), "changed verdict", ""),
            (count(Kind::Went), "test", " went"),
        ] {
            parts.extend((count > 0).then(|| counted(count, noun) + predicate));
        }
        parts.join("; ")
    }

    fn footnote(&self, labels: &Labels) -> String {
        let mut text = format!(
            "From {} to {}, {} did not change. Errors are of the queries that both sides answered, \
             with a 95% interval of the change. Each p-value is corrected for all the others.\n",
            code(labels.old),
            code(labels.new),
            counted(self.unchanged, "test"),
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

    /// One query for each of the tests that are most to blame.
    fn moved_most(&self) -> String {
        let mut blamed = Vec::new();
        for suite in &self.suites {
            let is_worse = |finding: &Finding| !finding.worsening().is_empty();
            let is_blamed =
                |test: &&ChangedTest| is_worse(&suite.pooled) || is_worse(&test.finding);
            blamed.extend(suite.tests.iter().filter(is_blamed));
        }
        let lines = blamed.into_iter().filter_map(moved_query);
        let lines: String = lines.take(MAX_MOVED_QUERIES).collect();
        if lines.is_empty() {
            return lines;
        }
        header(&["test", "moved most", "truth", "old answer", "new answer"]) + &lines
    }
}

/// Rows that do not fit are counted, not shown.
fn table_of(rows: &[Row]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let mut text = header(&["what", "finding", "change", "grounds"]);
    for (shown, row) in rows.iter().enumerate() {
        let line = table_line(&[
            &code(&row.subject),
            row.kind.label(),
            &row.change,
            &row.grounds,
        ]);
        if text.len() + line.len() > MAX_TABLE_BYTES {
            return text + &format!("\n… and {} more.\n", rows.len() - shown);
        }
        text += &line;
    }
    text
}

fn verdict_row(verdict: &ChangedVerdict) -> Row {
    let TestName { model, suite, .. } = verdict.analysis;
    let (old, new) = (verdict.change.old, verdict.change.new);
    let because = code(&new.because);
    let (kind, grounds) = match verdict.backing {
        Some(evidence) => (Kind::WorseVerdict, format!("{because}, with {evidence}")),
        None if verdict.change.is_worse() => (
            Kind::Verdict,
            format!("{because}, but nothing shows that the model got worse"),
        ),
        None => (Kind::Verdict, because),
    };
    Row {
        kind,
        subject: format!("{model}::{suite}::{}", new.property),
        change: format!("{} → **{}**", old.verdict, new.verdict),
        grounds,
    }
}

fn suite_row(suite: &SuiteChange) -> Option<Row> {
    let (kind, evidence) = match &suite.pooled {
        Finding::Worse(evidence) => (Kind::WorseSuite, evidence),
        Finding::Better(evidence) => (Kind::BetterSuite, evidence),
        _ => return None,
    };
    let TestName { model, suite, .. } = suite.tests.first()?.name;
    Some(Row {
        grounds: described(evidence),
        ..Row::about(format!("{model}::{suite}"), kind)
    })
}

fn unfinished_row(of_suite: &[TestName]) -> Row {
    let TestName { model, suite, .. } = &of_suite[0];
    Row {
        grounds: format!(
            "the latest run of {} stopped. Run again, or delete `.molrecall` to go without",
            counted(of_suite.len(), "test")
        ),
        ..Row::about(format!("{model}::{suite}"), Kind::Unfinished)
    }
}

fn test_row(test: &ChangedTest) -> Row {
    let (kind, reason) = match &test.finding {
        Finding::Worse(evidence) => (Kind::Worse, Some(described(evidence))),
        Finding::NotComparable(reason) => (Kind::NotComparable, Some(reason.clone())),
        Finding::Better(evidence) => (Kind::Better, Some(described(evidence))),
        Finding::WithinChance => (Kind::WithinChance, None),
    };
    let comparison = &test.comparison;
    let shares = [Metric::Answered, Metric::CopyRate, Metric::Recited];
    let mut changes = Vec::from_iter(comparison.main_change().as_ref().map(paired_change));
    changes.extend(
        shares
            .iter()
            .filter_map(|&share| share_change(comparison, share)),
    );
    Row {
        kind,
        subject: test.name.to_string(),
        change: changes.join("; "),
        grounds: Vec::from_iter(reason.into_iter().chain(other_questions(comparison))).join("; "),
    }
}

fn paired_change(change: &MetricChange) -> String {
    let noise = change.old.abs().max(change.new.abs()) * ROUNDING_NOISE;
    let cleaned = |end: f64| if end.abs() < noise { 0.0 } else { end };
    let name = change.metric.name();
    let text = format!("{name} {} → {}", number(change.old), number(change.new));
    match change.interval {
        Some(ends) => format!(
            "{text} ({})",
            format_interval(cleaned(ends.low), cleaned(ends.high))
        ),
        None => text,
    }
}

fn share_change(comparison: &Comparison, share: Metric) -> Option<String> {
    let of = |side: &TestSnapshot| side.metrics.number(share);
    let (old, new) = of(comparison.old).zip(of(comparison.new))?;
    (old != new).then(|| format!("{} {} → {}", share.name(), number(old), number(new)))
}

fn other_questions(comparison: &Comparison) -> Option<String> {
    let Comparison { old, new, .. } = comparison;
    if scoring_change(old, new).is_some() {
        None
    } else if !comparison.has_same_queries() {
        Some(format!(
            "only {} queries have the same molecule and truth, of {} before and {} now",
            comparison.pairs.len(),
            old.queries.len(),
            new.queries.len()
        ))
    } else {
        let differs = old.provenance.questions != new.provenance.questions;
        differs.then(|| "the prompts, examples or decoding differ".into())
    }
}

fn effect_row(analysis: &ChangedAnalysis) -> Option<Row> {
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
    (old != new).then(|| Row {
        change: format!("{old} → {new}"),
        ..Row::about(analysis.name, Kind::Analysis)
    })
}

fn moved_query(test: &ChangedTest) -> Option<String> {
    // A lost answer has moved furthest.
    let worsening = |pair: &Pair| match (&pair.old.line.prediction, &pair.new.line.prediction) {
        (Some(_), None) => f64::INFINITY,
        _ => pair.error_growth().unwrap_or(0.0),
    };
    let worse = test
        .comparison
        .pairs
        .iter()
        .filter(|pair| worsening(pair) > 0.0);
    let Pair { old, new } = worse.max_by(|a, b| worsening(a).total_cmp(&worsening(b)))?;
    let answer = |line: &QueryLine| match line.unanswered {
        Some(reason) if line.answer.is_empty() => reason.to_string(),
        Some(reason) => format!("{} ({reason})", excerpt(&line.answer)),
        None => excerpt(&line.answer),
    };
    Some(table_line(&[
        &excerpt(&test.name.to_string()),
        &excerpt(&new.line.smiles),
        &excerpt(&new.line.truth.to_string()),
        &answer(old.line),
        &answer(new.line),
    ]))
}

fn number(value: f64) -> String {
    format_number(round_metric(value))
}

fn excerpt(text: &str) -> String {
    code(&shortened(text, MAX_EXCERPT_CHARACTERS))
}
