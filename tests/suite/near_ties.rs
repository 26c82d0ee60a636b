//! Choices that f32 cannot make, which f64 settles.

use crate::support::models::{
    Fixture, assert_close, candle_device, complete, edit_tensor, floats, reference, request,
};
use candle_core::{DType, Device, Tensor};
use molrecall::internals::Request;
use molrecall::internals::engine::{DraftInstructions, Options, T5, Tokenizer};
use std::collections::BTreeSet;

/// Gives `a` and `b` the same large weights, but for `gap` in a place where both have none, and
/// `c` and `d` their opposites. So one pair always leads, and the sign of one input picks from it.
fn with_rivals(name: &str, gap: f32) -> Fixture {
    let fixture = Fixture::new(name);
    let tokenizer = Tokenizer::load(&fixture.files(), None).unwrap();
    edit_tensor(
        &fixture.0.path().join("model.safetensors"),
        "lm_head.weight",
        |head| {
            let mut values = floats(&head.to_dtype(DType::F32)?.zeros_like()?);
            for (letter, weight, gap) in [
                ("a", 64.0, 0.0),
                ("b", 64.0, gap),
                ("c", -64.0, 0.0),
                ("d", -64.0, gap),
            ] {
                let row = tokenizer.encode_prompt(&request(letter, 1)).unwrap()[0] as usize
                    * head.dim(1)?;
                values[row..row + 2].copy_from_slice(&[weight, gap]);
            }
            Tensor::from_vec(values, head.shape(), &Device::Cpu)
        },
    );
    fixture
}

#[test]
fn a_gap_that_f32_rounds_away_decides_as_a_wide_one_does() {
    let plain = (0..12).map(|index| request(&format!("{index} {}", "CN".repeat(index)), 6));
    let constrained = plain.clone().map(|plain| Request {
        pattern: Some("[a-d]{4}".into()),
        ..plain
    });
    let requests = Vec::from_iter(plain.chain(constrained));
    for (name, device) in [
        ("qwen2", None),
        ("qwen2", Some(candle_device())),
        ("t5-gated", None),
    ] {
        let complete_with = |gap| {
            let options = Options {
                device: device.clone(),
                ..Default::default()
            };
            complete(&with_rivals(name, gap).files(), &options, &requests)
        };
        let clear = complete_with(1e-2);
        let tied = complete_with(0.0);
        assert_eq!(complete_with(1e-9), clear, "{name}");
        assert_ne!(tied, clear, "{name}");
        let winners =
            BTreeSet::from_iter(tied.iter().flat_map(|completion| completion.text.chars()));
        assert!(
            winners.is_subset(&['a', 'c'].into()),
            "the lowest id wins a true tie, not {winners:?}"
        );
    }
}

#[test]
fn a_draft_leaves_its_near_ties_to_f32_and_those_to_f64() {
    let requests: Vec<_> = (0..40)
        .map(|index| request(&format!("{index} {}", "CN".repeat(25 + index)), 6))
        .collect();
    let complete_with = |gap, draft| {
        let options = Options {
            draft,
            ..Options::default()
        };
        complete(&with_rivals("qwen2", gap).files(), &options, &requests)
    };
    let clear = complete_with(1e-2, None);
    for draft in DraftInstructions::available() {
        // 16 bits round the first gap away, and f32 the second too.
        for gap in [1e-4, 1e-9] {
            assert_eq!(complete_with(gap, Some(draft)), clear);
        }
        assert_ne!(complete_with(0.0, Some(draft)), clear);
    }
}

#[test]
fn t5_agrees_with_transformers_in_both_precisions() -> anyhow::Result<()> {
    let tokens: Vec<u32> = reference("tokens");
    for name in ["t5", "t5-gated"] {
        let fixture = Fixture::new(name);
        let model = T5::load(&fixture.files(), &Options::default())?;
        let expected = fixture.expected("logits");
        let in_f32 = model.next_logits(&model.backend, &tokens, &tokens[..12])?;
        let in_f64 = model.next_logits(&model.backend.in_f64(), &tokens, &tokens[..12])?;
        assert_close(&in_f32, &expected, 1e-4, name);
        assert_close(&in_f64, &expected, 1e-4, name);
    }
    Ok(())
}
