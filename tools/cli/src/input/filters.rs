//! The flags that choose a part of a profile.

use std::collections::BTreeSet;

use anyhow::{bail, ensure};
use opscope::Profile;
use opscope_report::text::duration;
use opscope_report::{Filter, Regex, match_functions, printable};

use crate::values::time;

/// How many threads an error lists.
const LISTED: usize = 12;

/// Which part of a profile to keep.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Only this thread, by its name or the number that ends it; may be repeated
    #[arg(long = "thread", value_name = "T")]
    threads: Vec<String>,
    /// Only the runs that have this label; may be repeated
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = opscope_lifecycle::parse_label)]
    labels: Vec<(String, String)>,
    /// Only the functions whose name matches, and the stacks that have one
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pub name: Option<Regex>,
    /// Only from this long after the start of the run, such as 1.5s or 200ms
    #[arg(long, value_name = "TIME", value_parser = time)]
    from: Option<u64>,
    /// Only up to this long after the start of the run
    #[arg(long, value_name = "TIME", value_parser = time)]
    to: Option<u64>,
}

impl Filters {
    /// What the flags ask for.
    pub fn filter(&self) -> anyhow::Result<Filter> {
        let range = self.from.unwrap_or(0)..self.to.unwrap_or(u64::MAX);
        ensure!(!range.is_empty(), "--to must be later than --from");
        Ok(Filter {
            threads: self.threads.clone(),
            labels: self.labels.clone(),
            name: self.name.clone(),
            range: self.from.or(self.to).map(|_| range),
        })
    }

    /// The same flags, but for the time range.
    pub fn without_range(&self) -> Self {
        Filters { from: None, to: None, ..self.clone() }
    }

    /// The same flags, but for the name.
    pub fn without_name(&self) -> Self {
        Filters { name: None, ..self.clone() }
    }

    /// Refuses a filtered profile in which a flag found nothing, since that is usually a slip.
    pub(super) fn checked(&self, profile: Profile) -> anyhow::Result<Profile> {
        let (symbols, runs) = (profile.symbols(), profile.runs());
        ensure!(
            self.labels.is_empty() || !runs.is_empty(),
            "no run has those labels; `report --view runs` lists them"
        );
        for wanted in &self.threads {
            let one = Filter { threads: vec![wanted.clone()], ..Filter::default() };
            if !symbols.threads().any(|(_, thread)| one.keeps(thread)) {
                let names: BTreeSet<_> =
                    symbols.threads().map(|(_, thread)| printable(&thread.name)).collect();
                let more = (names.len() > LISTED).then_some("…".into());
                let names: Vec<_> = names.into_iter().take(LISTED).chain(more).collect();
                bail!("there is no thread {wanted:?}; the threads are: {}", names.join(", "));
            }
        }
        if let Some(name) = &self.name {
            let found = match_functions(&profile, name).contains(&true);
            ensure!(found, "no function's name matches {:?}", name.as_str());
        }
        if let Some(from) = self.from {
            let end = runs.iter().map(|run| run.duration_ns).max().unwrap_or(0);
            ensure!(from < end, "--from {} is past the end of the run, at {}", duration(from), duration(end));
        }
        Ok(profile)
    }
}
