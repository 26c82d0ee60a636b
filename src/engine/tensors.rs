//! The back end on candle's tensors, in f32, for GPUs and for training.

use super::decoder::{Activation, Backend, Config, Linear, Norm, Segment};
use anyhow::Result;
use candle_core::backend::BackendStorage;
use candle_core::{CpuStorage, CustomOp2, D, DType, Device, Layout, Shape, Tensor, Var};

pub struct Tensors {
    device: Device,
    /// The weights by name, when they are loaded for training.
    pub variables: Option<Vec<(String, Var)>>,
}

impl Tensors {
    pub fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            variables: None,
        }
    }

    pub fn trainable(device: &Device) -> Self {
        Self {
            device: device.clone(),
            variables: Some(Vec::new()),
        }
    }

    /// Zero where a query may see a key: earlier in its own sequence.
    fn mask(&self, segments: &[Segment<Past>], counts: &[usize]) -> Result<Tensor> {
        let asking = || segments.iter().zip(counts).filter(|(_, count)| **count > 0);
        let keys: usize = asking().map(|(segment, _)| segment.end()).sum();
        let (mut mask, mut first) = (Vec::new(), 0);
        for (segment, count) in asking() {
            for position in segment.end() - count..segment.end() {
                let visible = first..=first + position;
                mask.extend((0..keys).map(|key| if visible.contains(&key) { 0f32 } else { -1e30 }));
            }
            first += segment.end();
        }
        Ok(Tensor::from_vec(mask, ((), keys), &self.device)?)
    }
}

/// For each layer, the keys and the values so far.
type Past = Vec<Option<[Tensor; 2]>>;

fn plus(rows: Tensor, onto: Option<Tensor>) -> Result<Tensor> {
    Ok(match onto {
        Some(onto) => (onto + rows)?,
        None => rows,
    })
}

/// Rows times a transposed weight, as one operation. As two, candle would transpose the gradient
/// of every weight at every step.
struct Projection;

impl CustomOp2 for Projection {
    fn name(&self) -> &'static str {
        "projection"
    }

    fn cpu_fwd(
        &self,
        rows: &CpuStorage,
        rows_layout: &Layout,
        weight: &CpuStorage,
        layout: &Layout,
    ) -> candle_core::Result<(CpuStorage, Shape)> {
        let ((count, inputs), (outputs, _)) =
            (rows_layout.shape().dims2()?, layout.shape().dims2()?);
        let product = rows.matmul(
            weight,
            (1, count, outputs, inputs),
            rows_layout,
            &layout.transpose(0, 1)?,
        )?;
        Ok((product, (count, outputs).into()))
    }

    fn bwd(
        &self,
        rows: &Tensor,
        weight: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> candle_core::Result<(Option<Tensor>, Option<Tensor>)> {
        Ok((
            Some(gradient.matmul(&weight.detach())?),
            Some(gradient.t()?.matmul(&rows.detach())?),
        ))
    }
}

impl Backend for Tensors {
    type Rows = Tensor;
    type Matrix = Tensor;
    type Vector = Tensor;
    type Past = Past;
    type Float = f32;
    type Floats = Vec<f32>;

    fn matrix(&mut self, name: &str, tensor: Tensor) -> Result<Tensor> {
        let tensor = tensor.to_device(&self.device)?.to_dtype(DType::F32)?;
        let Some(variables) = &mut self.variables else {
            return Ok(tensor);
        };
        let variable = Var::from_tensor(&tensor)?;
        variables.push((name.to_string(), variable.clone()));
        Ok(variable.into_inner())
    }

    fn vector(&mut self, name: &str, tensor: Tensor) -> Result<Tensor> {
        self.matrix(name, tensor)
    }

    fn past(&self, config: &Config, _: usize) -> Past {
        vec![None; config.layers]
    }

    fn write(&self, values: Vec<f64>, width: usize) -> Result<Tensor> {
        let values = values.into_iter().map(|value| value as f32).collect();
        Ok(Tensor::from_vec(values, ((), width), &self.device)?)
    }

    fn read(&self, rows: Tensor) -> Result<Vec<f32>> {
        Ok(rows.flatten_all()?.to_vec1()?)
    }

    fn look_up(&self, table: &Tensor, ids: &[u32], onto: Option<Tensor>) -> Result<Tensor> {
        plus(self.select(table, ids)?, onto)
    }

    fn select(&self, rows: &Tensor, indices: &[u32]) -> Result<Tensor> {
        Ok(rows.index_select(&Tensor::new(indices, &self.device)?, 0)?)
    }

