//! The likelihoods that the engine gives, their decoys, and the test that is made of them.

use crate::support::models::{Fixture, all_logits, assert_close, candle_device, complete, request};
use crate::support::server::off_by;
use crate::support::simulation::{Simulator, judged, normal};
use crate::support::{DATA, SNAPSHOT, SUITE, SUITE_FILE, Sandbox, finish};
use molrecall::internals::Verdict::Recites;
use molrecall::internals::engine::{
    CpuBackend, DraftInstructions, Instructions, Options, T5, Tokenizer,
};
use molrecall::internals::{
    Decoy, Decoys, Likelihoods, Request, Rng, Seed, TestAnswers, Value, format_number, memory_score,
};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

const PROMPT: &str = "CCO boils at";
/// One is a prefix of another, one is repeated, and one is longer than a branch.
const CONTINUATIONS: [&str; 7] = [
    "78.37",
    "78.4",
    "71",
    "78",
    "78.4",
    "-5",
    "1234567890.123456",
];

fn likelihood_request(prompt: &str) -> Request {
    Request {
        continuations: CONTINUATIONS.map(String::from).into(),
        ..request(prompt, 0)
    }
}

fn log_probability<T: Copy + Into<f64>>(logits: &[T], token: u32) -> f64 {
    let total: f64 = logits.iter().map(|&logit| logit.into().exp()).sum();
    logits[token as usize].into() - total.ln()
}

#[test]
fn a_decoder_gives_the_likelihoods_of_each_continuation_read_alone() -> anyhow::Result<()> {
    for name in ["llama", "opt", "qwen3", "gemma2", "gemma3", "phi3", "olmo2"] {
        let fixture = Fixture::new(name);
        let tokenizer = Tokenizer::load(&fixture.files(), None)?;
        let decoder = fixture.decoder(CpuBackend::new(Instructions::widest()));
        let prompt_length = tokenizer.encode_prompt(&request(PROMPT, 1))?.len();
        let expected = CONTINUATIONS.map(|continuation| {
            let tokens = tokenizer.encode_prompt(&request(&format!("{PROMPT} {continuation}"), 1));
            let tokens = tokens.unwrap();
            let logits = all_logits(&decoder, &tokens);
            let rows = logits.chunks(decoder.config.vocab_size);
            let after_prompt = rows.zip(&tokens[1..]).skip(prompt_length - 1);
            after_prompt
                .map(|(row, &token)| log_probability(row, token))
                .sum::<f64>()
        });
        let requests = [likelihood_request(PROMPT)];
        let ours = complete(&fixture.files(), &Options::default(), &requests);
        assert_close(&expected, &ours[0].log_likelihoods, 2e-5, name);
    }
    Ok(())
}

#[test]
fn t5_gives_the_likelihoods_of_each_continuation_read_alone() -> anyhow::Result<()> {
    for name in ["t5", "t5-gated"] {
        let fixture = Fixture::new(name);
        let files = fixture.files();
        let tokenizer = Tokenizer::load(&files, None)?;
        let model = T5::load(&files, &Options::default())?;
        let prompt = tokenizer.encode_prompt(&request(PROMPT, 1))?;
        let expected = CONTINUATIONS.map(|continuation| {
            let tokens = tokenizer.encode_plain(continuation).unwrap();
            let of_token = |index: usize| {
                let logits = model
                    .next_logits(&model.backend.in_f64(), &prompt, &tokens[..index])
                    .unwrap();
                log_probability(&logits, tokens[index])
            };
            (0..tokens.len()).map(of_token).sum::<f64>()
        });
        let ours = complete(&files, &Options::default(), &[likelihood_request(PROMPT)]);
        assert_close(&expected, &ours[0].log_likelihoods, 2e-5, name);
    }
    Ok(())
}

