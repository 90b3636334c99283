//! Writes lists of terms, for the printers of the model and of the IR.

/// After this many bytes the rest of a term is printed as `...`, since its expansion can be exponentially long.
pub const MAX_TERM_LENGTH: usize = 400;

pub trait ListWriter {
    type Term;

    fn get_text(&mut self) -> &mut String;

    /// Writes `...` instead if the text is longer than `MAX_TERM_LENGTH`.
    fn write_term(&mut self, term: Self::Term);

    fn write_call(&mut self, name: &str, arguments: impl IntoIterator<Item = Self::Term>) {
        self.get_text().push_str(name);
        let mut arguments = arguments.into_iter().peekable();
        if arguments.peek().is_some() {
            self.write_list("(", arguments, ")");
        }
    }

    fn write_list(&mut self, open: &str, items: impl IntoIterator<Item = Self::Term>, close: &str) {
        self.get_text().push_str(open);
        for (index, item) in items.into_iter().enumerate() {
            self.get_text().push_str(if index == 0 { "" } else { ", " });
            let is_truncated = self.get_text().len() > MAX_TERM_LENGTH;
            self.write_term(item);
            if is_truncated {
                break;
            }
        }
        self.get_text().push_str(close);
    }
}
