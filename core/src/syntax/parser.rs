//! The grammar, as a recursive-descent parser built from `chumsky` combinators. Each function returns the parser of the
//! rule that it is named after. No alternative backtracks out of a statement, so parsing takes linear time.

mod blocks;
mod operators;

use chumsky::input::MapExtra;
use chumsky::inspector::RollbackState;
use chumsky::prelude::*;

use self::blocks::block;
use self::operators::{arithmetic, condition, operands};
use super::recovery::{
    Expected, Extra, ParseFailure, TokenParser, identifier, nested, plain_item, semicolon, skip_declaration,
    skip_header, symbol, token,
};
use super::*;

type SharedParser<'t, O> = Boxed<'t, 't, &'t [Token], O, Extra>;

pub(super) fn parse_declarations(tokens: &[Token]) -> (Vec<Declaration>, Vec<ParseFailure>) {
    let file = declaration().repeated().collect::<Vec<_>>().then_ignore(token(TokenKind::EndOfFile));
    let (declarations, failures) = file.parse_with_state(tokens, &mut RollbackState(0)).into_output_errors();
    (declarations.unwrap_or_default(), failures)
}

/// Returns the span of the tokens that a rule has just consumed. There must be at least one.
fn get_span<'t>(extra: &mut MapExtra<'t, '_, &'t [Token], Extra>) -> Span {
    let tokens = extra.slice();
    tokens[0].span.to(tokens[tokens.len() - 1].span)
}

fn name<'t>() -> impl TokenParser<'t, Name> + Copy {
    identifier(None)
}

/// Most lists have one or two items but capacity for four, which would double the memory of a large tree.
fn shrink_list<O>(mut items: Vec<O>) -> Vec<O> {
    items.shrink_to_fit();
    items
}

fn list<'t, O: 't>(
    open: TokenKind,
    item: impl TokenParser<'t, O>,
    min_length: usize,
    close: TokenKind,
) -> SharedParser<'t, Vec<O>> {
    item.separated_by(token(TokenKind::Comma))
        .at_least(min_length)
        .collect()
        .map(shrink_list)
        .delimited_by(token(open), token(close))
        .boxed()
}

/// A list of expressions. Most of its items are a name, perhaps with the name of a type, and are read in one step.
fn expr_list<'t>(
    open: TokenKind,
    item: SharedParser<'t, Expr>,
    min_length: usize,
    close: TokenKind,
) -> SharedParser<'t, Vec<Expr>> {
    list(open, plain_item(close).or(item), min_length, close)
}

fn label<'t>(name: impl TokenParser<'t, Name>) -> SharedParser<'t, Label> {
    let name = name.or(symbol(TokenKind::Numeral));
    let commas = token(TokenKind::Comma).repeated();
    let names = commas.ignore_then(name.then_ignore(commas).repeated().at_least(1).collect());
    names
        .delimited_by(token(TokenKind::OpenParen), token(TokenKind::CloseParen))
        .map_with(|names, extra| Label { names, span: get_span(extra) })
        .boxed()
}

fn unless<'t>() -> SharedParser<'t, Box<Formula>> {
    let label = label(identifier(Some(Expected::LabelName)).or(symbol(TokenKind::Wildcard)));
    let formula = recursive(|formula| {
        let hosts = list(TokenKind::OpenParen, name(), 1, TokenKind::CloseParen);
        let revealed = (token(TokenKind::Earlier).or_not().then_ignore(token(TokenKind::Revealed)).then(label.clone()))
            .map(|(earlier, label)| FormulaKind::Revealed { label, is_earlier: earlier.is_some() });
        let parenthesized = nested(formula).delimited_by(token(TokenKind::OpenParen), token(TokenKind::CloseParen));
        let atom = choice((
            token(TokenKind::Compromised).ignore_then(hosts).map(FormulaKind::Compromised),
            revealed,
            token(TokenKind::Not).then(token(TokenKind::Begun)).ignore_then(label).map(FormulaKind::NotBegun),
            parenthesized.map(|inner| FormulaKind::Parenthesized(Box::new(inner))),
        ))
        .map_with(|kind, extra| Formula { kind, span: get_span(extra) });
        let conjunction =
            operands(atom.boxed(), TokenKind::And, |all, span| Formula { kind: FormulaKind::And(all), span });
        operands(conjunction, TokenKind::Or, |all, span| Formula { kind: FormulaKind::Or(all), span })
    });
    token(TokenKind::Unless).ignore_then(formula).map(Box::new).boxed()
}

