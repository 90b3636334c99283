//! From a graph to a trace: one linear order of its steps, and a term for each variable.

use cryptyc_ir::{
    Access, Action, Event, Head, Integer, MAX_TERM_DEPTH, RoleKind, Run, RunId, Sort, StepId, SymbolId, TermId, Trace,
};
use cryptyc_kernel::certificate::{Frame, StepInstance, Value};
use smallvec::SmallVec;

use super::integers::Model;
use super::{Graph, Vertex};
use crate::memo::GenerationalMap;

/// The most selections of constants that are tried for one graph.
const MAX_GROUNDINGS: usize = 256;

/// Writes graphs into one trace, one after another.
#[derive(Default)]
pub struct TraceBuilder {
    pub trace: Trace,
    /// Whether unbound variables stay variables, as in a `Case`.
    pub is_symbolic: bool,
    /// Selects a constant for each variable that can be nothing else, as the digits of a number. What is left of it
    /// after `append` is 0 unless it was past the last selection.
    grounding: usize,
    /// The number of honest hosts, compromised hosts and attacker names so far.
    atom_counts: [u32; 3],
    /// For each frame of the current graph that represents a run, the run's id in the trace.
    runs: Vec<Option<RunId>>,
    terms: GenerationalMap<u32>,
    /// The unbound variables that are arguments of a commutative symbol, which read best as public keys.
    shares: Vec<Value>,
    /// The values of the current graph's integers.
    model: Model,
}

impl TraceBuilder {
    /// The traces of a solved `graph`, which differ in their constants. Usually there is one.
    pub fn iter_traces(graph: &Graph, leak: Option<Vertex>) -> impl Iterator<Item = Trace> {
        (0..MAX_GROUNDINGS).map_while(move |grounding| {
            let mut builder = Self { grounding, ..Self::default() };
            builder.append(graph, leak)?;
            (builder.grounding == 0).then_some(builder.trace)
        })
    }

    /// A builder of the trace of a `Case`.
    pub fn new_symbolic() -> Self {
        Self { is_symbolic: true, ..Self::default() }
    }

    /// Appends the runs and steps of `graph`, with `leak` as the vertex of the final leak. If a term is too deep,
    /// returns `None` and leaves the runs and events as they were.
    pub fn append(&mut self, graph: &Graph, leak: Option<Vertex>) -> Option<()> {
        let (run_count, event_count) = (self.trace.runs.len(), self.trace.events.len());
        let result = self.write_graph(graph, leak);
        if result.is_none() {
            self.trace.runs.truncate(run_count);
            self.trace.events.truncate(event_count);
        }
        result
    }

    fn write_graph(&mut self, graph: &Graph, leak: Option<Vertex>) -> Option<()> {
        let (events, leak_index) = match self.is_symbolic {
            true => (
                graph
                    .events
                    .iter()
                    .map(|entry| entry.0)
                    .filter(|event| graph.find_run(event.frame) == event.frame)
                    .collect(),
                None,
            ),
            false => Linearization::compute(graph, leak),
        };
        self.trace.leak_index = leak_index.map(|index| self.trace.events.len() + index);
        self.terms.clear();
        if graph.has_state && !self.is_symbolic {
            self.model = graph.compute_exact_model()?;
        }
        self.runs.clear();
        self.runs.resize(graph.get_frame_count() as usize, None);
        let mut frames: SmallVec<Frame, 8> = events
            .iter()
            .filter(|event| graph.protocol.steps[event.step].parent.is_none())
            .map(|event| event.frame)
            .collect();
        if self.is_symbolic {
            frames.sort_unstable();
        } else if !graph.has_mismatch() {
            self.collect_shares(graph);
        }
        for &frame in &frames {
            self.runs[frame as usize] =
                Some(self.trace.runs.push(Run { role: graph.get_role(frame)?, values: vec![] }));
        }
        for StepInstance { frame, step } in events {
            let run = self.runs[frame as usize]?;
            self.trace.events.push(Event { run, step });
            let binders = match graph.get_action(step) {
                Action::New { .. } => &[],
                // A case need not say which predecessor has bound them.
                Action::Join { .. } if !self.is_symbolic => &[],
                action => action.get_binders(),
            };
            for &term in binders {
                let value = self.write_term(graph, Value { frame, term })?;
                self.trace.runs[run].values.push((term, value));
            }
        }
        Some(())
    }

    fn collect_shares(&mut self, graph: &Graph) {
        let unifier = &graph.unifier;
        self.shares.clear();
        for (frame, _) in graph.iter_runs() {
            let terms = unifier.get_terms(frame);
            let applications = terms.iter().filter(|&term| unifier.is_commutative(terms.get_head(term)));
            let arguments = applications.flat_map(|term| unifier.iter_arguments(Value { frame, term }));
            self.shares.extend(
                arguments.map(|argument| unifier.resolve(argument)).filter(|&value| unifier.is_variable(value)),
            );
        }
    }

