//! Seeded draws. The generator is SplitMix64, written out so that no upgrade changes its stream.

const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// What a draw is keyed on. Keys sort in a random order that depends on nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub u64);

impl Key {
    pub fn and(self, number: u64) -> Self {
        Self(mix(mix(self.0.wrapping_add(GOLDEN_GAMMA)) ^ number))
    }

    pub fn with(self, text: &str) -> Self {
        text.as_bytes()
            .chunks(8)
            .fold(self.and(text.len() as u64), |key, chunk| {
                key.and(
                    chunk
                        .iter()
                        .fold(0, |word, &byte| word << 8 | u64::from(byte)),
                )
            })
    }

    pub fn stream(self) -> Random {
        Random(self.0)
    }
}

pub struct Random(u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN_GAMMA);
        mix(self.0)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        ((u128::from(self.bits()) * limit as u128) >> 64) as usize
    }

    /// From zero up to, but not including, one.
    pub fn fraction(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_stream_is_splitmix64() {
        let mut random = super::Key(1_234_567).stream();
        assert_eq!(
            [random.bits(), random.bits()],
            [6_457_827_717_110_365_317, 3_203_168_211_198_807_973]
        );
    }
}
