//! Random programs on two cells, a table and the time, whose roles exchange authenticated integers and hold a secret.

use fastrand::Rng;

const DECLARATIONS: &str = "cell c (i) = 0;
cell d (i) = 1;
table t (x);
fun key (h : Host) : SharedKey(h);
";

struct Generator<'r> {
    rng: &'r mut Rng,
    has_messages: bool,
    binder_count: usize,
}

/// Where a statement is.
#[derive(Clone, Copy)]
struct Context {
    /// How many more blocks may nest.
    depth: u32,
    is_atomic: bool,
}

pub fn generate_program(rng: &mut Rng) -> String {
    let mut generator = Generator { has_messages: rng.bool(), rng, binder_count: 0 };
    let mut text = DECLARATIONS.to_owned();
    for role in 0..2 {
        text += &format!("server R{role} (p : Int(0, 1)) at A is (s : Socket) {{\nvar v = 0;\nvar w = 1;\n");
        if generator.has_messages {
            text += "new (n : Private(A));\n";
        }
        for _ in 0..generator.rng.u8(2..4) {
            text += &generator.generate_statement(Context { depth: 2, is_atomic: false });
        }
        text += "}\n";
    }
    text
}

impl Generator<'_> {
    fn choose_text(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn choose_cell(&mut self) -> &'static str {
        self.choose_text(&["c(p)", "c(p)", "c(0)", "d(p)", "d(p)", "d(0)"])
    }

    fn generate_term(&mut self) -> String {
        let operand = match self.rng.u8(..16) {
            0..4 => return self.rng.u8(..3).to_string(),
            4..10 => self.choose_text(&["p", "v", "v", "w", "w", "now"]),
            _ => self.choose_cell(),
        };
        operand.to_owned() + self.choose_text(&["", "", "", " + 1", " + 1", " - 1"])
    }

    fn generate_condition(&mut self) -> String {
        format!(
            "{} {} {}",
            self.generate_term(),
            self.choose_text(&["<", "<=", "<=", "==", "!="]),
            self.generate_term()
        )
    }

    fn generate_binder(&mut self) -> String {
        self.binder_count += 1;
        format!("x{}", self.binder_count)
    }

    fn generate_block(&mut self, context: Context) -> String {
        let inner = Context { depth: context.depth - 1, ..context };
        format!("{{\n{}}}\n", (0..self.rng.u8(1..3)).map(|_| self.generate_statement(inner)).collect::<String>())
    }

    fn generate_statement(&mut self, context: Context) -> String {
        let (variable, access) = (self.choose_text(&["v", "w"]), self.choose_text(&["lookup", "remove"]));
        if self.has_messages && self.rng.u8(..4) == 0 {
            return self.generate_message(variable, context);
        }
        let kind_count = match context {
            Context { depth: 0, .. } => 13,
            Context { is_atomic: true, .. } => 17,
            _ => 23,
        };
        let test = match self.rng.u8(..kind_count) {
            0..2 => return format!("{variable} = {};\n", self.generate_term()),
            2..5 => return format!("{} = {};\n", self.choose_cell(), self.generate_term()),
            5 => return format!("insert t({});\n", self.generate_term()),
            6 => return format!("require {};\n", self.generate_condition()),
            7 => return format!("begin (event {variable});\n"),
            8 => return format!("end (event {variable});\n"),
            9..12 => return format!("assert {};\n", self.generate_condition()),
            12 => {
                let binder = self.generate_binder();
                return format!("{access} t({binder} : Int);\n{variable} = {binder};\n");
            }
            13..15 => self.generate_condition(),
            15..17 => format!("{access} t({})", self.generate_term()),
            17..20 => return format!("atomic {}", self.generate_block(Context { is_atomic: true, ..context })),
            20..22 => return format!("repeat {}", self.generate_block(context)),
            _ => return format!("while {} {}", self.generate_condition(), self.generate_block(context)),
        };
        format!("if {test} {}else {}", self.generate_block(context), self.generate_block(context))
    }

    /// Sends an integer, leaks or stores the secret, or receives an integer into `variable`.
    fn generate_message(&mut self, variable: &str, context: Context) -> String {
        let binder = self.generate_binder();
        match self.rng.u8(..if context.is_atomic { 6 } else { 10 }) {
            0..3 => format!("output s is {{ {} }}key(A);\n", self.generate_term()),
            3 => format!("if {} {{ output s is n; }}\n", self.generate_condition()),
            4 => format!("output s is {};\n", self.choose_cell()),
            5 => format!("{} = n;\n", self.choose_cell()),
            6 => format!("input s is ({binder} : Int(0, 2));\n{variable} = {binder};\n"),
            _ => format!("input s is {{ {binder} : Int }}key(A);\n{variable} = {binder};\n"),
        }
    }
}