    /// The id in the trace of the run of `frame`, in the graph that was appended last.
    pub fn get_run_id(&self, graph: &Graph, frame: Frame) -> Option<RunId> {
        self.runs[graph.find_run(frame) as usize]
    }

    /// Adds a value of the graph that was appended last to the trace's table.
    pub fn write_term(&mut self, graph: &Graph, value: Value) -> Option<TermId> {
        self.write_term_at(graph, value, 0)
    }

    fn write_term_at(&mut self, graph: &Graph, value: Value, depth: u32) -> Option<TermId> {
        let (unifier, value) = (&graph.unifier, graph.unifier.resolve(value));
        let cell = unifier.get_cell_index(value);
        if let Some(term) = self.terms.get(cell) {
            return Some(TermId::from_raw(term));
        }
        let term = match unifier.get_head(value) {
            Head::Variable(variable, _) if self.is_symbolic => {
                self.trace.terms.add_variable(variable, cell as u32, unifier.get_sort(value))
            }
            Head::Variable(..) if let Some(operands) = graph.xor.definitions.get(&value) => {
                (depth < MAX_TERM_DEPTH).then_some(())?;
                let operands = operands.iter().map(|&operand| self.write_term_at(graph, operand, depth + 1));
                let operands = operands.collect::<Option<Vec<_>>>()?;
                self.trace.terms.apply(&graph.protocol.signature, graph.protocol.signature.xor?, &operands)
            }
            Head::Variable(..) => self.ground_variable(graph, value)?,
            Head::Name(name, _) => self.trace.terms.add_name(name, self.runs[value.frame as usize]?.raw()),
            Head::Symbol(symbol) if depth < MAX_TERM_DEPTH => {
                let mut arguments = SmallVec::<_, 4>::new();
                for argument in unifier.iter_arguments(value) {
                    arguments.push(self.write_term_at(graph, argument, depth + 1)?);
                }
                self.trace.terms.apply(&graph.protocol.signature, symbol, &arguments)
            }
            Head::Symbol(_) | Head::Atom(_) => return None,
        };
        self.terms.insert(cell, term.raw());
        Some(term)
    }

    /// The value of `variable` in the model, or else a small integer that nothing else has.
    fn ground_integer(&mut self, graph: &Graph, variable: Value) -> TermId {
        let signature = &graph.protocol.signature;
        let find_literal = |value: &Integer| {
            signature.symbols.indices().find(|&it| signature.get_integer(Head::Symbol(it)) == Some(value))
        };
        let is_unused = |value: &Integer| {
            find_literal(value).is_none()
                && !self.trace.integers.contains(value)
                && self.model.values().all(|other| other != value)
        };
        let value = self
            .model
            .get(&variable)
            .cloned()
            .or_else(|| (1_u32..).map(Integer::from).find(is_unused))
            .unwrap_or_default();
        if let Some(symbol) = find_literal(&value) {
            return self.trace.terms.apply(signature, symbol, &[]);
        }
        let number = self.trace.integers.iter().position(|other| *other == value).unwrap_or(self.trace.integers.len());
        self.trace.integers.extend((number == self.trace.integers.len()).then_some(value));
        self.trace.terms.add_atom(number as u32, Sort::INTEGER)
    }

    /// A term of the variable's sort that the attacker knows initially, and that is new wherever the sort allows it.
    fn ground_variable(&mut self, graph: &Graph, variable: Value) -> Option<TermId> {
        let (signature, mut sort) = (&graph.protocol.signature, graph.unifier.get_sort(variable));
        if sort.intersects(Sort::PUBLIC_KEY) && self.shares.contains(&variable) {
            sort = Sort::PUBLIC_KEY;
        }
        if sort.intersects(Sort::INTEGER) && !sort.intersects(Sort::NAME | Sort::HOST) {
            return Some(self.ground_integer(graph, variable));
        }
        let classes = [Sort::NAME, Sort::HONEST_HOST, Sort::COMPROMISED_HOST];
        let mut add_atom = |index: usize| {
            self.atom_counts[index] += 1;
            self.trace.terms.add_atom(self.atom_counts[index] - 1, classes[index])
        };
        if let Some(index) = classes.iter().position(|&class| sort.intersects(class)) {
            return Some(add_atom(index));
        }
        let class = if sort.intersects(Sort::PUBLIC_KEY) { Sort::PUBLIC_KEY } else { sort & Sort::PUBLIC_CONSTANT };
        let is_suitable = |&symbol: &SymbolId| {
            signature.symbols[symbol].access == Access::Public && signature.symbols[symbol].sort == class
        };
        let symbols: Vec<_> = signature.symbols.indices().filter(is_suitable).collect();
        let argument = (class == Sort::PUBLIC_KEY).then(|| add_atom(0));
        let symbol = symbols[self.grounding.checked_rem(symbols.len())?];
        self.grounding /= symbols.len();
        Some(self.trace.terms.apply(signature, symbol, argument.as_slice()))
    }
}

