//! A diff as Markdown: regressions first, and short enough for a GitHub comment.

use super::comparison::Pair;
use super::{Compared, Diff, LEVEL};
use crate::chemistry::value::{significant, written};
use crate::score::metrics::rounded;
use crate::snapshot::store::TestName;

/// GitHub takes 65,536 characters.
const MAX_BYTES: usize = 60_000;
const MOVED_MOST: usize = 3;
const MAX_TEXT: usize = 100;

/// Any text as a code span in a table cell, where no markup, link or mention is live.
fn code(text: impl ToString) -> String {
    let text = text.to_string();
    let plain = |c: char| match c {
        '`' => "'".to_string(),
        // A bar would end the cell, and escaping it is undone by a backslash before it.
        '|' => "¦".to_string(),
        '"' | '\'' | '\\' => c.to_string(),
        _ => c.escape_debug().to_string(),
    };
    let shown: String = text.chars().take(MAX_TEXT).map(plain).collect();
    format!(
        "` {shown}{} `",
        if text.chars().count() > MAX_TEXT {
            "…"
        } else {
            ""
        }
    )
}

fn number(value: f64) -> String {
    written(rounded(value))
}

/// A heading, and the blocks under it. Blocks that do not fit are counted, not shown.
struct Section(&'static str, Vec<String>);

impl Diff<'_> {
    pub fn markdown(&self, old: &str, new: &str) -> String {
        let details = |keep: fn(&Compared) -> bool, block: fn(&Compared) -> String| {
            let mut kept: Vec<_> = self.changed.iter().filter(|one| keep(one)).collect();
            kept.sort_by(|a, b| {
                a.worse[0]
                    .min(a.worse[1])
                    .total_cmp(&b.worse[0].min(b.worse[1]))
            });
            kept.into_iter().map(block).collect()
        };
        let names = |names: &[&TestName]| {
            names
                .iter()
                .map(|name| format!("- {}\n", code(name)))
                .collect()
        };
        let sections = [
            Section("Regressions", details(|one| one.is_regression(), detail)),
            Section("Changed verdicts", self.verdicts()),
            Section(
                "Not the same questions",
                self.changed.iter().filter_map(mismatch).collect(),
            ),
            Section("Tests that went", names(&self.went)),
            Section("Tests that came", names(&self.came)),
            Section("Improvements", details(|one| one.is_improvement(), detail)),
            Section("Changed analyses", self.analyses()),
            Section(
                "Changes within chance",
                details(|one| !one.is_regression() && !one.is_improvement(), detail),
            ),
        ];
        let [regressions, improvements, others] = [0, 5, 7].map(|at| sections[at].1.len());
        let title = match regressions {
            0 => "No significant regression".to_string(),
            1 => "1 significant regression".to_string(),
            _ => format!("{regressions} significant regressions"),
        };
        let mut text = format!(
            "## molrecall: {title}\n\nFrom {} to {}: {regressions} worse, {improvements} better, {others} changed within chance, \
             {} unchanged, {} came, {} went. Metrics are paired on the queries that both sides answered, with 95% intervals; \
             p-values are corrected by Holm's method.\n",
            code(old),
            code(new),
            self.unchanged,
            self.came.len(),
            self.went.len()
        );
        for Section(heading, blocks) in sections.iter().filter(|section| !section.1.is_empty()) {
            text += &format!("\n### {heading}\n\n");
            // A section takes at most two thirds of what is left, so that later ones appear too.
            let limit = text.len() + MAX_BYTES.saturating_sub(text.len()) * 2 / 3;
            for (shown, block) in blocks.iter().enumerate() {
                if text.len() + block.len() > limit {
                    text += &format!("\n… and {} more.\n", blocks.len() - shown);
                    break;
                }
                text += block;
            }
        }
        text
    }

    fn verdicts(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (name, [old, new]) in &self.changed_analyses {
            for now in &new.verdicts {
                let before = old
                    .verdicts
                    .iter()
                    .find(|before| before.property == now.property);
                lines.extend(
                    before
                        .filter(|before| before.verdict != now.verdict)
                        .map(|before| {
                            let place =
                                code(format!("{}::{}::{}", name.model, name.suite, now.property));
                            format!(
                                "- {place}: {} → **{}**: {}\n",
                                before.verdict,
                                now.verdict,
                                code(&now.because)
                            )
                        }),
                );
            }
        }
        lines
    }

    fn analyses(&self) -> Vec<String> {
        let effect =
            |side: &crate::snapshot::Snapshot| match ["effect", "effect_low", "effect_high"]
                .map(|name| side.metrics.number(name))
            {
                [Some(effect), Some(low), Some(high)] => {
                    format!("{} ({} to {})", number(effect), number(low), number(high))
                }
                [effect, ..] => effect.map_or("not enough data".into(), number),
            };
        let changed = self
            .changed_analyses
            .iter()
            .filter(|(_, [old, new])| effect(old) != effect(new));
        changed
            .map(|(name, [old, new])| {
                format!("- {}: {} → {}\n", code(name), effect(old), effect(new))
            })
            .collect()
    }
}

fn mismatch(one: &Compared) -> Option<String> {
    let ([old, new], shared) = (one.comparison.sides, one.comparison.pairs.len());
    let (before, after) = (old.queries.len(), new.queries.len());
    let how = if shared != before || shared != after {
        format!(
            "only {shared} queries have the same molecule and truth, of {before} before and {after} now"
        )
    } else if old.questions != new.questions {
        "the molecules are the same, but the prompts, examples or decoding differ".to_string()
    } else {
        return None;
    };
    Some(format!("- {}: {how}\n", code(one.name)))
}

fn detail(one: &Compared) -> String {
    let p = |p: f64| written(significant(p, 2));
    let p_values = one.worse.into_iter().chain(one.better);
    let findings = [
        "larger errors",
        "fewer answers",
        "smaller errors",
        "more answers",
    ]
    .into_iter()
    .zip(p_values);
    let findings: Vec<_> = findings
        .filter(|&(_, p)| p < LEVEL)
        .map(|(what, value)| format!("{what} (p = {})", p(value)))
        .collect();
    let finding = if findings.is_empty() {
        format!("p = {} for a worsening", p(one.worse[0].min(one.worse[1])))
    } else {
        findings.join(", ")
    };
    let mut text = format!(
        "#### {}\n\n{finding}\n\n| metric | old | new | change | interval |\n| --- | --- | --- | --- | --- |\n",
        code(one.name)
    );
    for change in one.comparison.changes() {
        let [old, new] = change.values;
        let interval = change
            .interval
            .map_or("too few pairs".into(), |[low, high]| {
                format!("{} to {}", number(low), number(high))
            });
        text += &format!(
            "| {} | {} | {} | {} | {interval} |\n",
            change.metric,
            number(old),
            number(new),
            number(new - old)
        );
    }
    let mut moved: Vec<_> = one
        .comparison
        .pairs
        .iter()
        .filter(|pair| pair.lines[0].prediction != pair.lines[1].prediction)
        .collect();
    let distance = |pair: &Pair| pair.worsening().map_or(f64::INFINITY, f64::abs);
    moved.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
    if !moved.is_empty() {
        text += "\n| moved most | truth | old answer | new answer |\n| --- | --- | --- | --- |\n";
    }
    for Pair {
        lines: [old, new], ..
    } in moved.into_iter().take(MOVED_MOST)
    {
        text += &format!(
            "| {} | {} | {} | {} |\n",
            code(&new.smiles),
            code(&new.truth),
            code(&old.answer),
            code(&new.answer)
        );
    }
    text + "\n"
}
