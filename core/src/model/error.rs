//! Errors and warnings of loading and name resolution, as data. `report::messages` renders them.
//!
//! A `String` field holds a name or a term in the syntax of the language, never prose.

mod state;

pub use self::state::{OpenCause, Operation, StateError};
use super::KeyKind;
use crate::diagnostic::{Code, Severity};
use crate::source::Span;
use crate::syntax::{SyntaxError, SyntaxErrorKind};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadDiagnostic {
    pub kind: LoadDiagnosticKind,
    pub span: Span,
    /// If the error arose while a definition was expanded, its location in that definition. `span` is then the use.
    pub span_in_definition: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LoadDiagnosticKind {
    Syntax(SyntaxErrorKind),
    Error(ResolveError),
    Warning(ResolveWarning),
}

/// A field that is named for a declaration or a use, such as `declaration` or `previous`, is its location.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ResolveError {
    /// `cause` comes from the caller's `Imports`.
    ImportNotFound {
        name: String,
        cause: String,
        is_missing: bool,
    },
    ExpansionTooLarge,
    ExpansionTooDeep,
    /// A statement or declaration was left out of the model with no other error. It indicates a bug in the resolver.
    Unresolved,

    /// `namesakes` are the declarations of `name` in other namespaces.
    UndefinedName {
        name: String,
        usage: NameUsage,
        namesakes: Vec<(Span, NameKind)>,
        suggestion: Option<Suggestion>,
        import: Option<MissingImport>,
    },
    /// `name` is undefined, or is a word of a label, and resembles `host`, which only an `at` declares. Either may be the misspelling.
    InconsistentHostName {
        name: String,
        is_word: bool,
        host: String,
        declaration: Span,
    },
    /// The `at` declares `host`, which resembles `intended`: a parameter, or a name that the file uses at `evidence`.
    MisspelledHost {
        host: String,
        intended: String,
        evidence: Span,
        is_parameter: bool,
    },
    RedeclaredBuiltIn {
        name: String,
    },
    DuplicateDeclaration {
        name: String,
        previous: Span,
    },
    DuplicateAttacker {
        previous: Span,
    },
    DuplicateBinding {
        name: String,
        previous: Span,
        is_binder: bool,
    },
    VariableShadowsConstant {
        name: String,
        constant: Span,
        is_binder: bool,
    },
    ImplicitHostIsVariable {
        name: String,
        variable: Span,
    },
    DeclaredXor {
        name: String,
    },
    /// `name` depends on itself, directly or `via` another declaration.
    RecursiveDefinition {
        name: String,
        via: Option<(String, Span)>,
    },

    IncorrectArity {
        name: String,
        parameters: Vec<String>,
        given: usize,
        declaration: Span,
    },
    IncorrectBuiltInArity {
        function: String,
        given: usize,
    },
    MissingArguments {
        name: String,
        declaration: Span,
    },
    /// `reference` is the tag's contract if it `has_contract`, and otherwise its first use.
    IncorrectFieldCount {
        tag: String,
        expected: usize,
        given: usize,
        reference: Span,
        has_contract: bool,
    },
    UnexpectedTypeArguments {
        name: String,
        given: usize,
        is_nonce_type: bool,
    },

    MisplacedForm(MisplacedForm),
    /// `declaration` is that of the alias or `nonce` type `name`.
    MisplacedType {
        name: String,
        position: TypePosition,
        declaration: Option<Span>,
    },
    WrongVisibility {
        name: String,
        is_secret_type: bool,
        is_host: bool,
        type_span: Span,
    },
    NotAHost {
        name: String,
    },
    ActorNotAHost {
        name: String,
        declaration: Span,
        is_secret: bool,
    },

    UsedBeforeBinding {
        name: String,
        binder: Span,
    },
    BinderUnderBarrier {
        name: String,
        barrier: Barrier,
    },
    DecryptionUnderBarrier,

    SelfReferentialKey,
    PublicKeyInKeyPairType {
        name: String,
    },
    /// Both `candidates` are `fun`s of type `ty`. `key` is the first, applied to its arguments.
    AmbiguousKey {
        ty: String,
        kind: KeyKind,
        candidates: [(String, Span); 2],
        key: String,
    },
    /// `intended_actor` is a holder that resembles the name after the role's `at`, with the span of that name.
    KeyNotHeld {
        key: String,
        actor: String,
        owners: KeyOwners,
        declaration: Option<Span>,
        intended_actor: Option<(String, Span)>,
    },
    SwappedDh(SwappedDh),
    /// Two parameters denote one key. `rewrite` is `None` if the type of another parameter mentions `name`.
    DuplicateKeyParameter {
        name: String,
        previous: (String, Span),
        rewrite: Option<ParameterRewrite>,
    },
    NestedDh,
    InvalidSymmetricFun {
        name: String,
        defect: SymmetryDefect,
    },
    DuplicateIdentityShare {
        previous: Span,
    },

    /// A rule applies `name`, which is `dh`, a `fun` or a destructor.
    FunctionInRule {
        name: String,
    },
    /// The right side of a rule has the variable `name`, and its left side does not.
    UnboundRuleVariable {
        name: String,
    },
    RuleArityMismatch {
        name: String,
        expected: usize,
        given: usize,
        previous: Span,
    },
    RuleVisibilityMismatch {
        name: String,
        is_private: bool,
        previous: Span,
    },
    OverlappingRules {
        name: String,
        previous: Span,
    },
    MisplacedDestructor(DestructorBan),
    /// No `reveal`, or else no `begin`, has the words of an atom. In both signatures each value is `_`.
    UnknownLabel {
        signature: String,
        is_reveal: bool,
        similar: Option<(String, Span)>,
    },

    State(StateError),

    TypeInSophChallenge,
    ChallengeTypesItsNonce,
    BegunInContract,
    SecretTuple,
    /// A bare secret type would get the received variable `peer` as its holder. `peer_parameters` are the role's
    /// `Host` parameters other than its own host. `type_span` is `None` if the type is inside a named pattern.
    ReceivedHolder {
        peer: String,
        binder: Span,
        is_forward: bool,
        peer_parameters: Vec<String>,
        type_span: Option<Span>,
    },
    /// `inlining` is the use of the named pattern and the span of its body, if the body can replace the use.
    WordBoundInPattern {
        word: String,
        binder: Span,
        inlining: Option<(Span, Span)>,
    },
    NearMissWord {
        word: String,
        intended: String,
        declaration: Span,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ResolveWarning {
    ImportedAttacker {
        attacker: String,
        declaration: Span,
    },
    NoGoal,
    /// Every path to this statement has a `stop`, in the statement at `cause`.
    UnreachableStatement {
        cause: Span,
    },
    /// An operand of arithmetic is a ciphertext, so the operator was probably meant for its key or associated data.
    ArithmeticOnCiphertext,
    /// An operand of `xor` is a tuple or a tagged message.
    XorOfTuple,
    /// A key of an unnamed family has a type similar to that of the declared key `name`.
    SimilarKeyType {
        name: String,
        has_parameters: bool,
        declaration: Span,
    },
    /// The protocol never takes the `pk` of a term like `key`. `rewrite` is `None` inside a definition.
    NotAKeyPair {
        key: String,
        rewrite: Option<CiphertextRewrite>,
    },
    /// A host is the argument of `pk`, or the first argument of `dh`.
    HostAsPrivateKey {
        host: String,
    },
    /// The first argument is a private key too.
    SwappedDh(SwappedDh),
    /// Half of a key pair is the key of `{ ... }`. `rewrite` is `None` if no `{| ... |}` corresponds to it.
    KeyPairAsSharedKey {
        key: String,
        is_public: bool,
        rewrite: Option<CiphertextRewrite>,
    },
    SecretHost {
        host: String,
    },
    /// `variable` is a binding of `word` in the same role if `is_same_role`, and otherwise a use in another label.
    WordIsVariable {
        word: String,
        variable: Span,
        is_same_role: bool,
    },
    /// In `signature` and in `similar_begin`, each value of the label is `_`.
    EndWithoutBegin {
        signature: String,
        similar_begin: Option<(String, Span)>,
    },
}

/// The syntactic position of an undefined name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameUsage {
    Term,
    /// A position of a pattern in which a binder is allowed.
    Pattern,
    Host,
    /// An argument of a declared type, in a contract.
    HiddenVariable,
    /// The right side of a destructor's rule.
    RuleResult,
    Function,
    /// The head of a key, or of the private key under `pk` or `dh`.
    KeyFunction,
    Type,
    Server,
    Socket,
    Attacker,
    Table,
    /// The target of an assignment.
    Assignment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameKind {
    Constant,
    Host,
    Word,
    Fun,
    Constructor,
    Destructor,
    Tag,
    Cell,
    Table,
    Type,
    Pattern,
    Term,
    Server,
    Client,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suggestion {
    pub name: String,
    pub is_built_in: bool,
}

/// A bundled module that declares an undefined function, and conflicts with no declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MissingImport {
    pub module: &'static str,
    /// The first declaration of the file.
    pub first_declaration: Span,
}

/// An expression in a position that requires another syntactic category.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MisplacedForm {
    FactAsMessage,
    Unless,
    /// An atom other than `compromised`, or an `and`, after a fact that is not asserted.
    FormulaInFact,
    AnnotationInTerm,
    PatternInTerm,
    InverseInTerm,
    NamedPatternInTerm {
        name: String,
    },
    TypeInTerm {
        name: String,
    },
    SocketInTerm {
        name: String,
    },
    CompoundBinder,
    AssertionWithoutType,
    NotAFact,
}

/// A position that does not accept a type, with the properties of the type that select the advice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypePosition {
    Value,
    NonceBase,
    Constant { is_public_key: bool },
    Fun,
    RoleParameter { is_secret: bool },
    New { is_public_key: bool, is_response: bool },
}

