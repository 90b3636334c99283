//! Writes a constraint system out as a `Case`, for the type checker and for explanations.

use cryptyc_ir::{Case, Event, Head, MAX_TERM_DEPTH, Run, RunId, TermId};

use crate::certificate::{Frame, Value};
use crate::system::System;

struct Exporter<'s, 'a> {
    system: &'s System<'a>,
    case: Case,
    /// For each frame that represents a run, the run's id in `case`.
    runs: Vec<Option<RunId>>,
    terms: rustc_hash::FxHashMap<Value, TermId>,
}

impl System<'_> {
    /// The system as a case, with each of `values` as a term of it. `None` if a term is too deep.
    pub fn export_case(&self, values: &[Value]) -> Option<(Case, Vec<TermId>)> {
        let mut exporter = Exporter { system: self, case: Case::default(), runs: vec![], terms: Default::default() };
        for frame in 0..self.runs.len() as Frame {
            let role = self.get_role(frame).filter(|_| self.find_run(frame) == frame);
            exporter.runs.push(role.map(|role| exporter.case.trace.runs.push(Run { role, values: vec![] })));
        }
        for frame in 0..self.runs.len() as Frame {
            let (Some(run), terms) = (exporter.runs[frame as usize], self.unifier.get_terms(frame)) else { continue };
            for term in terms.iter().filter(|&term| terms.is_variable(term)) {
                let value = exporter.export_term(Value { frame, term }, 0)?;
                exporter.case.trace.runs[run].values.push((term, value));
            }
        }
        let events = self
            .events
            .iter()
            .filter_map(|event| Some(Event { run: exporter.runs[event.frame as usize]?, step: event.step }));
        exporter.case.trace.events = events.collect();
        exporter.case.known =
            self.deductions.iter().map(|&(value, _)| exporter.export_term(value, 0)).collect::<Option<_>>()?;
        let terms = values.iter().map(|&value| exporter.export_term(value, 0)).collect::<Option<_>>()?;
        Some((exporter.case, terms))
    }

    /// The id that `export_case` gives to the run of `frame`.
    pub fn get_run_id(&self, frame: Frame) -> RunId {
        let is_run = |&frame: &Frame| self.get_role(frame).is_some() && self.find_run(frame) == frame;
        RunId::new((0..self.find_run(frame)).filter(is_run).count())
    }

    pub fn get_frame_count(&self) -> Frame {
        self.runs.len() as Frame
    }

    pub fn get_chain_count(&self) -> usize {
        self.chains.len()
    }

    /// The value that the chain with this index follows, and the frame of the run that holds it.
    pub fn get_chain(&self, index: usize) -> (Value, Frame) {
        (self.chains[index].cargo, self.chains[index].frame)
    }
}

impl Exporter<'_, '_> {
    fn export_term(&mut self, value: Value, depth: u32) -> Option<TermId> {
        let (unifier, signature) = (&self.system.unifier, &self.system.protocol.signature);
        let value = unifier.resolve(value);
        if let Some(&term) = self.terms.get(&value) {
            return Some(term);
        }
        let term = match unifier.get_head(value) {
            Head::Variable(variable, _) => self.case.trace.terms.add_variable(
                variable,
                unifier.get_cell_index(value) as u32,
                unifier.get_sort(value),
            ),
            Head::Name(name, _) => self.case.trace.terms.add_name(name, self.runs[value.frame as usize]?.raw()),
            Head::Symbol(symbol) if depth < MAX_TERM_DEPTH => {
                let arguments = unifier.iter_arguments(value).map(|argument| self.export_term(argument, depth + 1));
                let arguments = arguments.collect::<Option<smallvec::SmallVec<_, 4>>>()?;
                self.case.trace.terms.apply(signature, symbol, &arguments)
            }
            Head::Symbol(_) | Head::Atom(_) => return None,
        };
        self.terms.insert(value, term);
        Some(term)
    }
}
