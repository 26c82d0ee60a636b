//! Writes out the prompts of one test.

use super::example_values::{random_value, range_around};
use super::examples::Chosen;
use super::twin::TwinRule;
use super::{Decoys, Draw, HiddenScale};
use crate::baselines::{Baselines, Labelled};
use crate::cases::{AnswerForm, Api, Choice, Probes, Prompt, Property};
use crate::chemistry::molecule::respellings;
use crate::chemistry::value::Value;
use crate::completion::Request;
use crate::data::{Counts, DataDigits, Row};
use crate::support::digest;
use crate::support::number::format_number;
use crate::support::parallel;
use anyhow::Result;
use serde_json::{Value as Json, json};
use std::sync::Arc;

/// What a constrained answer may start with.
const LEADING_SPACE: &str = r"[ \n]{0,2}";
/// A constrained number, such as `-1,202.6` or `1.2 × 10^-3`.
const NUMBER: &str =
    r"-?[0-9]{1,9}(?:,[0-9]{3})*(?:\.[0-9]{1,9})?(?:(?:[eE]| ?[xX×] ?10\^?)[-+]?[0-9]{1,2})?";

#[derive(Clone, Debug)]
pub struct Example {
    pub smiles: String,
    /// The value that the prompt shows, which may be a random one. Any hidden scale is undone.
    pub value: Value,
}

impl Example {
    pub fn labelled(&self) -> Labelled {
        Labelled {
            smiles: self.smiles.clone(),
            value: self.value.clone(),
            group: self.smiles.clone(),
        }
    }
}

/// A prompt, and the SMILES that it asks about.
pub struct Phrasing {
    pub smiles: String,
    pub request: Request,
    /// The same again, if the suite has `repeats`.
    pub repeats: Vec<Phrasing>,
}

impl Phrasing {
    fn new(smiles: String, request: Request, more_repeats: usize) -> Self {
        let again = |repeat| {
            let request = Request {
                repeat,
                ..request.clone()
            };
            Self::new(smiles.clone(), request, 0)
        };
        Self {
            repeats: (1..=more_repeats).map(again).collect(),
            smiles,
            request,
        }
    }

    pub fn with_repeats(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.repeats)
    }
}

/// All that is asked about one query molecule. Every phrasing has the same examples.
pub struct Question {
    pub row: Row,
    /// The row's `name`, if the prompt shows it.
    pub name: Option<String>,
    pub examples: Vec<Example>,
    pub original: Phrasing,
    pub respelled: Vec<Phrasing>,
    pub twin: Option<Twin>,
    pub likelihoods: Option<LikelihoodQuestion>,
}

pub struct LikelihoodQuestion {
    pub decoys: Decoys,
    /// Its continuations are the true value, the near decoys and the far ones, in that order.
    pub phrasing: Phrasing,
}

pub struct Twin {
    pub phrasing: Phrasing,
    /// Its true value, less the original's.
    pub change: f64,
}

/// The questions of one task and prompt, with what scoring them needs from the data.
pub struct QuestionSet<'a> {
    pub property: &'a Property,
    pub prompt: &'a Prompt,
    pub api: Api,
    pub questions: Vec<Question>,
    pub classes: Vec<String>,
    /// The scale on which the prompt shows values, and the model answers.
    pub hidden_scale: Option<HiddenScale>,
    pub baselines: Arc<Baselines>,
    pub data_digits: Arc<DataDigits>,
    pub data_digest: String,
    pub left_out: Counts,
}

impl Question {
    /// Those that ask for text, which every model can give.
    pub fn phrasings(&self) -> impl Iterator<Item = &Phrasing> {
        std::iter::once(&self.original)
            .chain(&self.respelled)
            .chain(self.twin.as_ref().map(|twin| &twin.phrasing))
    }
}

impl QuestionSet<'_> {
    pub fn phrasings(&self) -> impl Iterator<Item = &Phrasing> {
        let phrasings = self.questions.iter().flat_map(Question::phrasings);
        phrasings.flat_map(Phrasing::with_repeats)
    }

    pub fn likelihood_phrasings(&self) -> impl Iterator<Item = &Phrasing> {
        let asked = self
            .questions
            .iter()
            .flat_map(|question| &question.likelihoods);
        asked.map(|likelihoods| &likelihoods.phrasing)
    }

    /// The digest of the prompts and their decoding.
    pub fn digest(&self) -> String {
        let requests: Vec<_> = self.phrasings().map(|phrasing| &phrasing.request).collect();
        digest::of(&requests)
    }
}

pub struct QuestionWriter<'a, 'd> {
    pub property: &'a Property,
    pub prompt: &'a Prompt,
    pub draw: &'d Draw,
    pub api: Api,
}

