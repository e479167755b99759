//! The random numbers, checksum and payloads that make the workloads deterministic.

use chromagc::Trace;

const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;

/// The output function of splitmix64. No two inputs give the same result.
pub fn mix(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ (x >> 31)
}

/// Scales the low half of `random` to `0..bound`.
pub fn below(random: u64, bound: u64) -> u64 {
    (u64::from(random as u32) * bound) >> 32
}

/// A splitmix64 generator, and its state.
pub struct Random(pub u64);

impl Random {
    pub fn draw(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN_RATIO);
        mix(self.0)
    }
}

/// A hash of a sequence of numbers.
#[derive(Clone, Copy, Default)]
pub struct Checksum(pub u64);

impl Checksum {
    pub fn fold(&mut self, value: u64) {
        self.0 = (self.0.rotate_left(5) ^ value).wrapping_mul(GOLDEN_RATIO);
    }
}

/// Six consecutive numbers, which stand in for an application's data.
#[derive(Trace)]
pub struct Payload([u64; 6]);

impl Payload {
    pub fn new(first: u64) -> Self {
        Self([0, 1, 2, 3, 4, 5].map(|offset| first.wrapping_add(offset)))
    }

    pub fn digest(&self) -> u64 {
        self.0.into_iter().fold(0, u64::wrapping_add)
    }
}
