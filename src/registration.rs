//! What a host tells a profiler before it records. Registering the same thing again gives the same handle.

use crate::profile::Accuracy;
use crate::registry::{OTHER, Registry};
use crate::source_paths::ResolvedPath;
use crate::symbols::{FunctionId, Marker};
use crate::{
    Counter, Definition, Function, Name, Phase, Profiler, SharedWatermark, Source, Watermark, limits,
};

impl Profiler {
    /// Registers a function. Past the [`limits`], every further one is `[other]`.
    pub fn register(&self, definition: Definition) -> Function {
        if let Some(source) = definition.source {
            self.resolve_path(source);
        }
        Function(
            self.shared.registry().map_or(Marker::Other.id(), |mut registry| registry.function(definition)).0,
        )
    }

    fn resolve_path(&self, source: &Source) -> Option<()> {
        let directory = self.shared.registry()?.source_paths.get_directory_if_new(source)?;
        let resolved = ResolvedPath::resolve(source, &directory);
        self.shared.registry()?.source_paths.add(source, resolved);
        Some(())
    }

    /// Changes the opcode of an instruction, as quickening does. Counts so far stay with the old opcode.
    /// This waits for the sampler, so do it once for each rewrite of the code, not for each execution.
    pub fn revise(&self, function: Function, pc: u32, opcode: &str) {
        let opcode = self.name(opcode).id().unwrap_or(OTHER);
        if let Some(mut sampler) = self.sampler() {
            sampler.revise(FunctionId(function.0), pc, opcode);
        }
    }

    /// Interns the name of a class, a task, an event or an opcode.
    pub fn name(&self, name: &str) -> Name {
        self.shared.registry().map_or(OTHER, |mut registry| registry.name(name)).into()
    }

    /// Registers a phase.
    pub fn phase(&self, name: &str) -> Phase {
        Phase(self.slot(name, |registry, name| registry.phases.add(name, (), limits::PHASES)))
    }

    /// Registers a counter.
    pub fn counter(&self, name: &str) -> Counter {
        Counter(self.slot(name, |registry, name| registry.counters.add(name, (), limits::COUNTERS)))
    }

    /// Registers a watermark of each thread, for a host that reports its every rise.
    pub fn watermark(&self, name: &str) -> Watermark {
        Watermark(
            self.slot(name, |registry, name| {
                registry.watermarks.add(name, Accuracy::Exact, limits::WATERMARKS)
            }),
        )
    }

    /// Registers a watermark that the host can only look at now and then. Its peak is marked as sampled.
    /// This also marks one that is registered already, such as `heap`.
    pub fn sampled_watermark(&self, name: &str) -> Watermark {
        Watermark(self.slot(name, |registry, name| {
            let slot = registry.watermarks.add(name, Accuracy::Sampled, limits::WATERMARKS);
            registry.watermarks.0[slot as usize].1 = Accuracy::Sampled;
            slot
        }))
    }

    /// Registers a watermark that all threads move together. Each passes on its changes once they add up to
    /// `batch`, so the peak is right to within `batch` for each thread.
    pub fn shared_watermark(&self, name: &str, batch: u64) -> SharedWatermark {
        SharedWatermark(self.slot(name, |registry, name| {
            let slot = registry.shared_watermarks.add(name, batch, limits::WATERMARKS);
            self.shared.batches[slot as usize].set(registry.shared_watermarks.0[slot as usize].1);
            slot
        }))
    }

    fn slot(&self, name: &str, add: impl FnOnce(&mut Registry, crate::symbols::NameId) -> u32) -> u32 {
        self.shared.registry().map_or(u32::MAX, |mut registry| {
            let name = registry.name(name);
            add(&mut registry, name)
        })
    }
}