/// Why a part of a pattern cannot be deconstructed, and so cannot bind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Barrier {
    OneWayFunction,
    Constructor,
    Destructor,
    Dh,
    Xor,
    NamedTerm,
    Arithmetic,
    Cell,
    Key,
    AssociatedData,
    /// `{| ... |}key` with no `^-1`.
    NoInverse,
}

/// The holders of a key that a role may not use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyOwners {
    None,
    Others { has_public_key: bool },
}

/// The `share` of a `dh` is a private key. `arguments` are the spans of both arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SwappedDh {
    pub share: String,
    pub arguments: [Span; 2],
}

/// Why a `fun` cannot be `symmetric`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymmetryDefect {
    ParameterCount(usize),
    /// One parameter is a holder, and the other is not.
    Owners,
    /// It names the public key of a family that is not symmetric in the same parameters.
    PublicKey,
}

/// A position in which no run could evaluate a destructor or another `Operation`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DestructorBan {
    Type,
    Formula,
    Contract,
    /// A fact or an unused argument in the pattern of an `if`, where it depends on a binder of that pattern.
    Condition,
    /// A fact or an unused argument in the pattern of a row.
    Row,
    /// The initial value of a cell, which may have arithmetic.
    InitialValue,
    /// An unused argument in such a value.
    UnusedInInitialValue,
    /// A label, which may have a destructor.
    Label,
    /// A rule of a destructor.
    Rule,
    /// An `eventually`, which may have anything but `now`.
    Liveness,
}

