//! The back end for training: the CPU's kernels, with a record of each operation for `backward`.

use super::attention_gradients::{AttentionInputs, SequenceRows};
use crate::engine::exact::cpu::{Activations, CpuBackend, KvCache, PackedMatrix};
use crate::engine::exact::decoder::{
    Activation, AttentionConfig, Backend, KeysAndValues, Linear, Norm, Rescaling, Segment,
};
use anyhow::{Context, Result, bail};
use candle_core::{DType, Tensor};
use std::sync::{Mutex, MutexGuard};

/// A weight that is trained. A vector is one row.
pub struct Parameter {
    pub name: String,
    pub shape: Vec<usize>,
    pub value: Activations,
    pub gradient: Activations,
}

#[derive(Clone, Copy)]
pub struct ParameterId(pub usize);

#[derive(Clone, Copy)]
pub struct NodeId(pub usize);

/// How a node's value was made.
pub enum Operation {
    Constant,
    Embed {
        table: ParameterId,
        ids: Vec<u32>,
    },
    SelectRows {
        input: NodeId,
        rows: Vec<u32>,
    },
    Add {
        input: NodeId,
        residual: NodeId,
    },
    Norm {
        input: NodeId,
        norm: Norm<ParameterId>,
    },
    Linear {
        input: NodeId,
        linear: Linear<ParameterId, ParameterId>,
        residual: Option<NodeId>,
    },
    Activate {
        input: NodeId,
        function: Activation,
        factor: Option<NodeId>,
    },
    Rope {
        input: NodeId,
        head_dim: usize,
        cos_sin: NodeId,
    },
    Attention {
        config: AttentionConfig,
        inputs: AttentionInputs<NodeId>,
        sequences: Vec<SequenceRows>,
    },
}

#[derive(Default)]
pub struct Tape {
    /// One of each for every node.
    pub values: Vec<Activations>,
    pub operations: Vec<Operation>,
    /// For the next attention.
    keys_and_values: Option<KeysAndValues<NodeId>>,
}

/// Its segments must be whole sequences.
pub struct TapeBackend {
    pub cpu: CpuBackend,
    pub parameters: Vec<Parameter>,
    tape: Mutex<Tape>,
}

impl TapeBackend {
    pub fn new(cpu: CpuBackend) -> Self {
        Self {
            cpu,
            parameters: Vec::new(),
            tape: Mutex::default(),
        }
    }

    fn tape(&self) -> MutexGuard<'_, Tape> {
        self.tape.lock().expect("never poisoned")
    }

    pub fn take_tape(&mut self) -> Tape {
        std::mem::take(&mut self.tape())
    }

    fn record(
        &self,
        operation: Operation,
        compute: impl FnOnce(&[Activations]) -> Result<Activations>,
    ) -> Result<NodeId> {
        let mut tape = self.tape();
        let value = compute(&tape.values)?;
        tape.values.push(value);
        tape.operations.push(operation);
        Ok(NodeId(tape.values.len() - 1))
    }

    fn vector(&self, id: Option<ParameterId>) -> Option<Vec<f32>> {
        Some(self.parameters[id?.0].value.to_vec())
    }

    pub fn norm_with_values(&self, norm: &Norm<ParameterId>) -> Norm<Vec<f32>> {
        Norm {
            size: norm.size,
            weight: self.vector(norm.weight),
            bias: self.vector(norm.bias),
            subtracts_mean: norm.subtracts_mean,
            epsilon: norm.epsilon,
        }
    }
}

/// The kernels work in place, and the tape must keep what they were given.
fn copy_of(values: &[Activations], node: Option<NodeId>) -> Option<Activations> {
    Some(values[node?.0].clone())
}

impl Backend for TapeBackend {
    type Activations = NodeId;
    type Matrix = ParameterId;
    type Vector = ParameterId;
    type KvCache = KvCache;
    type Float = f32;
    type Floats = Activations;

    fn load_matrix(&mut self, name: &str, tensor: Tensor) -> Result<ParameterId> {
        let width = *tensor.dims().last().context("a weight has no shape")?;
        let zeros = || Activations::zeros(tensor.elem_count() / width, width);
        let mut value = zeros();
        value.copy_from_slice(&tensor.to_dtype(DType::F32)?.flatten_all()?.to_vec1()?);
        self.parameters.push(Parameter {
            name: name.into(),
            shape: tensor.dims().into(),
            value,
            gradient: zeros(),
        });
        Ok(ParameterId(self.parameters.len() - 1))
    }

