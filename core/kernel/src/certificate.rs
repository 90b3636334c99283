//! The format of proofs. A certificate is untrusted: any value of these types may be given to the checker.

use cryptyc_ir::{Clause, ExtractionId, GoalId, RuleId, StepId, SymbolId, TermId};

use crate::arithmetic::Refutation;
use crate::flow::{CarrierId, OpenerId, OperandId};

/// Proofs in the order in which they are checked.
#[derive(Clone, Debug, Default)]
pub struct Certificate {
    pub proofs: Vec<Proof>,
}

/// The refutation of one clause, by a tree of case distinctions.
#[derive(Clone, Debug)]
pub struct Proof {
    pub subject: Subject,
    /// The index just past the last proof of its group. The proofs of a group are contiguous, and proved by one
    /// simultaneous induction.
    pub group_end: usize,
    /// The tree in preorder. The `case` of its root is ignored.
    pub nodes: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// The clause with this index among those of a goal.
    Goal(GoalId, usize),
    Lemma(Clause),
}

#[derive(Clone, Debug)]
pub struct Node {
    /// The case of the parent's inference that this node refutes.
    pub case: Choice,
    pub inference: Inference,
    /// The index just past the node's last descendant.
    pub subtree_end: usize,
}

/// An instance of a role, a rule or a pattern. They are numbered in the order of their creation, from the root at 0.
pub type Frame = u32;

/// A term under the substitution of one frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value {
    pub frame: Frame,
    pub term: TermId,
}

/// A step, executed by the run of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StepInstance {
    pub frame: Frame,
    pub step: StepId,
}

/// A point of an execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timepoint {
    Step(StepInstance),
    /// When the attacker first knows the value.
    Knowledge(Value),
    /// When the clause's `Known` or `Leaks` first holds.
    Violation,
    /// When the long-term secrets leak.
    Leak,
}

/// A rule of the kernel, with the part of the constraint system to which it is applied. The kernel lists the cases.
#[derive(Clone, Debug, PartialEq)]
pub enum Inference {
    /// How did the attacker first derive this value, which it knows?
    Source(Value),
    /// Who created this value, which stands at a recoverable position of what this input received?
    Origin(StepInstance, Value),
    /// Where does the term of this chain go next? Chains are numbered in the order of their creation.
    Follow(usize),
    /// These applications of a commutative symbol are equal. In which order are their arguments equal?
    Commute(Value, Value),
    /// Which predecessor did the run execute before this join?
    Join(StepInstance),
    /// The attacker first derives this value in only one way.
    Unique(Value),
    /// The value of this `Mismatch` is no instance of its pattern.
    Mismatch(StepInstance),
    /// The run of `frame` does not violate the clause of the proof with index `proof`. `store` satisfies its `HasRecord`.
    Lemma {
        proof: usize,
        frame: Frame,
        store: Option<StepInstance>,
    },
    /// Either no event precedes the root's agreement goal, or another goal of its pool consumed one.
    Consumer,
    /// The attacker needs a term that no run creates, and that it cannot construct.
    Underivable,
    /// The timepoint precedes itself.
    Cycle(Timepoint),
    /// A `NoEvent` premise excludes this event, from the execution or from before some step.
    Event(StepInstance),
    /// Which event satisfies the root's `HasEvent` or `HasRecord` premise with this index?
    EventSource(usize),
    /// The root's agreement goal matches this event, and `path` shows that no other does.
    Witness {
        event: StepInstance,
        path: Vec<PathSegment>,
    },
    /// The attacker knows the term of the `Unknown` premise before the root's step.
    Known,
    /// The type checker refutes the case.
    External,
    State(StateRule),
    /// The constraints on integers have no solution.
    Arithmetic(Box<Refutation<Value>>),
    /// A term is its own strict subterm, or the root's `NotSubterm` is false.
    Subterm,
    /// A `NotExecuted` of the root is false.
    Executed,
    Xor(Box<XorRule>),
}

/// A value that is an exclusive-or of what the attacker has before a timepoint: a deduction, or a remainder of one.
pub type KnownSum = (Value, Timepoint);

