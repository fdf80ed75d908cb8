//! Functions as people know them: by name, source position and code.

use std::ops::Index;

use opscope::symbols::{FunctionId, FunctionInfo};
use opscope::{Kind, Profile};
use regex_lite::Regex;

use crate::sources::Sources;
use crate::text::position;

/// The functions that share a row: those with one name, source position and fingerprint.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Routine {
    /// The name, with the defining class if there is one. If different code has the same name and position, it
    /// ends in `#` and the start of the fingerprint.
    pub name: String,
    /// The file that defines it.
    pub file: Option<String>,
    /// The line of its definition.
    pub line: Option<u32>,
    /// What sort of code it is.
    pub kind: Kind,
    /// See [`FunctionInfo::fingerprint`].
    pub fingerprint: Option<u64>,
    /// The length of `name` without that suffix.
    base_length: usize,
}

impl Routine {
    /// The name without a fingerprint.
    pub fn get_base_name(&self) -> &str {
        &self.name[..self.base_length]
    }

    /// The `#` and fingerprint at the end of the name, or else the empty string.
    pub fn get_suffix(&self) -> &str {
        &self.name[self.base_length..]
    }

    /// Whether `pattern` matches the name, with or without its suffix.
    pub fn matches(&self, pattern: &Regex) -> bool {
        pattern.is_match(self.get_base_name())
            || (!self.get_suffix().is_empty() && pattern.is_match(&self.name))
    }

    fn has_name_and_position_of(&self, other: &Routine) -> bool {
        (self.line, self.kind, &self.name, &self.file) == (other.line, other.kind, &other.name, &other.file)
    }
}

/// Makes the names of `versions` differ wherever their code does, and returns whether any name changed.
/// `versions` have one name and position, and are sorted by fingerprint.
fn disambiguate(versions: &mut [(Routine, usize)]) -> bool {
    if versions.len() == 1 {
        return false;
    }
    let mut fingerprints = Vec::from_iter(versions.iter().filter_map(|(routine, _)| routine.fingerprint));
    fingerprints.dedup();
    if fingerprints.len() < 2 {
        // A function from a file of version 1 has no fingerprint, and counts as the only known code.
        versions.iter_mut().for_each(|(routine, _)| routine.fingerprint = fingerprints.first().copied());
        return false;
    }
    let has_short_collision = fingerprints.array_windows().any(|[first, second]| first >> 32 == second >> 32);
    for (routine, _) in versions {
        match routine.fingerprint {
            Some(fingerprint) if has_short_collision => routine.name += &format!("#{fingerprint:016x}"),
            Some(fingerprint) => routine.name += &format!("#{:08x}", fingerprint >> 32),
            None => {}
        }
    }
    true
}

/// The routines of a profile, sorted, and known by their index in that order.
#[derive(Debug)]
pub struct Routines {
    sorted: Vec<Routine>,
    of_function: Vec<usize>,
}

impl Routines {
    /// Groups the functions of a profile.
    pub(crate) fn new(profile: &Profile, sources: &Sources) -> Self {
        let describe = |(id, function): (FunctionId, &FunctionInfo)| {
            let name = profile.symbols().signature(id.into());
            Routine {
                base_length: name.len(),
                name,
                file: function.source.map(|source| sources.get_path(source).into()),
                line: (function.line > 0).then_some(function.line),
                kind: function.kind,
                fingerprint: function.fingerprint,
            }
        };
        let mut each: Vec<_> = profile.symbols().functions().map(describe).zip(0..).collect();
        each.sort_unstable();
        let groups = each.chunk_by_mut(|(first, _), (second, _)| first.has_name_and_position_of(second));
        if groups.map(disambiguate).filter(|is_renamed| *is_renamed).count() > 0 {
            each.sort_unstable();
        }
        let (mut sorted, mut of_function) = (Vec::new(), vec![0; each.len()]);
        for (routine, function) in each {
            if sorted.last() != Some(&routine) {
                sorted.push(routine);
            }
            of_function[function] = sorted.len() - 1;
        }
        Routines { sorted, of_function }
    }

    /// The routine of a function, unless it was registered after the profile was read.
    pub fn find(&self, function: FunctionId) -> Option<&Routine> {
        self.of_function.get(function.index()).map(|routine| &self.sorted[*routine])
    }

    /// All of them.
    pub fn all(&self) -> &[Routine] {
        &self.sorted
    }

    /// The index of the routine that a function belongs to.
    pub fn of(&self, function: FunctionId) -> usize {
        self.of_function[function.index()]
    }

    /// A routine's name, with its kind if another has the same name and source position.
    pub fn name_at_position(&self, routine: usize) -> String {
        let Routine { name, kind, .. } = &self[routine];
        match self.has_twin(routine, |it| (&it.name, &it.file, it.line)) {
            true => format!("{name} ({})", format!("{kind:?}").to_lowercase()),
            false => name.clone(),
        }
    }

    /// The same, with its source position if another has the same name.
    pub fn caption(&self, routine: usize) -> String {
        let (name, Routine { file, line, .. }) = (self.name_at_position(routine), &self[routine]);
        match file.is_some() && self.has_twin(routine, |it| &it.name) {
            true => format!("{name} ({})", position(file.as_deref(), *line)),
            false => name,
        }
    }

    /// Whether another has the same `likeness`, which must be a beginning of what they are sorted by.
    fn has_twin<'a, K: Eq>(&'a self, routine: usize, likeness: impl Fn(&'a Routine) -> K) -> bool {
        let mut neighbours =
            [routine.wrapping_sub(1), routine + 1].into_iter().filter_map(|at| self.sorted.get(at));
        neighbours.any(|other| likeness(other) == likeness(&self[routine]))
    }
}

impl Index<usize> for Routines {
    type Output = Routine;

    fn index(&self, routine: usize) -> &Routine {
        &self.sorted[routine]
    }
}

/// For each function of `profile`, by id: whether `pattern` matches its name as reports show it.
pub fn match_functions(profile: &Profile, pattern: &Regex) -> Vec<bool> {
    let routines = Routines::new(profile, &Sources::of(profile));
    routines.of_function.iter().map(|routine| routines[*routine].matches(pattern)).collect()
}
