//! Decides whether a segment is worth handing to helpers, by timing it on the lead.

/// Costs are measured over stretches this long, because clocks in browsers are coarse.
const SAMPLE_MS: f64 = 10.0;
/// Helpers are called only after this many, which is more work than starting them is,
const SAMPLES_BEFORE_HELP: u32 = 3;
/// and only if the fastest took this long for each byte in and out, well above what handing over costs.
const WORTH_SHARING_NS_PER_BYTE: f64 = 2.0;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    sample_ms: f64,
    sample_bytes: f64,
    samples: u32,
    /// Some sample was too fast to be worth sharing.
    is_cheap: bool,
    /// It calls an add-on, whose work always outweighs its bytes.
    is_heavy: bool,
}

impl Cost {
    pub fn new(is_heavy: bool) -> Self {
        Self { is_heavy, ..Self::default() }
    }

    pub fn after(mut self, ms: f64, bytes: usize) -> Self {
        (self.sample_ms, self.sample_bytes) = (self.sample_ms + ms, self.sample_bytes + bytes as f64);
        if self.sample_ms >= SAMPLE_MS {
            self.is_cheap |= self.sample_ms * 1e6 < self.sample_bytes * WORTH_SHARING_NS_PER_BYTE;
            (self.samples, self.sample_ms, self.sample_bytes) = (self.samples + 1, 0.0, 0.0);
        }
        self
    }

    pub fn has_run(self) -> bool {
        self.samples > 0 || self.sample_bytes > 0.0
    }

    pub fn is_worth_sharing(self) -> bool {
        if self.is_heavy { self.samples > 0 } else { self.samples >= SAMPLES_BEFORE_HELP && !self.is_cheap }
    }
}
