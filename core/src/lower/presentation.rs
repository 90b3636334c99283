//! The names, notation and source positions of a protocol, keyed by the ids of its IR.
//!
//! It is all that a report reads of a front end when it prints a term or a trace. It is built only when one is printed.

use cryptyc_ir::{self as ir, EventName, SymbolId, VariableId};
use oxc_index::IndexVec;
use rustc_hash::FxHashMap;

use super::state_syntax::StateSyntax;
use super::{Lowered, Oracle, SourceMap};
use crate::model::{Action, EventSignature, Protocol, StepId};
use crate::source::Span;
use crate::terms::Op;

/// The name of a wildcard, and of a variable that no source text declares.
pub const WILDCARD: &str = "_";

#[derive(Clone, Debug, Default)]
pub struct Presentation {
    pub symbols: IndexVec<SymbolId, SymbolSyntax>,
    /// The name of each variable and fresh name. See also [`Self::get_variable_name`].
    pub variables: IndexVec<VariableId, String>,
    pub roles: IndexVec<ir::RoleId, RoleSyntax>,
    pub steps: IndexVec<ir::StepId, StepSyntax>,
    /// The words of each event's label, with `None` where an argument stands.
    pub labels: IndexVec<EventName, Vec<Option<String>>>,
    pub event_kinds: IndexVec<EventName, EventKind>,
    /// For each step that tests whether some rule of a destructor matches, the application.
    pub destructor_calls: FxHashMap<ir::StepId, DestructorCall>,
    /// The position of each goal that the user stated. Later goals of the IR are hidden obligations.
    pub goal_spans: IndexVec<ir::GoalId, Span>,
    pub state: StateSyntax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    Begin,
    /// The attacker takes a `reveal`, whose label it is.
    Reveal,
    /// The attacker takes its one argument from some `reveal`. No source text writes this label.
    TakenValue,
}

#[derive(Clone, Debug)]
pub struct DestructorCall {
    pub name: String,
    /// The whole application, with each `let` expanded.
    pub text: String,
    /// That of the declaration.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct SymbolSyntax {
    pub name: String,
    pub notation: Notation,
    /// Whether an application is declared to be the private key of a key pair.
    pub is_private_key: bool,
    /// The name under which the public key of an application is printed, with the same arguments.
    pub public_key_name: Option<String>,
}

/// How an application of a symbol is printed, and how a trace describes its use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// `name(x, y)`, or `name` without arguments.
    Function,
    /// As `Function`, for `kdf` and for a constructor. A trace mentions that the attacker computes it.
    KeyDerivation,
    /// `name(x, y, ...)`, and `name()` for the unit.
    Xor,
    /// `(x, y)`. A pair in the second argument continues the list.
    Pair,
    /// `name(x)`: the public key of `x`.
    PublicKey,
    /// `{ body }key`, or `{ body }key with data`.
    SymmetricEncryption,
    /// `{| body |}key`: a ciphertext under a public key, and a signature under any other key.
    AsymmetricEncryption,
    /// `name(x, y)` for the one argument `(x, y)`.
    Hash,
    /// `name(key, x, y)` for the arguments `(x, y)` and `key`.
    KeyedHash,
    /// `name(x, share)` for the unordered arguments `pk(x)` and `share`.
    DiffieHellman,
    /// What a `reveal` outputs to `ir::ATTACKER_SOCKET`: the values of its label, and then the value. Only the oracle of
    /// that statement can open it. It is printed as the statement, `reveal (label) is value`.
    RevealHandle(EventName),
    /// As its `RecordSyntax` says: `seen(a, n)` for a row, and `counter(a) = n` for a cell.
    Record,
}

#[derive(Clone, Debug, Default)]
pub struct RoleSyntax {
    /// Empty for a role that is no participant.
    pub name: String,
    pub span: Option<Span>,
    /// In the order of the text.
    pub abbreviations: Vec<Abbreviation>,
    pub oracle: Option<OracleSyntax>,
    /// For a variable that only the evaluation of a destructor binds: its name in the rule, or that of the destructor.
    pub rule_variables: Vec<(ir::TermId, String)>,
}

/// What the attacker does with a run of an oracle. The terms are those of its role, and its last step outputs the result.
#[derive(Clone, Debug)]
pub enum OracleSyntax {
    /// It applies one rule of a destructor.
    Destructor { name: String, arguments: Vec<ir::TermId> },
    /// It takes the value of a `reveal`, whose statement is the role's `span`. `handle` is the message of the role's input.
    Reveal { label: ir::Label, handle: ir::TermId },
    /// It looks up the public key of a long-term key.
    PublicKey,
}

