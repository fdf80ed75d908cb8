//! Whether a thread is found in other places at the kernel's tick than at other times: McNemar's test, for
//! each place.

use foldhash::HashMap;

/// Past this many places, all evidence is dropped.
const PLACES: usize = 1 << 14;

#[derive(Default)]
pub(super) struct Evidence {
    /// For each place, the rounds that found it only at the tick, and those that found it only at random.
    rounds: HashMap<usize, [u32; 2]>,
    /// The difference that sampling itself may have made.
    allowance: f64,
}

impl Evidence {
    /// Adds a round: the places at the tick and those at random, and the chance that the latter were seen
    /// during a sample. Returns the greatest difference that it has added to, in standard errors.
    pub(super) fn add(&mut self, places: &[Vec<usize>; 2], disturbed: f64) -> f64 {
        if self.rounds.len() > PLACES {
            *self = Evidence::default();
        }
        self.allowance += disturbed;
        let mut greatest = 0_f64;
        for side in [0, 1] {
            for place in places[side].iter().filter(|place| !places[1 - side].contains(place)) {
                let rounds = self.rounds.entry(*place).or_default();
                rounds[side] += 1;
                let [at_tick, at_random] = rounds.map(f64::from);
                let difference = (at_tick - at_random).abs() - self.allowance;
                greatest = greatest.max(difference / (at_tick + at_random).sqrt());
            }
        }
        greatest
    }
}
