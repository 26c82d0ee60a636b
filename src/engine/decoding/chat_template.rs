//! A model's chat template, which turns a request's messages into one text.

use crate::completion::{MAX_PROMPT_BYTES, Request};
use crate::engine::loading::files::{CHAT_TEMPLATE, ModelFiles};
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

const SPECIAL_TOKENS: [&str; 7] = [
    "bos_token",
    "eos_token",
    "unk_token",
    "sep_token",
    "pad_token",
    "cls_token",
    "mask_token",
];

pub struct ChatTemplate {
    template: Template,
    /// All that the template is given, but for the messages.
    variables: Json,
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
        let template = compile(&source)
            .with_context(|| format!("{}: cannot read the chat template", files.origin))?;
        // As in transformers, where a template can tell a variable that is none from a missing one.
        let mut variables =
            json!({ "add_generation_prompt": true, "tools": null, "documents": null });
        for name in SPECIAL_TOKENS {
            variables[name] = special_token(tokenizer_config, name).into();
        }
        Ok(Some(Self {
            template,
            variables,
        }))
    }

    pub fn render(&self, request: &Request) -> Result<String> {
        let mut context = self.variables.clone();
        context["messages"] = request.messages();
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

pub fn compile(source: &str) -> Result<Template> {
    Template::compile(transformers_dialect()?, without_generation_tags(source))
}

pub fn has_chat_template(files: &ModelFiles) -> Result<bool> {
    Ok(source(files, &files.json("tokenizer_config.json")?)?.is_some())
}

fn source(files: &ModelFiles, tokenizer_config: &Json) -> Result<Option<String>> {
    let given = files.given_chat_template.clone();
    let in_own_file = files.text(CHAT_TEMPLATE)?;
    Ok(given
        .or(in_own_file)
        .or_else(|| inline_source(tokenizer_config)))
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
