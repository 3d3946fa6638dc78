//! Turns a row's one random operand into as many numbers as an operation needs.
//!
//! They depend only on the operand and the purpose. So an image and its mask that share an operand are treated
//! alike, whatever else their chains hold, while a crop and a flip that share one are still independent.

use millrace_kit::column::{Column, DType, Type};
use millrace_kit::ensure;
use millrace_kit::error::Result;

/// The order decides the numbers, which must stay the same across releases.
pub enum Purpose {
    FlipLeftRight,
    FlipUpDown,
    Crop,
    ResizedCrop,
}

/// The state of a SplitMix64 generator.
pub struct Draw(u64);

impl Draw {
    pub fn check(ty: &Type) -> Result<()> {
        let is_number = ty.is_scalar() && matches!(ty.dtype, DType::Float32 | DType::Int32);
        ensure!(is_number, "`draw` must be one float32 or int32 for each row, such as random.uniform(); found {ty}");
        Ok(())
    }

    pub fn new(operand: &Column, row: usize, purpose: Purpose) -> Self {
        Self((purpose as u64) << 32 | u64::from(operand.values::<u32>()[row]))
    }

    /// From 0, up to but not including 1.
    pub fn unit(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn between(&mut self, [low, high]: [f64; 2]) -> f64 {
        low + (high - low) * self.unit()
    }

    /// From 0 to `most`, which is included.
    pub fn up_to(&mut self, most: usize) -> usize {
        (self.unit() * (most + 1) as f64) as usize
    }
}