/// The digest holds each machine that runs this to the same bits.
#[test]
fn likelihoods_have_the_same_bits_however_they_are_run_and_change_no_text() {
    let fixture = Fixture::new("llama");
    let files = fixture.files();
    let prompts = [PROMPT, "CCO", "CCO boils at ", "CCN boils at"];
    let texts = prompts.map(|prompt| request(prompt, 8));
    let alone = complete(&files, &Options::default(), &texts);
    let mixed = [prompts.map(likelihood_request), texts].concat();

    for instructions in Instructions::available() {
        for (batch_tokens, device) in [(1, None), (1024, None), (1024, Some(candle_device()))] {
            let options = Options {
                batch_tokens,
                instructions,
                device,
                ..Options::default()
            };
            let completions = complete(&files, &options, &mixed);
            assert_eq!(completions[prompts.len()..], alone);
            let numbers = completions.iter().flat_map(|one| &one.log_likelihoods);
            let bytes: Vec<_> = numbers.flat_map(|number| number.to_le_bytes()).collect();
            assert_eq!(hex::encode(&Sha256::digest(bytes)[..8]), "3d08e87e00493ed5");
        }
    }
}

#[test]
fn likelihoods_take_nothing_from_drafts_that_begin_as_they_do() {
    let fixture = Fixture::new("llama");
    let prompt = format!("{PROMPT} 78.37 and CCN at");
    let drafted = |index| request(&format!("{PROMPT}{index} {}", "CN".repeat(30)), 6);
    let mut requests = Vec::from_iter((0..20).map(drafted));
    requests.push(likelihood_request(&prompt));
    let complete_with = |draft| {
        let options = Options {
            draft,
            ..Options::default()
        };
        complete(&fixture.files(), &options, &requests)
    };
    for draft in DraftInstructions::available() {
        assert_eq!(complete_with(Some(draft)), complete_with(None));
    }
}

