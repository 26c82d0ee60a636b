//! What can be scored without knowing any chemistry, and the model's skill over that.

use super::{Metrics, fit};
use crate::cases::Metric;
use crate::chemistry::value::{Value, most_frequent};
use crate::score::{Prediction, Query, TestAnswers, error_growth};
use crate::support::stats::{self, Interval, Tail};

/// A way to answer that ignores the query's chemistry.
#[derive(Clone, Copy)]
enum Baseline {
    /// The pool's mean, or its most frequent class.
    Pool,
    /// The examples' mean, or their most frequent class.
    Examples,
    LastExample,
    /// The example whose SMILES has the least edit distance to the query's.
    NearestExample,
}

impl Baseline {
    const ALL: [Self; 4] = [
        Self::Pool,
        Self::Examples,
        Self::LastExample,
        Self::NearestExample,
    ];

    fn metric(self, is_regression: bool) -> Metric {
        match (self, is_regression) {
            (Self::Pool, true) => Metric::PoolMeanRmse,
            (Self::Pool, false) => Metric::MajorityAccuracy,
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
            Self::Pool => Some(answers.pool_baseline.clone()),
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

/// One baseline's answer to every query.
struct Guesses {
    baseline: Baseline,
    values: Vec<Value>,
}

impl Guesses {
    fn all(answers: &TestAnswers) -> Vec<Self> {
        let of_baseline = |baseline: Baseline| {
            let values = answers
                .queries
                .iter()
                .map(|query| baseline.guess(answers, query));
            Some(Self {
                baseline,
                values: values.collect::<Option<_>>()?,
            })
        };
        Baseline::ALL.into_iter().filter_map(of_baseline).collect()
    }

    fn predictions<'a>(&'a self, answers: &'a TestAnswers) -> Vec<Prediction<'a>> {
        std::iter::zip(&self.values, &answers.queries)
            .map(|(value, query)| Prediction::new(value, &query.truth, answers.property.scale))
            .map(|prediction| prediction.expect("the data can be scaled"))
            .collect()
    }
}

/// The errors of the model and of each baseline, on the queries that the model answered.
pub struct BaselineComparison {
    model_errors: Vec<f64>,
    baseline_errors: Vec<Vec<f64>>,
    is_regression: bool,
}

impl BaselineComparison {
    pub fn new(answers: &TestAnswers) -> Self {
        Self::against(answers, &Guesses::all(answers))
    }

    fn against(answers: &TestAnswers, baselines: &[Guesses]) -> Self {
        let errors_where_answered = |guesses: &Guesses| {
            std::iter::zip(guesses.predictions(answers), &answers.queries)
                .filter(|(_, query)| answers.score(query).is_some())
                .map(|(guess, _)| guess.error)
                .collect()
        };
        Self {
            model_errors: answers
                .predictions()
                .iter()
                .map(|prediction| prediction.error)
                .collect(),
            baseline_errors: baselines.iter().map(errors_where_answered).collect(),
            is_regression: answers.is_regression(),
        }
    }

    /// `1 - rmse / best baseline rmse`, or the same with error rates for classes.
    pub fn skill(&self) -> Option<f64> {
        self.skill_on(&self.all_indices())
    }

    pub fn skill_interval(&self) -> Option<Interval> {
        stats::bootstrap(&self.all_indices(), |indices| self.skill_on(indices))
    }

    /// The p-value of the claim that the model beats every baseline: the largest of the paired
    /// ones.
    pub fn p_value(&self) -> Option<f64> {
        let against = |baseline_errors: &Vec<f64>| {
            let leads: Vec<_> = std::iter::zip(&self.model_errors, baseline_errors)
                .map(|(&model, &baseline)| error_growth(model, baseline))
                .collect();
            stats::wilcoxon(&leads, Tail::Greater)
        };
        self.baseline_errors
            .iter()
            .filter_map(against)
            .max_by(f64::total_cmp)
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
        let best_baseline = self
            .baseline_errors
            .iter()
            .map(loss)
            .min_by(f64::total_cmp)?;
        (best_baseline > 0.0).then(|| 1.0 - loss(&self.model_errors) / best_baseline)
    }
}

pub fn add(answers: &TestAnswers, metrics: &mut Metrics) {
    let is_regression = answers.is_regression();
    let score = if is_regression {
        fit::rmse
    } else {
        fit::accuracy
    };
    let baselines = Guesses::all(answers);
    for guesses in &baselines {
        metrics.set(
            guesses.baseline.metric(is_regression),
            score(&guesses.predictions(answers)),
        );
    }
    let comparison = BaselineComparison::against(answers, &baselines);
    metrics.set_estimate(
        Metric::Skill,
        comparison.skill(),
        comparison.skill_interval(),
    );
}
