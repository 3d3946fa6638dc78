//! Random draws addressed by a key and a counter, so that no draw depends on who made the earlier ones.
//!
//! These values decide the order of users' data, so they must not change between releases.

use borsh::{BorshDeserialize, BorshSerialize};
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

/// What SplitMix64 adds to its state for each draw.
const STEP: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Key(u64);

impl Key {
    pub fn new(seed: u64) -> Self {
        Self::default().with(seed)
    }

    /// An independent stream for each value of `part`.
    pub fn with(self, part: u64) -> Self {
        Self(self.draw(part))
    }

    pub fn join(self, other: Key) -> Self {
        self.with(other.0)
    }

    #[inline]
    pub fn draw(self, counter: u64) -> u64 {
        SplitMix64::seed_from_u64(self.0.wrapping_add(counter.wrapping_mul(STEP))).next_u64()
    }

    /// A number from 0 up to but not including 1.
    pub fn unit(self, counter: u64) -> f64 {
        (self.draw(counter) >> 11) as f64 / (1u64 << 53) as f64
    }

    /// A number in `0..bound`. It scales all 64 bits, so the bias is below 2^-32 and no draw is rejected.
    #[inline]
    pub fn below(self, counter: u64, bound: u32) -> u32 {
        let (draw, bound) = (self.draw(counter), u64::from(bound));
        (((draw >> 32) * bound + (((draw & 0xffff_ffff) * bound) >> 32)) >> 32) as u32
    }

    /// Fisher and Yates's shuffle.
    pub fn shuffle(self, items: &mut [u32]) {
        (1..items.len()).for_each(|last| items.swap(last, self.below(last as u64, last as u32 + 1) as usize));
    }
}

/// Names one random stage or expression of a plan.
#[derive(Clone, Copy)]
pub struct Seed {
    /// The user's seed, if there is one.
    pub given: Option<u64>,
    pub stage: u64,
    /// Its draws are the same in every pass.
    pub is_fixed: bool,
}

/// What draws depend on besides their [`Seed`].
#[derive(Clone, Copy, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Luck {
    /// Stands in for the seed of whatever was given none.
    pub seed: u64,
    /// The epoch, and the pass of each enclosing `repeat`.
    pub pass: Key,
    /// For a step: how many rows came before its chunk in this pass.
    pub first_row: u64,
}

impl Luck {
    pub fn key(self, seed: Seed) -> Key {
        Key::new(seed.given.unwrap_or(self.seed))
            .join(if seed.is_fixed { Key::default() } else { self.pass })
            .with(seed.stage)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_are_the_splitmix64_sequence() {
        let mut reference = SplitMix64::seed_from_u64(7);
        for counter in 0..10 {
            assert_eq!(Key(7).draw(counter), reference.next_u64());
        }
        assert_eq!(Key(0).draw(0), 0xe220_a839_7b1d_cdaf);
    }

    #[test]
    fn bounded_draws_scale_the_whole_value() {
        for counter in 0..1000 {
            let exact = (u128::from(Key(3).draw(counter)) * 1_000_003) >> 64;
            assert_eq!(u128::from(Key(3).below(counter, 1_000_003)), exact);
        }
    }
}
