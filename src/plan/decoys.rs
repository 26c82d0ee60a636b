//! Decoys: values that begin as the true value does, and end as other molecules' values do.
//!
//! Only memory can tell the true ending from theirs. A taste for round numbers cannot, since the
//! endings are all the data's own.

use crate::chemistry::value::Scale;
use crate::data::{DataDigits, Peers};
use crate::support::number::{
    last_digit_power, order_of_magnitude, power_of_ten, round_significant,
};
use crate::support::random::Seed;

const NEAR_DECOYS: usize = 24;
/// Near decoys lie within this share of the data's spread, so that skill barely helps to choose.
const WIDEST_WINDOW: f64 = 0.2;

#[derive(Clone)]
pub struct Decoys {
    /// They differ from the true value in its last digits. One may equal the true value, or another
    /// of them, as often as the data's values do.
    pub near: Vec<f64>,
    /// They differ in the digit before those, which skill can partly tell.
    pub far: Vec<f64>,
}

impl Decoys {
    /// None if the true value has no digit that is fine enough.
    pub fn of(truth: f64, digits: &DataDigits, scale: Scale, seed: Seed) -> Option<Self> {
        let window = window(truth, digits, scale)?;
        let near = near_decoys(truth, window, digits.peers_of(truth)?, seed);
        let far = [-2.0, -1.0, 1.0, 2.0]
            .into_iter()
            .map(|windows| without_noise(truth + windows * window))
            .filter(|&decoy| decoy * truth > 0.0 && shape(decoy) == shape(truth))
            .collect();
        near.iter()
            .any(|&decoy| decoy != truth)
            .then_some(Self { near, far })
    }
}

/// Decoys are as long as the true value, since a shorter number is likelier for that alone.
fn shape(value: f64) -> (Option<i32>, i32) {
    (order_of_magnitude(value), last_digit_power(value))
}

fn without_noise(sum: f64) -> f64 {
    round_significant(sum, 12)
}

fn near_decoys(truth: f64, window: f64, peers: &Peers, seed: Seed) -> Vec<f64> {
    // The nudge keeps 0.3 / 0.1 from falling short of 3.
    let stem = |value: f64| (value / window * (1.0 + 1e-12)).trunc() * window;
    let with_ending_of = |value: f64| {
        let ending = (value - stem(value)).abs();
        without_noise(stem(truth) + ending.copysign(truth))
    };
    let is_neighbour = |value: f64| stem(value) == stem(truth) && value * truth > 0.0;

    let others: Vec<_> = peers.other_than(truth).collect();
    let mut ranked = Vec::new();
    for equal in others.chunk_by(|a, b| a == b) {
        for (repeat, &value) in (0..).zip(equal) {
            let hash = seed.with_number(value.to_bits()).with_number(repeat);
            // Real neighbours come first, since they also have the data's heaps on single values.
            ranked.push(((!is_neighbour(value), hash), value));
        }
    }
    ranked.sort_unstable_by_key(|&(rank, _)| rank);

    let true_shape = shape(truth);
    ranked
        .into_iter()
        .filter(|&(_, value)| shape(value) == true_shape)
        .map(|(_, value)| with_ending_of(value))
        .filter(|&decoy| shape(decoy) == true_shape)
        .take(NEAR_DECOYS)
        .collect()
}

/// The size of the finest digit that near decoys share with the true value. It is a power of ten.
fn window(truth: f64, digits: &DataDigits, scale: Scale) -> Option<f64> {
    let widest = WIDEST_WINDOW * digits.spread;
    let widest = match scale {
        Scale::Linear => widest,
        Scale::Log10 => truth * (widest * std::f64::consts::LN_10).min(1.0),
    };
    order_of_magnitude(widest).map(power_of_ten)
}
