//! Converts f16 weights to f32 with the CPU's own instruction.

use super::lanes::{LANES, Lanes};
use half::f16;
use half::slice::HalfFloatSliceExt;

/// `half` makes a call for every eight values, which takes as long as a small batch's products.
pub fn convert_to_f32(input: &[[f16; LANES]], output: &mut [Lanes]) {
    let input = input.as_flattened();
    let output: &mut [f32] = bytemuck::cast_slice_mut(output);
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("f16c") {
        // SAFETY: the feature was just detected.
        return unsafe { with_f16c(input.as_chunks().0, output.as_chunks_mut().0) };
    }
    input.convert_to_f32_slice(output);
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "f16c")]
fn with_f16c(input: &[[f16; 8]], output: &mut [[f32; 8]]) {
    use std::arch::x86_64::{_mm_loadu_si128, _mm256_cvtph_ps, _mm256_storeu_ps};
    for (halves, floats) in input.iter().zip(output) {
        // SAFETY: both arrays hold eight values.
        unsafe {
            let converted = _mm256_cvtph_ps(_mm_loadu_si128(halves.as_ptr().cast()));
            _mm256_storeu_ps(floats.as_mut_ptr(), converted);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_f16_converts_exactly() {
        let all: Vec<_> = (0..=u16::MAX).map(f16::from_bits).collect();
        let mut converted = vec![Lanes::default(); all.len() / LANES];
        convert_to_f32(all.as_chunks().0, &mut converted);

        let converted: &[f32] = bytemuck::cast_slice(&converted);
        assert_eq!(converted.len(), 65_536);
        for (half, ours) in all.iter().zip(converted) {
            // The `const` conversion uses no instruction of the CPU's.
            assert_eq!(ours.to_bits(), half.to_f32_const().to_bits(), "{half:?}");
        }
    }
}