fn apply<'t>(expected: Expected, item: SharedParser<'t, Expr>) -> SharedParser<'t, Apply> {
    identifier(Some(expected))
        .then(expr_list(TokenKind::OpenParen, item, 0, TokenKind::CloseParen).or_not())
        .map_with(|(name, arguments), extra| Apply { name, arguments, span: get_span(extra) })
        .boxed()
}

/// An expression with no suffix, such as a key.
fn primary<'t>(item: SharedParser<'t, Expr>) -> impl TokenParser<'t, Expr> {
    recursive(|primary| {
        let items = |open, close| expr_list(open, item.clone(), 1, close);
        let key = nested(primary).map(Box::new).boxed();
        let symmetric = items(TokenKind::OpenBrace, TokenKind::CloseBrace)
            .then(key.clone())
            .then(token(TokenKind::With).ignore_then(key.clone()).or_not())
            .map(|((body, key), data)| ExprKind::Symmetric { body, key, data });
        let asymmetric = items(TokenKind::OpenBraceBar, TokenKind::CloseBraceBar)
            .then(key.clone())
            .then(token(TokenKind::Inverse).or_not())
            .map(|((body, key), inverse)| ExprKind::Asymmetric { body, key, has_inverse: inverse.is_some() });
        choice((
            apply(Expected::Term, item.clone()).map(ExprKind::Apply),
            items(TokenKind::OpenParen, TokenKind::CloseParen).map(ExprKind::Tuple),
            symmetric.boxed(),
            asymmetric.boxed(),
            token(TokenKind::Wildcard).map(|_| ExprKind::Wildcard),
            symbol(TokenKind::StringLiteral).map(ExprKind::String),
            symbol(TokenKind::Numeral).map(ExprKind::Numeral),
            token(TokenKind::Minus).ignore_then(key).map(ExprKind::Negation),
        ))
        .map_with(|kind, extra| Expr { kind, span: get_span(extra) })
    })
}

/// The optional suffixes of an expression, in source order.
struct Suffixes {
    ty: Option<Apply>,
    unless: Option<Box<Formula>>,
    facts: Option<(Vec<Expr>, Span)>,
}

impl Suffixes {
    fn apply_to(self, mut expr: Expr) -> Expr {
        let start = expr.span;
        if let Some(ty) = self.ty {
            expr = Expr { span: start.to(ty.span), kind: ExprKind::Typed { term: Box::new(expr), ty: Box::new(ty) } };
        }
        if let Some(formula) = self.unless {
            expr = Expr { span: start.to(formula.span), kind: ExprKind::Unless { fact: Box::new(expr), formula } };
        }
        if let Some((facts, end)) = self.facts {
            expr = Expr { span: start.to(end), kind: ExprKind::Facts { pattern: Box::new(expr), facts } };
        }
        expr
    }
}

fn facts<'t>(item: SharedParser<'t, Expr>) -> SharedParser<'t, Vec<Expr>> {
    list(TokenKind::OpenBracket, item, 0, TokenKind::CloseBracket)
}

