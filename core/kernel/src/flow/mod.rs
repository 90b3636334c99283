//! The static data flow of terms through roles, from which the rules `Source` and `Follow` take their cases.
//!
//! A *component* of a term is what remains when its tuples are taken apart. A *carrier* is a component that a role
//! outputs or matches, at any depth from which it can be recovered. A carrier that is no variable is a *site*: a run
//! creates that term. A term leaves a carrier `f(...)` either by an extraction of the attacker's or through an
//! *opener*, a subpattern `f(...)` that binds a component of one of its arguments.
//!
//! For example, in `input {x}k1; output {x, n}k2` the pattern `{x}k1` is an opener of `x`, the ciphertext `{x, n}k2` is
//! a site that is used by the output, and `x` and `n` are carriers that are used as argument 0 of that site.

mod carriers;
mod openers;
mod operands;

use cryptyc_ir::{
    Action, EventName, ExtractionId, Head, LoadMode, RoleId, RuleId, StepId, SymbolId, TermId, Terms, ValidProtocol,
};
pub use operands::{Operand, OperandId};
use oxc_index::{IndexVec, define_index_type};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::{HeadIndex, IndexKey};

define_index_type! { pub struct CarrierId = u32; DISABLE_MAX_INDEX_CHECK = true; }
define_index_type! { pub struct OpenerId = u32; DISABLE_MAX_INDEX_CHECK = true; }

#[derive(Debug)]
pub struct Carrier {
    pub term: TermId,
    /// A common dominator of the steps that use the carrier.
    pub step: StepId,
    /// The uses through which the attacker could learn a component for the first time.
    pub uses: SmallVec<Use, 2>,
}

/// A term of which a carrier is a component.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// The message of this step.
    Output(StepId),
    /// The record of this step.
    Store(StepId),
    /// The value of the `Match` that this opener is the whole pattern of.
    Match(OpenerId),
    /// The argument of this site with this index.
    Argument(CarrierId, u32),
    /// This operand of an `Xor`.
    Operand(OperandId, StepId),
}

#[derive(Debug)]
pub struct Opener {
    pub step: StepId,
    pub pattern: TermId,
    /// The argument of `pattern` that is opened, or `None` for the whole pattern of a `Match`.
    pub argument_index: Option<u32>,
    /// Whether the term that `pattern` matches is a component of something that the attacker supplied.
    pub is_top_level: bool,
    /// The binders that are components of what is opened, and carriers.
    pub binders: SmallVec<CarrierId, 4>,
}

