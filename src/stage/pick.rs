//! Steps that keep rows by their place in the stream: `skip`, `shard` and `split`.

use serde::Deserialize;

use super::Step;
use crate::column::runs_where;
use crate::random::Key;

/// `split` deals out each this many rows like a shuffled hand, so a part gets very nearly its share of any stretch.
const HAND: u64 = 20;
/// 2^64 over the golden ratio. Its multiples spread evenly, which evens out shares finer than one row in a hand.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum Pick {
    Skip(u64),
    Shard {
        count: u64,
        index: u64,
    },
    /// Each row has a number from 0 up to 1 that depends on its place and the seed. This keeps those in a range.
    Split {
        from: f64,
        to: f64,
        seed: u64,
    },
}

/// The numbers of the rows of one hand.
fn deal(seed: u64, hand: u64) -> [f64; HAND as usize] {
    let (key, mut ranks) = (Key::new(seed), std::array::from_fn(|rank| rank as u32));
    key.with(hand).shuffle(&mut ranks);
    let offset = (key.draw(u64::MAX).wrapping_add(hand.wrapping_mul(GOLDEN)) >> 32) as f64 / (1u64 << 32) as f64;
    ranks.map(|rank| (f64::from(rank) + offset) / HAND as f64)
}

impl Step {
    pub fn pick(pick: Pick) -> Self {
        Self::new(move |chunk, luck| {
            let first = luck.first_row;
            Ok(match pick {
                Pick::Skip(rows) => chunk.slice(rows.saturating_sub(first).min(chunk.rows as u64) as usize..chunk.rows),
                Pick::Shard { count, index } => {
                    chunk.select(&runs_where(chunk.rows, |row| (first + row as u64) % count == index))
                }
                Pick::Split { from, to, seed } => {
                    let hands = first / HAND..(first + chunk.rows as u64).div_ceil(HAND);
                    let numbers: Vec<_> = hands.map(|hand| deal(seed, hand)).collect();
                    let numbers = &numbers.as_flattened()[(first % HAND) as usize..];
                    chunk.select(&runs_where(chunk.rows, |row| (from..to).contains(&numbers[row])))
                }
            })
        })
    }
}
