//! The rules for "recites".

use super::control::Fall;
use super::evidence::{Agreement, Evidence, Judgement, Verdict};
use crate::chemistry::value::Value;
use crate::score::TestAnswers;
use crate::score::metrics::copying::could_be_copied;
use crate::score::metrics::exact_recall::{ExactRecall, is_exact};
use crate::score::metrics::recital::unrecited_skill;
use crate::score::metrics::respelling;
use crate::score::recital::likelihood::LikelihoodTest;
use crate::score::recital::{FALSE_ALARM_RATE, Obstacle, Probe, Recital};
use crate::support::number::{
    format_number, percent, round_metric, round_significant, two_decimals,
};
use crate::support::stats::sign_test;

/// With thousands of queries, a smaller share is significant on the slightest flaw in the test.
pub const MIN_RECITED_SHARE: f64 = 0.01;

/// A test that was made.
struct Sign {
    p: f64,
    /// None if what it found is too small to count, however significant.
    grounds: Option<String>,
}

impl Sign {
    const NONE: Self = Self {
        p: 1.0,
        grounds: None,
    };
}

pub fn under_any_prompt(all: &[Evidence]) -> Option<Judgement> {
    let mut signs = Vec::new();
    for rule in [in_answers, until_respelled, in_likelihoods, against_control] {
        signs.extend(
            all.iter()
                .filter_map(|evidence| Some((evidence, rule(evidence)?))),
        );
    }
    let level = FALSE_ALARM_RATE / signs.len() as f64;
    let mut significant = signs.into_iter().filter(|(_, sign)| sign.p < level);
    significant.find_map(|(evidence, sign)| Some(evidence.gives(Verdict::Recites, sign.grounds?)))
}

/// More answers match than their last digits, or their twins, leave to skill.
fn in_answers(evidence: &Evidence) -> Option<Sign> {
    let (probe, share) = match &evidence.recital {
        Recital::Measured { probe, share } => (probe, share),
        Recital::Hidden(Obstacle::TooCoarseOrFew) if evidence.skill.answered > 0 => {
            return Some(Sign::NONE);
        }
        Recital::Hidden(_) => return None,
    };
    let counts = match (probe, share.matches, share.misses) {
        (Probe::LastDigit, matches, 0) => {
            format!("{matches} match the true value, and none narrowly misses it")
        }
        (Probe::LastDigit, matches, 1) => {
            format!("{matches} match the true value, and only 1 narrowly misses it")
        }
        (Probe::LastDigit, matches, misses) => {
            format!("{matches} match the true value, and {misses} narrowly miss it")
        }
        (Probe::Twins, matches, misses) => {
            format!("{matches} are exact where the twin's is not, and {misses} the reverse")
        }
    };
    let mut grounds = format!(
        "about {} of answers are recited ({} to {}): {counts}",
        percent(round_metric(share.estimate)),
        percent(share.interval.low),
        percent(share.interval.high),
    );
    if let Some(skill) = unrecited_skill(&evidence.skill.answers, share) {
        grounds += &format!("; skill on the rest is {}", two_decimals(skill));
    }
    Some(Sign {
        p: share.p,
        grounds: (share.estimate >= MIN_RECITED_SHARE).then_some(grounds),
    })
}

/// Respelling loses at least half of the exact answers that chance does not explain.
fn until_respelled(evidence: &Evidence) -> Option<Sign> {
    let answers = evidence.answers;
    let mut pairs = respelling::pairs(answers);
    // A refusal is no evidence of memory.
    pairs.retain(|pair| pair.original.is_some() && pair.respelled.is_some());
    // A copier loses its stereoisomer's value too, if respelling makes another example nearer.
    pairs.retain(|pair| !could_be_copied(answers, pair.query));
    if pairs.is_empty() {
        return None;
    }
    let recall = ExactRecall::of(answers)?;
    let mut exact = Agreement::default();
    for pair in &pairs {
        let is_recalled =
            |value: Option<&Value>| value.is_some_and(|value| is_exact(value, &pair.query.truth));
        exact.count(is_recalled(pair.original), is_recalled(pair.respelled));
    }
    let Agreement {
        both: kept,
        first_only: lost,
        second_only: gained,
    } = exact;
    let above_chance = (kept + lost) as f64 - recall.chance * pairs.len() as f64;
    let net_loss = lost as f64 - gained as f64;
    let grounds = format!(
        "{} of answers are exact, against {} by chance, and respelling loses {lost} of {}",
        percent(recall.rate),
        percent(recall.chance),
        kept + lost
    );
    Some(Sign {
        p: recall.p.max(sign_test(lost, gained)),
        grounds: (net_loss >= above_chance / 2.0).then_some(grounds),
    })
}

/// True values beat their decoys more often than skill explains.
fn in_likelihoods(evidence: &Evidence) -> Option<Sign> {
    let test = LikelihoodTest::of(evidence.answers)?;
    let grounds = format!(
        "on {} molecules, the true value is likelier than {} of its decoys, where skill could give {}",
        test.query_count,
        percent(test.wins),
        percent(test.wins_by_skill)
    );
    Some(Sign {
        p: test.p,
        grounds: Some(grounds),
    })
}

/// Errors grow on molecules that the model cannot have seen, and that are no harder.
fn against_control(evidence: &Evidence) -> Option<Sign> {
    let Some(fall) = &evidence.control.as_ref()?.fall else {
        return Some(Sign::NONE);
    };
    Some(Sign {
        p: fall.p,
        grounds: (!fall.is_harder).then(|| describe_fall(fall, evidence.answers)),
    })
}

pub fn describe_fall(fall: &Fall, answers: &TestAnswers) -> String {
    let shown = |error: f64| match answers.is_regression() {
        true => format_number(round_significant(error, 2)),
        false => percent(error),
    };
    let measure = if answers.is_regression() {
        "mean error"
    } else {
        "share of wrong classes"
    };
    let [before, after] = fall.of_model.map(shown);
    let [structure_before, structure_after] = fall.of_structure.map(shown);
    format!(
        "its {measure} goes from {before} to {after} on the control set, and the structure model's \
         from {structure_before} to {structure_after}"
    )
}