    // candle's fused norms, softmax and rotation have no gradients, so these are spelled out.
    fn normalise(&self, rows: &Tensor, norm: &Norm<Tensor>) -> Result<Tensor> {
        let rows = if norm.centred {
            rows.broadcast_sub(&rows.mean_keepdim(1)?)?
        } else {
            rows.clone()
        };
        let spread = (rows.sqr()?.mean_keepdim(1)? + f64::from(norm.epsilon))?.sqrt()?;
        let mut normal = rows.broadcast_mul(&spread.recip()?)?;
        if let Some(weight) = &norm.weight {
            normal = normal.broadcast_mul(weight)?;
        }
        if let Some(bias) = &norm.bias {
            normal = normal.broadcast_add(bias)?;
        }
        Ok(normal)
    }

    fn project(
        &self,
        rows: &Tensor,
        linear: &Linear<Tensor, Tensor>,
        onto: Option<Tensor>,
    ) -> Result<Tensor> {
        let weight = &linear.weight;
        let mut product = if weight.is_variable() {
            rows.apply_op2(weight, Projection)
        } else {
            rows.matmul(&weight.t()?)
        }?;
        if let Some(bias) = &linear.bias {
            product = product.broadcast_add(bias)?;
        }
        plus(product, onto)
    }

    fn activate(&self, rows: Tensor, kind: Activation, times: Option<Tensor>) -> Result<Tensor> {
        let active = match kind {
            Activation::Relu => rows.relu(),
            Activation::Gelu => rows.gelu_erf(),
            Activation::GeluTanh => rows.gelu(),
            Activation::Silu => rows.silu(),
        }?;
        Ok(match times {
            Some(times) => (active * times)?,
            None => active,
        })
    }

    fn rotate(&self, rows: Tensor, angles: &Tensor) -> Result<Tensor> {
        let (count, width) = angles.dims2()?;
        let halves = rows.reshape((count, (), width))?.chunk(2, 2)?;
        let waves = angles.unsqueeze(1)?.chunk(2, 2)?;
        let term = |half: usize, wave: usize| halves[half].broadcast_mul(&waves[wave]);
        let turned = [(term(0, 0)? - term(1, 1)?)?, (term(1, 0)? + term(0, 1)?)?];
        Ok(Tensor::cat(&turned, 2)?.reshape(rows.shape())?)
    }

    fn remember(
        &self,
        _: &Config,
        layer: usize,
        new: [Tensor; 2],
        segments: &mut [Segment<Past>],
    ) -> Result<()> {
        let mut first = 0;
        for at in 0..segments.len() {
            let Segment {
                start,
                shared,
                ref tokens,
                ..
            } = segments[at];
            let length = tokens.len();
            if length == 0 {
                continue;
            }
            let before = &segments[shared.map_or(at, |shared| shared.segment)].past[layer];
            let extend = |kind: usize| {
                let own = new[kind].narrow(0, first, length)?;
                match before {
                    Some(before) => Tensor::cat(&[before[kind].narrow(0, 0, start)?, own], 0),
                    None => Ok(own),
                }
            };
            segments[at].past[layer] = Some([extend(0)?, extend(1)?]);
            first += length;
        }
        Ok(())
    }

    fn attend(
        &self,
        config: &Config,
        layer: usize,
        queries: &Tensor,
        segments: &[Segment<Past>],
        counts: &[usize],
    ) -> Result<Tensor> {
        let Config {
            heads,
            kv_heads,
            head_width,
            ..
        } = *config;
        let by_head = |rows: &Tensor| {
            rows.reshape((rows.dim(0)?, (), head_width))?
                .transpose(0, 1)?
                .contiguous()
        };
        let joined = |kind: usize| {
            let asking = segments.iter().zip(counts).filter(|(_, count)| **count > 0);
            let parts: Vec<_> = asking
                .flat_map(|(one, _)| &one.past[layer])
                .map(|past| &past[kind])
                .collect();
            by_head(&Tensor::cat(&parts, 0)?)
        };
        let count = queries.dim(0)?;
        let grouped = by_head(&(queries / (head_width as f64).sqrt())?)?.reshape((
            kv_heads,
            (),
            head_width,
        ))?;
        let scores = grouped
            .matmul(&joined(0)?.t()?)?
            .reshape((heads, count, ()))?;
        let scores = scores.broadcast_add(&self.mask(segments, counts)?)?;
        let weights = scores
            .broadcast_sub(&scores.detach().max_keepdim(D::Minus1)?)?
            .exp()?;
        let mixed = weights
            .reshape((kv_heads, heads / kv_heads * count, ()))?
            .matmul(&joined(1)?)?;
        let mixed = mixed
            .reshape((heads, count, head_width))?
            .broadcast_div(&weights.sum_keepdim(D::Minus1)?)?;
        Ok(mixed.transpose(0, 1)?.reshape(queries.shape())?)
    }
}
