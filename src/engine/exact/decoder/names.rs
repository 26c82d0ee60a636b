//! Where each family keeps its weights in a checkpoint.

use super::Family;

/// The first four lie under `root`, and the rest under a layer.
pub struct Names {
    pub root: &'static str,
    pub embed_tokens: &'static str,
    pub embed_positions: Option<&'static str>,
    pub layers: &'static str,
    pub final_norm: &'static str,
    pub attention_norms: NormNames,
    pub qkv_proj: QkvNames,
    pub o_proj: &'static str,
    pub mlp_norms: NormNames,
    pub up_proj: UpNames,
    pub down_proj: &'static str,
}

/// The norm before a block, and the one after it.
pub type NormNames = [Option<&'static str>; 2];

pub enum QkvNames {
    Apart([&'static str; 3]),
    /// One matrix, with all the queries first.
    Joined(&'static str),
    /// One matrix, with each head's query, key and value together.
    JoinedByHead(&'static str),
}

pub enum UpNames {
    Plain(&'static str),
    Gated {
        gate: &'static str,
        up: &'static str,
    },
    /// One matrix, with the gate first.
    Joined(&'static str),
}

const LLAMA: Names = Names {
    root: "model",
    embed_tokens: "embed_tokens",
    embed_positions: None,
    layers: "layers",
    final_norm: "norm",
    attention_norms: [Some("input_layernorm"), None],
    qkv_proj: QkvNames::Apart(["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"]),
    o_proj: "self_attn.o_proj",
    mlp_norms: [Some("post_attention_layernorm"), None],
    up_proj: UpNames::Gated {
        gate: "mlp.gate_proj",
        up: "mlp.up_proj",
    },
    down_proj: "mlp.down_proj",
};

const OPT: Names = Names {
    root: "model.decoder",
    embed_positions: Some("embed_positions"),
    final_norm: "final_layer_norm",
    attention_norms: [Some("self_attn_layer_norm"), None],
    o_proj: "self_attn.out_proj",
    mlp_norms: [Some("final_layer_norm"), None],
    up_proj: UpNames::Plain("fc1"),
    down_proj: "fc2",
    ..LLAMA
};

const GPT_2: Names = Names {
    root: "transformer",
    embed_tokens: "wte",
    embed_positions: Some("wpe"),
    layers: "h",
    final_norm: "ln_f",
    attention_norms: [Some("ln_1"), None],
    qkv_proj: QkvNames::Joined("attn.c_attn"),
    o_proj: "attn.c_proj",
    mlp_norms: [Some("ln_2"), None],
    up_proj: UpNames::Plain("mlp.c_fc"),
    down_proj: "mlp.c_proj",
};

const GPT_NEOX: Names = Names {
    root: "gpt_neox",
    embed_tokens: "embed_in",
    final_norm: "final_layer_norm",
    qkv_proj: QkvNames::JoinedByHead("attention.query_key_value"),
    o_proj: "attention.dense",
    up_proj: UpNames::Plain("mlp.dense_h_to_4h"),
    down_proj: "mlp.dense_4h_to_h",
    ..LLAMA
};

const GEMMA: Names = Names {
    attention_norms: [Some("input_layernorm"), Some("post_attention_layernorm")],
    mlp_norms: [
        Some("pre_feedforward_layernorm"),
        Some("post_feedforward_layernorm"),
    ],
    ..LLAMA
};

const PHI_3: Names = Names {
    qkv_proj: QkvNames::Joined("self_attn.qkv_proj"),
    up_proj: UpNames::Joined("mlp.gate_up_proj"),
    ..LLAMA
};

const OLMO: Names = Names {
    attention_norms: [None, Some("post_attention_layernorm")],
    mlp_norms: [None, Some("post_feedforward_layernorm")],
    ..LLAMA
};

impl Names {
    pub fn of(family: Family) -> &'static Self {
        match family {
            Family::Llama | Family::Mistral | Family::Qwen2 | Family::Qwen3 => &LLAMA,
            Family::Opt => &OPT,
            Family::Gpt2 => &GPT_2,
            Family::GptNeox => &GPT_NEOX,
            Family::Gemma2 | Family::Gemma3 => &GEMMA,
            Family::Phi3 => &PHI_3,
            Family::Olmo2 => &OLMO,
        }
    }
}