impl<'a> QuestionWriter<'a, '_> {
    pub fn question_set(&self, probes: Probes) -> Result<QuestionSet<'a>> {
        if self.prompt.example_choice() == Choice::Similar {
            self.draw.fingerprints()?;
        }
        let questions = parallel::try_map(&self.draw.queries, |row| self.question(row, probes))?;
        Ok(QuestionSet {
            property: self.property,
            prompt: self.prompt,
            api: self.api,
            questions,
            hidden_scale: self.hidden_scale(),
            classes: self.draw.classes.clone(),
            baselines: self.draw.baselines.clone(),
            data_digits: self.draw.data_digits.clone(),
            data_digest: self.draw.data_digest.clone(),
            left_out: self.draw.left_out.clone(),
        })
    }

    pub fn question(&self, row: &Row, probes: Probes) -> Result<Question> {
        let Self { prompt, draw, .. } = self;
        prompt.check_columns(&draw.variables, &draw.offered_variables)?;
        let (examples, shown_examples): (Vec<_>, Vec<_>) = self.examples(row)?.into_iter().unzip();
        let phrasing = |smiles: String| -> Result<_> {
            let request = self.request(row, &smiles, &shown_examples)?;
            Ok(Phrasing::new(smiles, request, probes.more_repeats))
        };
        let respelled = respellings(
            &row.smiles,
            self.draw.seed_for(row, "respelling"),
            if prompt.shows_smiles(self.api) {
                probes.respellings
            } else {
                0
            },
        );
        let mut twin = None;
        // A twin has no row, and so no name.
        if probes.twins
            && !prompt.shows_columns()
            && let Some(rule) = self.twin_rule()
            && let Some(molecule) =
                rule.twin_of(row, draw.seed_for(row, "twin"), |smiles| draw.holds(smiles))
        {
            twin = Some(Twin {
                phrasing: phrasing(molecule.smiles)?,
                change: molecule.change,
            });
        }
        let original = phrasing(row.smiles.clone())?;
        let likelihoods = if probes.likelihoods {
            self.likelihood_question(row, &examples, &original)
        } else {
            None
        };
        Ok(Question {
            likelihoods,
            original,
            respelled: respelled.into_iter().map(phrasing).collect::<Result<_>>()?,
            twin,
            row: row.clone(),
            name: self.shown_name(row),
            examples,
        })
    }

    fn hidden_scale(&self) -> Option<HiddenScale> {
        self.prompt
            .has_hidden_scale()
            .then_some(self.draw.hidden_scale)
    }

    fn twin_rule(&self) -> Option<TwinRule> {
        let find = || TwinRule::of(self.property, &self.draw.baselines.sample);
        *self.draw.twin_rule.get_or_init(find)
    }

    fn likelihood_question(
        &self,
        row: &Row,
        examples: &[Example],
        original: &Phrasing,
    ) -> Option<LikelihoodQuestion> {
        let could_be_copied = examples.iter().any(|example| example.value == row.value);
        let shows_values = self.prompt.answer == AnswerForm::Value;
        if self.property.is_calculable() || could_be_copied || !shows_values {
            return None;
        }
        let truth = row.value.number()?;
        let seed = self.draw.seed_for(row, "decoys");
        let decoys = Decoys::of(truth, &self.draw.data_digits, self.property.scale, seed)?;
        let candidates = std::iter::once(&truth)
            .chain(&decoys.near)
            .chain(&decoys.far);
        let phrasing = Phrasing {
            smiles: row.smiles.clone(),
            repeats: Vec::new(),
            request: Request {
                prompt: original.request.prompt.clone(),
                system: original.request.system.clone(),
                continuations: candidates
                    .map(|&value| self.format_value(&Value::Number(value)))
                    .collect(),
                ..Request::default()
            },
        };
        Some(LikelihoodQuestion { decoys, phrasing })
    }

    /// A value as the prompt's examples show it.
    pub fn format_value(&self, value: &Value) -> String {
        if let Some((scale, number)) = self.hidden_scale().zip(value.number()) {
            return format_number(scale.apply(number));
        }
        let range = match self.prompt.answer {
            AnswerForm::Range => range_around(value, self.property, self.draw),
            AnswerForm::Value => None,
        };
        range.unwrap_or_else(|| value.to_string())
    }

    fn shown_name(&self, row: &Row) -> Option<String> {
        let index = self.draw.variables.iter().position(|name| name == "name")?;
        let is_shown = self.prompt.column_variables().any(|name| name == "name");
        is_shown.then(|| row.cells[index].clone())
    }

    /// Each example, and what a template sees of it.
    fn examples(&self, query: &Row) -> Result<Vec<(Example, Json)>> {
        let Self { prompt, draw, .. } = self;
        let example = |Chosen { row, smiles }| {
            let value = if prompt.has_random_values() {
                let seed = draw.seed_for(query, "values").with_text(smiles);
                random_value(&row.value, self.property, draw, seed.rng())
            } else {
                row.value.clone()
            };
            let shown = json!({ "smiles": smiles, "value": self.format_value(&value) });
            let smiles = smiles.into();
            (Example { smiles, value }, self.with_cells(shown, row))
        };
        let chosen = draw.examples(query, prompt.example_count(), prompt.example_choice())?;
        Ok(chosen.into_iter().map(example).collect())
    }

    /// Adds a row's other columns to an object of a template's variables.
    fn with_cells(&self, mut variables: Json, row: &Row) -> Json {
        for (name, cell) in self.draw.variables.iter().zip(&row.cells) {
            if variables.get(name).is_none() {
                variables[name] = json!(cell);
            }
        }
        variables
    }

    fn request(&self, row: &Row, smiles: &str, examples: &[Json]) -> Result<Request> {
        let Self {
            property,
            prompt,
            draw,
            api,
        } = self;
        let context = json!({
            "smiles": smiles,
            "label": property.label,
            "table_label": property.table_label.as_ref().unwrap_or(&property.label),
            "unit": property.unit.as_deref().unwrap_or_default(),
            "classes": draw.classes,
            "examples": examples,
        });
        let context = self.with_cells(context, row);
        Ok(Request {
            pattern: prompt.constrained.then(|| self.answer_pattern()),
            ..prompt.request(*api, &context)?
        })
    }

    fn answer_pattern(&self) -> String {
        if !self.property.is_regression() {
            let classes: Vec<_> = self
                .draw
                .classes
                .iter()
                .map(|class| regex::escape(class))
                .collect();
            return format!("{LEADING_SPACE}(?i:{})", classes.join("|"));
        }
        match self.prompt.answer {
            AnswerForm::Value => format!("{LEADING_SPACE}{NUMBER}"),
            AnswerForm::Range => format!("{LEADING_SPACE}{NUMBER} to {NUMBER}"),
        }
    }
}
