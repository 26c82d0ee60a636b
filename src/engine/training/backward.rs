//! Walks a tape from its end, and adds to the gradient of each parameter.

use super::attention_gradients::AttentionInputs;
use super::tape::{NodeId, Operation, ParameterId, Tape, TapeBackend};
use crate::engine::exact::cpu::Activations;
use crate::engine::exact::cpu::math::add_to;
use crate::engine::exact::decoder::{Backend, Linear};
use anyhow::Result;

/// `last_gradient` is that of the tape's last node.
pub fn run(backend: &mut TapeBackend, last_gradient: Activations) -> Result<()> {
    let Tape {
        values, operations, ..
    } = backend.take_tape();
    let mut gradients = vec![None; values.len() - 1];
    gradients.push(Some(last_gradient));
    let mut pass = Pass {
        backend,
        values,
        gradients,
    };
    for operation in operations.into_iter().rev() {
        // A node depends only on earlier ones, so its own value is needed no more.
        pass.values.pop();
        if let Some(gradient) = pass.gradients.pop().flatten() {
            pass.undo(operation, gradient)?;
        }
    }
    Ok(())
}

/// The gradient of taking `rows` from a matrix.
fn add_to_rows(total: &mut Activations, rows: &[u32], gradient: &Activations) {
    for (index, &row) in rows.iter().enumerate() {
        add_to(total.row_mut(row as usize), gradient.row(index));
    }
}

struct Pass<'a> {
    backend: &'a mut TapeBackend,
    values: Vec<Activations>,
    gradients: Vec<Option<Activations>>,
}

impl Pass<'_> {
    fn add_to_node(&mut self, node: impl Into<Option<NodeId>>, gradient: Activations) {
        match node.into().map(|NodeId(index)| &mut self.gradients[index]) {
            Some(Some(total)) => add_to(total, &gradient),
            Some(empty) => *empty = Some(gradient),
            None => {}
        }
    }

    fn add_to_vector(&mut self, vector: Option<ParameterId>, gradient: &[f32]) {
        if let Some(ParameterId(index)) = vector {
            add_to(&mut self.backend.parameters[index].gradient, gradient);
        }
    }

    /// Hands the gradient of an operation's output on to its inputs.
    fn undo(&mut self, operation: Operation, gradient: Activations) -> Result<()> {
        let cpu = self.backend.cpu;
        let value = |NodeId(index)| &self.values[index];
        match operation {
            Operation::Constant => {}
            Operation::Embed { table, ids } => {
                let total = &mut self.backend.parameters[table.0].gradient;
                add_to_rows(total, &ids, &gradient);
            }
            Operation::SelectRows { input, rows } => {
                let mut total = Activations::zeros(value(input).row_count(), gradient.width);
                add_to_rows(&mut total, &rows, &gradient);
                self.add_to_node(input, total);
            }
            Operation::Add { input, residual } => {
                self.add_to_node(input, gradient.clone());
                self.add_to_node(residual, gradient);
            }
            Operation::Norm { input, norm } => {
                let with_values = self.backend.norm_with_values(&norm);
                let gradients = cpu.norm_gradients(value(input), &with_values, gradient);
                self.add_to_vector(norm.weight, &gradients.weight);
                self.add_to_vector(norm.bias, &gradients.bias);
                self.add_to_node(input, gradients.input);
            }
            Operation::Linear {
                input,
                linear,
                residual,
            } => {
                self.undo_linear(input, linear, &gradient);
                self.add_to_node(residual, gradient);
            }
            Operation::Activate {
                input,
                function,
                factor,
            } => {
                let activated =
                    |_| cpu.activate(value(input).clone(), function, Some(gradient.clone()));
                let of_factor = factor.map(activated).transpose()?;
                let of_input =
                    cpu.activation_gradient(value(input), function, factor.map(value), gradient);
                self.add_to_node(input, of_input);
                if let Some(of_factor) = of_factor {
                    self.add_to_node(factor, of_factor);
                }
            }
            Operation::Rope {
                input,
                head_dim,
                cos_sin,
            } => {
                let turned_back = cpu.rope(gradient, head_dim, &opposite_angles(value(cos_sin)))?;
                self.add_to_node(input, turned_back);
            }
            Operation::Attention {
                config,
                inputs,
                sequences,
            } => {
                let values = AttentionInputs {
                    queries: value(inputs.queries),
                    keys: value(inputs.keys),
                    values: value(inputs.values),
                };
                let gradients = cpu.attention_gradients(&config, values, &sequences, &gradient);
                self.add_to_node(inputs.queries, gradients.queries);
                self.add_to_node(inputs.keys, gradients.keys);
                self.add_to_node(inputs.values, gradients.values);
            }
        }
        Ok(())
    }

    fn undo_linear(
        &mut self,
        NodeId(input): NodeId,
        linear: Linear<ParameterId, ParameterId>,
        gradient: &Activations,
    ) {
        let cpu = self.backend.cpu;
        let weight = &mut self.backend.parameters[linear.weight.0];
        let so_far = self.gradients[input].take();
        self.gradients[input] = Some(cpu.product(gradient, &weight.value, so_far));

        let so_far = std::mem::replace(&mut weight.gradient, Activations::zeros(0, 1));
        weight.gradient = cpu.product(&gradient.transposed(), &self.values[input], Some(so_far));
        for row in gradient.chunks(gradient.width) {
            self.add_to_vector(linear.bias, row);
        }
    }
}

fn opposite_angles(cos_sin: &Activations) -> Activations {
    let mut opposite = cos_sin.clone();
    for row in opposite.chunks_mut(cos_sin.width) {
        row[cos_sin.width / 2..]
            .iter_mut()
            .for_each(|sine| *sine = -*sine);
    }
    opposite
}
