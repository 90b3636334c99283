//! The product's verdicts on the models, laid out like the specification's tables.

use cryptyc_core::{Check, Report, SearchOptions, Source, Verdict};

use super::{KEY_SCHEDULE, Model, Property, Query};

/// A model and its report.
pub struct ModelResults {
    pub model: Model,
    pub report: Report,
}

impl ModelResults {
    pub fn new(model: Model) -> Self {
        let mut imports = |_: &str, _: &str| Ok(Source::new("noise.cry", KEY_SCHEDULE));
        let mut check = Check::load(Source::new(model.file_name(), &model.text), None, &mut imports);
        let report = check.prove_and_search(SearchOptions::default()).reach().report();
        Self { model, report }
    }

    pub fn get_verdict(&self, query: &Query) -> Verdict {
        let goal = self.report.goals.iter().find(|goal| self.report.line(goal.span) == query.line);
        goal.map_or(Verdict::Invalid, |goal| goal.verdict)
    }

    /// The verdict on each of `Question::ALL` that applies to a message's payload.
    pub fn get_row(&self, message: usize) -> [Option<Verdict>; 5] {
        Property::ALL.map(|property| {
            let query = self.model.queries.iter().find(|query| (query.message, query.property) == (message, property));
            query.map(|query| self.get_verdict(query))
        })
    }

    /// The queries whose verdict differs from the specification.
    pub fn list_mismatches(&self) -> impl Iterator<Item = &Query> {
        self.model
            .queries
            .iter()
            .filter(|query| query.expected.is_some_and(|expected| expected != self.get_verdict(query)))
    }
}

/// A row for each payload, and then the totals.
pub fn format_table(results: &[ModelResults]) -> String {
    let width = results.iter().map(|results| results.model.pattern.name.len()).fold("Pattern".len(), usize::max);
    let format_row = |name: &str, message: &str, levels: &str, cells: [&str; 5]| {
        let cells = cells.map(|cell| format!("{cell:9}")).concat();
        format!("{name:width$}  {message:25}{levels:8}{cells}").trim_end().to_owned() + "\n"
    };
    let mut text = format_row("Pattern", "Message", "Levels", ["auth", "auth+", "secret", "forward", "forward+"]);
    for results in results {
        let pattern = &results.model.pattern;
        for (index, message) in pattern.messages.iter().enumerate() {
            let levels = message.levels.map(|levels| format!("{} {}", levels.source, levels.destination));
            let cells = results.get_row(index).map(|verdict| verdict.map_or("-", Verdict::name));
            text += &format_row(
                if index == 0 { &pattern.name } else { "" },
                &message.to_string(),
                &levels.unwrap_or_default(),
                cells,
            );
        }
    }
    let all: Vec<_> = results
        .iter()
        .flat_map(|it| it.model.queries.iter().map(|query| (it.get_verdict(query), query.expected)))
        .collect();
    let count = |expected| all.iter().filter(|(verdict, _)| *verdict == expected).count();
    let (proved, attacked) = (count(Verdict::Proved), count(Verdict::Attack));
    text += &format!(
        "\n{} questions: {proved} proved, {attacked} attacked, {} open.\n",
        all.len(),
        all.len() - proved - attacked
    );
    let specified = all.iter().filter(|(_, expected)| expected.is_some()).count();
    let agreed = all.iter().filter(|&&(verdict, expected)| expected == Some(verdict)).count();
    if specified > 0 {
        text += &format!("The specification answers {specified} of them, and {agreed} agree with it.\n");
    }
    text
}
