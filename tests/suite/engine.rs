//! The decoder against transformers and candle-transformers, and the rules that keep it exact.

use crate::support::models::{Fixture, assert_close, floats, reference, request, tensors};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::{llama, mistral, qwen2};
use molrecall::engine::cpu::{Cpu, Instructions};
use molrecall::engine::decoder::{Backend, Segment, SharedPrefix};
use molrecall::engine::tensors::Tensors;
use molrecall::engine::tokenizer::Tokenizer;
use molrecall::engine::{self as local, Options};
use molrecall::model::Request;
use serde_json::json;
use sha2::{Digest, Sha256};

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

fn cpu() -> Cpu {
    Cpu::new(Instructions::widest())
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
    for name in CHECKPOINTS {
        let fixture = Fixture::new(name);
        let expected = fixture.expected("logits");
        assert_close(
            &fixture.decoder(cpu()).logits(&tokens).unwrap(),
            &expected,
            1e-4,
            name,
        );
        assert_close(
            &fixture
                .decoder(Tensors::new(&Device::Cpu))
                .logits(&tokens)
                .unwrap(),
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
    let (fixture, tokens) = (Fixture::new("qwen2"), reference::<Vec<u32>>("tokens"));
    fixture.edit_json("config.json", |json| {
        json["tie_word_embeddings"] = true.into()
    });
    assert_close(
        &fixture.decoder(cpu()).logits(&tokens).unwrap(),
        &fixture.expected("logits"),
        1e-4,
        "logits",
    );
}

#[test]
fn logits_agree_with_candle_transformers() -> anyhow::Result<()> {
    let tokens: Vec<u32> = reference("tokens");
    let input = Tensor::new(&tokens[..], &Device::Cpu)?.unsqueeze(0)?;
    for name in ["llama", "mistral", "qwen2"] {
        let fixture = Fixture::new(name);
        let weights = VarBuilder::from_tensors(
            tensors(&fixture.0.path().join("model.safetensors")),
            DType::F32,
            &Device::Cpu,
        );
        let mut config = fixture.files().json("config.json")?;
        config["rope_theta"] = config["rope_parameters"]["rope_theta"].clone();
        config["sliding_window"] = json!(32);
        let theirs = match name {
            "llama" => {
                let config =
                    serde_json::from_value::<llama::LlamaConfig>(config)?.into_config(false);
                let mut cache = llama::Cache::new(false, DType::F32, &config, &Device::Cpu)?;
                llama::Llama::load(weights, &config)?.forward(&input, 0, &mut cache)?
            }
            "mistral" => mistral::Model::new(&serde_json::from_value(config)?, weights)?
                .forward(&input, 0)?,
            _ => qwen2::ModelForCausalLM::new(&serde_json::from_value(config)?, weights)?
                .forward(&input, 0)?,
        };
        let ours = fixture.decoder(cpu()).logits(&tokens)?;
        assert_close(
            &ours[ours.len() - theirs.elem_count()..],
            &floats(&theirs),
            1e-4,
            name,
        );
    }
    Ok(())
}

/// The digest is of every bit of every logit, so it holds each machine that runs it to the same.
#[test]
fn logits_have_the_same_bits_with_any_instructions_and_threads() {
    let tokens: Vec<u32> = reference("tokens");
    for set in Instructions::available() {
        for threads in [1, 2, 5] {
            let logits = |name| {
                Fixture::new(name)
                    .decoder(Cpu::new(set))
                    .logits(&tokens)
                    .unwrap()
            };
            let all = with_threads(threads, || CHECKPOINTS.map(logits).concat());
            let digest = Sha256::digest(Vec::from_iter(
                all.iter().flat_map(|logit| logit.to_le_bytes()),
            ));
            assert_eq!(
                hex::encode(&digest[..8]),
                "abfb4ce3593ece0c",
                "{set:?}, {threads} threads"
            );
        }
    }
}

#[test]
fn a_shared_prefix_and_single_steps_give_the_bits_of_one_pass() {
    let tokens: Vec<u32> = reference("tokens");
    for name in ["opt", "mistral"] {
        let decoder = Fixture::new(name).decoder(cpu());
        let whole = decoder.logits(&tokens).unwrap();
        let at = |position: usize| &whole[position * 270..][..270];
        for shared in [1, 15, 16, 17] {
            let [mut lender, mut past] =
                [40, 21].map(|capacity| decoder.backend.past(&decoder.config, capacity));
            let other = [&tokens[..shared], &[9; 12]].concat();
            let from = Some(SharedPrefix { segment: 0 });
            let mut first = [
                Segment {
                    tokens: other,
                    start: 0,
                    outputs: 0,
                    past: &mut lender,
                    shared: None,
                },
                Segment {
                    tokens: tokens[shared..19].to_vec(),
                    start: shared,
                    outputs: 1,
                    past: &mut past,
                    shared: from,
                },
            ];
            assert_eq!(&*decoder.forward(&mut first).unwrap(), at(18));
            for (start, &token) in tokens.iter().enumerate().skip(19) {
                let next = Segment {
                    tokens: vec![token],
                    start,
                    outputs: 1,
                    past: &mut past,
                    shared: None,
                };
                assert_eq!(&*decoder.forward(&mut [next]).unwrap(), at(start));
            }
        }
    }
}

#[test]
fn a_completion_does_not_depend_on_batch_order_threads_or_device() {
    let prompts = (0..60).map(|at| {
        format!(
            "{} {}",
            ["Name", "Name it", "Weight of"][at % 3],
            "CN".repeat(at / 4)
        )
    });
    let requests: Vec<_> = prompts
        .enumerate()
        .map(|(at, prompt)| request(&prompt, 1 + at % 9))
        .collect();
    for name in ["opt", "llama"] {
        let fixture = Fixture::new(name);
        let complete = |requests: &[Request], options: Options| {
            local::load(&fixture.files(), None, &options)
                .unwrap()
                .complete_all(requests)
                .unwrap()
        };
        let alone: Vec<_> = requests
            .chunks(1)
            .flat_map(|one| complete(one, Options::default()))
            .collect();
        assert!(
            alone
                .iter()
                .map(|one| &one.text)
                .collect::<std::collections::HashSet<_>>()
                .len()
                > 10
        );
        for (threads, batch_tokens, device) in [
            (1, 1, None),
            (2, 40, None),
            (3, 1024, None),
            (2, 40, Some(Device::Cpu)),
        ] {
            let options = Options {
                batch_tokens,
                device,
                ..Default::default()
            };
            assert_eq!(
                with_threads(threads, || complete(&requests, options)),
                alone
            );
        }
        let reversed = Vec::from_iter(requests.iter().rev().cloned());
        assert!(
            complete(&reversed, Options::default())
                .iter()
                .rev()
                .eq(&alone)
        );
    }
}

#[test]
fn a_prompt_that_does_not_fit_is_an_error_and_spares_the_others() {
    let fixture = Fixture::new("opt");
    let cut =
        json!({ "direction": "Right", "max_length": 8, "strategy": "LongestFirst", "stride": 0 });
    fixture.edit_json("tokenizer.json", |json| json["truncation"] = cut);
    let model = local::load(&fixture.files(), None, &Options::default()).unwrap();
    let mut errors = Vec::new();
    let requests = [
        request(&"x".repeat(60), 4),
        request(&"x".repeat(61), 4),
        request("", 4),
    ];
    let mut sink = |index, outcome: anyhow::Result<_>| {
        errors.extend(outcome.err().map(|error| (index, error.to_string())));
        Ok(())
    };
    model.complete(&requests, &mut sink).unwrap();
    let too_long = "a prompt of 61 tokens and 4 new tokens do not fit the context of 64";
    assert_eq!(
        errors,
        [(1, too_long.into()), (2, "the prompt is empty".into())]
    );
}

#[test]
fn constrained_answers_match_their_pattern() {
    let model = local::load(&Fixture::new("llama").files(), None, &Options::default()).unwrap();
    for pattern in [
        r" ?-?[0-9]{1,3}(\.[0-9]{1,2})?",
        "(?i:solid|liquid|gas)",
        "[0-9] to [0-9]",
    ] {
        let constrained = |at| Request {
            pattern: Some(pattern.into()),
            ..request(&format!("{at} is"), 12)
        };
        for completion in model
            .complete_all(&Vec::from_iter((0..30).map(constrained)))
            .unwrap()
        {
            assert!(
                regex::Regex::new(&format!("^(?:{pattern})$"))
                    .unwrap()
                    .is_match(&completion.text),
                "{completion:?}"
            );
            assert!(!completion.cut);
        }
    }
    let short = Request {
        pattern: Some("[0-9]{5}".into()),
        ..request("It is", 3)
    };
    assert!(model.complete_all(&[short]).unwrap()[0].cut);
}

#[test]
fn smiles_are_split_only_for_a_tokenizer_that_has_the_marker() {
    let fixture = Fixture::new("opt");
    let encode = |text| {
        Tokenizer::load(&fixture.files(), None)
            .unwrap()
            .encode_prompt(text)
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
    let template = json!([{ "SpecialToken": { "id": "<s>", "type_id": 0 } }, { "Sequence": { "id": "A", "type_id": 0 } }]);
    let specials = json!({ "<s>": { "id": "<s>", "ids": [0], "tokens": ["<s>"] } });
    let processor = json!({ "type": "TemplateProcessing", "single": template, "pair": template, "special_tokens": specials });
    fixture.edit_json("tokenizer.json", |json| json["post_processor"] = processor);
    let encode = |text, chat| {
        Tokenizer::load(&fixture.files(), chat)
            .unwrap()
            .encode_prompt(text)
            .unwrap()
    };
    let plain = encode("x", None);
    assert_eq!((plain.len(), plain[0]), (2, 0));
    assert_eq!(encode("<s>x", None), plain);
    let chat = json!({ "bos_token": "<s>", "chat_template": "{{ bos_token }}{{ messages[0].content.strip() }}</s>" });
    fixture.edit_json("tokenizer_config.json", |json| *json = chat);
    assert_eq!(encode(" x ", None), [0, plain[1], 2]);
    assert_eq!(encode("x", Some(false)), plain);
}

#[test]
fn a_model_larger_than_memory_is_refused_with_both_figures() {
    let error = local::ensure_fits(1 << 50).unwrap_err().to_string();
    assert!(
        error.starts_with("this needs 1048576.0 GiB of memory, and the machine has "),
        "{error}"
    );
}
