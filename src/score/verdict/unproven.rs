//! "No skill", and "not enough evidence" with the condition that failed.

use super::evidence::{Evidence, Judgement, Verdict};
use super::skill::{FOLLOWING_LEVEL, MIN_ANSWERS, Shortfall, Skill, USEFUL_SKILL};
use crate::cases::MAX_QUERIES;
use crate::support::number::{format_number, round_significant};
use crate::support::stats::{self, Interval};

/// The advice is for a test that then succeeds four times in five.
const MISS_RATE: f64 = 0.2;
/// The chance in each tail of a 95% interval.
const INTERVAL_TAIL: f64 = 0.025;

/// For a prompt that shows no real skill.
pub fn without_claim(evidence: &Evidence) -> Judgement {
    let skill = &evidence.skill;
    let comparison = &skill.comparison;
    let interval = comparison
        .skill_interval()
        .filter(|_| skill.has_enough_answers());
    if let Some((Interval { high, .. }, (best, _))) = interval.zip(comparison.best_rival())
        && high < USEFUL_SKILL
    {
        let grounds = format!(
            "skill is at most {}, against {}",
            skill.in_words(high),
            best.in_words()
        );
        return evidence.gives(Verdict::NoSkill, grounds);
    }
    evidence.gives(
        Verdict::NotEnoughEvidence,
        describe_shortfall(skill, interval),
    )
}

fn describe_shortfall(skill: &Skill, interval: Option<Interval>) -> String {
    let asked = skill.answers.queries.len();
    let value = skill.comparison.skill().unwrap_or_default();
    let found = format!("skill is {}", skill.in_words(value));
    let shown = |p: f64| format_number(round_significant(p, 2));
    let to_reach = |level, p: f64| queries_to_settle(asked, stats::normal_quantile(p), level);
    match (skill.outcome, interval) {
        (Err(Shortfall::PerfectBaseline(best)), _) => format!(
            "{} makes no error, so no model can beat it; it takes harder data, or more queries",
            best.in_words()
        ),
        (Err(Shortfall::LeadCouldBeChance { over, p }), _) => format!(
            "{found}, but its lead over {} could be chance (p = {}); {}",
            over.in_words(),
            shown(p),
            to_reach(skill.level, p)
        ),
        (Err(Shortfall::MayNotFollowTruth { p }), _) => format!(
            "{found}, but its answers may follow the true values by chance (p = {}); {}",
            shown(p),
            to_reach(FOLLOWING_LEVEL, p)
        ),
        (Err(Shortfall::Small), Some(Interval { high, .. })) => {
            let z = stats::normal_quantile(INTERVAL_TAIL) * (USEFUL_SKILL - value) / (high - value);
            let advice = queries_to_settle(asked, z, INTERVAL_TAIL);
            format!("{found}, but could be as high as {high:.2}; {advice}")
        }
        (Err(Shortfall::Small), None) => format!(
            "{found}, but the baselines make too few errors to bound it; more queries would settle it"
        ),
        _ => describe_few_answers(skill.answered, asked),
    }
}

fn describe_few_answers(answered: usize, asked: usize) -> String {
    let advice = if answered * 2 >= asked {
        format!(
            "it takes {MIN_ANSWERS} answers, or about {} queries",
            (MIN_ANSWERS * asked).div_ceil(answered)
        )
    } else {
        "it takes half of them, which more queries will not mend".into()
    };
    format!("{answered} of {asked} queries were answered, and {advice}")
}

/// `z` is how many standard errors `asked` queries show. It grows with the root of their number.
fn queries_to_settle(asked: usize, z: f64, level: f64) -> String {
    let wanted = stats::normal_quantile(level) + stats::normal_quantile(MISS_RATE);
    let needed = asked as f64 * (wanted / z) * (wanted / z);
    if z > 0.0 && needed <= MAX_QUERIES as f64 {
        format!(
            "about {} queries would settle it",
            round_significant(needed.ceil(), 2)
        )
    } else {
        "it is too close for any number of queries that a suite allows".into()
    }
}
