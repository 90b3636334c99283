//! What the attacker can obtain beyond what the declared types publish, as far as the text of a file shows.
//!
//! The rules for contracts prove every output publishable, and need none of this. A case of the solver has no such
//! invariant, so a term that is not publishable is secret there only if it is not exposed, or if a goal says so.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Action, Goal, Protocol, RewriteRule, Subject};
use crate::terms::{Op, TermId};

/// The most subterms of public rules that are examined, since named terms can make a rule exponentially large.
const MAX_OCCURRENCES: usize = 1_000;

/// A subterm of the arguments of a public rule, for which the attacker can supply a term that it has been shown.
pub(super) struct Occurrence<'p> {
    pub rule: &'p RewriteRule,
    pub pattern: TermId,
    /// What else the attacker needs in order to construct the arguments around it.
    pub siblings: Vec<TermId>,
}

pub(super) struct Exposure<'p> {
    /// The heads of the terms that the attacker can obtain without constructing them.
    exposed: FxHashSet<Op>,
    /// The heads of the terms that a `reveal` can hold through tuples and tags.
    revealable: FxHashSet<Op>,
    /// The heads of the long-term secrets that have a goal at all arguments.
    declared_secrets: FxHashSet<Op>,
    /// For each head in the arguments of a public rule, its occurrences, or `None` if there are too many.
    occurrences: FxHashMap<Op, Option<Vec<Occurrence<'p>>>>,
    /// See `Protocol::allows_forgery`.
    pub allows_forgery: bool,
    /// Whether some term of the model has arithmetic, a read, the time, a destructor or an `xor`.
    pub has_operations: bool,
}

impl<'p> Exposure<'p> {
    /// `preserves_publishability` is the result of `Logic::preserves_publishability`.
    pub fn new(protocol: &'p Protocol, preserves_publishability: bool) -> Self {
        let exposed = list_exposed_heads(protocol);
        let get_revealed =
            |action: &Action| if let Action::Reveal { value, .. } = *action { Some(value) } else { None };
        let revealed = protocol.steps.iter().filter_map(|step| get_revealed(&step.action));
        let mut revealable = list_heads(protocol, revealed, |op, _| matches!(op, Op::Pair | Op::Tag(_)));
        if revealable.iter().any(|&op| {
            matches!(op, Op::Variable(..) | Op::Destructor(_) | Op::Read(..) | Op::Xor) && !protocol.is_host(op)
        }) {
            revealable.extend(&exposed);
        }
        let get_global =
            |goal: &Goal| if let Subject::Global(global) = goal.subject { Some(Op::Global(global)) } else { None };
        Self {
            exposed,
            revealable,
            declared_secrets: protocol.goals.iter().filter_map(get_global).collect(),
            occurrences: if preserves_publishability { FxHashMap::default() } else { list_occurrences(protocol) },
            allows_forgery: protocol.allows_forgery(),
            has_operations: protocol.has_xor()
                || protocol.terms.iter().any(|term| protocol.terms.needs_evaluation(term)),
        }
    }

    /// Whether the attacker may know a term with this head that is not publishable by its structure, in an execution
    /// in which the goals of long-term secrets and of challenges hold.
    pub fn may_leak(&self, op: Op) -> bool {
        match op {
            Op::Fresh(..) => true,
            Op::Global(_) if self.declared_secrets.contains(&op) => self.revealable.contains(&op),
            Op::Global(_) | Op::Encrypt | Op::AsymmetricEncrypt | Op::Kdf | Op::Dh if self.exposed.contains(&op) => {
                true
            }
            _ => self.is_analyzed(op),
        }
    }

    /// Whether `goal`, on a term of the model with the head `op`, has an excuse other than its honesty assumptions.
    pub fn is_conditional(&self, goal: &Goal, op: Op) -> bool {
        goal.excuse.is_some() || (goal.is_excused_by_own_reveal && self.revealable.contains(&op))
    }

    /// Whether the arguments of a public rule have a subterm with this head, in a file whose rules need analysis.
    pub fn is_analyzed(&self, op: Op) -> bool {
        self.occurrences.contains_key(&op)
    }

    /// Returns `None` if `op` is not analyzed, or if the rules are too large.
    pub fn get_occurrences(&self, op: Op) -> Option<&[Occurrence<'p>]> {
        self.occurrences.get(&op)?.as_deref()
    }
}

/// The head of `term`, with `Op::Inverse` for both representations of `pk`.
pub(super) fn get_head(protocol: &Protocol, term: TermId) -> Op {
    match protocol.terms.get_op(term) {
        Op::PublicKey => Op::Inverse,
        op => op,
    }
}

