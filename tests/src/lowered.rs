//! A valid protocol together with its IR, for the tests that call the solver and the kernel directly.

use cryptyc_core::lower::presentation::Presentation;
use cryptyc_core::lower::{Lowered, lower_protocol};
use cryptyc_core::model::Protocol;
use cryptyc_ir::{Action, GoalId, RoleId, StepId, Trace, ValidProtocol};
use cryptyc_kernel::replay::{Attack, Execution, ReplayError};
use cryptyc_solver::attack::{self, Options, Outcome};

use crate::corpus;

pub struct LoweredProtocol {
    pub model: Protocol,
    pub lowered: Lowered,
}

impl LoweredProtocol {
    /// Panics unless `text` is a valid protocol.
    #[track_caller]
    pub fn load(text: &str) -> Self {
        let model = corpus::expect_valid(text);
        Self { lowered: lower_protocol(&model).expect("the protocol is within the limits of the IR"), model }
    }

    pub fn get_ir(&self) -> &ValidProtocol {
        &self.lowered.protocol
    }

    pub fn build_presentation(&self) -> Presentation {
        Presentation::new(&self.model, &self.lowered)
    }

    /// The goals that the text states.
    pub fn list_goals(&self) -> Vec<GoalId> {
        (0..self.model.goals.len()).map(GoalId::new).collect()
    }

    pub fn get_goal_text(&self, goal: GoalId) -> &str {
        &self.model.goals.raw[goal.index()].text
    }

    /// Empty for a role that is no participant.
    pub fn get_role_name(&self, role: RoleId) -> &str {
        self.lowered.source_map.roles[role].map_or("", |role| &self.model.roles[role].name)
    }

    /// The steps that a run can execute directly after `step`.
    pub fn list_successors(&self, step: StepId) -> Vec<StepId> {
        let protocol = self.get_ir();
        let is_join = |&other: &StepId| matches!(protocol.steps[other].action, Action::Join { .. });
        let siblings = protocol.steps[step].parent.into_iter().flat_map(|parent| protocol.iter_children(parent));
        let candidates = protocol.iter_children(step).chain(siblings.filter(is_join));
        candidates.filter(|&next| protocol.get_predecessors(next).contains(&step)).collect()
    }

    /// The outcome for each goal that the text states.
    pub fn find_attacks(&self, options: Options) -> Vec<Outcome> {
        attack::find_attacks(self.get_ir(), &self.lowered.flow, &self.list_goals(), options)
    }

    pub fn replay_attack(&self, trace: Trace, goal: GoalId) -> Result<Attack, ReplayError> {
        Attack::replay(self.get_ir(), &self.lowered.flow, trace, goal)
    }

    pub fn replay_execution(&self, trace: Trace) -> Result<Execution, ReplayError> {
        Execution::replay(self.get_ir(), &self.lowered.flow, trace)
    }

    pub fn count_runs(&self, attack: &Attack) -> usize {
        attack.get_execution().count_participants(self.get_ir())
    }
}