/// A name that the source text gives to a term of a role.
#[derive(Clone, Debug)]
pub struct Abbreviation {
    pub name: String,
    /// The arguments of a named term, with `None` for one that the role never uses.
    pub arguments: Vec<Option<ir::TermId>>,
    pub term: ir::TermId,
    /// The name is in scope at the steps that this step dominates.
    pub scope: ir::StepId,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct StepSyntax {
    /// The statement that the step implements, alone or with its neighbours.
    pub span: Option<Span>,
    /// Set on exactly one of the steps that implement the first statement of an arm.
    pub branch: Option<Branch>,
}

/// An arm of a conditional or of a nondeterministic choice, with its line in the source text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Branch {
    Choice {
        line: u32,
    },
    Then {
        line: u32,
    },
    Else {
        line: u32,
    },
    /// The body of a loop, or its exit.
    Loop {
        is_exit: bool,
    },
}

impl Presentation {
    pub fn new(model: &Protocol, lowered: &Lowered) -> Self {
        let source_map = &lowered.source_map;
        let mut roles: IndexVec<_, _> =
            source_map.roles.indices().map(|role| describe_role(model, source_map, role)).collect();
        source_map.oracles.iter().for_each(|(role, oracle)| roles[*role] = describe_oracle(model, oracle));
        // The last event is that of taking a value from any reveal.
        let labels = model.event_signatures.iter().map(|signature| signature.words.clone()).chain([vec![None]]);
        let get_kind = |it: &EventSignature| if it.is_reveal { EventKind::Reveal } else { EventKind::Begin };
        Self {
            symbols: describe_symbols(model, lowered),
            event_kinds: model.event_signatures.iter().map(get_kind).chain([EventKind::TakenValue]).collect(),
            destructor_calls: describe_destructor_calls(model, source_map),
            variables: model.variables.iter().map(|variable| variable.name.clone()).collect(),
            roles,
            steps: source_map.steps.indices().map(|step| describe_step(model, source_map, step)).collect(),
            labels: labels.collect(),
            state: StateSyntax::new(model, lowered),
            goal_spans: model.goals.iter().map(|goal| goal.span).collect(),
        }
    }

    /// The name of `variable`, which is [`WILDCARD`] if no source text declares it.
    pub fn get_variable_name(&self, variable: VariableId) -> &str {
        self.variables.get(variable).map_or(WILDCARD, String::as_str)
    }

    /// Whether the user stated `goal`.
    pub fn is_visible(&self, goal: ir::GoalId) -> bool {
        goal.index() < self.goal_spans.len()
    }
}

fn describe_symbols(
    model: &Protocol,
    Lowered { protocol, source_map, .. }: &Lowered,
) -> IndexVec<SymbolId, SymbolSyntax> {
    let mut handles = FxHashMap::default();
    for (role, oracle) in &source_map.oracles {
        if let Oracle::Reveal { label, handle, .. } = oracle
            && let ir::Head::Symbol(symbol) = protocol.roles[*role].terms.get_head(*handle)
        {
            handles.insert(symbol, Notation::RevealHandle(label.name));
        }
    }
    let describe = |(symbol, op): (SymbolId, &Option<Op>)| match *op {
        Some(op) => describe_symbol(model, op),
        None => {
            let (name, notation) = match &protocol.signature.symbols[symbol].interpretation {
                ir::Interpretation::Integer(value) => (value.to_string(), Notation::Function),
                ir::Interpretation::Record(_) => (String::new(), Notation::Record),
                ir::Interpretation::Free => ("reveal".to_owned(), handles[&symbol]),
            };
            SymbolSyntax { name, notation, is_private_key: false, public_key_name: None }
        }
    };
    source_map.symbols.iter_enumerated().map(describe).collect()
}

fn describe_destructor_calls(model: &Protocol, source_map: &SourceMap) -> FxHashMap<ir::StepId, DestructorCall> {
    let calls = source_map.destructor_calls.iter().filter_map(|&(step, term)| {
        let Op::Destructor(destructor) = model.terms.get_op(term) else { return None };
        let destructor = &model.destructors[destructor];
        Some((
            step,
            DestructorCall { name: destructor.name.clone(), text: model.print_term(term), span: destructor.span },
        ))
    });
    calls.collect()
}

