//! The constants and arithmetic of the workloads, as the README specifies them.

pub const SPLAY_STEPS: u64 = 1_000_000;
pub const CYCLES_STEPS: u64 = 10_000_000;
pub const CYCLES_KEEP_EVERY: u64 = 16;
pub const LRU_WARM_UP_OPS: u64 = 1 << 20;
pub const BATCH: u64 = 16;
pub const WALK_VISITS: u64 = 800_000_000;
pub const CELLS_WALKS: u64 = 1_000_000;
pub const CELLS_STEPS: u64 = 64;
pub const CELLS_DEGREE: u64 = 4;
pub const DOCUMENTS_REPLACEMENTS: u64 = 100_000;
pub const DOCUMENTS_DEPTH: u64 = 4;
pub const TABLES_ELEMENTS: u64 = 16_000_000;
pub const THREADS: u64 = 2;
pub const THREADS_OPS: u64 = 20_000_000;
pub const THREADS_READ_LENGTH: usize = 4;

const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

pub fn default_size(workload: &str) -> Option<u64> {
    match workload {
        "trees" => Some(20),
        "splay" => Some(200_000),
        "cycles" => Some(16_384),
        "lru" => Some(1 << 20),
        "walk" => Some(4_095),
        "threads" => Some(65_536),
        "cells" | "cells-shared" => Some(16_384),
        "documents" | "documents-shared" => Some(1024),
        "tables" | "tables-shared" => Some(8),
        "evaluator" => Some(150),
        _ => None,
    }
}

pub fn lru_ops(size: u64) -> u64 {
    (size * 3 / 2).max(1 << 22)
}

/// The splitmix64 output function, a bijection.
#[inline]
pub fn mix(x: u64) -> u64 {
    let x = (x ^ (x >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ (x >> 31)
}

/// Adds `value` to a running checksum.
#[inline]
pub fn fold(sum: u64, value: u64) -> u64 {
    (sum.rotate_left(5) ^ value).wrapping_mul(GOLDEN)
}

/// Maps the low 32 bits of `bits` to `0..n`.
#[inline]
pub fn below(bits: u64, n: u64) -> u64 {
    ((bits & 0xFFFF_FFFF) * n) >> 32
}

/// splitmix64.
pub struct Rng(pub u64);

impl Rng {
    #[inline]
    pub fn draw(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN);
        mix(self.0)
    }
}

pub type Words = [u64; 6];

#[inline]
pub fn words(seed: u64) -> Words {
    std::array::from_fn(|i| seed.wrapping_add(i as u64))
}

#[inline]
pub fn digest(words: &Words) -> u64 {
    words.iter().fold(0, |sum, &word| sum.wrapping_add(word))
}

/// The middle phase of `trees`; `churn` builds, counts and discards one tree of a given depth.
pub fn short_lived_trees(mut sum: u64, max_depth: u64, mut churn: impl FnMut(u64) -> u64) -> u64 {
    for depth in (4..=max_depth).step_by(2) {
        let trees = 1u64 << (max_depth - depth + 4);
        sum = fold(sum, (0..trees).map(|_| churn(depth)).sum());
    }
    sum
}

/// The measured phase of `walk`; `traverse` visits the whole tree with a given salt.
pub fn walk_rounds(size: u64, mut traverse: impl FnMut(u64) -> u64) -> u64 {
    (0..WALK_VISITS / size).fold(0, |sum, round| fold(sum, traverse(round)))
}

/// The shape of one `cycles` graph.
#[derive(Clone, Copy)]
pub struct Shape(pub u64);

impl Shape {
    #[inline]
    pub fn nodes(self) -> u64 {
        2 + below(self.0, 15)
    }

    #[inline]
    pub fn value(self, node: u64) -> u64 {
        (self.0 >> 8) + node
    }

    #[inline]
    pub fn has_chords(self) -> bool {
        self.0 >> 63 == 1
    }
}

/// One `lru` operation.
#[derive(Clone, Copy)]
pub struct Request {
    pub key: u64,
    pub is_put: bool,
    pub seed: u64,
}

impl Request {
    #[inline]
    pub fn draw(rng: &mut Rng, size: u64) -> Self {
        let seed = rng.draw();
        Self { key: below(seed, 2 * size), is_put: seed >> 63 == 1, seed }
    }
}

/// The text of one node of `documents`.
#[inline]
pub fn text(rng: &mut Rng) -> String {
    "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKL"[..8 + below(rng.draw(), 40) as usize]
        .to_owned()
}

/// How many children a node of `documents` has.
#[inline]
pub fn children(depth: u64) -> std::ops::Range<u8> {
    0..if depth == 0 { 0 } else { 3 }
}

/// How many pairs of collections `tables` makes.
pub fn tables_rounds(size: u64) -> u64 {
    TABLES_ELEMENTS / size / BATCH * BATCH
}
