//! Text to tokens and back, as a model's own files say.

use crate::engine::files::ModelFiles;
use anyhow::{Context, Result, anyhow, ensure};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind};
use regex::{Captures, Regex};
use serde_json::{Value, json};
use std::sync::LazyLock;

/// Galactica's tokenizer splits on this and drops it, which gives one token a character.
const SPLIT_MARKER: &str = "SPL1T-TH1S-Pl3A5E";

pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    splits_sequences: bool,
    chat: Option<ChatTemplate>,
    pub end_tokens: Vec<u32>,
}

impl Tokenizer {
    pub fn load(files: &ModelFiles, chat: Option<bool>) -> Result<Self> {
        let path = files.path("tokenizer.json")?;
        let text = files.text("tokenizer.json")?.unwrap_or_default();
        let invalid = |error| anyhow!("{}: {error}", path.display());
        let mut inner: tokenizers::Tokenizer = text.parse().map_err(invalid)?;
        // A tokenizer file can ask for both, and either would change a prompt silently.
        inner
            .with_padding(None)
            .with_truncation(None)
            .map_err(invalid)?;

        let settings = files.json("tokenizer_config.json")?;
        let chat = match chat {
            Some(false) => None,
            Some(true) => Some(ChatTemplate::load(files, &settings)?.with_context(|| {
                format!(
                    "{}: `chat: true`, but there is no chat template",
                    files.origin
                )
            })?),
            None => ChatTemplate::load(files, &settings)?,
        };
        let mut end_tokens = Vec::from_iter(inner.token_to_id(special(&settings, "eos_token")));
        for name in ["config.json", "generation_config.json"] {
            let ids = &files.json(name)?["eos_token_id"];
            let ids = ids
                .as_array()
                .map_or(std::slice::from_ref(ids), Vec::as_slice);
            end_tokens.extend(ids.iter().filter_map(Value::as_u64).map(|id| id as u32));
        }
        Ok(Self {
            inner,
            splits_sequences: text.contains(SPLIT_MARKER),
            chat,
            end_tokens,
        })
    }

    pub fn is_chat(&self) -> bool {
        self.chat.is_some()
    }

    pub fn encode_prompt(&self, prompt: &str) -> Result<Vec<u32>> {
        self.encode_exchange(prompt, "")
    }

    /// A prompt followed by the start of the model's reply.
    pub fn encode_exchange(&self, prompt: &str, reply: &str) -> Result<Vec<u32>> {
        let ids = match &self.chat {
            Some(chat) => self
                .encode(&(chat.render(prompt)? + reply), false)?
                .get_ids()
                .to_vec(),
            None => {
                let encoding = self.encode(&format!("{prompt}{reply}"), true)?;
                let ids = encoding.get_ids();
                let start_is_doubled =
                    ids.len() > 1 && ids[0] == ids[1] && encoding.get_sequence_ids()[0].is_none();
                ids[usize::from(start_is_doubled)..].to_vec()
            }
        };
        ensure!(!ids.is_empty(), "the prompt is empty");
        Ok(ids)
    }

    fn encode(&self, text: &str, add_special_tokens: bool) -> Result<tokenizers::Encoding> {
        let text = if self.splits_sequences {
            mark_sequences(text)
        } else {
            text.to_string()
        };
        self.inner
            .encode_fast(text, add_special_tokens)
            .map_err(|error| anyhow!(error))
    }

    /// The text that `new` adds after `context`. Alone, it could lose its leading space.
    pub fn decode_after(&self, context: &[u32], new: &[u32]) -> Result<String> {
        let decode = |ids: &[u32]| {
            self.inner
                .decode(ids, false)
                .map_err(|error| anyhow!(error))
        };
        let context = &context[context.len().saturating_sub(4)..];
        match decode(&[context, new].concat())?.strip_prefix(&decode(context)?) {
            Some(added) => Ok(added.to_string()),
            None => decode(new),
        }
    }
}

fn mark_sequences(text: &str) -> String {
    static SEQUENCE: LazyLock<Regex> = LazyLock::new(|| {
        let kinds = "(?:DNA|SMILES|I_SMILES|AMINO)";
        Regex::new(&format!(r"(\[START_{kinds}\])(.*?)(\[END_{kinds}\])")).expect("valid")
    });
    let mark = |found: &Captures| {
        let marked: String = found[2]
            .chars()
            .map(|c| format!("{SPLIT_MARKER}{c}"))
            .collect();
        format!("{}{marked}{SPLIT_MARKER}{}", &found[1], &found[3])
    };
    SEQUENCE.replace_all(text, mark).into_owned()
}

fn special<'a>(settings: &'a Value, name: &str) -> &'a str {
    settings[name]
        .as_str()
        .or(settings[name]["content"].as_str())
        .unwrap_or_default()
}

struct ChatTemplate {
    environment: Environment<'static>,
    bos_token: String,
    eos_token: String,
}

impl ChatTemplate {
    fn load(files: &ModelFiles, settings: &Value) -> Result<Option<Self>> {
        let inline = &settings["chat_template"];
        let named = inline
            .as_array()
            .into_iter()
            .flatten()
            .find(|one| one["name"] == "default");
        let inline = named
            .map_or(inline, |one| &one["template"])
            .as_str()
            .map(String::from);
        let Some(source) = files.text("chat_template.jinja")?.or(inline) else {
            return Ok(None);
        };

        // The same dialect as transformers, less the clock: a prompt must not hold today's date.
        let mut environment = Environment::new();
        environment.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .lstrip_blocks(true)
                .build()?,
        );
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.set_fuel(Some(1_000_000));
        environment.add_function("raise_exception", |message: String| -> Result<(), Error> {
            Err(Error::new(ErrorKind::InvalidOperation, message))
        });
        environment
            .add_template_owned("chat template", source)
            .with_context(|| format!("{}: cannot read the chat template", files.origin))?;
        let [bos_token, eos_token] =
            ["bos_token", "eos_token"].map(|n| special(settings, n).into());
        Ok(Some(Self {
            environment,
            bos_token,
            eos_token,
        }))
    }

    fn render(&self, prompt: &str) -> Result<String> {
        let context = json!({
            "messages": [{ "role": "user", "content": prompt }],
            "add_generation_prompt": true,
            "bos_token": self.bos_token,
            "eos_token": self.eos_token,
        });
        Ok(self
            .environment
            .get_template("chat template")?
            .render(Serde(&context))?)
    }
}
