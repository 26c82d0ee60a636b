//! A draft that errs too much must find that out, and leave no answer behind.

use crate::support::models::{Fixture, complete, edit_tensor, request};
use molrecall::internals::engine::{
    CpuBackend, DraftInstructions, Engine, Instructions, Options, Tokenizer,
};
use molrecall::internals::{Completion, Request};

/// The one character that wakes the outlier channels.
const TRIGGER: &str = "Z";

fn edit_rows(fixture: &Fixture, name: &str, edit: impl FnOnce(&mut Vec<Vec<f32>>)) {
    let path = fixture.0.path().join("model.safetensors");
    edit_tensor(&path, &format!("model.{name}.weight"), |weight| {
        let mut rows = weight.to_vec2::<f32>()?;
        edit(&mut rows);
        candle_core::Tensor::new(rows, weight.device())
    });
}

/// Two channels of the first MLP fire only at the trigger. Their huge weights cancel in f32, and in
/// 16 bits they take the digits of all the others.
fn with_outlier_channels() -> Fixture {
    let fixture = Fixture::new("llama");
    let tokenizer = Tokenizer::load(&fixture.files(), None).unwrap();
    let trigger = tokenizer.encode_plain(TRIGGER).unwrap()[0] as usize;
    edit_rows(&fixture, "embed_tokens", |rows| {
        for (token, row) in rows.iter_mut().enumerate() {
            row[0] = f32::from(token == trigger);
        }
    });
    edit_rows(&fixture, "layers.0.self_attn.o_proj", |rows| {
        rows[0].fill(0.0)
    });
    for name in ["layers.0.mlp.gate_proj", "layers.0.mlp.up_proj"] {
        edit_rows(&fixture, name, |rows| {
            for row in &mut rows[..2] {
                row.fill(0.0);
                row[0] = 1.0;
            }
        });
    }
    edit_rows(&fixture, "layers.0.mlp.down_proj", |rows| {
        for row in rows {
            row[..2].copy_from_slice(&[262_144.0, -262_144.0]);
        }
    });
    fixture
}

/// Prompts run in the order of their first characters.
fn requests(first: &str, count: usize) -> Vec<Request> {
    let prompt = |index| format!("{first}{} {index}", "CN".repeat(25));
    (0..count).map(|index| request(&prompt(index), 1)).collect()
}

/// All that each request is given, in order.
fn deliveries(
    fixture: &Fixture,
    draft: DraftInstructions,
    requests: &[Request],
) -> Vec<Vec<Completion>> {
    let options = Options {
        draft: Some(draft),
        ..Options::default()
    };
    let tokenizer = Tokenizer::load(&fixture.files(), None).unwrap();
    let engine = Engine::load(&fixture.files(), &options).unwrap();
    let mut given: Vec<Vec<Completion>> = vec![Vec::new(); requests.len()];
    let mut sink =
        |index: usize, outcome: anyhow::Result<_>| outcome.map(|one| given[index].push(one));
    engine.complete(&tokenizer, requests, &mut sink).unwrap();
    given
}

fn in_f32(fixture: &Fixture, requests: &[Request]) -> Vec<Completion> {
    let options = Options {
        draft: None,
        ..Options::default()
    };
    complete(&fixture.files(), &options, requests)
}

#[test]
fn the_planted_channels_turn_the_drafts_choices() -> anyhow::Result<()> {
    let fixture = with_outlier_channels();
    let tokenizer = Tokenizer::load(&fixture.files(), None)?;
    let backend = CpuBackend::new(Instructions::widest());
    let decoder = fixture.decoder(backend);
    let turned_choices = |first| {
        let is_turned = |request: &&Request| {
            let tokens = tokenizer.encode_prompt(request).unwrap();
            let best = |backend: CpuBackend| {
                let logits = decoder.next_logits(&backend, &tokens).unwrap();
                (0..logits.len()).max_by(|&a, &b| logits[a].total_cmp(&logits[b]))
            };
            best(backend) != best(backend.as_draft(DraftInstructions::PLAIN))
        };
        requests(first, 40).iter().filter(is_turned).count()
    };
    assert_eq!(turned_choices("A"), 0);
    assert!(turned_choices(TRIGGER) > 10);
    Ok(())
}

#[test]
fn a_sound_draft_gives_each_answer_once() {
    let fixture = with_outlier_channels();
    let requests = requests("A", 300);
    let once = Vec::from_iter(in_f32(&fixture, &requests).into_iter().map(|one| vec![one]));
    for draft in DraftInstructions::available() {
        assert_eq!(deliveries(&fixture, draft, &requests), once);
    }
}

/// The first check sees only a harmless prompt. With few others, there may be no near tie at all.
#[test]
fn a_draft_that_errs_is_dropped_and_all_that_it_decided_is_done_again() {
    let fixture = with_outlier_channels();
    for (harmless, harmful, given_twice) in [(20, 2, 0), (20, 100, 0), (300, 100, 256)] {
        let requests = [requests("A", harmless), requests(TRIGGER, harmful)].concat();
        let expected = in_f32(&fixture, &requests);
        for draft in DraftInstructions::available() {
            let given = deliveries(&fixture, draft, &requests);
            assert_eq!(
                given.iter().filter(|all| all.len() == 2).count(),
                given_twice
            );
            for (all, expected) in given.iter().zip(&expected) {
                assert!(!all.is_empty() && all.iter().all(|one| one == expected));
            }
        }
    }
}
