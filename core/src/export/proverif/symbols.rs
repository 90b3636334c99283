//! Declares tags, constants and long-term keys, and the rules that reveal keys to the attacker.

use oxc_index::IndexVec;

use super::syntax::{self, declare_function, format_comment};
use crate::export::names::{NameTable, SourceNames, format_call, get_preferred_name, is_string};
use crate::export::tables::{TableUse, find_table_uses};
use crate::model::{
    Attacker, ConstructorId, DestructorId, Global, GlobalId, IntegerId, Protocol, RoleId, TableId, TagId,
};
use crate::terms::{Op, TermId};

pub struct Symbols {
    pub names: NameTable<'static>,
    pub source_names: SourceNames,
    pub tags: IndexVec<TagId, String>,
    pub constructors: IndexVec<ConstructorId, String>,
    pub destructors: IndexVec<DestructorId, String>,
    pub globals: IndexVec<GlobalId, String>,
    /// For each long-term private key, the function that gives the attacker its public key.
    pub public_key_functions: IndexVec<GlobalId, Option<String>>,
    /// Without arithmetic a numeral is a public constant.
    pub numerals: IndexVec<IntegerId, String>,
    pub tables: IndexVec<TableId, String>,
    /// A table from which some role removes is a private channel.
    pub table_uses: IndexVec<TableId, TableUse>,
    /// Whether a role applies the `fun` to a holder that may be no host.
    pub has_untyped_owner: IndexVec<GlobalId, bool>,
    pub roles: IndexVec<RoleId, String>,
    /// Whether one constructor must stand for ciphertexts and signatures. Two are faster in ProVerif, but would let the attacker
    /// sign with a public key, which a rule or `pk(pk(s))` could observe.
    pub has_single_seal: bool,
    /// `None` for a tag that no term uses.
    tag_arities: IndexVec<TagId, Option<usize>>,
    /// For a constant host its identity, and for a secret one reveal rule for each holder.
    auxiliary_names: IndexVec<GlobalId, Vec<String>>,
}

impl Symbols {
    /// Reserves the source names first, so that only generated names get a suffix on a collision.
    pub fn new(protocol: &Protocol) -> Self {
        let mut names = NameTable::new(&syntax::IDENTIFIERS);
        let globals = protocol.globals.iter().map(|global| names.reserve(&get_preferred_name(global))).collect();
        let constructors = protocol.constructors.iter().map(|it| names.reserve(&it.name)).collect();
        let destructors = protocol.destructors.iter().map(|it| names.reserve(&it.name)).collect();
        let tags = protocol.tags.iter().map(|tag| names.reserve(&tag.name)).collect();
        let tables = protocol.tables.iter().map(|table| names.reserve(&table.name)).collect();
        let roles = protocol.roles.iter().map(|role| names.reserve(&role.name)).collect();
        let reserve_public_key = |(id, global): (GlobalId, &Global)| {
            let name = global.public_name.clone().unwrap_or_else(|| format!("pk_{}", global.name));
            protocol.has_public_key(Op::Global(id)).then(|| names.reserve(&name))
        };
        let public_key_functions = protocol.globals.iter_enumerated().map(reserve_public_key).collect();
        let auxiliary_names = |(id, global): (GlobalId, &Global)| {
            if protocol.is_host(Op::Global(id)) {
                vec![names.reserve(&format!("{}_identity", global.name))]
            } else if global.ty.is_secret() && protocol.attacker != Attacker::Outsider {
                global.owners.iter().map(|_| names.reserve(&format!("steal_{}", global.name))).collect()
            } else {
                vec![]
            }
        };
        let auxiliary_names = protocol.globals.iter_enumerated().map(auxiliary_names).collect();
        let numerals = protocol
            .integers
            .iter()
            .map(|value| names.reserve(&format!("integer_{value}").replace('-', "minus_")))
            .collect();
        let mut has_untyped_owner = oxc_index::index_vec![false; protocol.globals.len()];
        let may_be_no_host = |term: TermId| match protocol.terms.get_op(term) {
            Op::Variable(variable, _) if protocol.variables[variable].step.is_none() => false,
            op => !protocol.is_host(op),
        };
        let mut tag_arities: IndexVec<TagId, _> = oxc_index::index_vec![None; protocol.tags.len()];
        let mut has_single_seal = !protocol.destructors.is_empty();
        for term in protocol.terms.iter() {
            let (op, arguments) = protocol.terms.view(term);
            match op {
                Op::Tag(tag) => tag_arities[tag] = Some(arguments.len()),
                Op::Global(id) => {
                    has_untyped_owner[id] |=
                        protocol.globals[id].owners.iter().any(|&index| may_be_no_host(arguments[index]));
                }
                _ => {}
            }
            has_single_seal |= op == Op::PublicKey;
        }
        Self {
            names,
            tags,
            constructors,
            destructors,
            globals,
            public_key_functions,
            numerals,
            tables,
            table_uses: find_table_uses(protocol),
            has_untyped_owner,
            roles,
            has_single_seal,
            tag_arities,
            source_names: SourceNames::new(protocol),
            auxiliary_names,
        }
    }

