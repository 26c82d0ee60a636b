//! The decoder against transformers, and the rules that keep it exact.

use crate::support::models::{
    Fixture, all_logits, assert_close, candle_device, complete, reference, request, try_complete,
};
use molrecall::internals::engine::{
    Backend, CandleBackend, CpuBackend, Engine, Instructions, Options, Segment, Tokenizer, Trainer,
};
use molrecall::internals::{Finish, Request};
use serde_json::json;
use sha2::{Digest, Sha256};
use std::collections::HashSet;
use std::io::Write;

const CHECKPOINTS: [&str; 9] = [
    "opt",
    "opt-no-bias",
    "opt-sharded",
    "opt-pickle",
    "opt-pickle-sharded-unprefixed",
    "llama",
    "llama3",
    "mistral",
    "qwen2",
];
/// Gemma's window is 9 tokens, so the reference tokens reach well past it.
const MORE_CHECKPOINTS: [&str; 8] = [
    "qwen3",
    "gemma2",
    "gemma3",
    "gemma3-uneven",
    "gemma3-images",
    "phi3",
    "phi3-longrope",
    "olmo2",
];

const GPT_CHECKPOINTS: [&str; 4] = ["gpt2", "gpt2-unprefixed", "gpt-neox", "gpt-neox-serial"];

fn cpu() -> CpuBackend {
    CpuBackend::new(Instructions::widest())
}

fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
        .install(work)
}

#[test]
fn logits_agree_with_transformers_in_every_layout() {
    let tokens: Vec<u32> = reference("tokens");
    for name in [&CHECKPOINTS[..], &MORE_CHECKPOINTS, &GPT_CHECKPOINTS].concat() {
        let fixture = Fixture::new(name);
        let expected = fixture.expected("logits");
        assert_close(
            &all_logits(&fixture.decoder(cpu()), &tokens),
            &expected,
            1e-4,
            name,
        );
        assert_close(
            &all_logits(
                &fixture.decoder(CandleBackend::new(&candle_device())),
                &tokens,
            ),
            &expected,
            1e-4,
            name,
        );
        let decoder = fixture.decoder(cpu());
        let in_f64 = decoder
            .next_logits(&decoder.backend.in_f64(), &tokens)
            .unwrap();
        assert_close(
            &in_f64,
            &expected[expected.len() - in_f64.len()..],
            2e-5,
            name,
        );
    }
}

#[test]
fn a_stored_head_is_used_though_the_config_ties_it() {
    let fixture = Fixture::new("qwen2");
    let tokens = reference::<Vec<u32>>("tokens");
    fixture.edit_json("config.json", |json| {
        json["tie_word_embeddings"] = true.into()
    });
    assert_close(
        &all_logits(&fixture.decoder(cpu()), &tokens),
        &fixture.expected("logits"),
        1e-4,
        "logits",
    );
}

/// The digest is of every bit of every logit, so it holds each machine that runs it to the same.
#[test]
fn logits_have_the_same_bits_with_any_instructions_and_threads() {
    let tokens: Vec<u32> = reference("tokens");
    for set in Instructions::available() {
        for threads in [1, 2, 5] {
            let logits =
                |name| all_logits(&Fixture::new(name).decoder(CpuBackend::new(set)), &tokens);
            let digest_of = |names: &[&'static str]| {
                let all = with_threads(threads, || {
                    names.iter().copied().flat_map(logits).collect::<Vec<_>>()
                });
                let bytes = all.iter().flat_map(|logit| logit.to_le_bytes());
                hex::encode(&Sha256::digest(Vec::from_iter(bytes))[..8])
            };
            assert_eq!(
                [&CHECKPOINTS[..], &MORE_CHECKPOINTS, &GPT_CHECKPOINTS].map(digest_of),
                ["abfb4ce3593ece0c", "dc99e2a286e22931", "c73b7242eacda8e2"],
                "{set:?}, {threads} threads"
            );
        }
    }
}

