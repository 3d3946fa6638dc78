//! Random numbers. Each depends on the seed, the epoch and its row's place in the stream, and on nothing else.

use serde::Deserialize;

use super::broadcast::elementwise;
use super::logic::flags;
use super::value::{Rule, Value};
use crate::column::numbers::{narrow, show_float, widen};
use crate::column::{Column, DType, MAX_TENSOR_BYTES, Type};
use crate::error::Result;
use crate::random::{Key, Luck, Seed};
use crate::{ensure, error};

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum Distribution {
    /// From the first, up to but not including the second.
    Uniform(f64, f64),
    Integer(i32, i32),
    /// The mean and the standard deviation.
    Normal(f64, f64),
}

impl Distribution {
    /// The bits of a `float32`, or of an `int32`.
    fn draw(self, key: Key, index: u64) -> u32 {
        match self {
            Self::Uniform(min, max) => {
                ((min + (max - min) * key.unit(index)) as f32).min((max as f32).next_down()).to_bits()
            }
            Self::Integer(min, max) => (min as u32).wrapping_add(key.below(index, max.abs_diff(min))),
            Self::Normal(mean, deviation) => {
                let (radius, angle) =
                    ((-2.0 * (1.0 - key.unit(2 * index)).ln()).sqrt(), key.unit(2 * index + 1) as f32);
                (mean as f32 + (deviation * radius) as f32 * (std::f32::consts::TAU * angle).cos()).to_bits()
            }
        }
    }
}

pub fn random(distribution: Distribution, shape: &[u32], seed: Seed) -> Result<Value> {
    let (dtype, valid) = match distribution {
        Distribution::Uniform(min, max) => (DType::Float32, (min as f32) < max as f32 && (max - min).is_finite()),
        Distribution::Integer(min, max) => (DType::Int32, min < max),
        Distribution::Normal(mean, deviation) => (DType::Float32, deviation >= 0.0 && (mean + deviation).is_finite()),
    };
    ensure!(valid, "the bounds must be finite with min below max, and a deviation not negative");
    let (size, dims) = (shape.iter().fold(1u64, |size, &dim| size.saturating_mul(dim.into())), shape.to_vec());
    let kernel = move |luck: Luck, rows: usize| {
        if size.saturating_mul(4 * rows as u64) > MAX_TENSOR_BYTES {
            return Err(error!(ResourceExhausted, "the random tensors exceed 1 GiB").at_index(0));
        }
        let (key, first) = (luck.key(seed), luck.first_row * size);
        let values = (first..first + rows as u64 * size).map(|index| distribution.draw(key, index));
        Ok(Column::dense(rows, &dims, Column::numbers(dtype, values.collect())))
    };
    Ok(Value::new(Type::dense(dtype, shape.iter().copied().map(Some).collect()), &[], Rule::Random(Box::new(kernel))))
}

/// True with the given probability.
pub fn chance(probability: &Value, seed: Seed) -> Result<Value> {
    probability.require("probabilities", |dtype| !dtype.is_text())?;
    elementwise(&[probability, &random(Distribution::Uniform(0.0, 1.0), &[], seed)?], DType::Bool, |flat| {
        let probabilities = widen::<f64>(&flat[0]);
        if let Some(index) = probabilities.iter().position(|p| !(0.0..=1.0).contains(p)) {
            return Err(error!(InvalidArgument, "expected a probability, found {}", show_float(probabilities[index]))
                .at_index(index));
        }
        Ok(flags(probabilities.iter().zip(flat[1].values::<f32>()).map(|(&p, &draw)| u8::from(f64::from(draw) < p))))
    })
}

/// The row's place in the stream, which is all that tells one row's draws from another's.
pub fn row_index() -> Value {
    let kernel = |luck: Luck, rows: usize| narrow((luck.first_row as i64..).take(rows).collect(), DType::Int32);
    Value::new(Type::scalar(DType::Int32), &[], Rule::Random(Box::new(kernel)))
}
