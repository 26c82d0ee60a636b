//! What requests cost, before and after they are sent.

use crate::cases::Price;
use crate::completion::{Completion, Request, Usage};
use crate::support::number::{format_number, round_significant};
use anyhow::{Result, bail};
use std::sync::{Condvar, Mutex};

/// Prompts with many SMILES have about so many bytes a token. No token has less than one.
const BYTES_PER_TOKEN: f64 = 2.8;
/// What a chat template adds to a prompt, and the most that it is taken to add.
const TEMPLATE_TOKENS: u64 = 10;
const MAX_TEMPLATE_TOKENS: u64 = 200;
/// Until a model has answered, each reply is taken to be this long.
pub const ASSUMED_REPLY_TOKENS: u64 = 300;

/// `limit` is the most tokens that a reply may have.
pub fn likely_usage(request: &Request, reply_tokens: u64, limit: u64) -> Usage {
    let of_prompt = (request.text_bytes() as f64 / BYTES_PER_TOKEN) as u64 + TEMPLATE_TOKENS;
    usage_of(request, of_prompt, reply_tokens.min(limit))
}

pub fn greatest_usage(request: &Request, limit: u64) -> Usage {
    usage_of(
        request,
        request.text_bytes() as u64 + MAX_TEMPLATE_TOKENS,
        limit,
    )
}

/// Each continuation is a request of its own, for one token.
fn usage_of(request: &Request, prompt: u64, completion: u64) -> Usage {
    let (prompt, completion) = match request.continuations.len() as u64 {
        0 => (prompt, completion),
        count => (prompt * count, count),
    };
    Usage {
        prompt,
        completion,
        reasoning: 0,
    }
}

/// For a service that does not say what it used.
pub fn estimated_usage(request: &Request, completion: &Completion) -> Usage {
    likely_usage(request, reply_tokens(completion), u64::MAX)
}

pub fn reply_tokens(completion: &Completion) -> u64 {
    let bytes = completion.text.len() + completion.reasoning.as_ref().map_or(0, String::len);
    completion
        .reply_tokens
        .unwrap_or((bytes as f64 / BYTES_PER_TOKEN).ceil() as u64)
}

/// Two decimals, or two digits of a smaller amount.
pub fn format_amount(amount: f64) -> String {
    if amount >= 0.1 || amount == 0.0 {
        format!("{amount:.2}")
    } else {
        format_number(round_significant(amount, 2))
    }
}

/// The most that a run may spend, on all its models.
pub struct Budget {
    amount: f64,
    ledger: Mutex<Ledger>,
    has_settled: Condvar,
}

#[derive(Default)]
struct Ledger {
    spent: f64,
    /// The most that each request in flight can cost.
    in_flight: Vec<f64>,
}

impl Budget {
    pub fn new(amount: f64) -> Self {
        Self {
            amount,
            ledger: Mutex::default(),
            has_settled: Condvar::new(),
        }
    }

    /// Asks only if even the greatest use fits, and waits while other requests leave that open.
    pub fn spend(
        &self,
        price: Price,
        greatest: Usage,
        ask: impl FnOnce() -> Result<Completion>,
    ) -> Result<Completion> {
        let most = price.of(greatest);
        let fits = |ledger: &Ledger| {
            ledger.spent + ledger.in_flight.iter().sum::<f64>() + most <= self.amount
        };
        let ledger = self.ledger.lock().expect("never poisoned");
        let is_open = |ledger: &mut Ledger| !fits(ledger) && !ledger.in_flight.is_empty();
        let mut ledger = self
            .has_settled
            .wait_while(ledger, is_open)
            .expect("never poisoned");
        if !fits(&ledger) {
            bail!(
                "the run has cost {}, and the next request could cost {}, which would pass the \
                 budget of {}. The next run resumes from the answers that are paid for",
                format_amount(ledger.spent),
                format_amount(most),
                format_number(self.amount)
            );
        }
        ledger.in_flight.push(most);
        drop(ledger);

        let outcome = ask();
        let mut ledger = self.ledger.lock().expect("never poisoned");
        let own = ledger.in_flight.iter().position(|&other| other == most);
        ledger.in_flight.swap_remove(own.expect("it was put there"));
        ledger.spent += outcome
            .as_ref()
            .map_or(0.0, |completion| price.of(completion.usage));
        self.has_settled.notify_all();
        outcome
    }
}
