//! What a run would ask of one endpoint, and what that would cost.

use super::cost::{self, format_amount};
use crate::cases::Price;
use crate::completion::{Completion, Request, Usage};
use crate::support::text::counted;
use indicatif::HumanCount;

#[derive(Default)]
pub struct Forecast {
    requests: usize,
    cached: usize,
    pub likely: Usage,
    pub greatest: Usage,
    /// Whether the length of a reply is that of the model's own earlier ones.
    is_measured: bool,
}

impl Forecast {
    /// `missing` holds each request with the most tokens that its reply may have.
    pub(super) fn new(missing: &[(&Request, u64)], cached: usize, earlier: &[Completion]) -> Self {
        let replies = earlier
            .iter()
            .filter(|completion| completion.log_likelihoods.is_empty());
        let lengths: Vec<_> = replies.map(cost::reply_tokens).collect();
        let mean = lengths
            .iter()
            .sum::<u64>()
            .checked_div(lengths.len() as u64);
        let mut forecast = Self {
            cached,
            is_measured: mean.is_some(),
            ..Self::default()
        };
        for &(request, limit) in missing {
            forecast.requests += request.continuations.len().max(1);
            forecast.likely.add(cost::likely_usage(
                request,
                mean.unwrap_or(cost::ASSUMED_REPLY_TOKENS),
                limit,
            ));
            forecast.greatest.add(cost::greatest_usage(request, limit));
        }
        forecast
    }

    pub fn describe(&self, price: Option<Price>) -> String {
        let Self {
            likely, greatest, ..
        } = self;
        let mut text = format!(
            "{} to send, and {} cached\n",
            counted(self.requests, "request"),
            counted(self.cached, "answer")
        );
        if self.requests == 0 {
            return text;
        }
        let basis = match self.is_measured {
            true => "going by its earlier replies",
            false => "if it does not think at length",
        };
        text += &format!(
            "  input tokens: about {}\n  output tokens: about {} {basis}, and at most {}\n",
            HumanCount(likely.prompt),
            HumanCount(likely.completion),
            HumanCount(greatest.completion)
        );
        text + &match price {
            Some(price) => format!(
                "  cost: about {}, and at most {}\n",
                format_amount(price.of(*likely)),
                format_amount(price.of(*greatest))
            ),
            None => {
                "  cost: unknown, since its file has no `price: { input: N, output: N }`\n".into()
            }
        }
    }
}
