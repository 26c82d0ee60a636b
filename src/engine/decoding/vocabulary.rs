//! A `tokenizer.json`, used as a model needs it: nothing is padded, cut short or skipped.

use anyhow::{Error, Result};
use tokenizers::pipeline::normalize_all;
use tokenizers::{DecodeOptions, EncodeOptions};

pub struct Vocabulary(tokenizers::Tokenizer);

impl Vocabulary {
    pub fn parse(json: &str) -> Result<Self> {
        Ok(Self(tokenizers::from_str(json).map_err(Error::from_boxed)?))
    }

    pub fn size(&self) -> usize {
        self.0.get_vocab_size(true)
    }

    pub fn id_of(&self, token: &str) -> Option<u32> {
        self.0.token_to_id(token)
    }

    pub fn encode(&self, text: &str, adds_special_tokens: bool) -> Result<Vec<u32>> {
        // A tokenizer file can ask for both, and either would change a prompt silently.
        let options = EncodeOptions::default()
            .without_padding()
            .without_truncation()
            .with_add_special_tokens(adds_special_tokens);
        let encodings = self.0.encode(text, &options).wait();
        Ok(encodings.map_err(Error::from_boxed)?[0].ids().to_vec())
    }

    /// Whether its special tokens include one before the text.
    pub fn has_start_token(&self) -> bool {
        !self.0.get_post_processor().single().prefix.is_empty()
    }

    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        let text = self.0.decode(ids, &DecodeOptions::keep_specials());
        text.map_err(Error::from_boxed)
    }

    /// The text as it is when it is cut into tokens.
    pub fn normalize(&self, text: &str) -> Result<String> {
        let normalized = normalize_all(self.0.get_normalizers(), text);
        Ok(normalized.map_err(Error::from_boxed)?.into_owned())
    }
}
