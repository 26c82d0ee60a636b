//! What the inner loop reads: rows of inputs, and lines of sixteen weights.

use half::bf16;

pub const LANES: usize = 16;

/// One cache line: sixteen neighbouring outputs, or their weights for one input.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f32; LANES]);

impl AsMut<[f32]> for Lanes {
    fn as_mut(&mut self) -> &mut [f32] {
        &mut self.0
    }
}

/// The weights of sixteen outputs for one input, in a form that a tile can read as it goes.
pub trait Line: Copy {
    fn to_f32(&self) -> Lanes;
}

impl Line for Lanes {
    #[inline(always)]
    fn to_f32(&self) -> Lanes {
        *self
    }
}

impl Line for [bf16; LANES] {
    #[inline(always)]
    fn to_f32(&self) -> Lanes {
        let mut lanes = Lanes::default();
        for (slot, value) in lanes.0.iter_mut().zip(self) {
            *slot = bf16_to_f32(*value);
        }
        lanes
    }
}

/// `bf16::to_f32` would add a test for NaN.
#[inline(always)]
pub fn bf16_to_f32(value: bf16) -> f32 {
    f32::from_bits(u32::from(value.to_bits()) << 16)
}

/// Memory that one tile prefetches while it works. It is never read through this pointer.
#[derive(Clone, Copy)]
pub struct Prefetch {
    pub start: *const u8,
    /// How far to advance with each input.
    pub bytes_per_step: usize,
}

impl Prefetch {
    pub fn nothing(in_cache: &[f32]) -> Self {
        Self {
            start: in_cache.as_ptr().cast(),
            bytes_per_step: 0,
        }
    }
}

/// What one tile multiplies. Its rows and panels all have one length.
pub struct Operands<'a, Weights, const ROWS: usize, const PANELS: usize> {
    pub rows: [&'a [f32]; ROWS],
    pub panels: [&'a [Weights]; PANELS],
    pub prefetches: [Prefetch; PANELS],
}

impl<Weights, const ROWS: usize, const PANELS: usize> Operands<'_, Weights, ROWS, PANELS> {
    /// That length. Unchecked reads rely on this check of it.
    #[inline(always)]
    pub fn depth(&self) -> usize {
        let depth = self.rows[0].len();
        assert!(self.rows.iter().all(|row| row.len() == depth));
        assert!(self.panels.iter().all(|panel| panel.len() == depth));
        depth
    }
}
