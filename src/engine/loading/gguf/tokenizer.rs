//! The tokenizer of a GGUF file, in the form of the usual files.

use super::{Gguf, number_of, text_of};
use anyhow::{Context, Result, anyhow, ensure};
use candle_core::quantized::tokenizer::TokenizerFromGguf;
use serde_json::{Value as Json, json};
use tokenizers::Tokenizer;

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

impl Gguf {
    fn tokens(&self) -> Result<Vec<&str>> {
        let listed = self.content.metadata.get("tokenizer.ggml.tokens");
        let listed = listed.context("it has no tokenizer")?.to_vec()?;
        listed
            .iter()
            .map(|token| Ok(token.to_string()?.as_str()))
            .collect()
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
    /// words, and candle guesses at a name that it does not know.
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
        let llama_3_words = json!({
            "type": "Split",
            "pattern": { "Regex": LLAMA_3_WORDS },
            "behavior": "Isolated",
            "invert": false,
        });
        let kind = text_of(&self.content, "tokenizer.ggml.model");
        let word_rule =
            text_of(&self.content, "tokenizer.ggml.pre").filter(|_| kind == Some("gpt2"));
        let is_llama_3 = matches!(word_rule, Some("llama-bpe" | "llama3"));
        let steps = match word_rule {
            Some("qwen2") => None,
            Some("gpt-2") => Some(json!([bytes(true)])),
            Some("smollm") => Some(json!([digits, bytes(true)])),
            _ if is_llama_3 => Some(json!([llama_3_words, bytes(false)])),
            _ => return Ok(None),
        };

        let mut json = serde_json::to_value(Tokenizer::from_gguf(&self.content)?)?;
        if let Some(steps) = steps {
            json["pre_tokenizer"] = json!({ "type": "Sequence", "pretokenizers": steps });
        }
        json["model"]["ignore_merges"] = is_llama_3.into();
        let adds_start = self.content.metadata.get("tokenizer.ggml.add_bos_token");
        let adds_start = adds_start.map_or(Ok(is_llama_3), |value| value.to_bool())?;
        json["post_processor"] = match self.token_id("bos").filter(|_| adds_start) {
            Some(id) => start_with(id),
            None => Json::Null,
        };
        Ok(Some(json.to_string()))
    }

    /// For a file whose own tokenizer cannot be rebuilt.
    pub fn check_tokenizer_beside(&self, json: Option<String>) -> Result<()> {
        let json = json.context(
            "its kind of tokenizer cannot be rebuilt: put the model's tokenizer.json beside it",
        )?;
        let tokenizer: Tokenizer = json
            .parse()
            .map_err(|error| anyhow!("tokenizer.json: {error}"))?;
        let tokens = self.tokens()?;
        // llama.cpp's converter writes real spaces in some of SentencePiece's tokens.
        let with_spaces = |token: &str| token.replace('▁', " ");
        let is_same = |(token, id): (String, u32)| {
            tokens.get(id as usize).map(|stored| with_spaces(stored)) == Some(with_spaces(&token))
        };
        ensure!(
            tokenizer.get_vocab(false).into_iter().all(is_same),
            "the tokenizer.json beside it is another model's"
        );
        Ok(())
    }
}

/// A post-processor that puts this token first.
fn start_with(id: usize) -> Json {
    let template = json!([
        { "SpecialToken": { "id": "start", "type_id": 0 } },
        { "Sequence": { "id": "A", "type_id": 0 } },
    ]);
    json!({
        "type": "TemplateProcessing",
        "single": template,
        "pair": template,
        "special_tokens": { "start": { "id": "start", "ids": [id], "tokens": ["start"] } },
    })
}
