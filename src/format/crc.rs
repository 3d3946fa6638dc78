//! CRC-32C, 16 bytes at a step. WebAssembly has no instruction for it, and libraries' fallbacks go byte by byte
//! through both ends of a record, which is most of the work for short ones.

use std::sync::OnceLock;

use wide::u8x16;

use crate::text::masks::TAILS;

pub struct Crc32c {
    /// What a byte adds to the state, by its place in a step.
    places: [[u32; 256]; 16],
    /// What becomes of the initial state after each count of zero bytes.
    starts: [u32; 16],
}

impl Crc32c {
    pub fn get() -> &'static Self {
        static TABLES: OnceLock<Box<Crc32c>> = OnceLock::new();
        TABLES.get_or_init(|| {
            let after_zero = |state| (0..8).fold(state, |state: u32, _| state >> 1 ^ ((state & 1) * 0x82f6_3b78));
            let mut tables = Box::new(Self { places: [[0; 256]; 16], starts: [u32::MAX; 16] });
            for byte in 0..256 {
                let mut state = byte as u32;
                for place in tables.places.iter_mut().rev() {
                    state = after_zero(state);
                    place[byte] = state;
                }
            }
            (1..16).for_each(|zeros| tables.starts[zeros] = after_zero(tables.starts[zeros - 1]));
            tables
        })
    }

    #[inline(always)]
    fn step(&self, state: u32, block: &[u8; 16]) -> u32 {
        let first = u32::from_le_bytes([block[0], block[1], block[2], block[3]]) ^ state;
        // Written out, since a loop would not be unrolled.
        macro_rules! sum {
            ($($late:literal)+; $($early:literal)+) => {
                $(self.places[$late][usize::from(block[$late])] ^)+ $(self.places[$early][(first >> (8 * $early)) as usize & 255])^+
            };
        }
        sum!(15 14 13 12 11 10 9 8 7 6 5 4; 0 1 2 3)
    }

    /// Zeros in front change nothing while the state is zero, so the odd bytes are a first step of their own.
    #[inline(never)]
    pub fn of(&self, bytes: &[u8], start: u32, end: u32) -> u32 {
        let odd = (end - start) as usize & 15;
        let (before, rest) = bytes[..end as usize].split_at(start as usize + odd);
        let first = before.last_chunk().copied().unwrap_or_else(|| {
            let mut block = [0; 16];
            block[16 - before.len()..].copy_from_slice(before);
            block
        });
        let mut state = self.step(0, (u8x16::from_array(first) & TAILS[odd]).as_array()) ^ self.starts[odd];
        for block in rest.as_chunks().0 {
            state = self.step(state, block);
        }
        !state
    }
}