fn expr<'t>(label: SharedParser<'t, Label>, unless: SharedParser<'t, Box<Formula>>) -> SharedParser<'t, Expr> {
    recursive(|item| {
        let item = item.boxed();
        let begun = token(TokenKind::Bang).or_not().then_ignore(token(TokenKind::Begun)).then(label).map_with(
            |(bang, label), extra| Expr {
                kind: ExprKind::Begun { label, is_repeatable: bang.is_some() },
                span: get_span(extra),
            },
        );
        let facts = facts(item.clone());
        let all_facts = facts.clone().foldl(facts.repeated(), |mut facts, more| {
            facts.extend(more);
            facts
        });
        let suffixes = token(TokenKind::Colon)
            .ignore_then(apply(Expected::Type, item.clone()))
            .or_not()
            .then(unless.or_not())
            .then(all_facts.map_with(|facts, extra| (facts, get_span(extra))).or_not())
            .map(|((ty, unless), facts)| Suffixes { ty, unless, facts });
        nested(
            begun.or(arithmetic(primary(item))).then(suffixes.boxed()).map(|(expr, suffixes)| suffixes.apply_to(expr)),
        )
    })
    .boxed()
}

/// The rules that statements and declarations share. Each is built once.
struct SharedRules<'t> {
    expr: SharedParser<'t, Expr>,
    condition: SharedParser<'t, Condition>,
    ty: SharedParser<'t, Apply>,
    label: SharedParser<'t, Label>,
    unless: SharedParser<'t, Box<Formula>>,
    parameter: SharedParser<'t, Parameter>,
    parameters: SharedParser<'t, Vec<Parameter>>,
    /// A parameter whose type is optional.
    field: SharedParser<'t, Parameter>,
}

impl SharedRules<'_> {
    fn new() -> Self {
        let (label, unless) = (label(identifier(Some(Expected::LabelName))), unless());
        let expr = expr(label.clone(), unless.clone());
        let ty = apply(Expected::Type, expr.clone());
        let typed = name().then_ignore(token(TokenKind::Colon)).then(ty.clone());
        let parameter = typed.map(|(name, ty)| Parameter { name, ty: Some(ty) }).boxed();
        let parameters = list(TokenKind::OpenParen, parameter.clone(), 0, TokenKind::CloseParen);
        let field = name().then(token(TokenKind::Colon).ignore_then(ty.clone()).or_not());
        let field = field.map(|(name, ty)| Parameter { name, ty }).boxed();
        let condition = condition(nested(arithmetic(primary(expr.clone()))).boxed());
        Self { expr, condition, ty, label, unless, parameter, parameters, field }
    }
}

/// `(name : Socket)`
fn socket<'t>() -> impl TokenParser<'t, Name> + Copy {
    let ty = token(TokenKind::Colon).then(token(TokenKind::Socket));
    name().then_ignore(ty).delimited_by(token(TokenKind::OpenParen), token(TokenKind::CloseParen))
}

/// A statement about messages, names or events, without its `;`.
fn simple_statement<'t>(
    rules: &SharedRules<'t>,
    test: SharedParser<'t, Box<Test>>,
) -> impl TokenParser<'t, StatementKind> + use<'t> {
    use StatementKind::*;
    let SharedRules { expr, ty, label, unless, parameters, .. } = rules;
    let message = name().then_ignore(token(TokenKind::Is)).then(expr.clone());
    let establish = (token(TokenKind::Establish).or(token(TokenKind::Initiate)).ignore_then(name()))
        .then(token(TokenKind::At).ignore_then(name()))
        .then(token(TokenKind::Is).ignore_then(socket()))
        .map(|((server, host), socket)| Establish { server, host, socket });
    let binding = (token(TokenKind::Let).ignore_then(name()))
        .then(token(TokenKind::Colon).ignore_then(ty.clone().map(Box::new)).or_not())
        .then(token(TokenKind::Equals).ignore_then(expr.clone()))
        .map(|((name, ty), value)| Let { name, ty, value });
    let begin = (token(TokenKind::Begin).ignore_then(token(TokenKind::Bang).or_not()).then(label.clone()))
        .map(|(bang, label)| Begin { label, is_repeatable: bang.is_some() });
    let end = (token(TokenKind::End).ignore_then(label.clone()).then(unless.clone().or_not()))
        .map(|(label, unless)| End { label, unless });
    let new = (token(TokenKind::New).ignore_then(parameters.clone()).then(unless.clone().or_not()))
        .map(|(names, unless)| New { names, unless });
    let reveal =
        (token(TokenKind::Reveal).ignore_then(label.clone()).then_ignore(token(TokenKind::Is)).then(expr.clone()))
            .map(|(label, value)| Reveal { label, value: Box::new(value) });
    choice([
        token(TokenKind::Output)
            .ignore_then(message.clone())
            .map(|(socket, message)| Output { socket, message })
            .boxed(),
        token(TokenKind::Input).ignore_then(message).map(|(socket, pattern)| Input { socket, pattern }).boxed(),
        new.boxed(),
        binding.boxed(),
        begin.boxed(),
        end.boxed(),
        token(TokenKind::Assert).ignore_then(expr.clone()).map(Assert).boxed(),
        token(TokenKind::Match).ignore_then(test).map(Match).boxed(),
        establish.boxed(),
        reveal.boxed(),
    ])
}

