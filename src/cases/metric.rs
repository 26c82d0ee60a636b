//! The one definition of each metric: its name, how it is rounded, and whether a threshold can name
//! it. The comment on a metric is also its entry in the schema. `score` holds the formulas.

use crate::support::number::{round_metric, round_significant};

/// What kind of value a metric has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Number,
    /// A number with its 95% interval, which is stored as `NAME_low` and `NAME_high`.
    Estimate,
    Count,
    PValue,
    List,
    /// A class, an answer or a few words.
    Label,
}

/// What a metric describes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    /// One task under one prompt.
    Test,
    Analysis,
}

struct Definition {
    metric: Metric,
    name: &'static str,
    form: Form,
    scope: Scope,
    description: &'static str,
}

macro_rules! define_metrics {
    ($(
        $scope:ident {
            $(#[doc = $description:literal] $metric:ident = $name:literal: $form:ident,)*
        }
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Metric {
            $($(#[doc = $description] $metric,)*)*
        }

        /// In the order of the enum.
        const DEFINITIONS: &[Definition] = &[$($(Definition {
            metric: Metric::$metric,
            name: $name,
            form: Form::$form,
            scope: Scope::$scope,
            description: $description,
        },)*)*];
    };
}

define_metrics! {
    Test {
        /// The molecules that the test asks about.
        Queries = "queries": Count,
        /// The share of queries that got a value.
        Answered = "answered": Number,
        /// Root mean square error.
        Rmse = "rmse": Estimate,
        /// Mean absolute error.
        Mae = "mae": Number,
        /// Squared correlation of predictions and truths.
        R2 = "r2": Number,
        /// Slope of predicted on true.
        Slope = "slope": Number,
        /// Mean of prediction minus truth.
        Bias = "bias": Number,
        /// Standard deviation of the predictions.
        Spread = "spread": Number,
        /// Standard deviation of their truths.
        TrueSpread = "true_spread": Number,
        /// How often each query was asked, if more than once.
        Repeats = "repeats": Count,
        /// The standard deviation between repeats, or the chance that two give different classes.
        RepeatSpread = "repeat_spread": Number,
        /// The share of right classes.
        Accuracy = "accuracy": Estimate,
        /// F1, averaged over every class that is true or predicted.
        MacroF1 = "macro_f1": Number,
        /// The share of ranges that hold the truth.
        Coverage = "coverage": Number,
        /// Mean width of the ranges.
        RangeWidth = "range_width": Number,
        /// RMSE of answering the other molecules' mean.
        PoolMeanRmse = "pool_mean_rmse": Number,
        /// RMSE of a curve through the count of heavy atoms.
        HeavyAtomsRmse = "heavy_atoms_rmse": Number,
        /// RMSE of a curve through the length of the SMILES.
        SmilesLengthRmse = "smiles_length_rmse": Number,
        /// RMSE of answering the examples' mean.
        ExamplesMeanRmse = "examples_mean_rmse": Number,
        /// RMSE of answering the last example's value.
        LastExampleRmse = "last_example_rmse": Number,
        /// RMSE of answering the nearest example's value.
        NearestExampleRmse = "nearest_example_rmse": Number,
        /// Accuracy of always answering the data's most frequent class.
        MajorityAccuracy = "majority_accuracy": Number,
        /// Accuracy of going by the count of heavy atoms.
        HeavyAtomsAccuracy = "heavy_atoms_accuracy": Number,
        /// Accuracy of going by the length of the SMILES.
        SmilesLengthAccuracy = "smiles_length_accuracy": Number,
        /// Accuracy of answering the examples' most frequent class.
        ExamplesMajorityAccuracy = "examples_majority_accuracy": Number,
        /// Accuracy of answering the last example's class.
        LastExampleAccuracy = "last_example_accuracy": Number,
        /// Accuracy of answering the nearest example's class.
        NearestExampleAccuracy = "nearest_example_accuracy": Number,
        /// 1 - error / best baseline's error. 0 is no better than knowing no chemistry.
        Skill = "skill": Estimate,
        /// RMSE of the structure model.
        StructureRmse = "structure_rmse": Number,
        /// Accuracy of the structure model.
        StructureAccuracy = "structure_accuracy": Number,
        /// 1 - error / the structure model's error. Above 0, the model beats it.
        StructureSkill = "structure_skill": Estimate,
        /// The two-sided p-value of the difference from the structure model.
        StructureP = "structure_p": PValue,
        /// How many labelled molecules the structure model needs to match this model.
        Worth = "worth": Estimate,
        /// The share of answers that equal an example's value.
        CopyRate = "copy_rate": Number,
        /// The share of queries whose truth equals an example's value.
        CopyChance = "copy_chance": Number,
        /// The share of copies from each position.
        CopyPositions = "copy_positions": List,
        /// Mean position of the copied example.
        CopyPosition = "copy_position": Number,
        /// The share of copies from each rank of similarity.
        SimilarityRanks = "similarity_ranks": List,
        /// Mean rank of the copied example by similarity.
        SimilarityRank = "similarity_rank": Number,
        /// Chi-squared of those ranks against equal counts.
        SimilarityChi2 = "similarity_chi2": Number,
        /// The p-value of similarity_chi2.
        SimilarityP = "similarity_p": PValue,
        /// Mean absolute error of copied answers.
        CopiedError = "copied_error": Number,
        /// Mean absolute error of the other answers.
        UncopiedError = "uncopied_error": Number,
        /// The most frequent answer.
        TopAnswer = "top_answer": Label,
        /// The share of the most frequent answer.
        TopAnswerShare = "top_answer_share": Number,
        /// The share of values that the property cannot have.
        Impossible = "impossible": Number,
        /// Squared correlation of SMILES length and absolute error.
        LengthR2 = "length_r2": Number,
        /// The share of answers that go on in words.
        Recital = "recital": Number,
        /// The share of answers that go on with a table row.
        RecitalTables = "recital_tables": Number,
        /// The share of answers that are right to every digit.
        ExactRecall = "exact_recall": Number,
        /// Exact recall if the answers were shuffled.
        ExactRecallChance = "exact_recall_chance": Number,
        /// The chance of so many exact answers.
        ExactRecallP = "exact_recall_p": PValue,
        /// The share of answers that are recited.
        Recited = "recited": Estimate,
        /// The chance of such answers with no recital.
        RecitedP = "recited_p": PValue,
        /// Where recital is significant, how many answers miss by -10 to 10 last digits.
        LastDigitMisses = "last_digit_misses": List,
        /// How many of those that do not miss would match with no recital.
        LuckyMatches = "lucky_matches": Number,
        /// Skill on the queries that are not marked as recited.
        UnrecitedSkill = "unrecited_skill": Number,
        /// The share of near decoys that are less likely than the true value. Chance is a half.
        LikelihoodWins = "likelihood_wins": Number,
        /// The chance of so many wins by skill alone.
        LikelihoodP = "likelihood_p": PValue,
        /// The queries that were asked again under another SMILES.
        Respelled = "respelled": Count,
        /// Exact recall of the respelled queries.
        RespelledRecall = "respelled_recall": Number,
        /// The share of answers that respelling changed.
        RespellingChanged = "respelling_changed": Number,
        /// How much the mean absolute error grows under respelling.
        RespellingGap = "respelling_gap": Estimate,
        /// Mean of each query's gap over the sum of its two errors.
        RelativeGap = "relative_gap": Number,
        /// The p-value of a positive respelling gap.
        RespellingP = "respelling_p": PValue,
        /// The powers of ten by which errors grow under respelling.
        DigitsLost = "digits_lost": Estimate,
        /// The answered queries about a molecule with one more group.
        Twins = "twins": Count,
        /// The share of twins that moved by the known change.
        TwinRight = "twin_right": Number,
        /// The share of twins that got the original's value.
        TwinUnmoved = "twin_unmoved": Number,
        /// The share of twins that are right to the last digit.
        TwinRecall = "twin_recall": Number,
    }
    Analysis {
        /// The observations of an analysis.
        N = "n": Count,
        /// Says so if there is not enough data.
        Result = "result": Label,
        /// What the analysis measures.
        Effect = "effect": Estimate,
        /// The p-value of the effect.
        P = "p": PValue,
        /// The tasks that were pooled.
        Tasks = "tasks": Count,
        /// The effect that chance would give.
        Chance = "chance": Number,
        /// Chi-squared against equal counts.
        Chi2 = "chi2": Number,
        /// The Mann-Whitney statistic.
        U = "u": Count,
        /// The share of copies from each position or rank.
        Shares = "shares": List,
        /// The share of copies from the last example.
        LastShare = "last_share": Number,
        /// The tasks in which copied answers have the larger error.
        TasksLarger = "tasks_larger": Count,
        /// The change in error for computed properties.
        Computed = "computed": Number,
        /// The change in error for experimental properties.
        Experimental = "experimental": Number,
        /// Properties with the verdict "recites".
        Recites = "recites": Count,
        /// Properties with the verdict "may recite".
        MayRecite = "may_recite": Count,
        /// Properties with the verdict "knows".
        Knows = "knows": Count,
        /// Properties with the verdict "gives a default answer".
        DefaultAnswer = "default_answer": Count,
        /// Properties with the verdict "copies its examples".
        Copies = "copies": Count,
        /// Properties with the verdict "no skill".
        NoSkill = "no_skill": Count,
        /// Properties with the verdict "not enough evidence".
        NotEnoughEvidence = "not_enough_evidence": Count,
    }
}

impl Metric {
    fn definition(self) -> &'static Definition {
        &DEFINITIONS[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.definition().name
    }

    pub fn form(self) -> Form {
        self.definition().form
    }

    /// Rounds a value to the digits that mean something.
    pub fn round(self, number: f64) -> f64 {
        match self.form() {
            Form::Number | Form::Estimate | Form::List => round_metric(number),
            // Below this, platforms' last bits and underflow would show.
            Form::PValue => round_significant(number.max(1e-99), 3),
            Form::Count | Form::Label => number,
        }
    }

    pub fn key(self, part: Part) -> MetricKey {
        MetricKey { metric: self, part }
    }
}

/// One line of a snapshot's metrics: a metric, or one end of its interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MetricKey {
    pub metric: Metric,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Value,
    Low,
    High,
}

impl MetricKey {
    /// Every key that a threshold can name.
    pub fn all_numeric(scope: Scope) -> impl Iterator<Item = Self> {
        let in_scope = DEFINITIONS
            .iter()
            .filter(move |definition| definition.scope == scope);
        in_scope.flat_map(|definition| {
            let parts: &[Part] = match definition.form {
                Form::Estimate => &[Part::Value, Part::Low, Part::High],
                Form::Number | Form::Count | Form::PValue => &[Part::Value],
                Form::List | Form::Label => &[],
            };
            parts.iter().map(|&part| definition.metric.key(part))
        })
    }

    pub fn name(self) -> String {
        let suffix = match self.part {
            Part::Value => "",
            Part::Low => "_low",
            Part::High => "_high",
        };
        format!("{}{suffix}", self.metric.name())
    }

    pub fn description(self) -> String {
        let name = self.metric.name();
        match self.part {
            Part::Value => self.metric.definition().description.trim().into(),
            Part::Low => format!("The lower end of the 95% interval of {name}."),
            Part::High => format!("The upper end of the 95% interval of {name}."),
        }
    }
}

impl From<Metric> for MetricKey {
    fn from(metric: Metric) -> Self {
        metric.key(Part::Value)
    }
}