    /// The identifier and the arity of each tag that a term uses.
    pub fn iter_used_tags(&self) -> impl Iterator<Item = (&str, usize)> {
        self.tags.iter().zip(&self.tag_arities).filter_map(|(name, arity)| Some((name.as_str(), (*arity)?)))
    }

    /// The definition of the constant host `id`.
    pub fn format_constant_host(&self, id: GlobalId) -> String {
        format!("host(honest, {})", self.auxiliary_names[id][0])
    }

    pub fn format_declarations(&self, protocol: &Protocol) -> String {
        let tags = self.iter_used_tags().map(|(name, arity)| declare_function(name, arity, " [data]"));
        let globals = protocol.globals.indices().flat_map(|id| self.declare_global(protocol, id));
        let numerals = self.numerals.iter().map(|name| declare_function(name, 0, ""));
        let tables = self.tables.iter_enumerated().map(|(id, name)| match self.table_uses[id].has_removal {
            true => format!("free {name}: channel [private]."),
            false => format!("table {name}({}).", vec!["bitstring"; protocol.tables[id].arity].join(", ")),
        });
        tags.chain(globals).chain(numerals).chain(tables).collect::<Vec<_>>().join("\n")
    }

    /// Returns an identifier for each parameter of the `fun` `id`.
    pub fn name_parameters(&self, protocol: &Protocol, id: GlobalId) -> Vec<String> {
        let mut names = NameTable::nested_in(&self.names);
        protocol.globals[id].parameters.iter().map(|&var| names.reserve(&protocol.variables[var].name)).collect()
    }

    fn declare_global(&self, protocol: &Protocol, id: GlobalId) -> Vec<String> {
        let (global, name) = (&protocol.globals[id], &self.globals[id]);
        if protocol.is_host(Op::Global(id)) {
            let definition = format!("letfun {name} = {}.", self.format_constant_host(id));
            return vec![declare_function(&self.auxiliary_names[id][0], 0, ""), definition];
        }
        if is_string(global) {
            return vec![format!("{} {}", declare_function(name, 0, ""), format_comment(&global.name))];
        }
        let parameters = self.name_parameters(protocol, id);
        let mut lines =
            vec![declare_function(name, parameters.len(), if global.ty.is_secret() { " [private]" } else { "" })];
        let forall = format!("forall {}: bitstring;", parameters.join(", "));
        if global.is_symmetric {
            let swapped = format_call(name, &[&parameters[1], &parameters[0]]);
            lines.push(format!("equation {forall} {} = {swapped}.", format_call(name, &parameters)));
        }
        if let Some(public_key_function) = &self.public_key_functions[id] {
            let forall = if parameters.is_empty() { "" } else { &format!("{forall} ") };
            lines.push(format!(
                "reduc {forall}{public_key_function}({}) = pk({}).",
                parameters.join(", "),
                format_call(name, &parameters)
            ));
        }
        for (reveal_rule, &owner) in self.auxiliary_names[id].iter().zip(&global.owners) {
            let mut arguments = parameters.clone();
            arguments[owner] = format!("host(compromised, {})", parameters[owner]);
            lines.push(format!(
                "reduc {forall} {} = {}.",
                format_call(reveal_rule, &arguments),
                format_call(name, &arguments)
            ));
        }
        lines
    }
}