/// The spans needed to turn a key parameter into a `let`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParameterRewrite {
    /// From the end of the preceding parameter to the end of this one.
    pub parameter: Span,
    /// From the end of the parameter up to and including the `{` of the role's body.
    pub header_tail: Span,
}

/// The spans needed to turn `{ body }key` into `{| body |}key`, or the reverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CiphertextRewrite {
    pub ciphertext: Span,
    pub body: Span,
    pub key: Span,
    pub needs_inverse: bool,
}

impl LoadDiagnostic {
    pub fn new(span: Span, kind: impl Into<LoadDiagnosticKind>) -> Self {
        Self { kind: kind.into(), span, span_in_definition: None }
    }

    pub fn code(&self) -> Code {
        match &self.kind {
            LoadDiagnosticKind::Syntax(kind) => kind.code(),
            LoadDiagnosticKind::Error(error) => error.code(),
            LoadDiagnosticKind::Warning(warning) => warning.code(),
        }
    }

    pub fn is_error(&self) -> bool {
        match &self.kind {
            LoadDiagnosticKind::Syntax(kind) => kind.severity() == Severity::Error,
            LoadDiagnosticKind::Error(_) => true,
            LoadDiagnosticKind::Warning(_) => false,
        }
    }
}

impl ResolveError {
    pub fn code(&self) -> Code {
        use ResolveError::*;
        match self {
            ImportNotFound { .. } => Code::ImportNotFound,
            ExpansionTooLarge | ExpansionTooDeep => Code::PastLimit,
            UndefinedName { .. } | InconsistentHostName { is_word: false, .. } => Code::UnknownName,
            MisspelledHost { .. } => Code::NearMissHost,
            RedeclaredBuiltIn { .. }
            | DuplicateDeclaration { .. }
            | DuplicateAttacker { .. }
            | DuplicateIdentityShare { .. } => Code::DeclaredTwice,
            DuplicateBinding { .. } => Code::BoundTwice,
            VariableShadowsConstant { .. } | ImplicitHostIsVariable { .. } => Code::ConstantIsVariable,
            DeclaredXor { .. } => Code::DeclaredXor,
            RecursiveDefinition { .. } | SelfReferentialKey | PublicKeyInKeyPairType { .. } => {
                Code::RecursiveDefinition
            }
            IncorrectArity { .. }
            | IncorrectBuiltInArity { .. }
            | MissingArguments { .. }
            | IncorrectFieldCount { .. }
            | UnexpectedTypeArguments { .. } => Code::WrongArguments,
            MisplacedForm(_) | Unresolved => Code::MisplacedForm,
            MisplacedType { .. } => Code::MisplacedType,
            WrongVisibility { .. } => Code::WrongVisibility,
            NotAHost { .. } | ActorNotAHost { .. } => Code::NotAHost,
            UsedBeforeBinding { .. } | BinderUnderBarrier { .. } | DecryptionUnderBarrier => Code::UnmatchablePattern,
            AmbiguousKey { .. } => Code::AmbiguousKey,
            KeyNotHeld { .. } => Code::KeyNotHeld,
            SwappedDh(_) => Code::NoPublicHalf,
            InvalidSymmetricFun { .. } => Code::NotSymmetric,
            FunctionInRule { .. }
            | UnboundRuleVariable { .. }
            | RuleArityMismatch { .. }
            | RuleVisibilityMismatch { .. } => Code::BadRule,
            OverlappingRules { .. } => Code::OverlappingRules,
            MisplacedDestructor(_) => Code::MisplacedDestructor,
            UnknownLabel { .. } => Code::UnknownLabel,
            DuplicateKeyParameter { .. } => Code::SameKey,
            State(error) => error.code(),
            NestedDh => Code::NestedDh,
            TypeInSophChallenge | ChallengeTypesItsNonce => Code::BadChallenge,
            BegunInContract => Code::BegunInContract,
            SecretTuple => Code::SecretTuple,
            ReceivedHolder { .. } => Code::ReceivedHolder,
            WordBoundInPattern { .. } => Code::WordInPattern,
            NearMissWord { .. } | InconsistentHostName { is_word: true, .. } => Code::NearMissWord,
        }
    }
}