fn role<'t>(rules: &SharedRules<'t>) -> SharedParser<'t, DeclarationKind> {
    let block = block(rules);
    let role = |keyword: TokenKind, socket: SharedParser<'t, Option<Name>>| {
        let actor = name().delimited_by(token(TokenKind::At), token(TokenKind::Is));
        let header_tail = actor.map(Some).then(socket).then_ignore(token(TokenKind::OpenBrace).rewind());
        (token(keyword).ignore_then(name()).then(rules.parameters.clone().or_not()))
            .then(header_tail.recover_with(via_parser(skip_header().to((None, None)))))
            .map_with(|header, extra| (header, get_span(extra)))
            .then(block.clone())
            .map(move |((((name, parameters), (actor, socket)), header), body)| {
                let (is_server, parameters) = (keyword == TokenKind::Server, parameters.unwrap_or_default());
                DeclarationKind::Role(Role { is_server, name, parameters, actor, socket, header, body })
            })
    };
    role(TokenKind::Client, empty().to(None).boxed()).or(role(TokenKind::Server, socket().map(Some).boxed())).boxed()
}

fn definition<'t>(rules: &SharedRules<'t>) -> impl TokenParser<'t, DeclarationKind> + use<'t> {
    let SharedRules { expr, ty, parameters, .. } = rules;
    let optional =
        |parameters: SharedParser<'t, Vec<Parameter>>| parameters.or_not().map(Option::unwrap_or_default).boxed();
    let ty = ty.clone().map(|ty| Expr { span: ty.span, kind: ExprKind::Apply(ty) }).boxed();
    let define =
        |keyword, sort, parameters: SharedParser<'t, Vec<Parameter>>, separator, body: SharedParser<'t, Expr>| {
            (token(keyword).ignore_then(name()).then(parameters).then(token(separator).ignore_then(body))).map(
                move |((name, parameters), body)| {
                    DeclarationKind::Definition(Definition { sort, name, parameters, body })
                },
            )
        };
    let untyped = optional(list(TokenKind::OpenParen, rules.field.clone(), 0, TokenKind::CloseParen));
    choice([
        define(TokenKind::Type, DefinitionSort::Type, optional(parameters.clone()), TokenKind::Equals, ty.clone()),
        define(TokenKind::Nonce, DefinitionSort::Nonce, parameters.clone(), TokenKind::Colon, ty),
        define(
            TokenKind::Pattern,
            DefinitionSort::Pattern,
            optional(parameters.clone()),
            TokenKind::Equals,
            expr.clone(),
        ),
        define(TokenKind::Term, DefinitionSort::Term, untyped, TokenKind::Equals, expr.clone()),
    ])
}

/// A `constructor`, or one rule of a `destructor`.
fn primitive<'t>(expr: &SharedParser<'t, Expr>) -> impl TokenParser<'t, DeclarationKind> + use<'t> {
    let head = |keyword| {
        token(TokenKind::Private).or_not().map(|private| private.is_some()).then_ignore(token(keyword)).then(name())
    };
    let parameters =
        list(TokenKind::OpenParen, name().map(|name| Parameter { name, ty: None }), 1, TokenKind::CloseParen);
    let constructor = head(TokenKind::Constructor).then(parameters).map(|((is_private, name), parameters)| {
        DeclarationKind::Constructor(Constructor { is_private, name, parameters })
    });
    let destructor =
        (head(TokenKind::Destructor).then(list(TokenKind::OpenParen, expr.clone(), 1, TokenKind::CloseParen)))
            .then(token(TokenKind::Equals).ignore_then(expr.clone()))
            .map(|(((is_private, name), arguments), result)| {
                DeclarationKind::Destructor(Rule { is_private, name, arguments, result })
            });
    constructor.or(destructor)
}