/// `roots` and their subterms, through the argument indices of a head that `descends` accepts.
fn list_subterms(
    protocol: &Protocol,
    roots: impl Iterator<Item = TermId>,
    descends: impl Fn(Op, usize) -> bool,
) -> FxHashSet<TermId> {
    let (mut pending, mut visited): (Vec<_>, _) = (roots.collect(), FxHashSet::default());
    while let Some(term) = pending.pop() {
        if visited.insert(term) {
            let (op, arguments) = (get_head(protocol, term), protocol.terms.get_arguments(term).iter().enumerate());
            pending.extend(arguments.filter(|&(index, _)| descends(op, index)).map(|(_, &argument)| argument));
        }
    }
    visited
}

/// The heads of `list_subterms`.
fn list_heads(
    protocol: &Protocol,
    roots: impl Iterator<Item = TermId>,
    descends: impl Fn(Op, usize) -> bool,
) -> FxHashSet<Op> {
    list_subterms(protocol, roots, descends).into_iter().map(|term| get_head(protocol, term)).collect()
}

/// The heads at the positions from which an output, a reveal, a `match`, a destructor or a stored value can yield a term.
fn list_exposed_heads(protocol: &Protocol) -> FxHashSet<Op> {
    let rules = protocol.destructors.iter().flat_map(|destructor| &destructor.rules);
    let opened: FxHashSet<_> = rules.clone().flat_map(|rule| list_opened_positions(protocol, rule)).collect();
    let roots = protocol.steps.iter().filter_map(|step| match step.action {
        Action::Output { message: root, .. } | Action::Match { value: root, .. } => Some(root),
        Action::Reveal { value, .. } => Some(value),
        _ => None,
    });
    let roots = roots.chain(protocol.list_stored_terms());
    let mut heads = list_heads(protocol, roots.chain(rules.map(|rule| rule.result)), |op, index| match op {
        Op::Pair | Op::Tag(_) | Op::Destructor(_) | Op::Xor => true,
        Op::Encrypt | Op::AsymmetricEncrypt if index == 0 => true,
        _ => opened.contains(&(op, index)),
    });
    // The attacker starts with the public key of each long-term key pair.
    if opened.contains(&(Op::Inverse, 0)) {
        heads.extend(protocol.globals.indices().map(Op::Global).filter(|&op| protocol.has_public_key(op)));
    }
    heads
}

/// The heads and argument indices through which `rule` takes a value for its result that is no component of an argument.
fn list_opened_positions(protocol: &Protocol, rule: &RewriteRule) -> Vec<(Op, usize)> {
    let terms = &protocol.terms;
    let supplied = list_heads(protocol, rule.arguments.iter().copied(), |op, _| matches!(op, Op::Pair | Op::Tag(_)));
    let used = list_heads(protocol, [rule.result].into_iter(), |_, _| true);
    let mut subterms = Vec::from_iter(list_subterms(protocol, rule.arguments.iter().copied(), |_, _| true));
    // Each term then follows its arguments.
    subterms.sort_unstable();
    let (mut yielding, mut positions) = (FxHashSet::default(), vec![]);
    for term in subterms {
        let (op, arguments) = (get_head(protocol, term), terms.get_arguments(term));
        let indices: Vec<_> = (0..arguments.len()).filter(|&index| yielding.contains(&arguments[index])).collect();
        if !indices.is_empty() || (matches!(op, Op::Variable(..)) && used.contains(&op) && !supplied.contains(&op)) {
            yielding.insert(term);
        }
        positions.extend(indices.into_iter().map(|index| (op, index)));
    }
    positions
}

fn list_occurrences(protocol: &Protocol) -> FxHashMap<Op, Option<Vec<Occurrence<'_>>>> {
    let is_function = |op: &Op| !matches!(op, Op::Variable(..) | Op::Global(_) | Op::Pair | Op::Tag(_));
    let rules = protocol.destructors.iter().filter(|destructor| !destructor.is_private).flat_map(|it| &it.rules);
    let mut pending: Vec<_> = rules.clone().map(|rule| (rule, &rule.arguments[..], vec![])).collect();
    let (mut occurrences, mut count) = (FxHashMap::<_, Option<Vec<_>>>::default(), 0);
    while let Some((rule, arguments, outer_siblings)) = pending.pop() {
        count += arguments.len();
        if count > MAX_OCCURRENCES {
            let heads = list_heads(protocol, rules.flat_map(|rule| rule.arguments.iter().copied()), |_, _| true);
            return heads.into_iter().filter(is_function).map(|op| (op, None)).collect();
        }
        for (index, &pattern) in arguments.iter().enumerate() {
            // The attacker may supply the same term for two equal arguments.
            let others = arguments.iter().enumerate().filter(|&(other, &it)| other != index && it != pattern);
            let siblings: Vec<_> = others.map(|(_, &other)| other).chain(outer_siblings.iter().copied()).collect();
            pending.push((rule, protocol.terms.get_arguments(pattern), siblings.clone()));
            if let Some(op) = Some(get_head(protocol, pattern)).filter(is_function) {
                occurrences.entry(op).or_default().get_or_insert_default().push(Occurrence { rule, pattern, siblings });
            }
        }
    }
    occurrences
}