    fn load_vector(&mut self, name: &str, tensor: Tensor) -> Result<ParameterId> {
        self.load_matrix(name, tensor)
    }

    fn new_kv_cache(&self, config: &AttentionConfig, capacity: usize) -> KvCache {
        self.cpu.new_kv_cache(config, capacity)
    }

    fn upload(&self, values: Vec<f64>, width: usize) -> Result<NodeId> {
        self.record(Operation::Constant, |_| self.cpu.upload(values, width))
    }

    fn download(&self, input: NodeId) -> Result<Activations> {
        Ok(self.tape().values[input.0].clone())
    }

    fn embed(&self, &table: &ParameterId, ids: &[u32]) -> Result<NodeId> {
        let operation = Operation::Embed {
            table,
            ids: ids.into(),
        };
        self.record(operation, |_| {
            self.cpu.select_rows(&self.parameters[table.0].value, ids)
        })
    }

    fn select_rows(&self, &input: &NodeId, rows: &[u32]) -> Result<NodeId> {
        let operation = Operation::SelectRows {
            input,
            rows: rows.into(),
        };
        self.record(operation, |values| {
            self.cpu.select_rows(&values[input.0], rows)
        })
    }

    fn add(&self, input: NodeId, residual: NodeId) -> Result<NodeId> {
        self.record(Operation::Add { input, residual }, |values| {
            self.cpu
                .add(values[input.0].clone(), values[residual.0].clone())
        })
    }

    fn rescale(&self, _input: NodeId, _rescaling: Rescaling) -> Result<NodeId> {
        bail!("only Gemma rescales, and it cannot be tuned")
    }

    fn norm(&self, &input: &NodeId, &norm: &Norm<ParameterId>) -> Result<NodeId> {
        self.record(Operation::Norm { input, norm }, |values| {
            self.cpu
                .norm(&values[input.0], &self.norm_with_values(&norm))
        })
    }

    fn linear(
        &self,
        &input: &NodeId,
        &linear: &Linear<ParameterId, ParameterId>,
        residual: Option<NodeId>,
    ) -> Result<NodeId> {
        let packed = Linear {
            weight: PackedMatrix::from_rows(&self.parameters[linear.weight.0].value),
            bias: self.vector(linear.bias),
        };
        self.record(
            Operation::Linear {
                input,
                linear,
                residual,
            },
            |values| {
                self.cpu
                    .linear(&values[input.0], &packed, copy_of(values, residual))
            },
        )
    }

    fn activate(
        &self,
        input: NodeId,
        function: Activation,
        factor: Option<NodeId>,
    ) -> Result<NodeId> {
        self.record(
            Operation::Activate {
                input,
                function,
                factor,
            },
            |values| {
                self.cpu
                    .activate(values[input.0].clone(), function, copy_of(values, factor))
            },
        )
    }

    fn rope(&self, input: NodeId, head_dim: usize, &cos_sin: &NodeId) -> Result<NodeId> {
        self.record(
            Operation::Rope {
                input,
                head_dim,
                cos_sin,
            },
            |values| {
                self.cpu
                    .rope(values[input.0].clone(), head_dim, &values[cos_sin.0])
            },
        )
    }

    fn append_kv(
        &self,
        config: &AttentionConfig,
        layer: usize,
        new: KeysAndValues<NodeId>,
        segments: &mut [Segment<KvCache>],
    ) -> Result<()> {
        let copies = KeysAndValues {
            keys: self.download(new.keys)?,
            values: self.download(new.values)?,
        };
        self.tape().keys_and_values = Some(new);
        self.cpu.append_kv(config, layer, copies, segments)
    }

    fn attention(
        &self,
        config: &AttentionConfig,
        layer: usize,
        &queries: &NodeId,
        segments: &[Segment<KvCache>],
        query_counts: &[usize],
    ) -> Result<NodeId> {
        let appended = self.tape().keys_and_values.take();
        let KeysAndValues { keys, values } = appended.context("attention has no keys")?;
        let rows_of = |(segment, &queries): (&Segment<KvCache>, &usize)| SequenceRows {
            queries,
            keys: segment.tokens.len(),
        };
        let operation = Operation::Attention {
            config: config.clone(),
            inputs: AttentionInputs {
                queries,
                keys,
                values,
            },
            sequences: segments.iter().zip(query_counts).map(rows_of).collect(),
        };
        self.record(operation, |values| {
            self.cpu
                .attention(config, layer, &values[queries.0], segments, query_counts)
        })
    }
}
