//! Which definition each piece of a program's code belongs to.
//!
//! A call through a local variable names no procedure, and a frame names only the first of the procedures
//! that have run in it. The outline names both. It is taken once, while the whole program is still reachable.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use stak_vm::{Cons, Heap};

use crate::definitions::Definitions;
use crate::fingerprint::{Fingerprint, Fingerprints};
use crate::ribs::{Ribs, opcode};

/// A top-level definition of a procedure.
#[derive(Clone, PartialEq)]
pub(crate) struct Global {
    pub(crate) name: Arc<str>,
    pub(crate) body: Fingerprint,
}

/// Where a procedure's code stands in the source.
#[derive(Clone, Default, PartialEq)]
pub(crate) enum Place {
    /// It is the program's own sequence of top-level forms.
    Program,
    /// It is the whole of a definition.
    Defines(Global),
    /// It is a lambda, a named `let` or an internal definition somewhere within one.
    Inside(Global),
    /// It is outside any, is compiled by `eval`, or occurs word for word in several.
    #[default]
    Unknown,
}

#[derive(Default)]
pub(crate) struct Outline {
    places: HashMap<Fingerprint, Place>,
    /// For each call instruction, the bodies that contain it.
    owners: HashMap<Fingerprint, Vec<Fingerprint>>,
    /// For each name, the bodies that it is defined as, in the order of the program.
    bodies: HashMap<Arc<str>, Vec<Fingerprint>>,
}

/// Code that is still to be read.
struct Stretch {
    first: Cons,
    body: Fingerprint,
    place: Place,
}

impl Outline {
    /// Reads the rest of the top-level code from `first`, and the procedures that were defined before it.
    pub(crate) fn take<H: Heap>(ribs: &Ribs<H>, fingerprints: &mut Fingerprints, first: Cons) -> Outline {
        let (mut outline, mut seen) = (Outline::default(), HashSet::default());
        let mut pending = vec![Stretch { first, body: fingerprints.of(ribs, first), place: Place::Program }];
        while let Some(Stretch { first, body, place }) = pending.pop() {
            if !seen.contains(&first.index()) {
                let known = outline.places.entry(body).or_insert_with(|| place.clone());
                if *known != place {
                    *known = Place::Unknown;
                }
            }
            for instruction in ribs.instructions(first).take_while(|next| seen.insert(next.rib.index())) {
                let mut print = |code| fingerprints.of(ribs, code);
                if instruction.opcode >= opcode::CALL {
                    outline.owners.entry(print(instruction.rib)).or_default().push(body);
                }
                if let (opcode::IF, Some(first)) = (instruction.opcode, instruction.operand.to_cons()) {
                    pending.push(Stretch { first, body, place: place.clone() });
                } else if let Some(symbol) = instruction.symbol() {
                    // A definition that has already run comes before those that are still ahead.
                    pending.extend(ribs.body_in(symbol).map(|first| {
                        let body = print(first);
                        Stretch { first, body, place: outline.define(ribs, symbol, body, true) }
                    }));
                } else if let Some(first) = ribs.body(instruction.operand) {
                    let body = print(first);
                    let place = match (&place, assigned_variable(ribs, instruction.rib)) {
                        (Place::Defines(outer) | Place::Inside(outer), _) => Place::Inside(outer.clone()),
                        (Place::Program, Some(symbol)) => outline.define(ribs, symbol, body, false),
                        _ => Place::Unknown,
                    };
                    pending.push(Stretch { first, body, place });
                }
            }
        }
        outline
    }

    fn define<H: Heap>(&mut self, ribs: &Ribs<H>, symbol: Cons, body: Fingerprint, has_run: bool) -> Place {
        let name: Arc<str> = ribs.name(symbol).collect::<String>().into();
        if name.is_empty() {
            return Place::Unknown;
        }
        let bodies = self.bodies.entry(name.clone()).or_default();
        if !(has_run && bodies.contains(&body)) {
            bodies.insert(if has_run { 0 } else { bodies.len() }, body);
        }
        Place::Defines(Global { name, body })
    }

    pub(crate) fn place(&self, body: Fingerprint) -> Place {
        self.places.get(&body).cloned().unwrap_or_default()
    }

    pub(crate) fn owners(&self, site: Fingerprint) -> &[Fingerprint] {
        self.owners.get(&site).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn may_contain(&self, body: Fingerprint, site: Fingerprint) -> bool {
        self.owners.get(&site).is_none_or(|owners| owners.contains(&body))
    }

    /// The line that defines `name` as `body`. Libraries come before the program and may use the same name
    /// for something else, so definitions are matched with lines from the last one back.
    pub(crate) fn line(&self, definitions: &Definitions, name: &str, body: Fingerprint) -> Option<u32> {
        let later =
            self.bodies.get(name).and_then(|bodies| bodies.iter().rev().position(|other| *other == body));
        definitions.get(name)?.iter().rev().nth(later.unwrap_or(0)).copied()
    }
}

/// The global variable that the procedure constant at `constant` goes straight into.
fn assigned_variable<H: Heap>(ribs: &Ribs<H>, constant: Cons) -> Option<Cons> {
    let closes = |symbol| ribs.name(symbol).eq("$$close".chars());
    let mut following = ribs.instructions(constant).skip(1);
    let user = following.find(|next| !next.symbol().is_some_and(closes))?;
    user.symbol().filter(|_| user.opcode == opcode::SET)
}
