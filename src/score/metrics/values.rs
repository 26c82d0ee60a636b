//! A list of metrics and their values.

use crate::cases::{Form, Metric, MetricKey, Part};
use crate::chemistry::value::Value;
use crate::support::stats::Interval;

#[derive(Clone, Debug, PartialEq)]
pub enum MetricValue {
    /// The data cannot define it.
    Undefined,
    Number(f64),
    List(Vec<f64>),
    Text(String),
}

/// Metrics in the order in which they were set, rounded as they are printed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metrics(pub Vec<(MetricKey, MetricValue)>);

impl Metrics {
    pub fn set(&mut self, metric: Metric, number: Option<f64>) {
        assert!(matches!(
            metric.form(),
            Form::Number | Form::PValue | Form::Count
        ));
        self.set_number(metric.into(), number);
    }

    pub fn set_count(&mut self, metric: Metric, count: usize) {
        self.set(metric, Some(count as f64));
    }

    pub fn set_estimate(
        &mut self,
        metric: Metric,
        number: Option<f64>,
        interval: Option<Interval>,
    ) {
        assert_eq!(metric.form(), Form::Estimate);
        self.set_number(metric.key(Part::Value), number);
        self.set_number(metric.key(Part::Low), interval.map(|interval| interval.low));
        self.set_number(
            metric.key(Part::High),
            interval.map(|interval| interval.high),
        );
    }

    pub fn set_list(&mut self, metric: Metric, numbers: Option<&[f64]>) {
        assert_eq!(metric.form(), Form::List);
        let value = match numbers {
            Some(numbers) => {
                MetricValue::List(numbers.iter().map(|&number| metric.round(number)).collect())
            }
            None => MetricValue::Undefined,
        };
        self.0.push((metric.into(), value));
    }

    pub fn set_label(&mut self, metric: Metric, label: Option<&Value>) {
        assert_eq!(metric.form(), Form::Label);
        let value = match label {
            Some(Value::Number(number)) => MetricValue::Number(*number),
            Some(Value::Class(text)) => MetricValue::Text(text.clone()),
            None => MetricValue::Undefined,
        };
        self.0.push((metric.into(), value));
    }

    fn set_number(&mut self, key: MetricKey, number: Option<f64>) {
        let value = match number {
            Some(number) if number.is_finite() => MetricValue::Number(key.metric.round(number)),
            _ => MetricValue::Undefined,
        };
        self.0.push((key, value));
    }
}
