//! The ways in which real checkpoints differ from tidy ones. transformers decides each.

use crate::support::models::{Fixture, next_logits, reference, request, tensors};
use molrecall::internals::engine::Tokenizer;
use serde_json::json;

fn logits(fixture: &Fixture) -> Vec<f32> {
    next_logits(&fixture.files(), &reference::<Vec<u32>>("tokens"))
}

fn prompt_text(fixture: &Fixture) -> String {
    let tokenizer = Tokenizer::load(&fixture.files(), None).unwrap();
    let tokens = tokenizer.encode_prompt(&request("x", 1)).unwrap();
    tokenizer.decode(&tokens).unwrap()
}

#[test]
fn a_tied_table_may_be_stored_as_the_head() {
    for (name, embedding) in [
        ("llama", "model.embed_tokens.weight"),
        ("gemma2", "model.embed_tokens.weight"),
        ("opt", "model.decoder.embed_tokens.weight"),
        ("gpt2", "transformer.wte.weight"),
    ] {
        let fixture = Fixture::new(name);
        let before = logits(&fixture);
        let path = fixture.0.path().join("model.safetensors");
        let mut all = tensors(&path);
        let table = all.remove(embedding).unwrap();
        all.insert("lm_head.weight".into(), table);
        candle_core::safetensors::save(&all, &path).unwrap();
        assert_eq!(logits(&fixture), before, "{name}");
    }
}

#[test]
fn rope_scaling_comes_before_rope_parameters_unless_it_is_empty() {
    let fixture = Fixture::new("llama3");
    let scaled = logits(&fixture);
    fixture.edit_json("config.json", |json| json["rope_scaling"] = json!({}));
    assert_eq!(logits(&fixture), scaled);
    fixture.edit_json("config.json", |json| {
        json["rope_scaling"] = json["rope_parameters"].take()
    });
    assert_eq!(logits(&fixture), scaled);
    fixture.edit_json("config.json", |json| {
        json["rope_parameters"] = json!({ "rope_type": "default" })
    });
    assert_eq!(logits(&fixture), scaled);
}

#[test]
fn a_chat_template_gets_a_fixed_date_and_may_mark_its_generation() {
    let fixture = Fixture::new("llama");
    let template = "{{ strftime_now('%d %b %Y') }} \n{%- generation %}\n{{ messages[0].content }}{% endgeneration -%} !";
    fixture.edit_json("tokenizer_config.json", |json| {
        json["chat_template"] = template.into()
    });
    assert_eq!(prompt_text(&fixture), "26 Jul 2024x!");
}

#[test]
fn a_chat_template_gets_none_for_its_tools_and_documents() {
    let fixture = Fixture::new("llama");
    let template = "{{ tools is none }} {{ documents is none }} {{ pad_token }}";
    fixture.edit_json("tokenizer_config.json", |json| {
        *json = json!({ "chat_template": template, "pad_token": "<pad>" })
    });
    assert_eq!(prompt_text(&fixture).to_lowercase(), "true true <pad>");
}

/// transformers 5 drops `add_bos_token` whenever there is a tokenizer.json.
#[test]
fn tokenizer_json_alone_decides_on_the_start_token() {
    let fixture = Fixture::new("llama");
    fixture.edit_json("tokenizer_config.json", |json| {
        *json = json!({ "bos_token": "<s>", "add_bos_token": true })
    });
    assert_eq!(prompt_text(&fixture), "x");
}
