//! What can be scored without knowing any chemistry, and the model's skill over that.

use super::Metrics;
use crate::cases::Metric;
use crate::chemistry::value::{Value, most_frequent};
use crate::score::{Query, TestAnswers, error_growth};
use crate::support::stats::{self, Interval, Tail};

/// A baseline whose error is under this share of a constant's errs only by rounding.
const ROUNDING: f64 = 1e-6;

/// A way to answer that ignores the query's chemistry.
#[derive(Clone, Copy)]
pub enum Baseline {
    /// The data's mean, or its most frequent class.
    Constant,
    HeavyAtoms,
    SmilesLength,
    /// The examples' mean, or their most frequent class.
    Examples,
    LastExample,
    /// The example whose SMILES has the least edit distance to the query's.
    NearestExample,
}

impl Baseline {
    const ALL: [Self; 6] = [
        Self::Constant,
        Self::HeavyAtoms,
        Self::SmilesLength,
        Self::Examples,
        Self::LastExample,
        Self::NearestExample,
    ];

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Constant => "a constant",
            Self::HeavyAtoms => "counting atoms",
            Self::SmilesLength => "the length of the SMILES",
            Self::Examples => "the examples' average",
            Self::LastExample => "the last example",
            Self::NearestExample => "the nearest example",
        }
    }

    fn metric(self, is_regression: bool) -> Metric {
        match (self, is_regression) {
            (Self::Constant, true) => Metric::PoolMeanRmse,
            (Self::Constant, false) => Metric::MajorityAccuracy,
            (Self::HeavyAtoms, true) => Metric::HeavyAtomsRmse,
            (Self::HeavyAtoms, false) => Metric::HeavyAtomsAccuracy,
            (Self::SmilesLength, true) => Metric::SmilesLengthRmse,
            (Self::SmilesLength, false) => Metric::SmilesLengthAccuracy,
            (Self::Examples, true) => Metric::ExamplesMeanRmse,
            (Self::Examples, false) => Metric::ExamplesMajorityAccuracy,
            (Self::LastExample, true) => Metric::LastExampleRmse,
            (Self::LastExample, false) => Metric::LastExampleAccuracy,
            (Self::NearestExample, true) => Metric::NearestExampleRmse,
            (Self::NearestExample, false) => Metric::NearestExampleAccuracy,
        }
    }

    /// None if it needs examples, and there are none.
    fn guess(self, answers: &TestAnswers, query: &Query) -> Option<Value> {
        let values = query.examples.iter().map(|example| &example.value);
        match self {
            Self::Constant => Some(query.guesses.constant.clone()),
            Self::HeavyAtoms => Some(query.guesses.by_heavy_atoms.clone()),
            Self::SmilesLength => Some(query.guesses.by_smiles_length.clone()),
            Self::Examples if answers.is_regression() => {
                let scale = answers.property.scale;
                let scaled: Vec<_> = values.filter_map(|value| scale.apply_to(value)).collect();
                Some(Value::Number(scale.undo(stats::mean(&scaled)?)))
            }
            Self::Examples => most_frequent(values).cloned(),
            Self::LastExample => Some(query.examples.last()?.value.clone()),
            Self::NearestExample => Some(query.nearest_example()?.value.clone()),
        }
    }
}

/// The error of a guess at each query. None if there is no guess at some query.
pub fn errors_of(
    answers: &TestAnswers,
    guess: impl Fn(&Query) -> Option<Value>,
) -> Option<Vec<f64>> {
    let error = |query| answers.error_of(&guess(query)?, query);
    answers.queries.iter().map(error).collect()
}

/// Each baseline's error at every query.
fn all_errors(answers: &TestAnswers) -> Vec<(Baseline, Vec<f64>)> {
    let of_baseline = |baseline: Baseline| {
        Some((
            baseline,
            errors_of(answers, |query| baseline.guess(answers, query))?,
        ))
    };
    let mut all: Vec<_> = Baseline::ALL.into_iter().filter_map(of_baseline).collect();
    let of_constant = all
        .first()
        .and_then(|(_, errors)| stats::root_mean_square(errors));
    for (_, errors) in &mut all {
        if stats::root_mean_square(errors) < of_constant.map(|error| error * ROUNDING) {
            errors.fill(0.0);
        }
    }
    all
}