/// The rules about exclusive-or.
#[derive(Clone, Debug, PartialEq)]
pub enum XorRule {
    /// The equations imply that the two values are equal.
    Equate(Value, Value),
    /// The equations imply that each of these sums is the unit. Which two summands of one of them are equal?
    Cancel(Vec<Vec<Value>>),
    /// `sum` is the exclusive-or of `summand` and `others`. From which generator does the attacker get `summand`?
    Generator { sum: KnownSum, summand: Value, others: Vec<Value> },
    /// Where does the result of the `Xor` of this mask go? Masks are numbered in the order of their creation.
    Transfer(usize),
    /// As `Transfer`, but for the last `Xor` that the result goes into, which is not related to this one.
    LastTransfer(usize),
    /// The attacker has the exclusive-or of `sums` when it has the last of them. Which of the first `latest_count` is that?
    Add { sums: Vec<KnownSum>, latest_count: usize },
    /// This remainder equals a sum that it is a remainder of.
    Repeated(Value),
}

/// The rules about records, time and integers that have cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateRule {
    /// Which `Store` added the record of this `Load`?
    Writer(StepInstance),
    /// A `Load` or a `Store` of a cell, and a `Store` with the same key. Is the second's record older, newer or the same?
    Overwrite(StepInstance, StepInstance),
    /// A `Load` that consumes a record, and a `Load` of the same record. The second is not later.
    Consumed(StepInstance, StepInstance),
    /// An `Absent`, and a `Store` whose record it matches. Why does it not see that record?
    Absent(StepInstance, StepInstance),
    /// Are these steps in one run, and if not, whose transaction comes first?
    Interleave(StepInstance, StepInstance),
    /// Is the second integer less than the first, greater or equal?
    Compare(Value, Value),
}

/// One case of an inference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// The only case.
    Only,
    /// The attacker applies a public symbol.
    Compose,
    /// The argument at this index of the symbol's `owners` is the first that is compromised.
    Owner(usize),
    /// The attacker applies a long-term symbol after the leak.
    Leak,
    Rule(RuleId),
    /// A run creates the term at this site.
    Site(CarrierId),
    /// The run sends the term at this step.
    Output(StepId),
    /// The run's `Match` with this opener binds the term.
    Match(OpenerId),
    /// The attacker extracts the term from this site of the run.
    Extract(CarrierId, ExtractionId),
    /// This site of the run reaches an opener, which binds the term.
    Open(CarrierId, OpenerId),
    /// The arguments are equal in the same order, or with `true`, in the opposite order.
    Order(bool),
    Predecessor(StepId),
    /// A run executes this event, `Store` or `Load`.
    Event(StepId),
    /// The second operand of the rule is the first, or comes before it or after it.
    Same,
    Before,
    After,
    /// The lemma's premise or the `Absent`'s condition with this index is false.
    Negation(usize),
    /// An execution of this goal, which satisfies its clause with this index, consumed the event.
    Consumer(GoalId, usize),
    /// The summands at these indices are equal, counting through all sums of a `Cancel`.
    Pair(u32, u32),
    /// The summand equals this other one.
    Equal(Value),
    /// The value is this operand of a run's `Xor`.
    Operand(OperandId),
    /// The attacker gets the tuple that is this operand by an exclusive-or of its own.
    Unmask(OperandId),
    /// The tuple that is the first operand is the result of the `Xor` that has the second, in any run.
    Restore(OperandId, OperandId),
    /// The attacker has the sum at this index last.
    Latest(usize),
}

/// One move of a path from the run of an event to a fresh name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PathSegment {
    /// To this term of a run: at first the run of the event, and later the run that generated the current name.
    Term(TermId),
    /// To the argument with this index, if the current term applies this symbol, which is not commutative.
    Argument(SymbolId, usize),
}

/// Whether the two paths are equal, or no run has both: where they part, they expect different heads.
pub fn are_deterministic(left: &[PathSegment], right: &[PathSegment]) -> bool {
    let shared_count = left.iter().zip(right).take_while(|(left, right)| left == right).count();
    // `None` stands for a name.
    let get_head = |path: &[PathSegment]| match path.get(shared_count) {
        Some(&PathSegment::Argument(symbol, _)) => Some(symbol),
        Some(PathSegment::Term(_)) | None => None,
    };
    left == right || get_head(left) != get_head(right)
}
