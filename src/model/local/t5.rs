//! Encoder-decoder models of the T5 family, through candle-transformers.

use super::checkpoint::Checkpoint;
use super::generation::{Generation, Patterns};
use super::tokenizer::Tokenizer;
use crate::model::files::ModelFiles;
use crate::model::{Completion, Model, Request, Sink};
use anyhow::{Context, Result, ensure};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::t5::{Config, T5ForConditionalGeneration};
use std::collections::HashMap;

pub struct T5 {
    network: T5ForConditionalGeneration,
    tokenizer: Tokenizer,
    start_token: u32,
    context: usize,
}

impl T5 {
    pub fn load(files: &ModelFiles, checkpoint: &Checkpoint, tokenizer: Tokenizer) -> Result<Self> {
        let json = files.json("config.json")?;
        let context = json["n_positions"].as_u64().unwrap_or(512) as usize;
        let invalid = || format!("{}: not a usable T5 model", files.origin);
        let mut config: Config = serde_json::from_value(json).with_context(invalid)?;
        config.use_cache = true;
        let (buckets, reach) = (config.relative_attention_num_buckets, config.relative_attention_max_distance);
        ensure!(buckets >= 4 && (buckets..1 << 16).contains(&reach), "{}", invalid());
        super::ensure_fits(checkpoint.bytes() + checkpoint.parameters() * 8)?;
        let mut tensors = HashMap::new();
        for name in checkpoint.names() {
            let mut tensor = checkpoint.tensor(name)?;
            if name.ends_with("relative_attention_bias.weight") {
                let rows = bucket_of_each_distance(buckets, reach, name.starts_with("decoder"));
                tensor = tensor.index_select(&Tensor::new(rows, &Device::Cpu)?, 0).with_context(invalid)?;
            }
            tensors.insert(name.to_string(), tensor);
        }
        (config.relative_attention_num_buckets, config.relative_attention_max_distance) = (4 * reach, 2 * reach);
        // candle's sums have no fixed order. In f64, that is far less likely to change a token.
        let weights = VarBuilder::from_tensors(tensors, DType::F64, &Device::Cpu);
        let network = T5ForConditionalGeneration::load(weights, &config).with_context(invalid)?;
        let start_token = config.decoder_start_token_id.unwrap_or(config.pad_token_id) as u32;
        Ok(Self { network, tokenizer, start_token, context })
    }

    fn complete_one(&self, request: &Request, patterns: &mut Patterns) -> Result<Completion> {
        let prompt = self.tokenizer.encode_prompt(&request.prompt)?;
        let (length, context) = (prompt.len(), self.context);
        ensure!(length <= context, "a prompt of {length} tokens does not fit the context of {context}");
        let batch_of = |ids: &[u32]| Tensor::new(ids, &Device::Cpu)?.unsqueeze(0);
        let mut network = self.network.clone();
        let encoded = network.encode(&batch_of(&prompt)?)?;
        let mut generation = Generation::new(request, &self.tokenizer, patterns.of(request)?, &[]);
        loop {
            let last = *generation.tokens.last().unwrap_or(&self.start_token);
            let logits = network.decode(&batch_of(&[last])?, &encoded)?.flatten_all()?.to_dtype(DType::F32)?;
            if let Some(completion) = generation.advance(&logits.to_vec1()?)? {
                return Ok(completion);
            }
        }
    }
}

/// candle-transformers buckets the decoder's distances as it does the encoder's, which is wrong
/// from the ninth token on. So each table is spread out to one row a distance, backward distances
/// first, and candle is given so many buckets that it merges none within `reach`.
fn bucket_of_each_distance(buckets: usize, reach: usize, is_decoder: bool) -> Vec<u32> {
    let one_way = if is_decoder { buckets } else { buckets / 2 };
    let exact = one_way / 2;
    let bucket = move |distance: usize| {
        let share = libm::log(distance as f64 / exact as f64) / libm::log(reach as f64 / exact as f64);
        let coarse = exact + (share * (one_way - exact) as f64 + 1e-9) as usize;
        if distance < exact { distance } else { coarse.min(one_way - 1) }
    };
    let rows =
        [0, buckets - one_way].map(|first| (0..2 * reach).map(move |distance| (first + bucket(distance)) as u32));
    rows.into_iter().flatten().collect()
}

impl Model for T5 {
    fn complete(&self, requests: &[Request], sink: &mut Sink) -> Result<()> {
        let mut patterns = Patterns::default();
        let mut numbered = requests.iter().enumerate();
        numbered.try_for_each(|(index, one)| sink(index, self.complete_one(one, &mut patterns)))
    }
}
