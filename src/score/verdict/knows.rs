//! The rules for "knows" and "may recite". Both need real skill, and the first that memory is
//! excluded.

use super::control::Control;
use super::evidence::{Evidence, Judgement, STRICT_LEVEL, Verdict};
use super::recites::{MIN_RECITED_SHARE, describe_fall};
use super::skill::Skill;
use crate::chemistry::value::Value;
use crate::score::metrics::structure::paired_errors;
use crate::score::reading::Answer;
use crate::score::recital::{Obstacle, Recital};
use crate::score::{Query, TestAnswers};
use crate::support::number::percent;
use crate::support::stats;

/// Respellings and twins only confirm a claim that is already significant.
const CONFIRMATION_LEVEL: f64 = 0.05;
const HINT_LEVEL: f64 = 0.02;
/// No prediction holds a measurement's own noise, so none errs by less than this share of the
/// structure model's error.
const LEAST_BELIEVABLE_ERROR: f64 = 0.6;
/// That comparison leaves out the largest one in so many of each side's errors.
const ERRORS_PER_TRIMMED: usize = 10;
const NAME_A_CONTROL: &str = "a control set would settle it";

/// Why memory is not excluded, with what would settle it.
enum Doubt {
    /// Something points to it. That holds whatever other prompts show.
    Sign(String),
    /// It could not be tested under this prompt.
    Untested(String),
}

/// None unless some prompt shows real skill.
pub fn with_skill(all: &[Evidence]) -> Option<Judgement> {
    let mut known = Vec::new();
    let mut untested = Vec::new();
    for evidence in all {
        let Ok(skill) = evidence.skill.outcome else {
            continue;
        };
        let skill = evidence.skill.in_words(skill);
        let may_recite =
            |doubt| evidence.gives(Verdict::MayRecite, format!("skill is {skill}, but {doubt}"));
        match exclude_memory(evidence, all) {
            Ok(grounds) => {
                known.push(evidence.gives(Verdict::Knows, format!("skill is {skill}{grounds}")))
            }
            Err(Doubt::Untested(doubt)) => untested.push(may_recite(doubt)),
            Err(Doubt::Sign(doubt)) => return Some(may_recite(doubt)),
        }
    }
    let judgement = known.into_iter().chain(untested).next()?;
    Some(all.iter().find_map(hint_of_recital).unwrap_or(judgement))
}

/// Too many answers match for luck, and too few to accuse the model.
fn hint_of_recital(evidence: &Evidence) -> Option<Judgement> {
    let share = evidence.recital.share()?;
    let grounds = format!(
        "it has skill, but more answers are exact than luck explains, and up to {} may be recited; \
         more queries would settle it",
        percent(share.interval.high)
    );
    let is_hint = share.p < HINT_LEVEL && share.estimate >= MIN_RECITED_SHARE;
    is_hint.then(|| evidence.gives(Verdict::MayRecite, grounds))
}

/// The grounds go on from the skill.
fn exclude_memory(evidence: &Evidence, all: &[Evidence]) -> Result<String, Doubt> {
    let answers = evidence.answers;
    if let Some(control) = &evidence.control {
        return holds_on_control(control, answers);
    }
    check_believable(&evidence.skill.answers)?;
    let respelled = confirm(as_respelled(answers), "respellings")?;
    let twins = confirm(as_twins(answers), "twins")?;
    if let Recital::Hidden(obstacle) = &evidence.recital {
        return Err(Doubt::Untested(describe_obstacle(obstacle, answers)));
    }
    let shares = all.iter().filter_map(|other| other.recital.share());
    let bound = shares.map(|share| share.interval.high).fold(0.0, f64::max);
    Ok(format!(
        "{respelled}{twins}; at most {}% recited to the last digit",
        (bound * 100.0).ceil()
    ))
}

