//! The happens-before order, as a graph with incremental cycle detection.

use cryptyc_ir::StepId;
use cryptyc_kernel::certificate::{Frame, StepInstance};

/// A position in a lane. The steps of a run share a lane and are ordered without edges; any other vertex has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vertex {
    pub lane: u32,
    pub position: u32,
}

impl Vertex {
    pub fn from_step(event: StepInstance) -> Self {
        Self { lane: 2 * event.frame, position: event.step.raw() }
    }

    /// A vertex after every step of the run of `frame`.
    pub fn after_run(frame: Frame) -> Self {
        Self { lane: 2 * frame, position: u32::MAX - 1 }
    }

    /// A vertex that is no step. The numbering is the caller's.
    pub const fn from_index(index: usize) -> Self {
        Self { lane: 2 * index as u32 + 1, position: 0 }
    }

    pub fn as_step(self) -> Option<StepInstance> {
        self.lane
            .is_multiple_of(2)
            .then(|| StepInstance { frame: self.lane / 2, step: StepId::from_raw(self.position) })
    }

    /// The inverse of `from_index`.
    pub fn get_index(self) -> usize {
        self.lane as usize / 2
    }
}

#[derive(Clone, Copy)]
struct Edge {
    from: Vertex,
    to: Vertex,
    /// The previous edge from the same lane.
    sibling: Option<u32>,
    /// The greatest `from.position` of this edge and of the previous edges from the same lane.
    max_position: u32,
}

#[derive(Clone, Copy, Default)]
struct Lane {
    newest_edge: Option<u32>,
    /// The last query that visited the lane, and the least position that it visited.
    visit: (u64, u32),
}

#[derive(Default)]
pub struct Order {
    edges: Vec<Edge>,
    lanes: Vec<Lane>,
    query_count: u64,
    stack: Vec<Vertex>,
}

impl Order {
    pub fn len(&self) -> usize {
        self.edges.len()
    }

    pub fn truncate(&mut self, edge_count: usize) {
        for edge in self.edges.drain(edge_count..).rev() {
            self.lanes[edge.from.lane as usize].newest_edge = edge.sibling;
        }
    }

    pub fn get_edge(&self, index: usize) -> (Vertex, Vertex) {
        (self.edges[index].from, self.edges[index].to)
    }

    /// Adds an edge with no check for a cycle.
    pub fn add_edge(&mut self, from: Vertex, to: Vertex) {
        let lane = from.lane as usize;
        if self.lanes.len() <= lane {
            self.lanes.resize(2 * lane + 32, Lane::default());
            self.edges.reserve(32);
            self.stack.reserve(16);
        }
        let sibling = self.lanes[lane].newest_edge.replace(self.edges.len() as u32);
        let max_position = from.position.max(sibling.map_or(0, |index| self.edges[index as usize].max_position));
        self.edges.push(Edge { from, to, sibling, max_position });
    }

    /// Whether `later` is `earlier` or follows it.
    pub fn reaches(&mut self, earlier: Vertex, later: Vertex, consumed_fuel: &mut u64) -> bool {
        if earlier.lane == later.lane && earlier.position <= later.position {
            return true;
        }
        self.query_count += 1;
        self.stack.clear();
        self.stack.push(earlier);
        while let Some(vertex) = self.stack.pop() {
            if vertex.lane == later.lane && vertex.position <= later.position {
                return true;
            }
            let Some(lane) = self.lanes.get_mut(vertex.lane as usize) else { continue };
            let visited_from = if lane.visit.0 == self.query_count { lane.visit.1 } else { u32::MAX };
            if vertex.position >= visited_from {
                continue;
            }
            lane.visit = (self.query_count, vertex.position);
            let mut next = lane.newest_edge;
            while let Some(edge) =
                next.map(|index| self.edges[index as usize]).filter(|edge| edge.max_position >= vertex.position)
            {
                *consumed_fuel += 1;
                if (vertex.position..visited_from).contains(&edge.from.position) {
                    self.stack.push(edge.to);
                }
                next = edge.sibling;
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reaches_naively(edges: &[(Vertex, Vertex)], earlier: Vertex, later: Vertex) -> bool {
        let is_reached = |reached: &[Vertex], vertex: Vertex| {
            reached.iter().any(|other| other.lane == vertex.lane && other.position <= vertex.position)
        };
        let mut reached = vec![earlier];
        while let Some(edge) = edges.iter().find(|edge| is_reached(&reached, edge.0) && !is_reached(&reached, edge.1)) {
            reached.push(edge.1);
        }
        is_reached(&reached, later)
    }

    #[test]
    fn reachability_agrees_with_the_transitive_closure_after_each_undo() {
        let (mut rng, mut order, mut edges) = (fastrand::Rng::with_seed(1), Order::default(), vec![]);
        let mut counts = [0; 2];
        for _ in 0..5_000 {
            let [from, to, earlier, later] = [(); 4].map(|()| Vertex { lane: rng.u32(..6), position: rng.u32(..5) });
            if rng.u8(..10) == 0 {
                edges.truncate(rng.usize(..=edges.len()));
                order.truncate(edges.len());
            }
            edges.push((from, to));
            order.add_edge(from, to);
            let expected = reaches_naively(&edges, earlier, later);
            assert_eq!(order.reaches(earlier, later, &mut 0), expected, "{edges:?} {earlier:?} {later:?}");
            counts[usize::from(expected)] += 1;
        }
        assert!(counts.iter().all(|&count| count > 1_000), "{counts:?}");
    }
}