/// A `table`, a `cell` or an `eventually`.
fn state_declaration<'t>(rules: &SharedRules<'t>) -> impl TokenParser<'t, DeclarationKind> + use<'t> {
    let fields = list(TokenKind::OpenParen, rules.field.clone(), 1, TokenKind::CloseParen);
    let table = (token(TokenKind::Table).ignore_then(name()).then(fields.clone()))
        .map(|(name, fields)| DeclarationKind::Table(Table { name, fields }));
    let cell = (token(TokenKind::Cell).ignore_then(name()).then(fields.or_not().map(Option::unwrap_or_default)))
        .then(token(TokenKind::Equals).ignore_then(rules.expr.clone()))
        .map(|((name, parameters), initial_value)| DeclarationKind::Cell(Cell { name, parameters, initial_value }));
    let eventually = token(TokenKind::Eventually).ignore_then(rules.condition.clone()).map(DeclarationKind::Eventually);
    choice((table, cell, eventually))
}

fn declaration<'t>() -> impl TokenParser<'t, Declaration> {
    let rules = SharedRules::new();
    let SharedRules { expr, ty, parameter, parameters, .. } = &rules;
    let has_type = token(TokenKind::Colon).ignore_then(ty.clone());
    let constant = (token(TokenKind::Public).or(token(TokenKind::Private)).then(name()).then(has_type.clone())).map(
        |((keyword, name), ty)| {
            DeclarationKind::Constant(Constant { is_private: keyword.kind == TokenKind::Private, name, ty })
        },
    );
    let named_key =
        name().map(Some).then(has_type).delimited_by(token(TokenKind::OpenParen), token(TokenKind::CloseParen));
    let fun =
        (token(TokenKind::Symmetric).or_not().then_ignore(token(TokenKind::Fun)).then(name()).then(parameters.clone()))
            .then(token(TokenKind::Colon).ignore_then(ty.clone().map(|ty| (None, ty)).or(named_key)))
            .map(|(((symmetric, name), parameters), (key, ty))| {
                DeclarationKind::Fun(Fun { is_symmetric: symmetric.is_some(), name, parameters, key, ty })
            });
    let authorizers = parameters.clone().or(list(TokenKind::OpenAngle, parameter.clone(), 0, TokenKind::CloseAngle));
    let contract = (name().then(list(TokenKind::OpenParen, expr.clone(), 0, TokenKind::CloseParen)))
        .then(facts(expr.clone()).or_not().map(Option::unwrap_or_default))
        .then(token(TokenKind::Colon).then(token(TokenKind::Auth)).ignore_then(authorizers))
        .map(|(((name, fields), facts), parameters)| {
            DeclarationKind::Contract(Contract { name, fields, facts, parameters })
        });
    let tags = name().separated_by(token(TokenKind::Comma)).at_least(1).collect().map(DeclarationKind::Tags);
    let simple = choice([
        token(TokenKind::Tag).ignore_then(contract.or(tags)).boxed(),
        fun.boxed(),
        constant.boxed(),
        definition(&rules).boxed(),
        primitive(expr).boxed(),
        state_declaration(&rules).boxed(),
        token(TokenKind::Import).ignore_then(name()).map(DeclarationKind::Import).boxed(),
        token(TokenKind::Attacker).ignore_then(name()).map(DeclarationKind::Attacker).boxed(),
    ]);
    (role(&rules).or(simple.then_ignore(semicolon())))
        .recover_with(via_parser(skip_declaration().map(|()| DeclarationKind::Error)))
        .map_with(|kind, extra| Declaration { kind, span: get_span(extra) })
}
