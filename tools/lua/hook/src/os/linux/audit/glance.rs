//! Where a guest is at one moment, as far as another thread can tell.

use super::Post;
use crate::layout::Thread;

/// Not being blocked counts as a place. It tells of coroutines that a glance cannot find.
const AWAKE: usize = 0;

#[derive(Default)]
pub(super) struct Glance {
    places: Vec<usize>,
    /// Whether the guest ran while its stack was read.
    pub(super) is_blurred: bool,
    is_awake: bool,
}

impl Glance {
    /// Looks at the guest, starting from one of its Lua threads.
    pub(super) fn take(post: &Post, lead: Thread) -> Glance {
        let (before, mut places) = (post.guest_cpu_ns(), Vec::new());
        lead.add_places(&mut places);
        let is_blurred = post.guest_cpu_ns() != before;
        let is_awake = is_blurred || post.is_guest_runnable();
        places.sort_unstable();
        places.dedup();
        Glance { places, is_blurred, is_awake }
    }

    /// The places of each. A blurred stack reads differently, so it is only compared with another one.
    pub(super) fn comparable(pair: [Glance; 2]) -> [Vec<usize>; 2] {
        let are_alike = pair[0].is_blurred == pair[1].is_blurred;
        pair.map(|glance| {
            let places = glance.places.into_iter().filter(|_| are_alike);
            places.chain(glance.is_awake.then_some(AWAKE)).collect()
        })
    }
}
