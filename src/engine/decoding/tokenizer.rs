//! Text to tokens and back, as a model's own files say.

use super::chat_template::{ChatTemplate, special_token};
use super::unknown_token::UnknownToken;
use super::vocabulary::Vocabulary;
use crate::completion::galactica::{SPLIT_MARKER, mark_sequences};
use crate::completion::reasoning::Reasoning;
use crate::completion::{Request, space_between};
use crate::engine::loading::files::ModelFiles;
use anyhow::{Context, Result, ensure};
use serde_json::Value as Json;
use std::borrow::Cow;
use std::collections::BTreeSet;

/// How many earlier tokens are decoded with new ones, so that those keep their leading space.
const DECODING_CONTEXT: usize = 4;

const NO_TOKENIZER: &str = "there is no tokenizer.json. transformers makes one from a \
    tokenizer.model or a vocab.json. With the model's files in a folder, run this there:\n\
    python -c 'import transformers as t; t.AutoTokenizer.from_pretrained(\".\").save_pretrained(\".\")'";

pub struct Tokenizer {
    vocabulary: Vocabulary,
    has_split_marker: bool,
    unknown_token: Option<UnknownToken>,
    chat_template: Option<ChatTemplate>,
    pub eos_token_ids: Vec<u32>,
}

impl Tokenizer {
    /// `chat` says whether to use the model's chat template. By default it is used if there is one.
    pub fn load(files: &ModelFiles, chat: Option<bool>) -> Result<Self> {
        let json = files.text("tokenizer.json")?;
        let json = json.with_context(|| format!("{}: {NO_TOKENIZER}", files.origin))?;
        let vocabulary =
            Vocabulary::parse(&json).with_context(|| files.describe("tokenizer.json"))?;

        let tokenizer_config = files.json("tokenizer_config.json")?;
        let chat_template = match chat {
            Some(false) => None,
            Some(true) | None => ChatTemplate::load(files, &tokenizer_config)?,
        };
        ensure!(
            chat != Some(true) || chat_template.is_some(),
            "{}: `chat: true`, but there is no chat template. Give one as `chat_template` in the \
             model's file",
            files.origin
        );

        let mut eos_token_ids = Vec::new();
        eos_token_ids.extend(vocabulary.id_of(special_token(&tokenizer_config, "eos_token")));
        for name in ["config.json", "generation_config.json"] {
            eos_token_ids.extend(token_ids(&files.json(name)?["eos_token_id"]));
        }
        Ok(Self {
            unknown_token: UnknownToken::of(&vocabulary),
            vocabulary,
            has_split_marker: json.contains(SPLIT_MARKER),
            chat_template,
            eos_token_ids,
        })
    }

    pub fn is_chat(&self) -> bool {
        self.chat_template.is_some()
    }

    pub fn encode_prompt(&self, request: &Request) -> Result<Vec<u32>> {
        if request.pattern.is_some() || request.wants_likelihoods() {
            self.encode(&self.text_before_answer(request)?)
        } else {
            self.encode(&self.prompt_text(request)?)
        }
    }

    /// A prompt and an answer to it, with a space between them unless something else parts them.
    pub fn encode_with_answer(&self, request: &Request, answer: &str) -> Result<Vec<u32>> {
        let text = self.text_before_answer(request)?;
        // A chat template ends in a mark of its own, unless it ends as `Assistant:` does.
        let ends_in_mark = self.is_chat() && !text.ends_with(':');
        let space = if ends_in_mark {
            ""
        } else {
            space_between(&text, answer)
        };
        self.encode(&format!("{text}{space}{answer}"))
    }

    /// A text by itself, with no special tokens.
    pub fn encode_plain(&self, text: &str) -> Result<Vec<u32>> {
        self.vocabulary.encode(text, false)
    }

    /// The characters of a prompt that the model never sees, since no token stands for them.
    pub fn lost_characters(&self, request: &Request) -> Result<BTreeSet<char>> {
        match &self.unknown_token {
            Some(unknown) => unknown.characters_lost(&self.vocabulary, &self.prompt_text(request)?),
            None => Ok(BTreeSet::new()),
        }
    }

    fn prompt_text(&self, request: &Request) -> Result<String> {
        match &self.chat_template {
            Some(template) => template.render(request),
            None => Ok(request.prompt.clone()),
        }
    }

    /// An answer must follow at once, so any reasoning that the prompt opens is closed.
    fn text_before_answer(&self, request: &Request) -> Result<String> {
        let text = self.prompt_text(request)?;
        let reasoning = Reasoning::after(&text, request.reasoning_marks.as_ref());
        Ok(match reasoning.awaited_end {
            Some(end) => format!("{text}{end}\n\n"),
            None => text,
        })
    }

    fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let text = if self.has_split_marker {
            mark_sequences(text)
        } else {
            Cow::from(text)
        };
        // A chat template writes its own special tokens.
        let add_special_tokens = !self.is_chat();
        let mut ids = self.vocabulary.encode(&text, add_special_tokens)?;
        // A prompt that spells out the start token must not get a second one.
        if let [first, second, ..] = ids[..]
            && first == second
            && add_special_tokens
            && self.vocabulary.has_start_token()
        {
            ids.remove(0);
        }
        ensure!(!ids.is_empty(), "the prompt is empty");
        Ok(ids)
    }

    /// The text that `new` adds after `context`.
    pub fn decode_after(&self, context: &[u32], new: &[u32]) -> Result<String> {
        let context = &context[context.len().saturating_sub(DECODING_CONTEXT)..];
        let together = self.decode(&[context, new].concat())?;
        match together.strip_prefix(&self.decode(context)?) {
            Some(added) => Ok(added.to_string()),
            None => self.decode(new),
        }
    }

    /// The text of every token, end to end. It changes if the way of decoding does.
    pub fn decode_vocabulary(&self) -> Result<String> {
        let all_ids: Vec<_> = (0..self.vocabulary.size() as u32).collect();
        self.decode(&all_ids)
    }

    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        self.vocabulary.decode(ids)
    }
}

pub fn common_prefix_length(first: &[u32], second: &[u32]) -> usize {
    std::iter::zip(first, second)
        .take_while(|(a, b)| a == b)
        .count()
}

/// A config gives one id, or a list.
fn token_ids(json: &Json) -> Vec<u32> {
    match json {
        Json::Array(ids) => ids.iter().flat_map(token_ids).collect(),
        single => single.as_u64().map(|id| id as u32).into_iter().collect(),
    }
}
