//! T5's relative position buckets, worked out here in place of candle-transformers.
//!
//! It buckets the decoder's distances as it does the encoder's, which is wrong from the ninth token
//! on. So each bias table is expanded to one row a distance, and it is given so many buckets that
//! it merges none within the maximum distance.

use super::Stack;
use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use candle_transformers::models::t5::Config;

const MAX_DISTANCE: usize = 1 << 16;

pub struct PositionBuckets {
    count: usize,
    max_distance: usize,
}

impl PositionBuckets {
    pub fn of(config: &Config) -> Result<Self> {
        let count = config.relative_attention_num_buckets;
        let max_distance = config.relative_attention_max_distance;
        ensure!(
            count >= 4 && (count..MAX_DISTANCE).contains(&max_distance),
            "relative_attention_max_distance must be under {MAX_DISTANCE}, and no less than \
             relative_attention_num_buckets, which must be 4 or more"
        );
        Ok(Self {
            count,
            max_distance,
        })
    }

    /// How many distances the expanded table holds in each direction.
    fn expanded_distances(&self) -> usize {
        2 * self.max_distance
    }

    pub fn expand_config(&self, config: &mut Config) {
        config.relative_attention_num_buckets = 2 * self.expanded_distances();
        config.relative_attention_max_distance = self.expanded_distances();
    }

    /// One row for each backward distance, and then one for each forward distance.
    pub fn expand_table(&self, table: &Tensor, stack: Stack) -> Result<Tensor> {
        // The decoder never looks forward, so all its buckets are for backward distances.
        let per_direction = match stack {
            Stack::Encoder => self.count / 2,
            Stack::Decoder => self.count,
        };
        let first_forward_bucket = self.count - per_direction;
        let mut rows = Vec::new();
        for first_bucket in [0, first_forward_bucket] {
            for distance in 0..self.expanded_distances() {
                rows.push((first_bucket + self.bucket(distance, per_direction)) as u32);
            }
        }
        Ok(table.index_select(&Tensor::new(rows, &Device::Cpu)?, 0)?)
    }

    /// Half of the buckets hold one short distance each. The rest grow logarithmically.
    fn bucket(&self, distance: usize, bucket_count: usize) -> usize {
        let exact = bucket_count / 2;
        if distance < exact {
            return distance;
        }
        let log_ratio = |distance: usize| libm::log(distance as f64 / exact as f64);
        let fraction = log_ratio(distance) / log_ratio(self.max_distance);
        // The small term keeps a distance on a boundary from falling into the bucket below.
        let coarse = (fraction * (bucket_count - exact) as f64 + 1e-9) as usize;
        (exact + coarse).min(bucket_count - 1)
    }
}
