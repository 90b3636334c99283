//! Faults that the tests plant in the solver's prunings, to see the kernel reject what follows from each.

/// A mistake that makes the solver skip a case or close one too early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(test, derive(strum::EnumIter))]
pub(crate) enum Fault {
    /// `Source` loses its sites.
    SkippedSite,
    /// `Source` loses its rules.
    SkippedRule,
    /// `Source` takes no owner to be compromised.
    SkippedOwner,
    /// A long-term secret counts as underivable after the leak too.
    SkippedLeak,
    /// `Follow` loses its openers.
    SkippedOpener,
    /// `Follow` loses its extractions.
    SkippedExtraction,
    /// `Commute` loses the opposite order.
    SkippedOrder,
    /// `Join` loses a predecessor.
    SkippedPredecessor,
    /// `Consumer` loses its consumers.
    SkippedConsumer,
    /// The pre-check takes a variable to clash with an application.
    StrictPrecheck,
    /// A term that only a run can create counts as underivable.
    HastyUnderivable,
    /// Any two variables or names have the same fingerprint.
    FingerprintCollision,
    /// The order contains every edge in reverse too.
    ReversedEdge,
    /// Any two knowledge nodes count as being of one term.
    HastyUnique,
    /// A `Mismatch` ignores the sorts of its binders.
    UnsortedMismatch,
    /// An induction hypothesis applies to the root's own violation.
    CircularHypothesis,
    /// It applies to the root's step in a frame that may be the root's.
    CoincidingHypothesis,
    /// A lemma applies whatever the sorts of its terms.
    UnsortedLemma,
    /// A lemma about executions without the leak applies after it.
    LemmaAfterLeak,
    /// Every event counts as repeatable.
    RepeatableEvent,
    /// `earlier revealed` counts a later reveal too.
    UnscopedAbsence,
    /// An absence ignores the arguments of its label.
    WildcardAbsence,
    /// `EventSource` loses its events.
    SkippedEvent,
    /// `Writer` keeps only its first case.
    SkippedWriter,
    /// `Overwrite` loses the later store.
    SkippedOverwrite,
    /// `Consumed` loses the earlier load.
    SkippedEarlierLoad,
    /// `Absent` loses the removals.
    SkippedRemoval,
    /// An `Absent` ignores the sorts of its binders.
    UnsortedAbsent,
    /// A lemma of mutual exclusion holds whether or not the earlier run has released the lock.
    AssumedRelease,
    /// One event may serve two goals of a run.
    SharedWitness,
    /// No two summands of an equation count as equal.
    SkippedCancellation,
    /// A variable that is both beside and under a summand counts as a clash.
    StrictOccursCheck,
    /// `Generator` loses its operands.
    SkippedOperand,
    /// `Transfer` loses the later operands.
    SkippedTransfer,
    /// `Follow` takes a tuple that is an operand to be lost.
    SkippedTuple,
    /// Each remainder counts as a repetition.
    HastyRepetition,
}

#[cfg(test)]
thread_local! {
    pub(crate) static PLANTED: std::cell::Cell<Option<Fault>> = const { std::cell::Cell::new(None) };
}

impl Fault {
    /// Always false outside the tests of this crate.
    #[inline(always)]
    pub(crate) fn is_planted(self) -> bool {
        std::cfg_select! {
            test => PLANTED.get() == Some(self),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests;
