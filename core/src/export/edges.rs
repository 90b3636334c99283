//! The edges of control flow that the dominator tree of steps lacks: from an arm to its `Join`, and from a pass to its `Loop`.

use rustc_hash::FxHashMap;

use crate::model::{Action, Protocol, StepId, VarId};
use crate::terms::TermId;

pub struct Edge {
    /// A `Join` or a `Loop`.
    pub target: StepId,
    /// Each variable of the target, with the term that it gets on this edge.
    pub assignments: Vec<(VarId, TermId)>,
}

/// Returns each edge by its source, which is a step with no children.
pub fn find_edges(protocol: &Protocol) -> FxHashMap<StepId, Edge> {
    let mut edges = FxHashMap::default();
    for (id, step) in protocol.steps.iter_enumerated() {
        match &step.action {
            Action::Join { predecessors, variables } => {
                for (index, &source) in predecessors.iter().enumerate() {
                    let assignments = variables.iter().map(|(variable, terms)| (*variable, terms[index])).collect();
                    edges.insert(source, Edge { target: id, assignments });
                }
            }
            Action::Continue { head, values } if let Action::Loop { variables } = &protocol.steps[*head].action => {
                let assignments = variables.iter().map(|entry| entry.0).zip(values.iter().copied()).collect();
                edges.insert(id, Edge { target: *head, assignments });
            }
            _ => {}
        }
    }
    edges
}

/// The children of `step` other than the `Join` of their branch.
pub fn list_arms(protocol: &Protocol, step: StepId) -> Vec<StepId> {
    protocol.iter_successors(step).filter(|&it| !matches!(protocol.steps[it].action, Action::Join { .. })).collect()
}

/// Whether `step` is a `Join` that more than one arm reaches.
pub fn is_merge(protocol: &Protocol, step: StepId) -> bool {
    matches!(&protocol.steps[step].action, Action::Join { predecessors, .. } if predecessors.len() > 1)
}