#[test]
fn a_shared_prefix_and_single_steps_give_the_bits_of_one_pass() {
    let tokens: Vec<u32> = reference("tokens");
    for name in ["opt", "mistral", "gemma2"] {
        let decoder = Fixture::new(name).decoder(cpu());
        let one_pass = all_logits(&decoder, &tokens);
        let logits_at: Vec<_> = one_pass.chunks(decoder.config.vocab_size).collect();
        for shared in [1, 15, 16, 17] {
            let mut lender_cache = decoder.backend.new_kv_cache(&decoder.config.attention, 40);
            let mut kv_cache = decoder.backend.new_kv_cache(&decoder.config.attention, 21);
            let lender_tokens = [&tokens[..shared], &[9; 12]].concat();
            let lender = Segment::whole(&lender_tokens, 0, &mut lender_cache);
            let borrower = Segment {
                start: shared,
                prefix_source: Some(0),
                ..Segment::whole(&tokens[shared..19], 1, &mut kv_cache)
            };
            assert_eq!(
                &*decoder.forward(&mut [lender, borrower]).unwrap(),
                logits_at[18]
            );

            for (start, &token) in tokens.iter().enumerate().skip(19) {
                let next = Segment {
                    start,
                    ..Segment::whole(&[token], 1, &mut kv_cache)
                };
                assert_eq!(&*decoder.forward(&mut [next]).unwrap(), logits_at[start]);
            }
        }
    }
}

#[test]
fn a_completion_does_not_depend_on_batch_order_threads_or_device() {
    let varied_request = |index: usize| {
        let start = ["Name", "Name it", "Weight of"][index % 3];
        request(
            &format!("{start} {}", "CN".repeat(index / 4)),
            1 + index % 9,
        )
    };
    let requests: Vec<_> = (0..60).map(varied_request).collect();
    let defaults = Options::default();
    for name in ["opt", "llama", "t5-gated", "gemma3", "phi3", "gpt-neox"] {
        let fixture = Fixture::new(name);
        let files = fixture.files();
        let alone: Vec<_> = requests
            .chunks(1)
            .flat_map(|single| complete(&files, &defaults, single))
            .collect();
        let distinct: HashSet<_> = alone.iter().map(|completion| &completion.text).collect();
        assert!(distinct.len() > 10);

        for (threads, batch_tokens, device) in [
            (1, 1, None),
            (2, 40, None),
            (3, 1024, None),
            (2, 40, Some(candle_device())),
        ] {
            let options = Options {
                batch_tokens,
                device,
                ..Options::default()
            };
            assert_eq!(
                with_threads(threads, || complete(&files, &options, &requests)),
                alone
            );
        }
        let reversed: Vec<_> = requests.iter().rev().cloned().collect();
        assert!(
            complete(&files, &defaults, &reversed)
                .iter()
                .rev()
                .eq(&alone)
        );
    }
}

#[test]
fn a_prompt_that_does_not_fit_is_an_error_and_spares_the_others() {
    let fixture = Fixture::new("opt");
    let truncation =
        json!({ "direction": "Right", "max_length": 8, "strategy": "LongestFirst", "stride": 0 });
    fixture.edit_json("tokenizer.json", |json| json["truncation"] = truncation);
    let requests = [60, 61, 0].map(|length| request(&"x".repeat(length), 4));
    let outcomes = try_complete(&fixture.files(), &Options::default(), &requests);
    let error = |index: usize| outcomes[index].as_ref().unwrap_err().to_string();
    assert!(outcomes[0].is_ok());
    assert_eq!(
        error(1),
        "a prompt of 61 tokens and 4 new tokens do not fit the context of 64. Use fewer examples, or a lower `max_new_tokens`"
    );
    assert_eq!(error(2), "the prompt is empty");
}

#[test]
fn constrained_answers_match_their_pattern() {
    let fixture = Fixture::new("llama");
    let complete = |requests: &[Request]| complete(&fixture.files(), &Options::default(), requests);
    let constrained = |prompt: &str, max_new_tokens, pattern: &str| Request {
        pattern: Some(pattern.into()),
        ..request(prompt, max_new_tokens)
    };
    for pattern in [
        r" ?-?[0-9]{1,3}(\.[0-9]{1,2})?",
        "(?i:solid|liquid|gas)",
        "[0-9] to [0-9]",
    ] {
        let whole_match = regex::Regex::new(&format!("^(?:{pattern})$")).unwrap();
        let requests: Vec<_> = (0..30)
            .map(|index| constrained(&format!("{index} is"), 12, pattern))
            .collect();
        for completion in complete(&requests) {
            assert!(whole_match.is_match(&completion.text), "{completion:?}");
            assert_eq!(completion.finish, Finish::Stop);
        }
    }
    let too_few_tokens = constrained("It is", 3, "[0-9]{5}");
    assert_eq!(complete(&[too_few_tokens])[0].finish, Finish::Length);
}

