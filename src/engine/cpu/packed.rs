//! Weights, laid out for the tile kernel in the checkpoint's own precision.

use super::tile::{LANES, Lanes, Upcoming};
use anyhow::Result;
use candle_core::{DType, Tensor, WithDType};
use half::{bf16, f16};
use rayon::prelude::*;
use std::ops::Range;

pub struct Matrix {
    pub outputs: usize,
    pub inputs: usize,
    /// Panel after panel of sixteen outputs, input after input within each.
    packed: Packed,
}

enum Packed {
    F32(Vec<Lanes>),
    F16(Vec<[f16; LANES]>),
    Bf16(Vec<[bf16; LANES]>),
}

fn pack<T: WithDType, L: AsMut<[T]> + Clone + Default + Send>(
    tensor: Tensor,
    inputs: usize,
) -> Result<Vec<L>> {
    let values = tensor.flatten_all()?.to_vec1::<T>()?;
    drop(tensor);
    let mut packed = vec![L::default(); values.len().div_ceil(LANES * inputs) * inputs];
    packed
        .par_chunks_mut(inputs)
        .zip(values.par_chunks(LANES * inputs))
        .for_each(|(panel, rows)| {
            for (lane, row) in rows.chunks(inputs).enumerate() {
                panel
                    .iter_mut()
                    .zip(row)
                    .for_each(|(slot, &value)| slot.as_mut()[lane] = value);
            }
        });
    Ok(packed)
}

impl Matrix {
    pub fn new(tensor: Tensor) -> Result<Self> {
        let (outputs, inputs) = tensor.dims2()?;
        let packed = match tensor.dtype() {
            DType::F16 => Packed::F16(pack(tensor, inputs)?),
            DType::BF16 => Packed::Bf16(pack(tensor, inputs)?),
            _ => Packed::F32(pack(tensor, inputs)?),
        };
        Ok(Self {
            outputs,
            inputs,
            packed,
        })
    }

    pub fn row(&self, output: usize) -> impl Iterator<Item = f32> {
        let (first, lane) = (output / LANES * self.inputs, output % LANES);
        (first..first + self.inputs).map(move |at| match &self.packed {
            Packed::F32(packed) => packed[at].0[lane],
            Packed::F16(packed) => packed[at][lane].to_f32(),
            Packed::Bf16(packed) => packed[at][lane].to_f32(),
        })
    }

    /// Part of some panels as f32, widened into `wide` if need be, and the distance between panels.
    #[inline(always)]
    pub fn as_f32<'a>(
        &'a self,
        panels: Range<usize>,
        inputs: Range<usize>,
        wide: &'a mut [Lanes],
    ) -> (&'a [Lanes], usize) {
        let depth = inputs.len();
        for (panel, wide) in panels.zip(wide.chunks_exact_mut(depth)) {
            let first = panel * self.inputs + inputs.start;
            // One flat loop vectorises best.
            let flat: &mut [f32] = bytemuck::cast_slice_mut(wide);
            match &self.packed {
                Packed::F32(packed) => return (&packed[first..], self.inputs),
                Packed::F16(packed) => widen_f16(packed[first..][..depth].as_flattened(), flat),
                Packed::Bf16(packed) => {
                    for (slot, value) in flat.iter_mut().zip(packed[first..].as_flattened()) {
                        *slot = f32::from_bits(u32::from(value.to_bits()) << 16);
                    }
                }
            }
        }
        (wide, depth)
    }

    /// The weights from this place on, counted in inputs from the first panel's first.
    pub fn upcoming(&self, first: usize) -> Upcoming {
        let (start, input_bytes) = match &self.packed {
            Packed::F32(packed) => (packed.as_ptr().cast::<u8>(), 4 * LANES),
            Packed::F16(packed) => (packed.as_ptr().cast(), 2 * LANES),
            Packed::Bf16(packed) => (packed.as_ptr().cast(), 2 * LANES),
        };
        Upcoming {
            start: start.wrapping_add(first * input_bytes),
            panel_bytes: self.inputs * input_bytes,
            input_bytes,
        }
    }
}

/// `half` makes a call for every eight values, which takes as long as a small batch's products.
fn widen_f16(halves: &[f16], wide: &mut [f32]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("f16c") {
        use std::arch::x86_64::*;
        #[target_feature(enable = "f16c")]
        fn by_eights(halves: &[[f16; 8]], wide: &mut [[f32; 8]]) {
            for (from, to) in halves.iter().zip(wide) {
                // SAFETY: both arrays hold eight values.
                unsafe {
                    _mm256_storeu_ps(
                        to.as_mut_ptr(),
                        _mm256_cvtph_ps(_mm_loadu_si128(from.as_ptr().cast())),
                    )
                };
            }
        }
        // SAFETY: the feature was just detected.
        return unsafe { by_eights(halves.as_chunks().0, wide.as_chunks_mut().0) };
    }
    half::slice::HalfFloatSliceExt::convert_to_f32_slice(halves, wide);
}
