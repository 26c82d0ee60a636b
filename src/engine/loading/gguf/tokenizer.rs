//! The tokenizer of a GGUF file, in the form of the usual files.

use super::{Gguf, number_of, text_of};
use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value as Json, json};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// llama.cpp ends a text at these too, whatever the file names as its end token.
const END_TOKENS: [&str; 7] = [
    "<|eot_id|>",
    "<|eom_id|>",
    "<|end_of_text|>",
    "<|im_end|>",
    "<|endoftext|>",
    "<|end|>",
    "<end_of_turn>",
];
/// How Llama 3 cuts a text into words.
const LLAMA_3_WORDS: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

/// Qwen 2 cuts as Llama 3 does, but takes each digit alone.
const QWEN_2_WORDS: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
/// llama.cpp's kinds of token that are never cut: unknown, control, user-defined and unused.
const SPECIAL_KINDS: RangeInclusive<i32> = 2..=5;

impl Gguf {
    fn texts(&self, list: &str) -> Result<Vec<&str>> {
        let listed = self.content.metadata.get(&format!("tokenizer.ggml.{list}"));
        let listed = listed.context("it has no tokenizer")?.to_vec()?;
        listed
            .iter()
            .map(|text| Ok(text.to_string()?.as_str()))
            .collect()
    }

    fn tokens(&self) -> Result<Vec<&str>> {
        self.texts("tokens")
    }

    fn special_tokens(&self, tokens: &[&str]) -> Result<Json> {
        let roles = ["bos", "eos", "pad", "sep", "unk"].map(|role| self.token_id(role));
        let mut ids: BTreeSet<_> = roles.into_iter().flatten().collect();
        if let Some(kinds) = self.content.metadata.get("tokenizer.ggml.token_type") {
            for (id, kind) in kinds.to_vec()?.iter().enumerate() {
                if SPECIAL_KINDS.contains(&kind.to_i32()?) {
                    ids.insert(id);
                }
            }
        }
        let entry = |id: usize| {
            Some(json!({
                "id": id,
                "content": tokens.get(id)?,
                "single_word": false,
                "lstrip": false,
                "rstrip": false,
                "normalized": false,
                "special": true,
            }))
        };
        Ok(ids.into_iter().filter_map(entry).collect())
    }

    fn token_id(&self, role: &str) -> Option<usize> {
        number_of(&self.content, &format!("tokenizer.ggml.{role}_token_id"))
    }

    pub(super) fn end_tokens(&self) -> Result<Vec<usize>> {
        let tokens = self.tokens()?;
        let by_text = (0..tokens.len()).filter(|&id| END_TOKENS.contains(&tokens[id]));
        let named = ["eos", "eot", "eom"]
            .into_iter()
            .filter_map(|role| self.token_id(role));
        Ok(named.chain(by_text).collect())
    }

    pub fn tokenizer_config(&self) -> Result<Json> {
        let tokens = self.tokens()?;
        let token = |role| tokens.get(self.token_id(role)?);
        Ok(json!({
            "bos_token": token("bos"),
            "eos_token": token("eos"),
            "chat_template": text_of(&self.content, "tokenizer.chat_template"),
        }))
    }

    /// None for a kind that cannot be rebuilt. The file only names its way of cutting a text into
    /// words.
    pub fn tokenizer(&self) -> Result<Option<String>> {
        let bytes = |use_regex| {
            json!({
                "type": "ByteLevel",
                "add_prefix_space": false,
                "trim_offsets": false,
                "use_regex": use_regex,
            })
        };
        let digits = json!({ "type": "Digits", "individual_digits": true });
        let words = |pattern| {
            json!({
                "type": "Split",
                "pattern": { "Regex": pattern },
                "behavior": "Isolated",
                "invert": false,
            })
        };
        let kind = text_of(&self.content, "tokenizer.ggml.model");
        let word_rule =
            text_of(&self.content, "tokenizer.ggml.pre").filter(|_| kind == Some("gpt2"));
        let is_llama_3 = matches!(word_rule, Some("llama-bpe" | "llama3"));
        let steps = match word_rule {
            Some("qwen2") => json!([words(QWEN_2_WORDS), bytes(false)]),
            Some("gpt-2") => json!([bytes(true)]),
            Some("smollm") => json!([digits, bytes(true)]),
            _ if is_llama_3 => json!([words(LLAMA_3_WORDS), bytes(false)]),
            _ => return Ok(None),
        };

        let adds_start = self.content.metadata.get("tokenizer.ggml.add_bos_token");
        let adds_start = adds_start.map_or(Ok(is_llama_3), |value| value.to_bool())?;
        let tokens = self.tokens()?;
        let json = json!({
            "version": "1.0",
            "added_tokens": self.special_tokens(&tokens)?,
            "normalizer": (word_rule == Some("qwen2")).then(|| json!({ "type": "NFC" })),
            "pre_tokenizer": { "type": "Sequence", "pretokenizers": steps },
            "post_processor": self.token_id("bos").filter(|_| adds_start).map(start_with),
            "decoder": bytes(false),
            "model": {
                "type": "BPE",
                "vocab": Json::from_iter(tokens.iter().copied().zip(0..)),
                "merges": self.texts("merges")?,
                "ignore_merges": is_llama_3,
            },
        });
        Ok(Some(json.to_string()))
    }

    /// For a file whose own tokenizer cannot be rebuilt.
    pub fn check_tokenizer_beside(&self, json: Option<String>) -> Result<()> {
        let json = json.context(
            "its kind of tokenizer cannot be rebuilt: put the model's tokenizer.json beside it",
        )?;
        let tokenizer =
            tokenizers::from_str(&json).map_err(|error| anyhow!("tokenizer.json: {error}"))?;
        let tokens = self.tokens()?;
        // llama.cpp's converter writes real spaces in some of SentencePiece's tokens.
        let with_spaces = |token: &str| token.replace('▁', " ");
        let is_same = |(token, id): (String, u32)| {
            tokens.get(id as usize).map(|stored| with_spaces(stored)) == Some(with_spaces(&token))
        };
        ensure!(
            tokenizer.get_vocab(false).all(is_same),
            "the tokenizer.json beside it is another model's"
        );
        Ok(())
    }
}

/// A post-processor that puts this token first.
fn start_with(id: usize) -> Json {
    let start = json!({ "SpecialToken": { "id": "start", "type_id": 0 } });
    let text = |name| json!({ "Sequence": { "id": name, "type_id": 0 } });
    json!({
        "type": "TemplateProcessing",
        "single": [start, text("A")],
        "pair": [start, text("A"), text("B")],
        "special_tokens": { "start": { "id": "start", "ids": [id], "tokens": ["start"] } },
    })
}
