//! Renders the outline of a certificate: its lemmas, and then the goal's case tree.

use cryptyc_ir::{Action, Event, GoalId, Head, Premise, RunId, Sort, StepId, TermId};
use cryptyc_kernel::certificate::{Certificate, Subject};

use super::case::{CasePrinter, list_items};
use super::{ProofRenderer, Reason};
use crate::lower::presentation::{DestructorCall, EventKind};
use crate::prove::outline::{Assumption, Conclusion, Outline, OutlineNode, Statement, Tree};
use crate::report::terms::TermPrinter;
use crate::source::Span;

/// Cases that are nested more deeply are not indented further.
const MAX_DEPTH: usize = 12;

struct OutlineWriter<'a> {
    renderer: &'a ProofRenderer<'a>,
    certificate: &'a Certificate,
    outline: &'a Outline,
    goal: GoalId,
    lines: Vec<Reason>,
}

pub(super) fn render_outline(
    renderer: &ProofRenderer,
    certificate: &Certificate,
    goal: GoalId,
    outline: &Outline,
) -> Vec<Reason> {
    let mut writer = OutlineWriter { renderer, certificate, outline, goal, lines: vec![] };
    for (index, (_, tree)) in outline.lemmas.iter().enumerate() {
        writer.write_lemma(index + 1, tree);
    }
    writer.write_clauses();
    let summary = "every case is contradictory, so the goal holds against a Dolev-Yao attacker for any number of runs";
    writer.write_line(0, &format!("{summary}. The kernel has checked this proof"), None);
    writer.lines
}

