//! The functions, records and enums that a translation unit declares.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::types::Typedefs;
use super::{Field, Function, Node, Parameter, Shape, Type};

#[derive(Default)]
pub struct Declarations {
    /// Only those in the checkout's own files.
    pub functions: Vec<Function>,
    /// Only those whose fields can be seen. A union has none.
    pub records: BTreeMap<String, Vec<Field>>,
    pub enums: BTreeMap<String, Vec<String>>,
    /// Only those in the checkout's own files.
    pub globals: Vec<Field>,
}

impl Declarations {
    pub fn of(unit: &Node) -> Self {
        let mut typedefs = Typedefs::new();
        // A struct or enum without a tag goes by its typedef's name.
        let mut given_names: HashMap<&str, &str> = HashMap::new();
        for typedef in unit.children("TypedefDecl") {
            // Under another typedef's name lies that one's struct, such as a callback's parameter.
            let is_direct = typedef.all().all(|node| node.kind != "TypedefType");
            let tag = typedef.all().find_map(Node::owned_tag).filter(|tag| is_direct && tag.name.is_empty());
            let meaning = match tag {
                Some(tag) => {
                    let name = given_names.entry(&tag.id).or_insert(&typedef.name);
                    let pointer = if typedef.type_name.qual_type.ends_with('*') { " *" } else { "" };
                    format!("{} {name}{pointer}", if tag.kind == "EnumDecl" { "enum" } else { "struct" })
                }
                None => typedef.type_name.qual_type.clone(),
            };
            typedefs.insert(typedef.name.clone(), meaning);
        }
        let name_of = |tag: &Node| given_names.get(tag.id.as_str()).map_or(tag.name.clone(), |name| (*name).to_owned());
        let mut declarations = Self::default();
        let field =
            |field: &Node| Field { name: field.name.clone(), kind: Type::parse(&field.type_name.qual_type, &typedefs) };
        declarations.globals = unit.children("VarDecl").filter(|node| node.loc.path.is_some()).map(field).collect();
        for record in unit.children("RecordDecl").filter(|record| record.complete_definition) {
            let fields = record.children("FieldDecl").filter(|_| record.tag_used == "struct").map(field);
            declarations.records.insert(name_of(record), fields.collect());
        }
        for listing in unit.children("EnumDecl") {
            let names = listing.children("EnumConstantDecl").map(|constant| constant.name.clone());
            declarations.enums.insert(name_of(listing), names.collect());
        }
        let mut seen = HashSet::new();
        let functions = unit.children("FunctionDecl").filter(|node| !node.is_implicit);
        let functions = functions.filter_map(|node| function(node, &typedefs));
        declarations.functions = functions.filter(|function| seen.insert(function.name.clone())).collect();
        declarations
    }
}

fn function(node: &Node, typedefs: &Typedefs) -> Option<Function> {
    let Shape::Function(signature) = Type::parse(&node.type_name.qual_type, typedefs).shape else { return None };
    let parameter = |parameter: &Node| Parameter {
        name: parameter.name.clone(),
        kind: Type::parse(&parameter.type_name.qual_type, typedefs),
        ..Parameter::default()
    };
    Some(Function {
        name: node.name.clone(),
        symbol: node.name.clone(),
        header: node.loc.path.as_deref()?.to_owned(),
        lines: (node.range.begin.line, node.range.end.line),
        returns: signature.returns,
        parameters: node.children("ParmVarDecl").map(parameter).collect(),
        is_deprecated: node.child("DeprecatedAttr").is_some(),
        is_pure: node.child("PureAttr").or(node.child("ConstAttr")).is_some(),
        is_variadic: signature.is_variadic,
        ..Function::default()
    })
}

/// The value of each enum constant.
pub(super) fn enum_values(unit: &Node) -> HashMap<&str, i64> {
    let mut values = HashMap::new();
    for listing in unit.all().filter(|node| node.kind == "EnumDecl") {
        let mut next = 0;
        for constant in listing.children("EnumConstantDecl") {
            let value = constant.all().find_map(Node::integer).unwrap_or(next);
            values.insert(constant.name.as_str(), value);
            next = value.wrapping_add(1);
        }
    }
    values
}
