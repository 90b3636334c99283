//! The part of a certificate that is shown to a reader: the start of a goal's case tree, and the lemmas that it applies.

use std::ops::ControlFlow;

use cryptyc_ir::{ArgumentPattern, Case, Clause, Event, GoalId, Head, Premise, RunId, Sort, StepId, TermId, Terms};
use cryptyc_kernel::certificate::{
    Certificate, Choice, Inference, Node, StateRule, StepInstance, Subject, Value, XorRule,
};
use cryptyc_kernel::{Checker, System};
use rustc_hash::FxHashMap;

use crate::lower::Lowered;

const MAX_GOAL_NODES: usize = 60;
const MAX_LEMMA_NODES: usize = 12;
const MAX_CLAUSES: usize = 8;
const MAX_LEMMAS: usize = 6;

pub struct Outline {
    /// Each with the index of its proof in the certificate, in ascending order.
    pub lemmas: Vec<(usize, Tree)>,
    /// One for each of the first `MAX_CLAUSES` clauses of the goal.
    pub trees: Vec<Tree>,
}

#[derive(Default)]
pub struct Tree {
    /// `None` if the premises contradict each other, so that the tree has no node.
    pub statement: Option<Statement>,
    /// In preorder.
    pub nodes: Vec<OutlineNode>,
    pub is_truncated: bool,
}

/// What a tree refutes: that run 0 of `case` has executed `step`, and that `premises` hold.
pub struct Statement {
    pub case: Case,
    pub step: StepId,
    /// Over the terms of `case`.
    pub premises: Vec<Premise>,
}

pub struct OutlineNode {
    /// The number of ancestors that have several children.
    pub depth: usize,
    /// Whether the node has a sibling.
    pub is_alternative: bool,
    /// The terms and runs that `assumption` and `conclusion` refer to.
    pub case: Case,
    pub assumption: Option<Assumption>,
    pub conclusion: Option<Conclusion>,
}

/// The case of its parent that a node stands for.
#[derive(Clone, Copy)]
pub enum Assumption {
    /// The attacker constructs the term from its arguments.
    Constructed(TermId),
    /// An owner of the long-term secret is compromised.
    OwnerCompromised(TermId),
    /// The attacker learns the long-term secret in the final leak.
    Leaked(TermId),
    Created(TermId, Event),
    /// The term is a component of the message that the event sends.
    Sent(TermId, Event),
    /// The attacker opens this term.
    Extracted(TermId),
    /// The event opens a term that contains this one.
    Received(TermId, Event),
    /// A run took the arm of a branch that ends at this step.
    Branch(StepId),
    /// The arguments of two equal Diffie-Hellman keys are equal in the same order, or with `true`, crosswise.
    ShareOrder(bool),
    /// The event is the `begin` that a `not begun` of the goal's formula asks for.
    Begun(Event),
    /// No event matches the agreement goal.
    NoEvent,
    /// An earlier execution of this goal consumed the matching event.
    Consumed(GoalId),
    /// A case of a rule about state, with the event that it adds in a new run.
    State(StateQuestion, Choice, Option<Event>),
    /// The event is the `Store` that a lemma's `HasRecord` asks for.
    Stored(Event),
    /// The premise with this index is false, of the lemma that the parent applies.
    NegatedPremise(usize),
    /// The summand equals another one.
    Cancelled(TermId),
    /// The term is an operand of the event's `xor`.
    Masked(TermId, Event),
    /// The attacker gets the result of an `xor`.
    Obtained(TermId),
    /// The term is a field of an operand, which the attacker unmasks, or else the event does.
    Unmasked(TermId, Option<Event>),
    /// Of several values, the attacker needs this one last.
    Latest(TermId),
}

/// A [`StateRule`] over the events and terms of a case.
#[derive(Clone, Copy)]
pub enum StateQuestion {
    Writer(Event),
    Overwrite([Event; 2]),
    Consumed([Event; 2]),
    Absent([Event; 2]),
    Interleave([Event; 2]),
    Compare([TermId; 2]),
}