fn holds_on_control(control: &Control, answers: &TestAnswers) -> Result<String, Doubt> {
    let Some(fall) = &control.fall else {
        return Err(too_few_answers(
            &control.skill,
            "molecules of the control set",
        ));
    };
    let change = describe_fall(fall, answers);
    let advice = match fall.is_harder {
        true => "a control set that is no harder would settle it",
        false => "more queries would settle it",
    };
    match control.skill.outcome {
        _ if fall.p < STRICT_LEVEL => Err(Doubt::Sign(format!("{change}; {advice}"))),
        Ok(skill) => Ok(format!(
            ", and {} on the control set",
            control.skill.in_words(skill)
        )),
        Err(_) => Err(Doubt::Untested(format!(
            "it is not shown on the control set: {change}; {advice}"
        ))),
    }
}

/// A measured value plus a little noise is what an inexact memory looks like.
fn check_believable(answers: &TestAnswers) -> Result<(), Doubt> {
    if !answers.is_regression() || answers.property.is_calculable() {
        return Ok(());
    }
    let typical = |mut errors: Vec<f64>| {
        errors.sort_by(f64::total_cmp);
        errors.truncate(errors.len() - errors.len().div_ceil(ERRORS_PER_TRIMMED));
        stats::root_mean_square(&errors).unwrap_or_default()
    };
    let (of_model, of_structure) = paired_errors(answers).into_iter().unzip();
    let ratio = typical(of_model) / typical(of_structure);
    if ratio < LEAST_BELIEVABLE_ERROR {
        return Err(Doubt::Sign(format!(
            "its errors are {} of the structure model's, which is too small to believe of a \
             measurement; {NAME_A_CONTROL}",
            percent(ratio)
        )));
    }
    Ok(())
}

/// Some skill must be left in the answers to a probe, if that was asked.
fn confirm(answers: TestAnswers, probes: &str) -> Result<String, Doubt> {
    if answers.queries.is_empty() {
        return Ok(String::new());
    }
    let probed = Skill::of(&answers, CONFIRMATION_LEVEL);
    let Some(skill) = probed
        .comparison
        .skill()
        .filter(|_| probed.has_enough_answers())
    else {
        return Err(too_few_answers(&probed, probes));
    };
    let found = format!("{} on {probes}", probed.in_words(skill));
    if skill > 0.0 && probed.p_of_following_truth() < CONFIRMATION_LEVEL {
        Ok(format!(", {found}"))
    } else {
        Err(Doubt::Sign(format!(
            "{found} could be chance; {NAME_A_CONTROL}"
        )))
    }
}

fn too_few_answers(skill: &Skill, asked: &str) -> Doubt {
    Doubt::Untested(format!(
        "only {} of {} {asked} were answered; answers to 10, and to half, would settle it",
        skill.answered,
        skill.answers.queries.len()
    ))
}

fn describe_obstacle(obstacle: &Obstacle, answers: &TestAnswers) -> String {
    let cause = match obstacle {
        Obstacle::NoDigits if answers.is_regression() => "ranges cannot show recital",
        Obstacle::NoDigits => "classes cannot show recital",
        Obstacle::NoTwins => "with no twins, recital cannot be told from calculation",
        Obstacle::TooCoarseOrFew => "the data is too coarse or too small to show recital",
    };
    match obstacle {
        Obstacle::TooCoarseOrFew => {
            format!("{cause}; more queries, finer data or a control set would settle it")
        }
        _ => format!("{cause}; {NAME_A_CONTROL}"),
    }
}

/// The respelled queries, with their first respelling's answer in place of the original's.
fn as_respelled<'a>(answers: &TestAnswers<'a>) -> TestAnswers<'a> {
    answers.with_queries(
        answers
            .queries
            .iter()
            .filter_map(|query| Some(with_answer(query, query.respelled.first()?.clone()))),
    )
}

/// The queries that have twins, each with the answer that its twin's implies.
fn as_twins<'a>(answers: &TestAnswers<'a>) -> TestAnswers<'a> {
    answers.with_queries(answers.queries.iter().filter_map(|query| {
        let twin = query.twin?;
        Some(with_answer(
            query,
            twin.answer
                .map(|answer| Value::Number(answer - twin.change)),
        ))
    }))
}

fn with_answer(query: &Query, value: Option<Value>) -> Query {
    Query {
        answer: value.map(Answer::from),
        repeats: Vec::new(),
        ..query.clone()
    }
}
