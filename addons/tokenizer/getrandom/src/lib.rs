//! Takes the place of the `getrandom` crate, in which `ahash` turns on a backend that imports JavaScript.
//!
//! These bytes are not random. The tokenizers use them only to seed hash tables, and no id depends on them.

use rand_core::{TryCryptoRng, TryRng};

pub type Error = std::convert::Infallible;

pub fn fill(bytes: &mut [u8]) -> Result<(), Error> {
    let mut state = 0x243f_6a88_85a3_08d3_u64;
    for byte in bytes {
        state = state.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
        *byte = (state >> 56) as u8;
    }
    Ok(())
}

pub struct SysRng;

impl TryRng for SysRng {
    type Error = Error;

    fn try_next_u32(&mut self) -> Result<u32, Error> {
        self.try_next_u64().map(|word| word as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Error> {
        let mut bytes = [0; 8];
        fill(&mut bytes).map(|()| u64::from_le_bytes(bytes))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Error> {
        fill(bytes)
    }
}

impl TryCryptoRng for SysRng {}