#[test]
fn smiles_are_split_only_for_a_tokenizer_that_has_the_marker() {
    let fixture = Fixture::new("opt");
    let encode = |text| {
        Tokenizer::load(&fixture.files(), None)
            .unwrap()
            .encode_prompt(&request(text, 1))
            .unwrap()
    };
    let [carbon, pair, oxygen] = ["C", "CC", "O"].map(|text| encode(text)[0]);
    let text = "CC[START_I_SMILES]CCO[END_I_SMILES][START_SMILES]CC[END_SMILES]";
    assert_eq!(
        encode(text),
        [pair, 5, carbon, carbon, oxygen, 6, 3, carbon, carbon, 4]
    );
    fixture.edit_json("tokenizer.json", |json| {
        drop(
            json["pre_tokenizer"]["pretokenizers"]
                .as_array_mut()
                .unwrap()
                .remove(0),
        )
    });
    assert_eq!(encode(text), [pair, 5, pair, oxygen, 6, 3, pair, 4]);
}

#[test]
fn the_start_token_is_added_once() {
    let fixture = Fixture::new("llama");
    let start = json!({ "SpecialToken": { "id": "<s>", "type_id": 0 } });
    let text = |name| json!({ "Sequence": { "id": name, "type_id": 0 } });
    let specials = json!({ "<s>": { "id": "<s>", "ids": [0], "tokens": ["<s>"] } });
    let processor = json!({
        "type": "TemplateProcessing",
        "single": [start, text("A")],
        "pair": [start, text("A"), text("B")],
        "special_tokens": specials,
    });
    fixture.edit_json("tokenizer.json", |json| json["post_processor"] = processor);
    let encode = |text, chat| {
        Tokenizer::load(&fixture.files(), chat)
            .unwrap()
            .encode_prompt(&request(text, 1))
            .unwrap()
    };
    let plain = encode("x", None);
    assert_eq!((plain.len(), plain[0]), (2, 0));
    assert_eq!(encode("<s>x", None), plain);
    let chat = json!({
        "bos_token": "<s>",
        "chat_template": "{{ bos_token }}{{ messages[0].content.strip() }}</s>",
    });
    fixture.edit_json("tokenizer_config.json", |json| *json = chat);
    assert_eq!(encode(" x ", None), [0, plain[1], 2]);
    assert_eq!(encode("x", Some(false)), plain);
}

/// The checkpoint is a sparse file, which takes no room on the disk.
#[cfg(unix)]
#[test]
fn a_model_larger_than_memory_is_refused_with_both_figures() -> anyhow::Result<()> {
    const TEBIBYTES_8: u64 = 8 << 40;
    let tensor =
        json!({ "dtype": "F32", "shape": [TEBIBYTES_8 / 4], "data_offsets": [0, TEBIBYTES_8] });
    let header = json!({ "huge": tensor }).to_string();
    let huge = |name| -> anyhow::Result<_> {
        let fixture = Fixture::new(name);
        let mut file = std::fs::File::create(fixture.0.path().join("model.safetensors"))?;
        file.write_all(&(header.len() as u64).to_le_bytes())?;
        file.write_all(header.as_bytes())?;
        file.set_len(8 + header.len() as u64 + TEBIBYTES_8)?;
        Ok(fixture)
    };
    let assert_needs = |error: Option<anyhow::Error>, gibibytes: &str| {
        let message = error.unwrap().root_cause().to_string();
        let expected = format!("this needs {gibibytes} GiB of memory, and the machine has ");
        assert!(message.starts_with(&expected), "{message}");
    };
    // The weights and a fifth more, twice; the weights alone; and eight times the weights.
    let options = Options::default();
    assert_needs(
        Engine::load(&huge("llama")?.files(), &options).err(),
        "9830.4",
    );
    assert_needs(Engine::load(&huge("t5")?.files(), &options).err(), "9830.4");
    assert_needs(
        Engine::load(&huge("phi")?.files(), &options).err(),
        "8192.0",
    );
    assert_needs(Trainer::load(&huge("llama")?.files()).err(), "65536.0");
    Ok(())
}
