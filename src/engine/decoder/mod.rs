//! The one definition of OPT and the Llama family, for the CPU kernels, GPUs and training.

mod backend;
mod config;
mod rotary;
mod weights;

pub use backend::{Backend, Linear, Norm, Segment, SharedPrefix};
pub use config::{Activation, Config, Family};

use anyhow::Result;

struct Layer<B: Backend> {
    attention_norm: Norm<B::Vector>,
    query: Linear<B::Matrix, B::Vector>,
    key: Linear<B::Matrix, B::Vector>,
    value: Linear<B::Matrix, B::Vector>,
    output: Linear<B::Matrix, B::Vector>,
    feed_forward_norm: Norm<B::Vector>,
    widen: Linear<B::Matrix, B::Vector>,
    multiplier: Option<Linear<B::Matrix, B::Vector>>,
    narrow: Linear<B::Matrix, B::Vector>,
}

pub struct Decoder<B: Backend> {
    pub backend: B,
    pub config: Config,
    embedding: Linear<B::Matrix, B::Vector>,
    positions: Option<B::Matrix>,
    layers: Vec<Layer<B>>,
    final_norm: Norm<B::Vector>,
    head: Option<Linear<B::Matrix, B::Vector>>,
}

impl<B: Backend> Decoder<B> {
    /// The logits of each segment's output tokens.
    pub fn forward(&self, segments: &mut [Segment<B::Past>]) -> Result<B::Rows> {
        self.forward_on(&self.backend, segments)
    }

    /// The logits after one sequence, on any back end that can read these weights.
    pub fn next_logits<A>(&self, backend: &A, tokens: &[u32]) -> Result<Vec<A::Float>>
    where
        A: Backend<Matrix = B::Matrix, Vector = B::Vector>,
    {
        let past = &mut backend.past(&self.config, tokens.len());
        let segment = Segment {
            tokens: tokens.to_vec(),
            start: 0,
            outputs: 1,
            past,
            shared: None,
        };
        Ok(backend
            .read(self.forward_on(backend, &mut [segment])?)?
            .to_vec())
    }

    fn forward_on<A>(&self, backend: &A, segments: &mut [Segment<A::Past>]) -> Result<A::Rows>
    where
        A: Backend<Matrix = B::Matrix, Vector = B::Vector>,
    {
        let config = &self.config;
        let (mut tokens, mut positions, mut output_rows) = (Vec::new(), Vec::new(), Vec::new());
        for segment in segments.iter() {
            tokens.extend(&segment.tokens);
            positions.extend(segment.start as u32..segment.end() as u32);
            output_rows.extend((tokens.len() - segment.outputs) as u32..tokens.len() as u32);
        }
        let mut counts: Vec<_> = segments
            .iter()
            .map(|segment| segment.tokens.len())
            .collect();

        let mut state = backend.look_up(&self.embedding.weight, &tokens, None)?;
        if let Some(table) = &self.positions {
            let rows: Vec<_> = positions
                .iter()
                .map(|p| p + weights::POSITION_OFFSET as u32)
                .collect();
            state = backend.look_up(table, &rows, Some(state))?;
        }
        let mut angles = match &config.family {
            Family::Llama(rotary) => {
                Some(backend.write(rotary.table(&positions), config.head_width)?)
            }
            Family::Opt { .. } => None,
        };
        let rotated = |rows, angles: &Option<A::Rows>| match angles {
            Some(angles) => backend.rotate(rows, angles),
            None => Ok(rows),
        };

        for (index, layer) in self.layers.iter().enumerate() {
            let mut normal = backend.normalise(&state, &layer.attention_norm)?;
            let keys = rotated(backend.project(&normal, &layer.key, None)?, &angles)?;
            let values = backend.project(&normal, &layer.value, None)?;
            backend.remember(config, index, [keys, values], segments)?;
            // Past the last keys and values, only the rows that need logits matter.
            if index + 1 == self.layers.len() {
                state = backend.select(&state, &output_rows)?;
                normal = backend.select(&normal, &output_rows)?;
                angles = angles
                    .map(|all| backend.select(&all, &output_rows))
                    .transpose()?;
                counts = segments.iter().map(|segment| segment.outputs).collect();
            }
            let queries = rotated(backend.project(&normal, &layer.query, None)?, &angles)?;
            let mixed = backend.attend(config, index, &queries, segments, &counts)?;
            state = backend.project(&mixed, &layer.output, Some(state))?;

            let normal = backend.normalise(&state, &layer.feed_forward_norm)?;
            let wide = backend.project(&normal, &layer.widen, None)?;
            let times = layer
                .multiplier
                .as_ref()
                .map(|up| backend.project(&normal, up, None));
            let active = backend.activate(wide, config.activation, times.transpose()?)?;
            state = backend.project(&active, &layer.narrow, Some(state))?;
        }
        let normal = backend.normalise(&state, &self.final_norm)?;
        backend.project(&normal, self.head.as_ref().unwrap_or(&self.embedding), None)
    }

    /// The logits of every token of one sequence, row after row.
    pub fn logits(&self, tokens: &[u32]) -> Result<Vec<B::Float>> {
        self.config.admit(tokens, 0)?;
        let past = &mut self.backend.past(&self.config, tokens.len());
        let segment = Segment {
            tokens: tokens.to_vec(),
            start: 0,
            outputs: tokens.len(),
            past,
            shared: None,
        };
        Ok(self.backend.read(self.forward(&mut [segment])?)?.to_vec())
    }
}