#[derive(Debug)]
pub struct Flow {
    pub carriers: IndexVec<CarrierId, Carrier>,
    pub openers: IndexVec<OpenerId, Opener>,
    /// The sites that have a use.
    pub sites: HeadIndex<CarrierId>,
    /// The openers of arguments that have a binder.
    pub argument_openers: HeadIndex<OpenerId>,
    /// Those of one step are contiguous.
    pub operands: IndexVec<OperandId, Operand>,
    /// The operands that are no variables, and those that are, of each `Xor` whose result has a use.
    operand_index: (HeadIndex<OperandId>, Vec<OperandId>),
    /// A table with one variable, each instance of which stands for a sum that no role computes.
    pub sum_terms: Terms,
    pub rules: HeadIndex<RuleId>,
    pub extractions: HeadIndex<ExtractionId>,
    /// For each symbol, whether `sites` has an application of it.
    pub has_site: IndexVec<SymbolId, bool>,
    /// For each symbol, whether `rules` has an application of it.
    pub has_rule: IndexVec<SymbolId, bool>,
    /// The argument positions that an extraction returns or that an opener opens.
    recoverable: FxHashSet<(SymbolId, usize)>,
    roles: IndexVec<RoleId, Vec<openers::Mark>>,
    /// Each `Action::Event` with the name of its label, sorted.
    events: Vec<(EventName, StepId)>,
    /// Each `Store`, `Load` and `Absent` with the symbol of its record, sorted.
    records: Vec<(SymbolId, StepId)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlowError {
    /// The analysis exceeded its limit of visits.
    TooLarge,
    /// A pattern or an extraction could recover a subterm of this rule's conclusion that is no premise of it.
    RevealingRule(RuleId),
}

impl Flow {
    pub fn new(protocol: &ValidProtocol) -> Result<Self, FlowError> {
        let signature = &protocol.signature;
        let mut analysis = openers::Analysis::new(protocol);
        let mut roles =
            protocol.roles.iter().map(|role| analysis.add_openers(role)).collect::<Result<IndexVec<RoleId, _>, _>>()?;
        for (id, rule) in signature.rules.iter_enumerated() {
            if analysis
                .iter_recoverable(&rule.terms, rule.conclusion)
                .any(|(_, argument)| !rule.premises.contains(&argument))
            {
                return Err(FlowError::RevealingRule(id));
            }
        }
        protocol.roles.iter().zip(&mut roles).try_for_each(|(role, marks)| analysis.add_carriers(role, marks))?;
        let openers::Analysis { carriers, openers, operands, recoverable, .. } = analysis;
        let get_key = |step, term| IndexKey::from_term(signature, &protocol.get_role(step).terms, term);
        let is_site = |carrier: &Carrier| {
            !carrier.uses.is_empty() && !protocol.get_role(carrier.step).terms.is_variable(carrier.term)
        };
        let sites = HeadIndex::new(&carriers, |carrier| is_site(carrier).then(|| get_key(carrier.step, carrier.term)));
        let rules =
            HeadIndex::new(&signature.rules, |rule| Some(IndexKey::from_term(signature, &rule.terms, rule.conclusion)));
        let get_event = |step: StepId| match &protocol.steps[step].action {
            Action::Event { label, .. } => Some((label.name, step)),
            _ => None,
        };
        let mut events: Vec<_> = protocol.steps.indices().filter_map(get_event).collect();
        events.sort_unstable();
        let get_record = |step: StepId| match protocol.steps[step]
            .action
            .get_record()
            .map(|it| protocol.get_role(step).terms.get_head(it))?
        {
            Head::Symbol(symbol) => Some((symbol, step)),
            _ => None,
        };
        let mut records: Vec<_> = protocol.steps.indices().filter_map(get_record).collect();
        records.sort_unstable();
        let mut sum_terms = Terms::default();
        signature.xor.inspect(|_| _ = sum_terms.add_fresh_variable(cryptyc_ir::Sort::ANY));
        Ok(Self {
            operand_index: operands::index_operands(protocol, &operands, &carriers),
            operands,
            sum_terms,
            events,
            records,
            has_site: signature.symbols.indices().map(|symbol| sites.has_symbol(symbol)).collect(),
            has_rule: signature.symbols.indices().map(|symbol| rules.has_symbol(symbol)).collect(),
            sites,
            rules,
            argument_openers: HeadIndex::new(&openers, |opener| {
                (opener.argument_index.is_some() && !opener.binders.is_empty())
                    .then(|| get_key(opener.step, opener.pattern))
            }),
            extractions: HeadIndex::new(&signature.extractions, |rule| {
                Some(IndexKey::from_term(signature, &rule.terms, rule.container))
            }),
            carriers,
            openers,
            recoverable,
            roles,
        })
    }

    /// Whether a term can be separated from an application of `head`, which is no tuple, at the argument `index`.
    pub fn is_recoverable(&self, head: Head, index: usize) -> bool {
        matches!(head, Head::Symbol(symbol) if self.recoverable.contains(&(symbol, index)))
    }

    /// The steps that record an event with `name`.
    pub fn iter_event_steps(&self, name: EventName) -> impl Iterator<Item = StepId> {
        let events = self.events[self.events.partition_point(|event| event.0 < name)..].iter();
        events.take_while(move |event| event.0 == name).map(|event| event.1)
    }

    /// The steps that store, load or miss a record with `head`.
    pub fn iter_record_steps(&self, head: Head) -> impl Iterator<Item = StepId> {
        let start = self.records.partition_point(|record| matches!(head, Head::Symbol(symbol) if record.0 < symbol));
        self.records[start..].iter().take_while(move |record| head == Head::Symbol(record.0)).map(|record| record.1)
    }

    /// The step that locks the symbol and the key of the record of `store`, if one dominates it.
    pub fn find_lock(&self, protocol: &ValidProtocol, store: StepId) -> Option<StepId> {
        let terms = &protocol.get_role(store).terms;
        let (head, fields) = terms.view(protocol.steps[store].action.get_record()?);
        self.iter_record_steps(head).find(|&step| {
            matches!(protocol.steps[step].action, Action::Load { pattern, mode: LoadMode::Lock, .. }
                if protocol.dominates(step, store) && terms.get_arguments(pattern).get(1) == fields.get(1))
        })
    }

    pub fn find_carrier(&self, role: RoleId, term: TermId) -> Option<CarrierId> {
        self.roles[role].get(term.index())?.carrier
    }

    /// A step that a run has executed when it makes this use of a carrier.
    pub fn get_step(&self, usage: Use) -> StepId {
        usage.get_step(&self.carriers, &self.openers)
    }
}

impl Use {
    fn get_step(self, carriers: &IndexVec<CarrierId, Carrier>, openers: &IndexVec<OpenerId, Opener>) -> StepId {
        match self {
            Self::Output(step) | Self::Store(step) | Self::Operand(_, step) => step,
            Self::Match(opener) => openers[opener].step,
            Self::Argument(site, _) => carriers[site].step,
        }
    }
}
