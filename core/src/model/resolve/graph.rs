//! Topological sorting with cycle detection, by iterative three-colour depth-first search.

use crate::source::Span;

/// A reference to the node `target`, written at `span`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Edge {
    pub target: usize,
    pub span: Span,
}

pub(super) struct TopologicalOrder {
    /// Every node, after those that it refers to other than through a back edge.
    pub nodes: Vec<usize>,
    /// Each edge that closes a cycle, after its source node.
    pub back_edges: Vec<(usize, Edge)>,
}

#[derive(Clone, Copy, PartialEq)]
enum VisitState {
    Unvisited,
    OnStack,
    Finished,
}

/// `edges[node]` lists the outgoing edges of `node`.
pub(super) fn sort_topologically(edges: &[Vec<Edge>]) -> TopologicalOrder {
    let mut order = TopologicalOrder { nodes: vec![], back_edges: vec![] };
    let mut states = vec![VisitState::Unvisited; edges.len()];
    let mut stack = vec![];
    for root in 0..edges.len() {
        if states[root] == VisitState::Unvisited {
            stack.push((root, edges[root].iter()));
        }
        while let Some((node, remaining_edges)) = stack.last_mut() {
            let node = *node;
            states[node] = VisitState::OnStack;
            match remaining_edges.next().map(|&edge| (edge, states[edge.target])) {
                Some((edge, VisitState::Unvisited)) => stack.push((edge.target, edges[edge.target].iter())),
                Some((edge, VisitState::OnStack)) => order.back_edges.push((node, edge)),
                Some((_, VisitState::Finished)) => {}
                None => {
                    states[node] = VisitState::Finished;
                    order.nodes.push(node);
                    stack.pop();
                }
            }
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sort(targets: &[&[usize]]) -> (Vec<usize>, Vec<(usize, usize)>) {
        let to_edges = |targets: &&[usize]| targets.iter().map(|&target| Edge { target, span: Span::START }).collect();
        let order = sort_topologically(&targets.iter().map(to_edges).collect::<Vec<_>>());
        (order.nodes, order.back_edges.iter().map(|&(source, edge)| (source, edge.target)).collect())
    }

    #[test]
    fn a_diamond_has_no_back_edge() {
        assert_eq!(sort(&[&[1, 2], &[3], &[3], &[]]), (vec![3, 1, 2, 0], vec![]));
    }

    #[test]
    fn each_cycle_has_a_back_edge() {
        assert_eq!(sort(&[&[1], &[2], &[0], &[3]]), (vec![2, 1, 0, 3], vec![(2, 0), (3, 3)]));
    }
}