impl ResolveWarning {
    pub fn code(&self) -> Code {
        match self {
            Self::ImportedAttacker { .. } => Code::ImportedAttacker,
            Self::UnreachableStatement { .. } => Code::UnreachableStatement,
            Self::ArithmeticOnCiphertext => Code::NotAnInteger,
            Self::XorOfTuple => Code::XorOfTuple,
            Self::NoGoal => Code::NoGoal,
            Self::SimilarKeyType { .. } => Code::DifferentKeys,
            Self::NotAKeyPair { .. } | Self::HostAsPrivateKey { .. } => Code::NotAKeyPair,
            Self::SwappedDh(_) => Code::NoPublicHalf,
            Self::KeyPairAsSharedKey { .. } => Code::KeyPairAsSharedKey,
            Self::SecretHost { .. } => Code::SecretHost,
            Self::WordIsVariable { .. } => Code::WordIsVariable,
            Self::EndWithoutBegin { .. } => Code::EndWithoutBegin,
        }
    }
}

impl From<SyntaxError> for LoadDiagnostic {
    fn from(SyntaxError { kind, span }: SyntaxError) -> Self {
        Self::new(span, kind)
    }
}

impl From<SyntaxErrorKind> for LoadDiagnosticKind {
    fn from(kind: SyntaxErrorKind) -> Self {
        Self::Syntax(kind)
    }
}

impl From<ResolveError> for LoadDiagnosticKind {
    fn from(error: ResolveError) -> Self {
        Self::Error(error)
    }
}

impl From<MisplacedForm> for LoadDiagnosticKind {
    fn from(form: MisplacedForm) -> Self {
        Self::Error(ResolveError::MisplacedForm(form))
    }
}

impl From<ResolveWarning> for LoadDiagnosticKind {
    fn from(warning: ResolveWarning) -> Self {
        Self::Warning(warning)
    }
}
