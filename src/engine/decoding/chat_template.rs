//! A model's chat template, which turns a request's messages into one text.

use crate::completion::{MAX_PROMPT_BYTES, Request};
use crate::engine::loading::files::ModelFiles;
use crate::support::static_regex;
use crate::support::template::Template;
use anyhow::{Context, Result, ensure};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind};
use serde_json::{Value as Json, json};

/// A prompt must not hold today's date. This one is what Llama 3's templates use without a clock.
const FIXED_DATE: [(&str, &str); 12] = [
    ("%Y", "2024"),
    ("%y", "24"),
    ("%m", "07"),
    ("%b", "Jul"),
    ("%B", "July"),
    ("%d", "26"),
    ("%-d", "26"),
    ("%a", "Fri"),
    ("%A", "Friday"),
    ("%H", "00"),
    ("%M", "00"),
    ("%S", "00"),
];

pub struct ChatTemplate {
    template: Template,
    bos_token: String,
    eos_token: String,
}

/// A special token in `tokenizer_config.json`, which is a string or an object. Empty if absent.
pub fn special_token<'a>(tokenizer_config: &'a Json, name: &str) -> &'a str {
    let token = &tokenizer_config[name];
    token
        .as_str()
        .or(token["content"].as_str())
        .unwrap_or_default()
}

impl ChatTemplate {
    /// None if the model has no chat template.
    pub fn load(files: &ModelFiles, tokenizer_config: &Json) -> Result<Option<Self>> {
        let Some(source) = source(files, tokenizer_config)? else {
            return Ok(None);
        };
        let template = Template::compile(transformers_dialect()?, without_generation_tags(&source))
            .with_context(|| format!("{}: cannot read the chat template", files.origin))?;
        Ok(Some(Self {
            template,
            bos_token: special_token(tokenizer_config, "bos_token").into(),
            eos_token: special_token(tokenizer_config, "eos_token").into(),
        }))
    }

    pub fn render(&self, request: &Request) -> Result<String> {
        let context = json!({
            "messages": request.messages(),
            "add_generation_prompt": true,
            "bos_token": self.bos_token,
            "eos_token": self.eos_token,
        });
        let text = self
            .template
            .render(&context)
            .context("the model's chat template failed")?;
        ensure!(
            text.len() <= request.text_bytes() + MAX_PROMPT_BYTES,
            "the model's chat template adds more than the limit of 1 MiB"
        );
        Ok(text)
    }
}

pub fn has_chat_template(files: &ModelFiles) -> Result<bool> {
    Ok(source(files, &files.json("tokenizer_config.json")?)?.is_some())
}

fn source(files: &ModelFiles, tokenizer_config: &Json) -> Result<Option<String>> {
    let in_own_file = files.text("chat_template.jinja")?;
    Ok(in_own_file.or_else(|| inline_source(tokenizer_config)))
}

/// The config holds one template, or a list of named ones.
fn inline_source(tokenizer_config: &Json) -> Option<String> {
    let source = match &tokenizer_config["chat_template"] {
        Json::Array(named) => &named.iter().find(|entry| entry["name"] == "default")?["template"],
        single => single,
    };
    source.as_str().map(String::from)
}

/// `{% generation %}` only marks the text that training learns from, so it becomes a plain block.
fn without_generation_tags(source: &str) -> String {
    let tag = static_regex!(r"(?<open>\{%[-+]?\s*)(?<end>end)?generation(?<close>\s*[-+]?%\})");
    tag.replace_all(source, "${open}${end}with${close}").into()
}

fn strftime_now(format: String) -> String {
    let fill_in = |text: String, (code, value): &(&str, &str)| text.replace(code, value);
    FIXED_DATE.iter().fold(format, fill_in)
}

fn transformers_dialect() -> Result<Environment<'static>> {
    let mut environment = Environment::new();
    environment.set_syntax(
        SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .build()?,
    );
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_function("raise_exception", |message: String| -> Result<(), Error> {
        Err(Error::new(ErrorKind::InvalidOperation, message))
    });
    environment.add_function("strftime_now", strftime_now);
    Ok(environment)
}