/// The inference of a node. With `is_leaf`, none of its cases is consistent.
#[derive(Clone, Copy)]
pub enum Conclusion {
    Source {
        term: TermId,
        is_leaf: bool,
    },
    /// The event receives a message that contains the term.
    Origin {
        term: TermId,
        event: Event,
        is_leaf: bool,
    },
    /// No run passes the term on to the attacker.
    NotForwarded(TermId),
    /// The proof with index `proof` applies to `run`.
    Lemma {
        proof: usize,
        run: RunId,
        is_leaf: bool,
    },
    /// The value of this `else` matches its pattern.
    Mismatch(Event),
    /// The attacker would first learn the term in two ways.
    TwoOrigins(TermId),
    Cycle,
    Event(Event),
    /// No run can execute the `begin` that a `not begun` of the goal's formula asks for.
    NoEventSource,
    Witness(Event),
    Known,
    External,
    State {
        question: StateQuestion,
        is_leaf: bool,
    },
    /// The constraints on integers have no solution.
    Arithmetic,
    Subterm,
    Executed,
    /// The attacker must get the summand from a term that it constructs or receives. With `is_whole` there is no other.
    Generator {
        summand: TermId,
        is_whole: bool,
        is_leaf: bool,
    },
    /// The attacker would need a value in order to derive that same value by exclusive-or.
    Repeated,
    /// The equations of the case have no solution.
    Clash,
}

/// Outlines the proofs of `goal` in `certificate`, which the kernel has accepted.
pub fn outline_goal(lowered: &Lowered, certificate: &Certificate, goal: GoalId) -> Outline {
    let find_proof = |clause| certificate.proofs.iter().rposition(|proof| proof.subject == Subject::Goal(goal, clause));
    let proofs = (0..lowered.protocol.goals[goal].clauses.len().min(MAX_CLAUSES)).filter_map(find_proof);
    let trees: Vec<_> = proofs.map(|proof| outline_proof(lowered, certificate, proof, MAX_GOAL_NODES)).collect();
    let mut pending: std::collections::VecDeque<_> = trees.iter().flat_map(Tree::iter_lemmas).collect();
    let mut lemmas: Vec<(usize, Tree)> = vec![];
    while let Some(proof) = pending.pop_front().filter(|_| lemmas.len() < MAX_LEMMAS) {
        if matches!(certificate.proofs[proof].subject, Subject::Lemma(_)) && lemmas.iter().all(|lemma| lemma.0 != proof)
        {
            let (_, tree) = lemmas.push_mut((proof, outline_proof(lowered, certificate, proof, MAX_LEMMA_NODES)));
            pending.extend(tree.iter_lemmas());
        }
    }
    lemmas.sort_by_key(|lemma| lemma.0);
    Outline { lemmas, trees }
}

impl Tree {
    fn iter_lemmas(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().filter_map(|node| match node.conclusion {
            Some(Conclusion::Lemma { proof, .. }) => Some(proof),
            _ => None,
        })
    }
}

