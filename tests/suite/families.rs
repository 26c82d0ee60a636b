//! What the configs of other families add to Llama's.

use crate::support::models::{Fixture, next_logits, reference, request, try_complete};
use molrecall::internals::engine::{Config, Options, Trainer};
use serde_json::{Value as Json, json};

#[track_caller]
fn assert_same_logits(name: &str, edit_config: impl FnOnce(&mut Json)) {
    let tokens: Vec<u32> = reference("tokens");
    let fixture = Fixture::new(name);
    let before = next_logits(&fixture.files(), &tokens);
    fixture.edit_json("config.json", edit_config);
    assert_eq!(next_logits(&fixture.files(), &tokens), before, "{name}");
}

fn remove(json: &mut Json, key: &str) -> Json {
    json.as_object_mut().unwrap().remove(key).unwrap()
}

#[test]
fn the_configs_of_transformers_4_give_the_same_logits() {
    for name in ["gemma2", "phi3", "olmo2"] {
        assert_same_logits(name, |json| {
            json["rope_theta"] = remove(json, "rope_parameters")["rope_theta"].take();
            json["layer_types"].take();
        });
    }
    assert_same_logits("gpt-neox-serial", |json| {
        let rope = remove(json, "rope_parameters");
        json["rotary_pct"] = rope["partial_rotary_factor"].clone();
        json["rotary_emb_base"] = rope["rope_theta"].clone();
    });
    assert_same_logits("gemma3", |json| {
        let mut rope = remove(json, "rope_parameters");
        json["rope_theta"] = rope["full_attention"]["rope_theta"].take();
        json["rope_local_base_freq"] = rope["sliding_attention"]["rope_theta"].take();
        remove(json, "layer_types");
        json["sliding_window_pattern"] = json!(3);
    });
    assert_same_logits("phi3-longrope", |json| {
        let rope = remove(json, "rope_parameters");
        json["rope_theta"] = rope["rope_theta"].clone();
        json["partial_rotary_factor"] = json!(0.7);
        json["rope_scaling"] = json!({ "type": "su", "short_factor": rope["short_factor"] });
    });
}

#[test]
fn a_text_config_may_leave_out_its_defaults() {
    assert_same_logits("gemma3-images", |json| {
        let text = &mut json["text_config"];
        for key in ["rope_parameters", "hidden_activation", "rms_norm_eps"] {
            remove(text, key);
        }
        text["rope_scaling"] = json!({ "rope_type": "linear", "factor": 8.0 });
    });

    let fixture = Fixture::new("gemma3-images");
    let few_keys = json!({ "hidden_size": 2560, "num_hidden_layers": 34, "sliding_window": 1024 });
    fixture.edit_json("config.json", |json| json["text_config"] = few_keys);
    let config = Config::read(&fixture.files()).unwrap();
    let attention = config.attention;
    assert_eq!(config.vocab_size, 262_208);
    assert_eq!((attention.q_size(), attention.kv_size()), (2048, 1024));
    let full_layers = (0..34).filter(|&layer| attention.window(layer).is_none());
    assert!(full_layers.eq([5, 11, 17, 23, 29]));
}

#[test]
fn long_rope_runs_only_within_its_original_context() {
    let fixture = Fixture::new("phi3-longrope");
    let requests = [60, 61].map(|length| request(&"x".repeat(length), 4));
    let outcomes = try_complete(&fixture.files(), &Options::default(), &requests);
    assert!(outcomes[0].is_ok());
    let error = outcomes[1].as_ref().unwrap_err().to_string();
    assert!(error.contains("do not fit the context of 64"), "{error}");
}

#[test]
fn mistral_has_a_window_unless_its_config_says_null() {
    let fixture = Fixture::new("mistral");
    let context = || Config::read(&fixture.files()).unwrap().context_length;
    fixture.edit_json("config.json", |json| {
        json["max_position_embeddings"] = json!(32_768);
        remove(json, "sliding_window");
    });
    assert_eq!(context(), 4096);
    fixture.edit_json("config.json", |json| json["sliding_window"] = Json::Null);
    assert_eq!(context(), 32_768);
}

#[test]
fn the_first_llama_has_a_context_of_2048_without_saying_so() {
    let fixture = Fixture::new("llama");
    fixture.edit_json("config.json", |json| {
        _ = remove(json, "max_position_embeddings")
    });
    assert_eq!(Config::read(&fixture.files()).unwrap().context_length, 2048);
}

#[test]
fn a_config_that_cannot_run_is_refused_with_its_cause() {
    let yarn = json!({ "type": "yarn" });
    let too_few_factors = json!({ "type": "longrope", "short_factor": [1.0] });
    let over_one = json!({ "partial_rotary_factor": 2 });
    for (name, key, value, cause) in [
        (
            "gpt2",
            "scale_attn_by_inverse_layer_idx",
            json!(true),
            "another scale",
        ),
        ("olmo2", "rope_scaling", yarn.clone(), "yarn"),
        ("gemma3", "rope_scaling", yarn, "yarn"),
        (
            "gemma3",
            "use_bidirectional_attention",
            json!(true),
            "bidirectional",
        ),
        (
            "gemma3",
            "layer_types",
            json!(["full_attention"]),
            "has 1 entries",
        ),
        ("gemma3", "sliding_window", json!(0), "sliding_window is 0"),
        (
            "gemma2",
            "final_logit_softcapping",
            json!(0),
            "must be above 0",
        ),
        (
            "phi3",
            "rope_scaling",
            too_few_factors,
            "short_factor is too short",
        ),
        ("phi3", "rope_parameters", over_one, "must be at most 1"),
    ] {
        let fixture = Fixture::new(name);
        fixture.edit_json("config.json", |json| json[key] = value);
        let error = format!("{:#}", Config::read(&fixture.files()).unwrap_err());
        assert!(error.contains("config.json: "), "{error}");
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn weights_that_change_form_as_they_load_are_not_tuned() {
    for name in ["gemma2", "gemma3", "phi3", "gpt2", "gpt-neox", "mamba"] {
        let error = Trainer::load(&Fixture::new(name).files()).err().unwrap();
        assert!(error.to_string().contains("can be tuned"), "{error}");
    }
}