impl OutlineWriter<'_> {
    fn write_line(&mut self, depth: usize, clause: &str, span: Option<Span>) {
        self.lines.push(Reason::new(depth.min(MAX_DEPTH), clause, span));
    }

    fn write_lemma(&mut self, number: usize, tree: &Tree) {
        let Some(statement) = &tree.statement else { return };
        let printer = CasePrinter::for_statement(self.renderer, statement);
        let mut premises = statement.premises.iter().enumerate().rev();
        let text = match premises.find_map(|(index, it)| Some((index, printer.describe_state_premise(it, true)?))) {
            Some((index, invariant)) => {
                let situation = self.describe_statement(statement, Some(index), None);
                format!("lemma {number}, by induction: {invariant} whenever {situation}. Suppose not")
            }
            None => {
                let situation = self.describe_statement(statement, None, None);
                format!("lemma {number}, by induction: it never happens that {situation}. Suppose that it does")
            }
        };
        self.write_line(0, &text, self.renderer.get_span(statement.step));
        self.write_tree(tree, 1);
    }

    fn write_clauses(&mut self) {
        let (trees, count) = (&self.outline.trees, self.renderer.lowered.protocol.goals[self.goal].clauses.len());
        if count == 1 {
            return trees.iter().for_each(|tree| self.write_clause(tree, "", 0));
        }
        self.write_line(
            0,
            &format!("the formula after `unless` can be false in {count} ways, each with its own proof"),
            None,
        );
        for (index, tree) in trees.iter().enumerate() {
            self.write_clause(tree, &format!("part {} of {count}: ", index + 1), 1);
        }
        if trees.len() < count {
            self.write_line(0, "the remaining parts are not shown", None);
        }
    }

    fn write_clause(&mut self, tree: &Tree, prefix: &str, depth: usize) {
        let Some(statement) = &tree.statement else {
            let text = format!("{prefix}no run reaches the goal while the hosts that would excuse it are honest");
            return self.write_line(0, &text, None);
        };
        let goal = &self.renderer.lowered.protocol.goals[self.goal];
        let violation = match goal.clauses.iter().any(|clause| clause.includes_leak) {
            _ if goal.agreement.is_some() => Some("no matching `begin` is left for it"),
            _ if self.renderer.presentation.state.assertions.contains_key(&self.goal) => Some("its condition is false"),
            true => Some("the long-term keys leak when the execution is over"),
            false => None,
        };
        let text = format!("{prefix}suppose that {}", self.describe_statement(statement, None, violation));
        self.write_line(0, &text, self.renderer.get_span(statement.step));
        self.write_tree(tree, depth);
    }

    /// Leaves out the premise at the index `omitted`.
    fn describe_statement(&self, statement: &Statement, omitted: Option<usize>, last_premise: Option<&str>) -> String {
        let Statement { case, step, premises } = statement;
        let (printer, root) = (CasePrinter::for_statement(self.renderer, statement), RunId::new(0));
        let mut clauses = vec![];
        if self.renderer.lowered.protocol.get_role(*step).kind.is_honest() {
            let (run, line) = (printer.describe_role(root), self.renderer.describe_step(*step));
            clauses.push(format!("{run} reaches {line}{}", printer.describe_bindings(root)));
        }
        let is_cell_load = self.renderer.presentation.state.cell_reads.values().any(|load| load == step);
        clauses.extend(is_cell_load.then(|| "the cell has been written".into()));
        clauses.extend(printer.describe_oracle_call(root).map(|call| format!("the attacker {call}")));
        let is_trivial =
            |premise: &&Premise| matches!(premise, &&Premise::HasSort(term, _) if !case.trace.terms.is_variable(term));
        let premises = premises.iter().enumerate().filter(|&(index, _)| Some(index) != omitted).map(|entry| entry.1);
        let mut premises: Vec<_> = premises.filter(|premise| !is_trivial(premise)).collect();
        premises.sort_by_key(|premise| !matches!(premise, Premise::HasSort(..)));
        clauses.extend(premises.into_iter().map(|premise| match *premise {
            Premise::HasSort(term, _) if case.trace.terms.get_sort(term) == Sort::HONEST_HOST => {
                format!("{} is honest", printer.quote_term(term))
            }
            _ => printer.describe_premise(premise),
        }));
        clauses.dedup();
        clauses.extend(last_premise.map(String::from));
        list_items(&clauses, String::clone)
    }

    fn write_tree(&mut self, tree: &Tree, base_depth: usize) {
        for node in &tree.nodes {
            self.write_node(node, base_depth + node.depth);
        }
        if tree.is_truncated {
            self.write_line(base_depth, "the remaining cases are not shown", None);
        }
    }

    fn write_node(&mut self, node: &OutlineNode, depth: usize) {
        let printer = CasePrinter::new(self.renderer, &node.case);
        // An oracle has one output, so the line that describes its call says enough.
        let is_implied = |assumption: &Assumption| {
            !node.is_alternative
                && matches!(assumption, Assumption::Sent(_, event) if printer.get_oracle(event.run).is_some())
        };
        match node
            .assumption
            .filter(|assumption| !is_implied(assumption))
            .map(|assumption| self.describe_assumption(&printer, assumption))
        {
            Some((text, span)) if node.is_alternative => self.write_line(depth - 1, &format!("case: {text}"), span),
            Some((text, span)) => self.write_line(depth, &format!("the only possibility is that {text}"), span),
            None => {}
        }
        if let Some((text, span)) = node.conclusion.map(|conclusion| self.describe_conclusion(&printer, conclusion)) {
            self.write_line(depth, &text, span);
        }
    }

    fn describe_assumption(&self, printer: &CasePrinter, assumption: Assumption) -> (String, Option<Span>) {
        let describe_event = |event: Event, predicate: String| {
            let (run, line) = (printer.describe_run(event.run), self.renderer.describe_step(event.step));
            (format!("{run} {predicate} on {line}"), self.renderer.get_span(event.step))
        };
        let describe_call = |run| printer.describe_oracle_call(run).map(|call| format!("the attacker {call}"));
        let text = match assumption {
            Assumption::Created(term, event) if let Some(call) = describe_call(event.run) => {
                format!("{call}, and gets {}", printer.quote_term(term))
            }
            Assumption::Sent(term, event) if printer.get_oracle(event.run).is_some() => {
                format!("this gives the attacker {}", printer.quote_term(term))
            }
            Assumption::Received(_, event) if let Some(call) = describe_call(event.run) => call,
            Assumption::Created(term, event) if printer.split_handle(term).is_some() => {
                return describe_event(event, format!("executes {}", printer.quote_term(term)));
            }
            Assumption::Sent(term, event) if let Some(handle) = self.find_handle(printer, event) => {
                let predicate = if term == handle {
                    "offers it".into()
                } else {
                    format!("executes {}", printer.quote_term(handle))
                };
                return describe_event(event, predicate);
            }
            Assumption::Begun(event) => {
                return describe_event(event, format!("executes `{}`", self.print_begin(printer, event)));
            }
            Assumption::Constructed(term) => format!("the attacker constructs `{}`", printer.print_definition(term)),
            Assumption::OwnerCompromised(term) => format!("a holder of {} is compromised", printer.quote_term(term)),
            Assumption::Leaked(term) => format!("{} leaks with the long-term keys", printer.quote_term(term)),
            Assumption::Created(term, event) => {
                let is_name = matches!(printer.get_terms().get_head(term), Head::Name(..));
                let predicate =
                    format!("{} {}", if is_name { "first uses" } else { "constructs" }, printer.quote_term(term));
                return describe_event(event, predicate);
            }
            Assumption::Sent(term, event) => {
                return describe_event(event, format!("sends {}", printer.quote_term(term)));
            }
            Assumption::Extracted(term) => format!("the attacker opens {}", printer.quote_term(term)),
            Assumption::Received(term, event) => {
                return describe_event(event, format!("opens a message that contains {}", printer.quote_term(term)));
            }
            Assumption::Branch(step) if let Some(call) = self.find_destructor_call(step) => {
                let text = format!("one rule of `{}` applies on {}", call.name, self.renderer.describe_step(step));
                return (text, self.renderer.get_span(step));
            }
            Assumption::Branch(step) if let Some(is_written) = self.classify_cell_read(step) => {
                let value = if is_written { "has been written" } else { "has its initial value" };
                let text = format!("the cell that is read on {} {value}", self.renderer.describe_step(step));
                return (text, self.renderer.get_span(step));
            }
            Assumption::Branch(step) => {
                let text = format!("a run takes the alternative on {}", self.renderer.describe_step(step));
                return (text, self.renderer.get_span(step));
            }
            Assumption::ShareOrder(is_crossed) => {
                format!("the shares of two equal `dh` keys match {}", if is_crossed { "crosswise" } else { "in order" })
            }
            Assumption::State(question, choice, new_event) => {
                let span = new_event.and_then(|event| self.renderer.get_span(event.step));
                return (printer.describe_answer(question, choice, new_event), span);
            }
            Assumption::Stored(event) => return (printer.describe_access(event), self.renderer.get_span(event.step)),
            Assumption::NegatedPremise(index) => format!("premise {} of that lemma is false", index + 1),
            Assumption::Cancelled(first) => format!("{} occurs twice, and cancels", printer.quote_term(first)),
            Assumption::Masked(term, event) => {
                return describe_event(event, format!("applies `xor` to {}", printer.quote_term(term)));
            }
            Assumption::Obtained(term) => {
                format!("the attacker gets {}, and must cancel its other operands", printer.quote_term(term))
            }
            Assumption::Unmasked(term, None) => {
                format!("the attacker unmasks a tuple that has {}", printer.quote_term(term))
            }
            Assumption::Unmasked(term, Some(event)) => {
                return describe_event(event, format!("unmasks a tuple that has {}", printer.quote_term(term)));
            }
            Assumption::Latest(term) => {
                format!("of the values that one equation relates, the attacker needs {} last", printer.quote_term(term))
            }
            Assumption::NoEvent => "no matching `begin` has happened".to_owned(),
            Assumption::Consumed(goal) => {
                let step = self.renderer.lowered.protocol.goals[goal].step;
                let text =
                    format!("an earlier `end` on {} consumed the matching `begin`", self.renderer.describe_step(step));
                return (text, self.renderer.get_span(step));
            }
        };
        (text, None)
    }

    /// The handle that `event` outputs, if it is a `reveal`.
    fn find_handle(&self, printer: &CasePrinter, Event { run, step }: Event) -> Option<TermId> {
        let Action::Output { message, .. } = self.renderer.lowered.protocol.steps[step].action else { return None };
        printer.get_value(run, message).filter(|&term| printer.split_handle(term).is_some())
    }

    /// The application for whose rules `step` is the end of one arm.
    fn find_destructor_call(&self, step: StepId) -> Option<&DestructorCall> {
        let branch = self.renderer.lowered.protocol.iter_dominators(step).nth(2)?;
        let is_selection = matches!(self.renderer.lowered.protocol.steps[branch].action, Action::Skip);
        self.renderer.presentation.destructor_calls.get(&branch).filter(|_| is_selection)
    }

    fn describe_conclusion(&self, printer: &CasePrinter, conclusion: Conclusion) -> (String, Option<Span>) {
        let text = match conclusion {
            Conclusion::Source { term, is_leaf } | Conclusion::Origin { term, is_leaf, .. }
                if printer.split_handle(term).is_some() =>
            {
                format!(
                    "{} run {} {}",
                    if is_leaf { "but no" } else { "some" },
                    if is_leaf { "executes" } else { "must execute" },
                    printer.quote_term(term)
                )
            }
            Conclusion::Origin { term, event, is_leaf } if let Some(call) = printer.describe_oracle_call(event.run) => {
                format!(
                    "the attacker {call}, so it has {}, which {}",
                    printer.quote_term(term),
                    describe_origin(is_leaf)
                )
            }
            Conclusion::Event(event) if printer.get_oracle(event.run).is_some() => {
                return self.describe_take(printer, event);
            }
            Conclusion::NoEventSource => "but no run can execute that `begin`".to_owned(),
            Conclusion::Generator { summand, is_whole: false, is_leaf } => {
                let obstacle = if is_leaf { ", which it can neither construct, receive nor cancel" } else { "" };
                format!("the attacker must derive an exclusive-or with {}{obstacle}", printer.quote_term(summand))
            }
            Conclusion::Repeated => {
                "but then the attacker would need a value in order to derive that same value".to_owned()
            }
            Conclusion::Source { term, is_leaf: false }
            | Conclusion::Generator { summand: term, is_leaf: false, .. } => {
                format!("the attacker must derive {}", printer.quote_term(term))
            }
            Conclusion::Source { term, is_leaf: true } | Conclusion::Generator { summand: term, .. } => {
                format!(
                    "the attacker must derive {}, but can neither construct it nor extract it from an output",
                    printer.quote_term(term)
                )
            }
            Conclusion::Origin { term, event: Event { run, step }, is_leaf } => {
                let (run, line) = (printer.describe_run(run), self.renderer.describe_step(step));
                let origin = describe_origin(is_leaf);
                let text = format!("on {line}, {run} receives {}, which {origin}", printer.quote_term(term));
                return (text, self.renderer.get_span(step));
            }
            Conclusion::NotForwarded(term) => {
                format!("but no run passes {} on to the attacker", printer.quote_term(term))
            }
            Conclusion::Lemma { proof, run, is_leaf } => {
                let ((lemma, span), run) = (self.describe_lemma(proof), printer.describe_run(run));
                return match is_leaf {
                    true => (format!("for {run}, this contradicts {lemma}"), span),
                    false if !self.has_unknown_premise(proof) => (format!("{lemma} applies to {run}"), span),
                    false => (format!("by {lemma}, the attacker already knew the value that {run} received"), span),
                };
            }
            Conclusion::Mismatch(Event { run, step }) => {
                let (run, line) = (printer.describe_run(run), self.renderer.describe_step(step));
                let text = format!("but {run} took the `else` of {line}, so its value does not match there");
                return (text, self.renderer.get_span(step));
            }
            Conclusion::TwoOrigins(term) => {
                format!("but the attacker would then first learn {} in two different ways", printer.quote_term(term))
            }
            Conclusion::Cycle => "but then an event would precede itself".to_owned(),
            Conclusion::Event(event) => {
                return (self.describe_begin(printer, event), self.renderer.get_span(event.step));
            }
            Conclusion::Witness(event) => {
                let injectivity =
                    "it determines a fresh name of run 1 and so matches no other `end`: the agreement is injective";
                let text =
                    format!("{}. That `begin` is available, since {injectivity}", self.describe_begin(printer, event));
                return (text, self.renderer.get_span(event.step));
            }
            Conclusion::State { question, is_leaf } => printer.describe_question(question, is_leaf),
            Conclusion::Arithmetic => "but the conditions on the integers of this case have no solution".to_owned(),
            Conclusion::Subterm => "but that contradicts the order of subterms".to_owned(),
            Conclusion::Executed => "but then the earlier writer has executed that statement".to_owned(),
            Conclusion::Known => "but then the attacker already knew the value".to_owned(),
            Conclusion::External => "but then the declared types hold".to_owned(),
            Conclusion::Clash => "but the equations of this case have no solution".to_owned(),
        };
        (text, None)
    }

    /// The contradiction that the attacker takes a reveal which a premise excludes.
    fn describe_take(&self, printer: &CasePrinter, Event { run, step }: Event) -> (String, Option<Span>) {
        let (step, presentation) = (&self.renderer.lowered.protocol.steps[step], &self.renderer.presentation);
        let Action::Event { label, .. } = &step.action else { unreachable!("the rule `Event` names an event") };
        let evaluate = |term| printer.get_value(run, term);
        let subject = match (presentation.event_kinds[label.name], label.arguments.first().copied().and_then(evaluate))
        {
            (EventKind::TakenValue, Some(value)) => printer.quote_term(value),
            _ => format!("`{}`", printer.print_label_pattern(&label.into(), evaluate)),
        };
        (format!("but then {subject} is revealed, contrary to the assumption"), presentation.roles[step.role].span)
    }

    fn describe_begin(&self, printer: &CasePrinter, event: Event) -> String {
        let (run, line) = (printer.describe_run(event.run), self.renderer.describe_step(event.step));
        format!("but {run} has executed `{}` on {line}", self.print_begin(printer, event))
    }

    fn print_begin(&self, printer: &CasePrinter, Event { run, step }: Event) -> String {
        let label = match &self.renderer.lowered.protocol.steps[step].action {
            Action::Event { label, is_repeatable } => {
                let arguments = label.arguments.iter().map(|&argument| printer.get_value(run, argument));
                let keyword = if *is_repeatable { "begin!" } else { "begin" };
                arguments
                    .collect::<Option<Vec<_>>>()
                    .map(|it| format!("{keyword} {}", printer.print_label(label.name, &it)))
            }
            _ => None,
        };
        label.unwrap_or_else(|| "begin".into())
    }

    /// If `step` ends one of the two arms of a read, whether that is the arm for a cell that has been written.
    fn classify_cell_read(&self, step: StepId) -> Option<bool> {
        let (protocol, reads) = (&self.renderer.lowered.protocol, &self.renderer.presentation.state.cell_reads);
        let mut joins = reads.iter().filter(|&(&join, _)| protocol.get_predecessors(join).contains(&step));
        joins.next().map(|(_, &load)| protocol.dominates(load, step))
    }

    fn has_unknown_premise(&self, proof: usize) -> bool {
        let Subject::Lemma(clause) = &self.certificate.proofs[proof].subject else { return false };
        clause.premises.iter().any(|premise| matches!(premise, Premise::Unknown(_)))
    }

    fn describe_lemma(&self, proof: usize) -> (String, Option<Span>) {
        let number = self.outline.lemmas.iter().position(|lemma| lemma.0 == proof);
        match (&self.certificate.proofs[proof].subject, number) {
            (Subject::Lemma(_), Some(index)) => (format!("lemma {}", index + 1), None),
            (Subject::Lemma(clause), None) => (
                format!("a lemma about {}", self.renderer.describe_step(clause.step)),
                self.renderer.get_span(clause.step),
            ),
            (&Subject::Goal(goal, _), _) if goal == self.goal => ("the induction hypothesis".to_owned(), None),
            (&Subject::Goal(goal, _), _) => match self.renderer.model.goals.raw.get(goal.index()) {
                Some(goal) => {
                    let line = self.renderer.model.get_line(goal.span);
                    (format!("the proved goal `{}` on line {line}", goal.text), Some(goal.span))
                }
                None => {
                    let step = self.renderer.lowered.protocol.goals[goal].step;
                    (
                        format!("the proved annotation on {}", self.renderer.describe_step(step)),
                        self.renderer.get_span(step),
                    )
                }
            },
        }
    }
}

fn describe_origin(is_leaf: bool) -> &'static str {
    if is_leaf { "neither the attacker nor a run can have constructed" } else { "must have an origin" }
}
