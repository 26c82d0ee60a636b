//! Writes out the prompts of one test.

use super::Draw;
use crate::cases::{AnswerForm, ExampleValues, Prompt, Property, Scale};
use crate::chemistry::molecule;
use crate::chemistry::value::{Value, last_place, significant, written};
use crate::data::Row;
use crate::model::Request;
use crate::support::random::Random;
use anyhow::Result;
use rayon::prelude::*;
use serde_json::json;

const NUMBER: &str =
    r"-?[0-9]{1,9}(?:,[0-9]{3})*(?:\.[0-9]{1,9})?(?:(?:[eE]| ?[xX×] ?10\^?)[-+]?[0-9]{1,2})?";

#[derive(Clone, Debug)]
pub struct Example {
    pub smiles: String,
    /// The value that the prompt shows, which may be a random one.
    pub value: Value,
}

/// One spelling of a molecule in a prompt.
pub struct Ask {
    pub smiles: String,
    pub request: Request,
}

pub struct Question {
    pub row: Row,
    pub examples: Vec<Example>,
    pub original: Ask,
    pub respelled: Vec<Ask>,
    pub twin: Option<Ask>,
}

impl Question {
    pub fn requests(&self) -> impl Iterator<Item = &Request> {
        [&self.original]
            .into_iter()
            .chain(&self.respelled)
            .chain(&self.twin)
            .map(|ask| &ask.request)
    }
}

pub struct Asker<'a> {
    pub property: &'a Property,
    pub prompt: &'a Prompt,
    pub draw: &'a Draw,
}

impl Asker<'_> {
    /// With no respellings, there are no twins either.
    pub fn questions(&self, respellings: usize) -> Result<Vec<Question>> {
        let questions: Vec<_> = self
            .draw
            .queries
            .par_iter()
            .map(|row| self.question(row, respellings))
            .collect();
        questions.into_iter().collect()
    }

    pub fn question(&self, row: &Row, respellings: usize) -> Result<Question> {
        let is_random = self
            .prompt
            .examples
            .as_ref()
            .is_some_and(|examples| examples.values == ExampleValues::Random);
        let example = |shown: &Row| {
            let random = || {
                self.random_value(
                    shown,
                    self.draw.key(row, "values").with(&shown.smiles).stream(),
                )
            };
            Example {
                smiles: shown.smiles.clone(),
                value: if is_random {
                    random()
                } else {
                    shown.value.clone()
                },
            }
        };
        let examples: Vec<_> = self
            .draw
            .examples(row, self.prompt.example_count())?
            .into_iter()
            .map(example)
            .collect();
        let ask = |smiles: String| {
            Ok::<_, anyhow::Error>(Ask {
                request: self.request(&smiles, &examples)?,
                smiles,
            })
        };
        let respelled =
            molecule::respellings(&row.smiles, self.draw.key(row, "respelling"), respellings);
        let has_twins = respellings > 0 && self.property.twin_change.is_some();
        let twin =
            has_twins.then(|| molecule::hydroxy_twin(&row.smiles, self.draw.key(row, "twin")));
        Ok(Question {
            original: ask(row.smiles.clone())?,
            respelled: respelled.into_iter().map(ask).collect::<Result<_>>()?,
            twin: twin.flatten().map(ask).transpose()?,
            row: row.clone(),
            examples,
        })
    }

    /// Written as finely as the true value, so that it looks like data.
    fn random_value(&self, row: &Row, mut random: Random) -> Value {
        let Draw {
            classes, scaled, ..
        } = self.draw;
        let Some(truth) = row.value.number() else {
            return Value::Class(classes[random.below(classes.len())].clone());
        };
        let Property {
            scale,
            random: range,
            count,
            ..
        } = *self.property;
        let end =
            |given: Option<f64>, pool: f64| given.and_then(|end| scale.apply(end)).unwrap_or(pool);
        let (low, high) = (
            end(range.min, scaled[0]),
            end(range.max, scaled[scaled.len() - 1]),
        );
        let drawn = low + random.fraction() * (high - low + f64::from(u8::from(count)));
        Value::Number(match scale {
            Scale::Log10 => significant(scale.undo(drawn), 3),
            Scale::Linear if count => drawn.floor(),
            Scale::Linear => format!("{drawn:.*}", -last_place(truth) as usize)
                .parse()
                .unwrap_or(drawn),
        })
    }

    /// A value as the prompt's examples show it.
    pub fn shown(&self, value: &Value) -> String {
        let Property { scale, count, .. } = *self.property;
        let scaled = value.number().and_then(|number| scale.apply(number));
        let Some(scaled) = scaled.filter(|_| self.prompt.answer == AnswerForm::Range) else {
            return value.to_string();
        };
        let width = if scale == Scale::Log10 {
            1.0
        } else {
            self.bin_width().max(f64::from(u8::from(count)))
        };
        let bin = significant(scaled / width, 12).floor();
        let [low, high] =
            [bin, bin + 1.0].map(|edge| written(significant(scale.undo(edge * width), 12)));
        format!("{low} to {high}")
    }

    /// The largest of 1, 2 or 5 times a power of ten that is within half the pool's quartile range.
    fn bin_width(&self) -> f64 {
        let scaled = &self.draw.scaled;
        let half_spread = (scaled[scaled.len() * 3 / 4] - scaled[scaled.len() / 4]) / 2.0;
        let power = libm::exp10(libm::log10(half_spread).floor());
        let widths = [5.0, 2.0, 1.0].map(|step| step * power);
        widths
            .into_iter()
            .find(|&width| width > 0.0 && width <= half_spread)
            .unwrap_or(1.0)
    }

    fn request(&self, smiles: &str, examples: &[Example]) -> Result<Request> {
        let Self {
            property,
            prompt,
            draw,
        } = self;
        let examples = examples
            .iter()
            .map(|one| json!({ "smiles": one.smiles, "value": self.shown(&one.value) }));
        let text = prompt.render(&json!({
            "smiles": smiles,
            "label": property.label,
            "table_label": property.table_label.as_ref().unwrap_or(&property.label),
            "unit": property.unit.as_deref().unwrap_or_default(),
            "classes": draw.classes,
            "examples": Vec::from_iter(examples),
        }))?;
        let pattern = prompt.constrained.then(|| {
            let classes =
                Vec::from_iter(draw.classes.iter().map(|class| regex::escape(class))).join("|");
            match prompt.answer {
                _ if !classes.is_empty() => format!(r"[ \n]{{0,2}}(?i:{classes})"),
                AnswerForm::Value => format!(r"[ \n]{{0,2}}{NUMBER}"),
                AnswerForm::Range => format!(r"[ \n]{{0,2}}{NUMBER} to {NUMBER}"),
            }
        });
        Ok(Request {
            prompt: text,
            max_new_tokens: prompt.max_new_tokens,
            stop: prompt.stop.clone(),
            pattern,
        })
    }
}
