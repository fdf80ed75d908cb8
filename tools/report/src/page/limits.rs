//! How much a page holds.

/// The most that a page holds of each kind of thing. It keeps the largest, and says what it left out.
///
/// With the defaults, a browser opens the page of any profile.
#[derive(Clone, Debug)]
pub struct Limits {
    /// Frames of the flame graph. The stacks past it fold into `[small stacks]`, so totals stay right.
    pub frames: usize,
    /// Samples on the timeline. Past it, one sample stands for its neighbours.
    pub samples: usize,
    /// Long calls and phases on the timeline.
    pub spans: usize,
    /// Points of all watermark curves together. Past it, a curve keeps the highest of neighbouring points.
    pub readings: usize,
    /// Rows of each table, and likewise bytecodes.
    pub rows: usize,
    /// Bytes of source text.
    pub source_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            frames: 500_000,
            samples: 300_000,
            spans: 50_000,
            readings: 100_000,
            rows: 50_000,
            source_bytes: 4 << 20,
        }
    }
}
