//! A model whose files are on this machine, or on the hub.

use super::cache::{Cache, Retention};
use super::engine_code;
use super::interface::Model;
use crate::cases::{Gate, Hub, ModelCase, Source};
use crate::completion::{Request, Sink};
use crate::engine::decoding::chat_template::{self, has_chat_template};
use crate::engine::decoding::tokenizer::Tokenizer;
use crate::engine::exact::Options;
use crate::engine::exact::gpu::gpu;
use crate::engine::fetching::{FoundModel, Location};
use crate::engine::loading::files::ModelFiles;
use crate::engine::{Architecture, Engine};
use crate::support::{digest, terminal};
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeSet;
use std::path::Path;

/// Needs only the model's small files.
pub(super) fn is_chat(case: &ModelCase, root: &Path) -> Result<bool> {
    match case.chat {
        Some(is_chat) => Ok(is_chat),
        None => has_chat_template(&find(case, root)?.files),
    }
}

fn find(case: &ModelCase, root: &Path) -> Result<FoundModel> {
    let location_of = |source| match source {
        Source::Hub(Hub {
            repo,
            revision,
            file,
        }) => Ok(match file {
            Some(file) => Location::GgufOnHub {
                repo,
                revision,
                file,
            },
            None => Location::Hub { repo, revision },
        }),
        Source::Folder(folder) => Ok(Location::Folder(root.join(folder))),
        Source::Endpoint(_) => bail!("{} is an endpoint, and has no files here", case.name),
    };
    let source = case
        .source()
        .with_context(|| format!("{} is only recorded, and has no files here", case.name))?;
    let base = case.base().map(location_of).transpose()?;
    if let Some(template) = &case.chat_template {
        chat_template::compile(template)
            .map_err(|cause| case.file.error_at("chat_template", format!("{cause:#}")))?;
    }
    let mut found = FoundModel::at(location_of(source)?, base)?;
    found.files.given_chat_template = case.chat_template.clone();
    Ok(found)
}

pub struct LocalModel {
    pub files: ModelFiles,
    pub files_digest: String,
    chat: Option<bool>,
    is_exact: bool,
    pub tokenizer: Tokenizer,
}

impl LocalModel {
    pub fn open(case: &ModelCase, root: &Path) -> Result<Self> {
        let found = find(case, root)?;
        let is_exact = Architecture::of(&found.files)?.is_exact();
        let tokenizer = Tokenizer::load(&found.files, case.chat)?;
        let files = found.fetch_weights()?;
        Ok(Self {
            files_digest: files.digest()?,
            chat: case.chat,
            is_exact,
            tokenizer,
            files,
        })
    }
}

// A user's build can have any version of `tokenizers` and of minijinja, and neither tells us which.
// So the cache is keyed on what they do: the prompt's tokens, and the text of the vocabulary.
impl Model for LocalModel {
    fn digest(&self) -> String {
        digest::of(&(&self.files_digest, self.chat))
    }

    fn default_gate(&self) -> Gate {
        if self.is_exact {
            Gate::Exact
        } else {
            Gate::Significant
        }
    }

    fn lacks_chat_template(&self) -> bool {
        self.chat.is_none() && !self.tokenizer.is_chat()
    }

    fn lost_characters(&self, request: &Request) -> Result<BTreeSet<char>> {
        self.tokenizer.lost_characters(request)
    }

    fn open_cache(&self) -> Result<Cache> {
        let engine_code = engine_code::lines(self.is_exact);
        let decoding = (
            self.tokenizer.decode_vocabulary()?,
            &self.tokenizer.eos_token_ids,
        );
        Cache::open(&(self.digest(), engine_code, decoding), Retention::Forever)
    }

    fn cache_key(&self, request: &Request) -> Result<String> {
        ensure!(
            request.system.is_none() || self.tokenizer.is_chat(),
            "a `system` message needs a model with a chat template"
        );
        let tokens = self.tokenizer.encode_prompt(request)?;
        let continuations = request.continuations.join(" ");
        let continuation_tokens = self.tokenizer.encode_plain(&continuations)?;
        Ok(digest::of(&(
            request,
            [tokens, continuation_tokens].concat(),
        )))
    }

    fn complete(&self, requests: &[Request], sink: &mut Sink) -> Result<()> {
        if env!("MOLRECALL_OPT_LEVEL") == "0" {
            terminal::note(
                "warning: this build is not optimised, and would take hours. Add to Cargo.toml:\n\
                 [profile.dev.package.\"*\"]\n\
                 opt-level = 3\n\
                 debug-assertions = false",
            );
        }
        let options = Options {
            device: gpu()?,
            ..Options::default()
        };
        let engine = Engine::load(&self.files, &options)?;
        // A training job may have saved over them, and the answers would be cached as the old
        // model's.
        ensure!(
            self.files.digest()? == self.files_digest,
            "{}: the files changed while they were being read",
            self.files.origin
        );
        engine.complete(&self.tokenizer, requests, sink)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two releases of `tokenizers` that treat one file differently are played by two files.
    #[test]
    fn another_way_to_encode_or_decode_misses_the_cache() -> Result<()> {
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/models");
        let request = Request {
            prompt: "CC é".into(),
            max_new_tokens: 1,
            ..Request::default()
        };
        let cache_entry = |dropped_keys: &[&str]| -> Result<_> {
            let folder = tempfile::tempdir()?;
            let path = |name| folder.path().join(name);
            let mut json: serde_json::Value =
                serde_json::from_slice(&std::fs::read(fixtures.join("tokenizer.json"))?)?;
            for key in dropped_keys {
                json[key].take();
            }
            std::fs::write(path("tokenizer.json"), json.to_string())?;
            std::fs::write(path("config.json"), "{}")?;
            std::fs::write(path("model.safetensors"), "")?;
            let files = ModelFiles::in_folder(folder.path())?;
            let tokenizer = Tokenizer::load(&files, None)?;
            let model = LocalModel {
                files,
                files_digest: "the same".into(),
                chat: None,
                is_exact: true,
                tokenizer,
            };
            Ok(model.open_cache()?.folder.join(model.cache_key(&request)?))
        };
        let original = cache_entry(&[])?;
        assert_eq!(cache_entry(&[])?, original);
        // A tokenizer that cuts a text into bytes has no use for a decoder.
        let without_bytes = cache_entry(&["pre_tokenizer"])?;
        assert_ne!(without_bytes, original);
        assert_ne!(cache_entry(&["pre_tokenizer", "decoder"])?, without_bytes);
        Ok(())
    }
}