/// A topological sort in the order in which one would narrate the steps: a message is sent just before it is needed,
/// and a run that has started continues until it has to wait.
struct Linearization<'g, 'p> {
    graph: &'g Graph<'p>,
    /// For each lane, the edges into it that have not been followed, with the earliest target last.
    incoming: Vec<Vec<(u32, Vertex)>>,
    /// For each frame, the steps that are not yet scheduled and whether each must wait, with the earliest last.
    remaining: Vec<Vec<(StepId, bool)>>,
    events: Vec<StepInstance>,
}

impl Linearization<'_, '_> {
    /// Returns the events, and the number of them that precede `leak` if some follow it.
    fn compute(graph: &Graph, leak: Option<Vertex>) -> (Vec<StepInstance>, Option<usize>) {
        let mut incoming: Vec<Vec<(u32, Vertex)>> = vec![vec![]; 2 * graph.get_frame_count() as usize];
        for (from, to) in (0..graph.order.len()).map(|index| graph.order.get_edge(index)) {
            let (from, to) = (graph.normalize_vertex(from), graph.normalize_vertex(to));
            incoming.resize(incoming.len().max(1 + from.lane.max(to.lane) as usize), vec![]);
            incoming[to.lane as usize].push((to.position, from));
        }
        for edges in &mut incoming {
            edges.sort_by_key(|edge| edge.0);
            edges.reverse();
        }
        let mut remaining: Vec<Vec<(StepId, bool)>> = vec![vec![]; graph.get_frame_count() as usize];
        for &(event, _) in graph.events.iter().filter(|(event, _)| graph.find_run(event.frame) == event.frame) {
            let has_edge =
                incoming[2 * event.frame as usize].binary_search_by(|edge| event.step.raw().cmp(&edge.0)).is_ok();
            remaining[event.frame as usize]
                .push((event.step, has_edge || matches!(graph.get_action(event.step), Action::Input { .. })));
        }
        remaining.iter_mut().for_each(|steps| steps.sort_unstable_by(|left, right| right.cmp(left)));
        let mut linearization =
            Linearization { graph, incoming, remaining, events: Vec::with_capacity(graph.events.len()) };
        let is_participant = |role: cryptyc_ir::RoleId| graph.protocol.roles[role].kind.is_honest();
        graph
            .iter_runs()
            .filter(|run| is_participant(run.1))
            .for_each(|(frame, _)| linearization.schedule(Vertex::after_run(frame)));
        let leak_index = linearization.events.len();
        graph
            .iter_runs()
            .filter(|run| !is_participant(run.1))
            .for_each(|(frame, _)| linearization.schedule(Vertex::after_run(frame)));
        let has_late_oracle = leak.is_some()
            && linearization.events[leak_index..]
                .iter()
                .any(|event| matches!(graph.protocol.get_role(event.step).kind, RoleKind::Oracle | RoleKind::Reveal));
        (linearization.events, has_late_oracle.then_some(leak_index))
    }

    /// Schedules `target` and everything before it.
    fn schedule(&mut self, target: Vertex) {
        let mut stack = vec![target];
        while let Some(&vertex) = stack.last() {
            let edge = self.incoming[vertex.lane as usize].pop_if(|edge| edge.0 <= vertex.position);
            match (vertex.as_step(), edge) {
                (Some(event), Some((waiting, _))) => self.advance_before(event.frame, StepId::from_raw(waiting)),
                (Some(event), None) => self.advance_through(event),
                (None, _) => {}
            }
            match edge {
                Some((_, source)) => stack.push(source),
                None => _ = stack.pop(),
            }
        }
    }

    /// Schedules the run's messages before the step `waiting`, if it has any.
    fn advance_before(&mut self, frame: Frame, waiting: StepId) {
        let earlier =
            self.remaining[frame as usize].iter().rev().map(|entry| entry.0).take_while(|&step| step < waiting);
        let is_message =
            |&step: &StepId| matches!(self.graph.get_action(step), Action::Input { .. } | Action::Output { .. });
        if let Some(step) = earlier.filter(is_message).last() {
            self.advance_through(StepInstance { frame, step });
        }
    }

    fn advance_through(&mut self, StepInstance { frame, step: last }: StepInstance) {
        while let Some((step, _)) =
            self.remaining[frame as usize].pop_if(|&mut (step, must_wait)| step <= last || !must_wait)
        {
            self.events.push(StepInstance { frame, step });
        }
    }
}
