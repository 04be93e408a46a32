//! Random choices that are the same in every run.

/// A SplitMix64 generator. A library's could give other numbers for a seed after an upgrade.
pub struct Dice(u64);

impl Dice {
    /// Uses CLEARWAY_LAB_SEED, or 1.
    pub fn seeded() -> Self {
        Self(
            std::env::var("CLEARWAY_LAB_SEED").ok().and_then(|seed| seed.parse().ok()).unwrap_or(1),
        )
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) % limit
    }
}