/// The errors of the model and of its rivals, on the queries that the model answered.
pub struct Comparison<Rival = Baseline> {
    pub model_errors: Vec<f64>,
    rivals: Vec<(Rival, Vec<f64>)>,
    is_regression: bool,
}

impl Comparison {
    pub fn with_baselines(answers: &TestAnswers) -> Self {
        Self::new(answers, all_errors(answers))
    }
}

impl<Rival: Copy> Comparison<Rival> {
    /// Each rival has an error at every query.
    pub fn new(answers: &TestAnswers, mut rivals: Vec<(Rival, Vec<f64>)>) -> Self {
        for (_, errors) in &mut rivals {
            let mut queries = answers.queries.iter();
            errors.retain(|_| {
                queries
                    .next()
                    .and_then(|query| answers.score(query))
                    .is_some()
            });
        }
        Self {
            model_errors: answers
                .predictions()
                .iter()
                .map(|prediction| prediction.error)
                .collect(),
            rivals,
            is_regression: answers.is_regression(),
        }
    }

    /// `1 - rmse / best rival's rmse`, or the same with error rates for classes.
    pub fn skill(&self) -> Option<f64> {
        self.skill_on(&self.all_indices())
    }

    pub fn skill_interval(&self) -> Option<Interval> {
        stats::bootstrap(&self.all_indices(), |indices| self.skill_on(indices))
    }

    /// The one with the least error, and its errors.
    pub fn best_rival(&self) -> Option<(Rival, &[f64])> {
        let rivals = self
            .rivals
            .iter()
            .map(|(rival, errors)| (*rival, &errors[..]));
        rivals
            .min_by(|(_, a), (_, b)| stats::sum_of_squares(a).total_cmp(&stats::sum_of_squares(b)))
    }

    /// Of the claim that the skill is above 0.
    pub fn p_of_lead(&self) -> Option<f64> {
        if !self.is_regression {
            return self.p_of_ranks(Tail::Greater);
        }
        // Ranks would miss a lead that lies in a baseline's few large errors, as the RMSE's does.
        let leads = |groups: &[Vec<usize>]| Some(f64::from(self.skill_on(&groups[0]) > Some(0.0)));
        Some(1.0 - stats::mean(&stats::resampled_values(&[self.all_indices()], leads)?)?)
    }

    /// The largest p-value of a signed-rank test of the errors against a rival's.
    pub fn p_of_ranks(&self, tail: Tail) -> Option<f64> {
        let against = |(_, errors): &(Rival, Vec<f64>)| {
            let leads: Vec<_> = std::iter::zip(&self.model_errors, errors)
                .map(|(&model, &rival)| error_growth(model, rival))
                .collect();
            stats::wilcoxon(&leads, tail)
        };
        self.rivals.iter().filter_map(against).reduce(f64::max)
    }

    fn all_indices(&self) -> Vec<usize> {
        (0..self.model_errors.len()).collect()
    }

    fn skill_on(&self, indices: &[usize]) -> Option<f64> {
        // The number of queries cancels in the ratio, so a sum serves as well as a mean.
        let loss = |errors: &Vec<f64>| {
            let squares: f64 = indices
                .iter()
                .map(|&index| errors[index] * errors[index])
                .sum();
            if self.is_regression {
                squares.sqrt()
            } else {
                squares
            }
        };
        let best_rival = self
            .rivals
            .iter()
            .map(|(_, errors)| loss(errors))
            .min_by(f64::total_cmp)?;
        (best_rival > 0.0).then(|| 1.0 - loss(&self.model_errors) / best_rival)
    }
}

/// The RMSE, or the accuracy for classes.
pub fn score(errors: &[f64], is_regression: bool) -> Option<f64> {
    if is_regression {
        stats::root_mean_square(errors)
    } else {
        stats::share(errors, |&error| error == 0.0)
    }
}

pub fn add(answers: &TestAnswers, metrics: &mut Metrics) {
    let is_regression = answers.is_regression();
    let baselines = all_errors(answers);
    for (baseline, errors) in &baselines {
        metrics.set(baseline.metric(is_regression), score(errors, is_regression));
    }
    let comparison = Comparison::new(answers, baselines);
    metrics.set_estimate(
        Metric::Skill,
        comparison.skill(),
        comparison.skill_interval(),
    );
}
