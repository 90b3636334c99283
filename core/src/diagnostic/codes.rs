//! The stable code of each diagnostic, and its page in `explain/`.

macro_rules! codes {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code {
            $($variant,)*
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Code::$variant => $name,)*
                }
            }

            /// Markdown with two `cry` blocks: one that produces this diagnostic, then the corrected file.
            pub fn page(self) -> &'static str {
                match self {
                    $(Code::$variant => include_str!(concat!("../../explain/", $name, ".md")),)*
                }
            }
        }
    };
}

impl Code {
    /// The heading of its page.
    pub fn title(self) -> &'static str {
        self.page().lines().next().unwrap_or_default().trim_start_matches("# ")
    }
}

codes! {
    // Syntax.
    UnexpectedToken = "unexpected-token",
    MissingSemicolon = "missing-semicolon",
    UnexpectedCharacter = "unexpected-character",
    HiddenCharacter = "hidden-character",
    UnclosedComment = "unclosed-comment",
    BadString = "bad-string",
    BadNumeral = "bad-numeral",
    UnsupportedOperator = "unsupported-operator",
    NotText = "not-text",
    OldForm = "old-form",
    StatementAfterBranch = "statement-after-branch",
    PastLimit = "past-limit",

    // Name resolution.
    ImportNotFound = "import-not-found",
    UnknownName = "unknown-name",
    DeclaredTwice = "declared-twice",
    BoundTwice = "bound-twice",
    ConstantIsVariable = "constant-is-variable",
    WrongArguments = "wrong-arguments",
    MisplacedForm = "misplaced-form",
    MisplacedType = "misplaced-type",
    WrongVisibility = "wrong-visibility",
    NotAHost = "not-a-host",
    UnmatchablePattern = "unmatchable-pattern",
    KeyNotHeld = "key-not-held",
    AmbiguousKey = "ambiguous-key",
    NoPublicHalf = "no-public-half",
    RecursiveDefinition = "recursive-definition",
    BadChallenge = "bad-challenge",
    BegunInContract = "begun-in-contract",
    SecretTuple = "secret-tuple",
    ReceivedHolder = "received-holder",
    WordInPattern = "word-in-pattern",
    NearMissWord = "near-miss-word",
    NearMissHost = "near-miss-host",
    SameKey = "same-key",
    NestedDh = "nested-dh",
    DeclaredXor = "declared-xor",
    NotSymmetric = "not-symmetric",
    BadRule = "bad-rule",
    OverlappingRules = "overlapping-rules",
    MisplacedDestructor = "misplaced-destructor",
    UnknownLabel = "unknown-label",
    NotAssignable = "not-assignable",
    NotAnInteger = "not-an-integer",
    BadBounds = "bad-bounds",
    MisplacedOperation = "misplaced-operation",
    StateInLabel = "state-in-label",
    MisplacedInAtomic = "misplaced-in-atomic",
    DiscardedGoal = "discarded-goal",
    NotClosed = "not-closed",
    UnreachableStatement = "unreachable-statement",
    KeyPairAsSharedKey = "key-pair-as-shared-key",
    XorOfTuple = "xor-of-tuple",
    SecretHost = "secret-host",
    WordIsVariable = "word-is-variable",
    EndWithoutBegin = "end-without-begin",
    NotAKeyPair = "not-a-key-pair",
    DifferentKeys = "different-keys",
    NoGoal = "no-goal",
    ImportedAttacker = "imported-attacker",

    // Proofs.
    SecretMayLeak = "secret-may-leak",
    SecretNotProved = "secret-not-proved",
    NotForwardSecret = "not-forward-secret",
    EndNotBegun = "end-not-begun",
    EndMayReplay = "end-may-replay",
    AnnotationNotProved = "annotation-not-proved",
    ContractNotKept = "contract-not-kept",
    ProofGivenUp = "proof-given-up",

    // Attacks and honest runs.
    StuckRun = "stuck-run",
    NeedsAttacker = "needs-attacker",
    OnlyWithItself = "only-with-itself",
    VacuousProof = "vacuous-proof",
    ReachabilityUndecided = "reachability-undecided",

    // The command.
    AttackFound = "attack-found",
    NotExportable = "not-exportable",
    Unreadable = "unreadable",
}