fn outline_proof(lowered: &Lowered, certificate: &Certificate, index: usize, max_nodes: usize) -> Tree {
    let (proof, mut tree) = (&certificate.proofs[index], Tree::default());
    let clause = match &proof.subject {
        &Subject::Goal(goal, clause) => &lowered.protocol.goals[goal].clauses[clause],
        Subject::Lemma(clause) => clause,
    };
    // For each ancestor of the current node: its index, and the depth in the outline of its children.
    let mut ancestors: Vec<(usize, usize)> = vec![];
    Checker::visit_proof(&lowered.protocol, &lowered.flow, certificate, index, &mut |index, depth, system| {
        ancestors.truncate(depth);
        if depth == 0 {
            tree.statement = export_statement(system, clause, &lowered.protocol.get_role(clause.step).terms);
        }
        let has_branches = |index: usize| {
            let end = proof.nodes[index].subtree_end;
            index + 1 < end && proof.nodes[index + 1].subtree_end < end
        };
        let (parent, depth) = ancestors.last().map_or((None, 0), |&(parent, depth)| (Some(parent), depth));
        ancestors.push((index, depth + usize::from(has_branches(index))));
        let view = NodeView {
            lowered,
            system,
            node: &proof.nodes[index],
            parent: parent.map(|parent| &proof.nodes[parent].inference),
            is_leaf: proof.nodes[index].subtree_end == index + 1,
            is_alternative: parent.is_some_and(has_branches),
        };
        if view.is_bookkeeping() {
            return ControlFlow::Continue(());
        }
        let node = (tree.nodes.len() < max_nodes).then(|| view.export_node(depth)).flatten();
        tree.is_truncated = node.is_none();
        tree.nodes.extend(node);
        if tree.is_truncated { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    tree
}

fn export_statement(system: &System, clause: &Clause, role_terms: &Terms) -> Option<Statement> {
    let mut premises = clause.premises.clone();
    let sums = premises.iter().filter_map(|premise| if let Premise::Linear(sum) = premise { Some(sum) } else { None });
    let mut variables: Vec<_> = sums.flat_map(|sum| sum.iter_variables()).map(|term| (term, term)).collect();
    let mut slots: Vec<(&mut TermId, bool)> = variables.iter_mut().map(|entry| (&mut entry.1, true)).collect();
    for premise in &mut premises {
        match premise {
            Premise::Linear(_) => {}
            Premise::NotExecuted { .. } => {}
            Premise::HasRecord(record) => slots.push((record, true)),
            Premise::NotSubterm(part, whole) => slots.extend([(part, true), (whole, true)]),
            Premise::HasSort(term, _) | Premise::Known(term) | Premise::Unknown(term) => slots.push((term, true)),
            Premise::Leaks(variable) => slots.push((variable, false)),
            Premise::NoEvent { label, .. } | Premise::HasEvent(label) => {
                slots.extend(label.arguments.iter_mut().filter_map(|argument| match argument {
                    ArgumentPattern::Any => None,
                    ArgumentPattern::Equal(term) | ArgumentPattern::Contains(term) => Some((term, true)),
                }))
            }
        }
    }
    // The frame of a pattern follows that of the root.
    let to_value = |(term, is_in_pattern): &(&mut TermId, bool)| Value {
        frame: u32::from(*is_in_pattern && clause.pattern.is_some()),
        term: **term,
    };
    let (case, terms) = system.export_case(&slots.iter().map(to_value).collect::<Vec<_>>())?;
    slots.into_iter().zip(terms).for_each(|((slot, _), term)| *slot = term);
    let variables: FxHashMap<_, _> = variables.into_iter().collect();
    for premise in &mut premises {
        if let Premise::Linear(sum) = premise {
            *sum = sum.map_variables(|variable| variables[&variable]);
        }
    }
    if clause.pattern.is_some() {
        // The sorts of a pattern's variables are premises too, where they say more than the role does.
        let (terms, values) = (&case.trace.terms, &case.trace.runs.first()?.values);
        let is_declared = |term| {
            let has_sort = |variable| role_terms.get_sort(variable) == terms.get_sort(term);
            matches!(terms.get_sort(term), Sort::ANY | Sort::INTEGER)
                || values.iter().any(|&(variable, value)| value == term && has_sort(variable))
        };
        let restricted = terms.iter().filter(|&term| terms.is_variable(term) && !is_declared(term));
        premises.extend(restricted.map(|term| Premise::HasSort(term, terms.get_sort(term))));
    }
    Some(Statement { case, step: clause.step, premises })
}

fn is_xor_deduction(inference: &Inference) -> bool {
    matches!(inference, Inference::Xor(rule) if matches!(**rule, XorRule::Generator { .. } | XorRule::Transfer(_) | XorRule::LastTransfer(_)))
}

/// A node of a certificate, with the system to which its inference applies.
struct NodeView<'a, 's> {
    lowered: &'a Lowered,
    system: &'a System<'s>,
    node: &'a Node,
    parent: Option<&'a Inference>,
    is_leaf: bool,
    is_alternative: bool,
}

impl NodeView<'_, '_> {
    /// Whether neither the node's case nor its inference is of interest to a reader.
    fn is_bookkeeping(&self) -> bool {
        let has_assumption = self.is_alternative
            || matches!(
                self.parent,
                Some(
                    Inference::Source(_)
                        | Inference::Origin(..)
                        | Inference::Follow(_)
                        | Inference::EventSource(_)
                        | Inference::State(_)
                )
            )
            || self.parent.is_some_and(is_xor_deduction);
        !has_assumption
            && !self.is_leaf
            && !is_xor_deduction(&self.node.inference)
            && !matches!(
                self.node.inference,
                Inference::Source(_) | Inference::Origin(..) | Inference::Lemma { .. } | Inference::State(_)
            )
    }

    /// The value that `inference` is about.
    fn get_subject(&self, inference: &Inference) -> Option<Value> {
        match *inference {
            Inference::Source(value) | Inference::Origin(_, value) | Inference::Unique(value) => Some(value),
            Inference::Underivable => self.system.find_underivable_deduction(),
            Inference::Follow(chain) => Some(self.system.get_chain(chain).0),
            Inference::Xor(ref rule) => match **rule {
                XorRule::Generator { summand, .. } => Some(summand),
                XorRule::Transfer(mask) | XorRule::LastTransfer(mask) => Some(self.system.get_mask_result(mask)),
                _ => None,
            },
            _ => None,
        }
    }

    fn export_event(&self, StepInstance { frame, step }: StepInstance) -> Event {
        Event { run: self.system.get_run_id(frame), step }
    }

    /// Returns `None` if a term is too deep.
    fn export_node(&self, depth: usize) -> Option<OutlineNode> {
        let last_chain = self.system.get_chain_count().checked_sub(1).map(|chain| self.system.get_chain(chain));
        let assumed_value = match self.node.case {
            Choice::Extract(site, _) if let Some(&Inference::Follow(chain)) = self.parent => {
                Some(Value { frame: self.system.get_chain(chain).1, term: self.lowered.flow.carriers[site].term })
            }
            _ => self.parent.and_then(|parent| self.get_subject(parent)),
        };
        let concluded_value = self.get_subject(&self.node.inference);
        let list_values = |inference: Option<&Inference>, subject: Option<Value>| match inference {
            Some(&Inference::State(StateRule::Compare(first, second))) => vec![first, second],
            _ => Vec::from_iter(subject),
        };
        let assumed_values = match (self.parent, self.node.case) {
            (Some(Inference::Xor(rule)), Choice::Pair(first, _)) if let XorRule::Cancel(sums) = &**rule => {
                vec![sums.concat()[first as usize]]
            }
            (Some(Inference::Xor(rule)), Choice::Latest(index)) if let XorRule::Add { sums, .. } = &**rule => {
                vec![sums[index].0]
            }
            _ => list_values(self.parent, assumed_value),
        };
        let values = [assumed_values, list_values(Some(&self.node.inference), concluded_value)];
        let (case, terms) = self.system.export_case(&values.concat())?;
        let (assumed, concluded) = terms.split_at(values[0].len());
        let assumption = self.export_assumption(&case, assumed, last_chain.map(|(_, frame)| frame));
        let conclusion = self.export_conclusion(concluded);
        Some(OutlineNode { depth, is_alternative: self.is_alternative, case, assumption, conclusion })
    }

    /// `terms` are the operands of a `Compare`.
    fn export_question(&self, rule: StateRule, terms: &[TermId]) -> StateQuestion {
        let export_events = |first, second| [first, second].map(|event| self.export_event(event));
        match rule {
            StateRule::Writer(load) => StateQuestion::Writer(self.export_event(load)),
            StateRule::Overwrite(first, second) => StateQuestion::Overwrite(export_events(first, second)),
            StateRule::Consumed(first, second) => StateQuestion::Consumed(export_events(first, second)),
            StateRule::Absent(first, second) => StateQuestion::Absent(export_events(first, second)),
            StateRule::Interleave(first, second) => StateQuestion::Interleave(export_events(first, second)),
            StateRule::Compare(..) => StateQuestion::Compare([terms[0], terms[1]]),
        }
    }

    /// `terms` are the subjects of the case, and `last_frame` is the run of the newest chain.
    fn export_assumption(&self, case: &Case, terms: &[TermId], last_frame: Option<u32>) -> Option<Assumption> {
        let (flow, parent, term) = (&self.lowered.flow, self.parent?, terms.first().copied());
        let get_event = |step| Some(self.export_event(StepInstance { frame: last_frame?, step }));
        let get_new_event = |step| self.export_event(StepInstance { frame: self.system.get_frame_count() - 1, step });
        Some(match (self.node.case, parent) {
            (choice, &Inference::State(rule)) => {
                let new_event = match (choice, rule) {
                    (Choice::Event(step), StateRule::Writer(_) | StateRule::Absent(..)) => Some(get_new_event(step)),
                    _ => None,
                };
                Assumption::State(self.export_question(rule, terms), choice, new_event)
            }
            (Choice::Negation(index), _) if self.is_alternative => Assumption::NegatedPremise(index),
            (Choice::Same | Choice::Before | Choice::After | Choice::Negation(_), _) => return None,
            (Choice::Event(step), _) if self.lowered.protocol.steps[step].action.get_record().is_some() => {
                Assumption::Stored(get_new_event(step))
            }
            (Choice::Pair(..) | Choice::Equal(_), _) => Assumption::Cancelled(term?),
            (Choice::Operand(operand), _) => Assumption::Masked(term?, get_new_event(flow.operands[operand].step)),
            (Choice::Only, Inference::Xor(_)) => Assumption::Obtained(term?),
            (Choice::Unmask(_), _) => Assumption::Unmasked(term?, None),
            (Choice::Restore(_, other), _) => {
                Assumption::Unmasked(term?, Some(get_new_event(flow.operands[other].step)))
            }
            (Choice::Latest(_), _) => self.is_alternative.then_some(Assumption::Latest(term?))?,
            (Choice::Compose | Choice::Rule(_), _) => Assumption::Constructed(term?),
            (Choice::Owner(_), _) => Assumption::OwnerCompromised(term?),
            (Choice::Leak, _) => Assumption::Leaked(term?),
            (Choice::Site(site), Inference::Origin(..)) => {
                let run = match case.trace.terms.get_head(term?) {
                    Head::Name(_, run) => RunId::from_raw(run),
                    _ => self.system.get_run_id(self.system.get_frame_count() - 1),
                };
                Assumption::Created(term?, Event { run, step: flow.carriers[site].step })
            }
            (Choice::Site(site), _) => Assumption::Created(term?, get_event(flow.carriers[site].step)?),
            (Choice::Output(step), &Inference::Follow(chain)) => {
                Assumption::Sent(term?, self.export_event(StepInstance { frame: self.system.get_chain(chain).1, step }))
            }
            (Choice::Extract(..), _) => Assumption::Extracted(term?),
            (Choice::Match(opener), _) => Assumption::Received(term?, get_event(flow.openers[opener].step)?),
            (Choice::Open(_, opener), _) => Assumption::Received(term?, get_new_event(flow.openers[opener].step)),
            (Choice::Order(is_crossed), _) if self.is_alternative => Assumption::ShareOrder(is_crossed),
            (Choice::Predecessor(step), _) if self.is_alternative => Assumption::Branch(step),
            (Choice::Consumer(goal, _), _) => Assumption::Consumed(goal),
            (Choice::Only, Inference::Consumer) => Assumption::NoEvent,
            (Choice::Event(step), _) => Assumption::Begun(get_new_event(step)),
            (Choice::Only | Choice::Output(_) | Choice::Order(_) | Choice::Predecessor(_), _) => {
                return None;
            }
        })
    }

    /// `terms` are the subjects of the inference.
    fn export_conclusion(&self, terms: &[TermId]) -> Option<Conclusion> {
        let (is_leaf, term) = (self.is_leaf, terms.first().copied());
        Some(match self.node.inference {
            Inference::Source(_) => Conclusion::Source { term: term?, is_leaf },
            Inference::Origin(event, _) => Conclusion::Origin { term: term?, event: self.export_event(event), is_leaf },
            Inference::Lemma { proof, frame, .. } => {
                Conclusion::Lemma { proof, run: self.system.get_run_id(frame), is_leaf }
            }
            Inference::State(rule) => Conclusion::State { question: self.export_question(rule, terms), is_leaf },
            Inference::Xor(ref rule) if let XorRule::Generator { others, .. } = &**rule => {
                Conclusion::Generator { summand: term?, is_whole: others.is_empty(), is_leaf }
            }
            _ if !is_leaf => return None,
            Inference::Xor(ref rule) if let XorRule::Repeated(_) = **rule => Conclusion::Repeated,
            Inference::Follow(_) => Conclusion::NotForwarded(term?),
            Inference::Unique(_) => Conclusion::TwoOrigins(term?),
            Inference::Mismatch(event) => Conclusion::Mismatch(self.export_event(event)),
            Inference::Underivable => Conclusion::Source { term: term?, is_leaf },
            Inference::Cycle(_) => Conclusion::Cycle,
            Inference::Event(event) => Conclusion::Event(self.export_event(event)),
            Inference::Witness { event, .. } => Conclusion::Witness(self.export_event(event)),
            Inference::Known => Conclusion::Known,
            Inference::External => Conclusion::External,
            Inference::EventSource(_) => Conclusion::NoEventSource,
            Inference::Arithmetic(_) => Conclusion::Arithmetic,
            Inference::Subterm => Conclusion::Subterm,
            Inference::Executed => Conclusion::Executed,
            Inference::Commute(..) | Inference::Join(_) | Inference::Consumer | Inference::Xor(_) => Conclusion::Clash,
        })
    }
}