fn describe_symbol(model: &Protocol, op: Op) -> SymbolSyntax {
    let (name, notation) = match op {
        Op::Global(global) => (model.globals[global].name.as_str(), Notation::Function),
        Op::Tag(tag) => (model.tags[tag].name.as_str(), Notation::Function),
        Op::Constructor(constructor) => (model.constructors[constructor].name.as_str(), Notation::KeyDerivation),
        Op::Pair => ("", Notation::Pair),
        Op::Inverse => ("pk", Notation::PublicKey),
        Op::Encrypt => ("", Notation::SymmetricEncryption),
        Op::AsymmetricEncrypt => ("", Notation::AsymmetricEncryption),
        Op::Hash => ("hash", Notation::Hash),
        Op::KeyedHash => ("keyedhash", Notation::KeyedHash),
        Op::Dh => ("dh", Notation::DiffieHellman),
        Op::Xor => ("xor", Notation::Xor),
        Op::Kdf => ("kdf", Notation::KeyDerivation),
        _ => unreachable!("{op:?} is no function symbol"),
    };
    let public_key_name = match op {
        Op::Global(global) => model.globals[global].public_name.clone(),
        _ => None,
    };
    SymbolSyntax { name: name.to_owned(), notation, is_private_key: model.has_public_key(op), public_key_name }
}

fn describe_role(model: &Protocol, source_map: &SourceMap, id: ir::RoleId) -> RoleSyntax {
    let Some(role) = source_map.roles[id].map(|role| &model.roles[role]) else { return RoleSyntax::default() };
    let translations: FxHashMap<_, _> = source_map.terms[id].iter().copied().collect();
    let abbreviations = role.abbreviations.iter().filter_map(|abbreviation| {
        Some(Abbreviation {
            term: *translations.get(&abbreviation.term)?,
            name: abbreviation.name.clone(),
            arguments: abbreviation.arguments.iter().map(|argument| translations.get(argument).copied()).collect(),
            scope: source_map.last_steps[abbreviation.after],
        })
    });
    let rule_variables = source_map.terms[id].iter().filter_map(|&(term, lowered)| match model.terms.get_op(term) {
        Op::Variable(variable, _) if model.variables[variable].step.is_none() => {
            Some((lowered, model.variables[variable].name.clone()))
        }
        Op::Destructor(destructor) => Some((lowered, model.destructors[destructor].name.clone())),
        _ => None,
    });
    RoleSyntax {
        name: role.name.clone(),
        span: Some(role.span),
        abbreviations: abbreviations.collect(),
        oracle: None,
        rule_variables: rule_variables.collect(),
    }
}

fn describe_oracle(model: &Protocol, oracle: &Oracle) -> RoleSyntax {
    let (syntax, span) = match oracle.clone() {
        Oracle::Destructor { destructor, arguments } => {
            let destructor = &model.destructors[destructor];
            (OracleSyntax::Destructor { name: destructor.name.clone(), arguments }, Some(destructor.span))
        }
        Oracle::Reveal { statement, label, handle } => {
            (OracleSyntax::Reveal { label, handle }, Some(model.steps[statement].span))
        }
        Oracle::PublicKey => (OracleSyntax::PublicKey, None),
    };
    RoleSyntax { span, oracle: Some(syntax), ..RoleSyntax::default() }
}

fn describe_step(model: &Protocol, source_map: &SourceMap, step: ir::StepId) -> StepSyntax {
    let Some(source) = source_map.steps[step] else { return StepSyntax::default() };
    let branch = classify_branch(model, source).filter(|_| source_map.last_steps[source] == step);
    StepSyntax { span: Some(model.steps[source].span), branch }
}

fn classify_branch(model: &Protocol, id: StepId) -> Option<Branch> {
    let step = &model.steps[id];
    let get_line = || model.get_line(step.span);
    match step.action {
        _ if matches!(model.steps[step.parent?].action, Action::Loop { .. }) => {
            Some(Branch::Loop { is_exit: step.parent? + 1 != id })
        }
        Action::Assume(_) if step.parent? + 1 != id => Some(Branch::Else { line: get_line() }),
        Action::Choice => Some(Branch::Choice { line: get_line() }),
        Action::Mismatch { .. } => Some(Branch::Else { line: get_line() }),
        Action::Match { .. } | Action::Assume(_) => {
            model.iter_successors(step.parent?).nth(1).map(|_| Branch::Then { line: get_line() })
        }
        _ => None,
    }
}
