//! Seeded draws. The generator is SplitMix64, written out so that no upgrade changes its stream.

const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// A hash of all that a draw depends on, such as a seed, a property and a molecule.
///
/// Sorting items by their seeds shuffles them, and adding an item leaves the others' order alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Seed(pub u64);

impl Seed {
    pub fn with_number(self, number: u64) -> Self {
        Self(mix(mix(self.0.wrapping_add(GOLDEN_GAMMA)) ^ number))
    }

    pub fn with_text(self, text: &str) -> Self {
        let mut seed = self.with_number(text.len() as u64);
        for chunk in text.as_bytes().chunks(8) {
            let word = chunk
                .iter()
                .fold(0, |word, &byte| word << 8 | u64::from(byte));
            seed = seed.with_number(word);
        }
        seed
    }

    pub fn rng(self) -> Rng {
        Rng(self.0)
    }
}

pub struct Rng(u64);

impl Rng {
    fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN_GAMMA);
        mix(self.0)
    }

    /// From zero up to, but not including, `limit`.
    pub fn below(&mut self, limit: usize) -> usize {
        ((u128::from(self.next_u64()) * limit as u128) >> 64) as usize
    }

    /// From zero up to, but not including, one.
    pub fn fraction(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }
}

/// The indices of the lowest keys, lowest first.
pub fn indices_of_lowest<Key: Ord>(
    keys: impl Iterator<Item = Key>,
    count: usize,
) -> impl Iterator<Item = usize> {
    let mut ranked: Vec<_> = keys.zip(0usize..).collect();
    if count < ranked.len() {
        ranked.select_nth_unstable(count);
        ranked.truncate(count);
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(_, index)| index)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_stream_is_splitmix64() {
        let mut rng = super::Seed(1_234_567).rng();
        assert_eq!(rng.next_u64(), 6_457_827_717_110_365_317);
        assert_eq!(rng.next_u64(), 3_203_168_211_198_807_973);
    }
}
