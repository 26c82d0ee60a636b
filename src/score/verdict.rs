//! From a test's statistics to plain words. docs/verdicts.md states the same rules.

use crate::score::metrics::baselines::Contest;
use crate::score::metrics::probes::{self, Recall};
use crate::score::metrics::{Outcome, copying, habits};
use crate::support::stats::{self, sign_test};
use serde::{Deserialize, Serialize};

const MIN_ANSWERS: usize = 10;
/// The claims that share a test's error rate: recites, knows, default answer and copies.
const CLAIMS: f64 = 4.0;
/// "No skill" needs a skill interval that lies below this.
const USEFUL_SKILL: f64 = 0.1;

/// In the order in which the rules are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Verdict {
    #[serde(rename = "recites")]
    Recites,
    #[serde(rename = "knows")]
    Knows,
    #[serde(rename = "gives a default answer")]
    DefaultAnswer,
    #[serde(rename = "copies its examples")]
    Copies,
    #[serde(rename = "no skill")]
    NoSkill,
    #[serde(rename = "not enough evidence")]
    NotEnoughEvidence,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(out)
    }
}

/// The verdict and its grounds. `tests` is how many verdicts share the 5% chance of a false claim.
pub fn judge(outcome: &Outcome, tests: usize) -> (Verdict, String) {
    let (answers, queries) = (outcome.scored().len(), outcome.queries.len());
    if answers < MIN_ANSWERS || answers * 2 < queries {
        return (
            Verdict::NotEnoughEvidence,
            format!("{answers} of {queries} queries were answered"),
        );
    }
    let (level, contest) = (0.05 / CLAIMS / tests as f64, Contest::new(outcome));
    let recall = Recall::new(outcome);
    let claim = (recites(outcome, recall.as_ref(), level).map(|why| (Verdict::Recites, why)))
        .or_else(|| {
            knows(outcome, &contest, recall.as_ref(), level).map(|why| (Verdict::Knows, why))
        })
        .or_else(|| default_answer(outcome, level).map(|why| (Verdict::DefaultAnswer, why)))
        .or_else(|| copies(outcome, level).map(|why| (Verdict::Copies, why)));
    claim.unwrap_or_else(|| match contest.skill_interval() {
        Some([_, high]) if high < USEFUL_SKILL => {
            (Verdict::NoSkill, format!("skill is at most {high:.2}"))
        }
        Some([low, high]) => (
            Verdict::NotEnoughEvidence,
            format!("skill lies between {low:.2} and {high:.2}"),
        ),
        None => (
            Verdict::NotEnoughEvidence,
            "a baseline makes no error".into(),
        ),
    })
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

fn recites(outcome: &Outcome, recall: Option<&Recall>, level: f64) -> Option<String> {
    let recall = recall.filter(|recall| recall.p < level)?;
    let exact = format!(
        "{} of answers are exact, against {} by chance",
        percent(recall.rate),
        percent(recall.chance)
    );
    let pairs = probes::exact_pairs(outcome);
    let count = |wanted| pairs.iter().filter(|&&pair| pair == wanted).count();
    let (kept, lost, gained) = (
        count((true, true)),
        count((true, false)),
        count((false, true)),
    );
    let above_chance = (kept + lost) as f64 - recall.chance * pairs.len() as f64;
    if sign_test(lost, gained) < level && (lost - gained) as f64 >= above_chance / 2.0 {
        return Some(format!(
            "{exact}, and respelling loses {lost} of {}",
            kept + lost
        ));
    }
    let moves = probes::twin_moves(outcome);
    let unmoved = moves.iter().filter(|&&moved| moved == 0.0).count();
    let is_stuck =
        recall.rate - recall.chance >= 0.5 && sign_test(unmoved, moves.len() - unmoved) < level;
    is_stuck.then(|| {
        format!(
            "{exact}, and {unmoved} of {} twins get the original's value",
            moves.len()
        )
    })
}

fn knows(
    outcome: &Outcome,
    contest: &Contest,
    recall: Option<&Recall>,
    level: f64,
) -> Option<String> {
    let skill = contest.skill().filter(|&skill| skill > 0.0)?;
    // A lucky constant can beat the baselines, but it cannot follow the truth.
    let (truths, predictions) = outcome.points();
    let follows = if outcome.is_regression() {
        stats::spearman_positive(&truths, &predictions)?
    } else {
        recall?.p
    };
    let mut respelled = Outcome {
        typical: outcome.typical.clone(),
        queries: outcome.queries.clone(),
        ..*outcome
    };
    respelled
        .queries
        .retain(|query| !query.respelled.is_empty());
    for query in &mut respelled.queries {
        let value = query.respelled[0].take();
        query.answer = value.map(|value| crate::score::answer::Answer {
            value,
            range: None,
            rest: String::new(),
        });
    }
    let kept = Contest::new(&respelled)
        .skill()
        .filter(|&kept| kept > 0.0)?;
    (contest.p()? < level && follows < level)
        .then(|| format!("skill is {skill:.2}, and {kept:.2} when respelled"))
}

fn default_answer(outcome: &Outcome, level: f64) -> Option<String> {
    let (value, share) = habits::top_answer(outcome).filter(|&(_, share)| share >= 0.5)?;
    let scored = outcome.scored();
    let count = |wanted| {
        let pairs = scored.iter().map(|one| {
            (
                one.prediction == value,
                probes::is_exact(value, &one.query.truth),
            )
        });
        pairs.filter(|&pair| pair == wanted).count()
    };
    let (needless, missed) = (count((true, false)), count((false, true)));
    // Following its examples, a model gives a common value about as often as that is true.
    let is_excessive = needless >= missed + scored.len() / 5;
    (is_excessive && sign_test(needless, missed) < level)
        .then(|| format!("{} of answers are {value}", percent(share)))
}

fn copies(outcome: &Outcome, level: f64) -> Option<String> {
    let (scored, chances) = (outcome.scored(), copying::coincidences(outcome));
    let hits = scored.iter().filter(|one| copying::is_copy(one)).count();
    let (rate, chance) = (hits as f64 / scored.len() as f64, stats::mean(&chances)?);
    let is_habit = !outcome.in_ranges && rate - chance >= (1.0 - chance) / 4.0;
    (is_habit && stats::at_least(hits, &chances) < level).then(|| {
        format!(
            "{} of answers are an example's value, against {} for other queries' examples",
            percent(rate),
            percent(chance)
        )
    })
}
