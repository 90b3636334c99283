//! Translates goals.

use cryptyc_ir::{self as ir, Agreement, Clause, EventScope, PoolId, Premise, RoleKind, Sort};

use super::{Lowering, Obligation};
use crate::model::{Excuse, GoalId, Label, Subject};
use crate::terms::{Op, TermId};

/// A goal, before it has a step.
#[derive(Default)]
pub(super) struct Statement<'m> {
    /// Those that all of its clauses have.
    pub premises: Vec<Premise>,
    pub excuse: Option<&'m Excuse>,
    pub includes_leak: bool,
    pub agreement: Option<Agreement>,
    pub is_external: bool,
}

impl Lowering<'_> {
    /// Gives each goal of the model the same id in the IR.
    pub(super) fn reserve_goals(&mut self) {
        let placeholder = ir::Goal {
            step: ir::StepId::new(0),
            clauses: vec![],
            agreement: None,
            is_external: false,
            statement: None,
        };
        self.protocol.goals.resize(self.model.goals.len(), placeholder);
        self.source_map.obligations.extend(self.model.goals.indices().map(Obligation::Goal));
    }

    pub(super) fn add_goal(&mut self, obligation: Obligation, honesty_assumptions: &[TermId], statement: Statement) {
        let Statement { mut premises, excuse, includes_leak, agreement, is_external } = statement;
        let is_secrecy = premises.iter().any(|premise| matches!(premise, Premise::Known(_)));
        premises.extend(
            honesty_assumptions.iter().map(|&host| Premise::HasSort(self.lower_term(host), Sort::UNCOMPROMISED)),
        );
        let scope = if is_secrecy { EventScope::Execution } else { EventScope::BeforeStep };
        let alternatives = excuse.map(|excuse| self.negate_excuse(excuse, scope));
        let step = self.protocol.steps.next_idx();
        let build_clause = |premises| Clause { step, pattern: None, premises, includes_leak };
        let clauses = match alternatives {
            Some(alternatives) => alternatives.iter().map(|own| build_clause([&premises[..], own].concat())).collect(),
            None => vec![build_clause(premises)],
        };
        let goal = ir::Goal { step, clauses, agreement, is_external, statement: None };
        let id = match obligation {
            Obligation::Goal(id) => {
                self.protocol.goals[ir::GoalId::new(id.index())] = goal;
                ir::GoalId::new(id.index())
            }
            _ => {
                self.source_map.obligations.push(obligation);
                self.protocol.goals.push(goal)
            }
        };
        self.add_step(ir::Action::Goal(id));
    }

    pub(super) fn add_agreement_goal(&mut self, goal: GoalId, label: &Label, honesty_assumptions: &[TermId]) {
        let agreement = Some(Agreement { label: self.lower_label(label), pool: PoolId::new(label.signature.index()) });
        let statement = Statement { agreement, excuse: self.model.goals[goal].excuse.as_ref(), ..Statement::default() };
        self.add_goal(Obligation::Goal(goal), honesty_assumptions, statement);
    }

    pub(super) fn add_secrecy_goal(
        &mut self,
        id: GoalId,
        value: ir::TermId,
        honesty_assumptions: &[TermId],
        includes_leak: bool,
    ) {
        let (goal, mut premises) = (&self.model.goals[id], Vec::with_capacity(1 + honesty_assumptions.len()));
        premises.push(Premise::Known(value));
        if self.has_reveals && goal.is_excused_by_own_reveal {
            premises.push(self.build_not_taken(value));
        }
        let statement = Statement { premises, excuse: goal.excuse.as_ref(), includes_leak, ..Statement::default() };
        self.add_goal(Obligation::Goal(id), honesty_assumptions, statement);
    }

    /// Adds a role for the goal of each declared long-term secret, whose parameters are the secret's arguments.
    pub(super) fn add_observers(&mut self) {
        let model = self.model;
        // The IR does not represent liveness.
        for goal in model.goals.indices().filter(|&goal| matches!(model.goals[goal].subject, Subject::Eventually(_))) {
            let (start, _) = self.start_auxiliary_role(|_| vec![]);
            self.add_goal(Obligation::Goal(goal), &[], Statement { is_external: true, ..Statement::default() });
            self.finish_role(None, RoleKind::Observer, start, None);
        }
        for (goal, global) in model.goals.iter_enumerated().filter_map(|(id, goal)| match goal.subject {
            Subject::Global(global) => Some((id, global)),
            Subject::Step(_) | Subject::Eventually(_) => None,
        }) {
            let declaration = &model.globals[global];
            let get_sort = |index| if declaration.owners.contains(&index) { Sort::UNCOMPROMISED } else { Sort::ANY };
            let (start, parameters) = self.start_auxiliary_role(|lowering| {
                (0..declaration.parameters.len()).map(|index| lowering.add_fresh_variable(get_sort(index))).collect()
            });
            let value = self.apply(Op::Global(global), &parameters);
            self.add_secrecy_goal(goal, value, &[], declaration.ty.is_forward_secret());
            self.finish_role(None, RoleKind::Observer, start, None);
        }
    }
}