#[test]
fn complete_scores_continuations_and_an_endpoint_refuses_to() {
    let sandbox = Sandbox::new();
    let run = |line: &str| finish(&mut sandbox.command("complete --model tiny"), line);
    let line = r#"{"prompt": "CCO", "continuations": ["78", "79"]}"#;
    let output: serde_json::Value = serde_json::from_str(&run(line).exits(0).out).unwrap();
    assert_eq!(output["log_likelihoods"].as_array().unwrap().len(), 2);

    run(r#"{"prompt": "CCO", "continuations": [""]}"#)
        .exits(2)
        .says("line 1: a continuation must have 1 to 200 bytes");
    let server = off_by(0.0);
    server.serve(&sandbox, "");
    run(line).exits(2).says("only with `likelihoods: true`");
}

#[test]
fn a_local_model_gets_the_probe_unless_the_suite_turns_it_off() {
    let sandbox = Sandbox::new();
    let rows = (1..=30).map(|carbons| {
        let value = 100.0 + f64::from(carbons * 137) / 10.0;
        format!("{}O,{value:.1}\n", "C".repeat(carbons as usize))
    });
    sandbox.write(DATA, format!("smiles,value\n{}", rows.collect::<String>()));
    let snapshot = || {
        sandbox.run("run --accept").exits(0);
        sandbox.read(SNAPSHOT)
    };
    let questions = |snapshot: &str| snapshot.lines().nth(7).unwrap().to_string();

    let with_probe = snapshot();
    assert!(with_probe.contains("\n  likelihood_wins: 0."));
    assert!(with_probe.matches(", memory_score: ").count() >= 8);

    let server = off_by(1.0);
    sandbox.write(SUITE_FILE, format!("{SUITE}likelihoods: false\n"));
    assert!(!snapshot().contains("likelihood"));
    sandbox.write(SUITE_FILE, SUITE);
    server.serve(&sandbox, "");
    let served = snapshot();
    assert!(!served.contains("likelihood"));
    assert!(questions(&served).starts_with("questions: "));
    assert_eq!(questions(&served), questions(&with_probe));
}

fn decoys_of(truth: f64, answers: &TestAnswers, seed: Seed) -> Option<Decoys> {
    Decoys::of(truth, answers.data_digits, answers.property.scale, seed)
}

#[test]
fn a_decoy_is_written_as_its_true_value_is_but_for_the_last_digits() {
    for property in ["melting_point", "measured_log_p", "henrys_law_constant"] {
        let answers = Simulator::of(property).answers(1, 200, |asked| asked.guess());
        let mut with_decoys = 0;
        for query in &answers.queries {
            let truth = query.truth.number().unwrap();
            let Some(decoys) = decoys_of(truth, &answers, Seed(1)) else {
                continue;
            };
            with_decoys += 1;
            let shape = |value| format_number(value).replace(char::is_numeric, "0");
            for &decoy in decoys.near.iter().chain(&decoys.far) {
                assert_eq!(shape(decoy), shape(truth), "{decoy} for {truth}");
            }
            let scaled = |value| answers.property.scale.apply(value).unwrap();
            for decoy in decoys.near {
                let distance = (scaled(decoy) - scaled(truth)).abs();
                assert!(distance < 0.2 * answers.data_digits.spread);
            }
        }
        assert!(with_decoys >= 160, "{property}: {with_decoys}");
    }
}

/// A model whose likelihood is a bell curve around its answer, plus what `bonus` adds to a value.
fn count_accused(data: &Simulator, error: f64, bonus: fn(f64, f64, &mut Rng) -> f64) -> usize {
    let is_accused = |&seed: &u64| {
        let mut answers = data.answers(seed, 100, |asked| {
            Value::Number(asked.truth.number().unwrap() + error * normal(asked.rng))
        });
        for index in 0..answers.queries.len() {
            let query = &answers.queries[index];
            let truth = query.truth.number().unwrap();
            let answer = query.predicted().and_then(Value::number).unwrap();
            let seed = Seed(seed).with_text(&query.smiles);
            let log_likelihood = |value: f64| {
                let rng = &mut seed.with_number(value.to_bits()).rng();
                bonus(value, truth, rng) - ((value - answer) / error).powi(2) / 2.0
            };
            let decoy = |value| Decoy {
                value,
                log_likelihood: log_likelihood(value),
            };
            let likelihoods = decoys_of(truth, &answers, seed).map(|decoys| Likelihoods {
                of_truth: log_likelihood(truth),
                near_decoys: decoys.near.into_iter().map(decoy).collect(),
                far_decoys: Vec::new(),
            });
            answers.queries[index].likelihoods = likelihoods;
        }
        judged(&answers).verdict == Recites
    };
    let seeds: Vec<_> = (0..100).collect();
    seeds.into_par_iter().filter(is_accused).count()
}

#[test]
fn likelihoods_accuse_memory_and_neither_skill_nor_a_taste_for_some_values() {
    let data = Simulator::of("melting_point");
    for error in [1.0, 3.0, 10.0, 30.0] {
        let accused = count_accused(data, error, |_, _, _| 0.0);
        assert!(accused <= 1, "skill of {error}: {accused}");
    }
    let likes_fives = |value: f64, _, _: &mut Rng| 3.0 * f64::from(value % 5.0 == 0.0);
    assert!(count_accused(data, 30.0, likes_fives) <= 1);

    let with_a_heap = Simulator::with_edit("melting_point", |row| {
        row.value = Value::Number(row.value.number().unwrap().min(123.0));
    });
    let likes_the_heap = |value, _, _: &mut Rng| 5.0 * f64::from(value == 123.0);
    assert!(count_accused(&with_a_heap, 30.0, likes_the_heap) <= 1);

    let faint_memory = |value, truth, rng: &mut Rng| normal(rng) + 0.8 * f64::from(value == truth);
    assert!(count_accused(data, 30.0, faint_memory) >= 80);
}

#[test]
fn a_memory_score_multiplies_the_leads_over_the_near_and_the_far_candidates() {
    let decoy = |probability: f64| Decoy {
        value: 1.0,
        log_likelihood: probability.ln(),
    };
    let mut answers = Simulator::of("melting_point").answers(1, 1, |asked| asked.guess());
    // 0.4 is twice the mean of the near candidates, and 1.6 times that of the far ones.
    answers.queries[0].likelihoods = Some(Likelihoods {
        of_truth: 0.4f64.ln(),
        near_decoys: vec![decoy(0.15), decoy(0.05)],
        far_decoys: vec![decoy(0.1)],
    });
    let score = memory_score(&answers.queries[0]).unwrap();
    assert!((score - 3.2f64.ln()).abs() < 1e-12);
}
