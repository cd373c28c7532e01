//! What each debug-info node must hold.

use super::{Check, DebugInfo, require};
use crate::debug_info::names::TAGS;
use crate::debug_info::{DiKind, FieldValue, Key, SUBPROGRAM_DEFINITION};
use crate::{Entity, Metadata, Node, NodeContent, NodeData, Symbol};

const BASIC_TAGS: &[&str] = &["base_type", "unspecified_type", "string_type"];
#[rustfmt::skip]
const DERIVED_TAGS: &[&str] = &[
    "member", "pointer_type", "typedef", "const_type", "reference_type", "rvalue_reference_type", "ptr_to_member_type",
    "immutable_type", "volatile_type", "restrict_type", "atomic_type", "LLVM_ptrauth_type", "variable", "inheritance",
    "friend", "set_type", "template_alias",
];
#[rustfmt::skip]
const COMPOSITE_TAGS: &[&str] = &[
    "structure_type", "class_type", "array_type", "union_type", "enumeration_type", "variant_part", "variant",
    "namelist",
];
const IMPORT_TAGS: &[&str] = &["imported_module", "imported_declaration"];

/// The length of a checksum of each kind, from 1: MD5, SHA-1 and SHA-256.
const CHECKSUM_DIGITS: [usize; 3] = [32, 40, 64];

/// What a field may refer to, besides null.
#[derive(Clone, Copy)]
enum Referent {
    Anything,
    Kind(DiKind),
    Type,
    Scope,
    LocalScope,
    /// Something that a subprogram can retain.
    Local,
    /// A tuple of these.
    List(&'static Referent),
}

fn referent(kind: DiKind, key: Key) -> Referent {
    use {DiKind as K, Referent::*};
    match (kind, key) {
        (K::Location | K::LexicalBlock | K::LexicalBlockFile | K::LocalVariable | K::Label, Key::Scope) => LocalScope,
        (K::Location, Key::InlinedAt) => Kind(K::Location),
        (K::Subprogram, Key::Type) => Kind(K::SubroutineType),
        (K::Subprogram, Key::Unit) => Kind(K::CompileUnit),
        (K::Subprogram, Key::Declaration) => Kind(K::Subprogram),
        (K::Subprogram, Key::RetainedNodes) => List(&Local),
        (K::GlobalVariable, Key::Declaration) => Kind(K::DerivedType),
        (K::CompileUnit, Key::Enums) => List(&Kind(K::CompositeType)),
        (K::CompileUnit, Key::Globals) => List(&Kind(K::GlobalVariableExpression)),
        (K::CompileUnit, Key::Imports) => List(&Kind(K::ImportedEntity)),
        (K::CompileUnit, Key::RetainedTypes | Key::Macros) | (K::CompositeType, Key::Elements) => List(&Anything),
        (_, Key::TemplateParams) => List(&Anything),
        (_, Key::Types | Key::ThrownTypes) => List(&Type),
        (_, Key::Var) => Kind(K::GlobalVariable),
        (K::Module | K::SubrangeType, Key::Scope | Key::File) => Anything,
        (K::LexicalBlock | K::LexicalBlockFile | K::CommonBlock | K::ImportedEntity, Key::File) => Anything,
        (_, Key::File) => Kind(K::File),
        (_, Key::Scope) => Scope,
        (_, Key::Type | Key::BaseType | Key::ContainingType | Key::VtableHolder) => Type,
        _ => Anything,
    }
}

fn is_type(kind: DiKind) -> bool {
    use DiKind::*;
    matches!(
        kind,
        BasicType | FixedPointType | StringType | DerivedType | SubrangeType | CompositeType | SubroutineType
    )
}

fn is_local_scope(kind: DiKind) -> bool {
    matches!(kind, DiKind::Subprogram | DiKind::LexicalBlock | DiKind::LexicalBlockFile)
}

fn is_definition(subprogram: &NodeData) -> bool {
    subprogram.int_field(Key::SpFlags).is_some_and(|flags| flags & SUBPROGRAM_DEFINITION != 0)
}

fn tag_name(data: &NodeData) -> Option<&'static str> {
    data.int_field(Key::Tag).map(|tag| TAGS.name(tag).unwrap_or_default())
}

impl DebugInfo<'_> {
    pub(super) fn check_node(&self, node: Node) -> Check {
        let data = &self.store[node];
        let check_operand =
            |operand| if let Metadata::Expr(expr) = operand { self.check_expression(expr) } else { Ok(()) };
        let (kind, fields) = match &data.content {
            NodeContent::Tuple(operands) => return operands.iter().copied().try_for_each(check_operand),
            NodeContent::Expr(expr) => return self.check_expression(*expr),
            NodeContent::DebugInfo(kind, fields) => (*kind, fields),
        };
        for field in fields {
            if let FieldValue::Metadata(operand) = field.value {
                check_operand(operand)?;
                let fits = self.fits(operand, referent(kind, field.key));
                require!(fits, "`{}:` of a `!{}` names the wrong kind of node", field.key.keyword(), kind.keyword());
            }
        }
        self.check_kind(node, kind, data)
    }

    fn fits(&self, operand: Metadata, referent: Referent) -> bool {
        use DiKind as K;
        match (referent, self.kind(operand)) {
            (Referent::Anything, _) => true,
            _ if operand == Metadata::Null => true,
            (Referent::List(element), None) => operand
                .as_node()
                .is_some_and(|list| self.store[list].tuple().iter().all(|&one| self.fits(one, *element))),
            (Referent::Kind(wanted), Some(kind)) => kind == wanted,
            (Referent::Type, Some(kind)) => is_type(kind),
            (Referent::LocalScope, Some(kind)) => is_local_scope(kind),
            (Referent::Local, Some(kind)) => matches!(kind, K::LocalVariable | K::Label | K::ImportedEntity),
            (Referent::Scope, Some(kind)) => {
                let is_global_scope =
                    matches!(kind, K::File | K::CompileUnit | K::Namespace | K::CommonBlock | K::Module);
                is_global_scope || is_type(kind) || is_local_scope(kind)
            }
            _ => false,
        }
    }

    fn check_kind(&self, node: Node, kind: DiKind, data: &NodeData) -> Check {
        let has = |key| data.field(key).is_some_and(|value| value != FieldValue::Metadata(Metadata::Null));
        let check_tag = |tags: &[&str]| {
            require!(
                tag_name(data).is_none_or(|tag| tags.contains(&tag)),
                "a `!{}` cannot have this tag",
                kind.keyword()
            );
            Ok(())
        };
        match kind {
            DiKind::Location | DiKind::LexicalBlock | DiKind::LexicalBlockFile => {
                let scope = data.metadata_field(Key::Scope).as_node();
                let is_declaration = |scope: Node| {
                    self.kinds[scope.index()] == Some(DiKind::Subprogram) && !is_definition(&self.store[scope])
                };
                require!(scope.is_some_and(|scope| !is_declaration(scope)), "the scope must lie in a definition");
            }
            DiKind::File => {
                let digits =
                    data.metadata_field(Key::Checksum).as_string().map(|checksum| &self.module.tables[checksum]);
                let wanted = data.int_field(Key::ChecksumKind).and_then(|kind| CHECKSUM_DIGITS.get(kind as usize - 1));
                let is_checksum =
                    |digits: &[u8]| wanted == Some(&digits.len()) && digits.iter().all(u8::is_ascii_hexdigit);
                require!(digits.is_none_or(is_checksum), "the checksum is not one of its kind");
            }
            DiKind::CompileUnit => {
                let file = data.metadata_field(Key::File).as_node();
                let name = file.and_then(|file| self.store[file].metadata_field(Key::Filename).as_string());
                require!(name.is_some_and(|name| name != Symbol::EMPTY), "a compile unit needs a file with a name");
            }
            DiKind::BasicType => check_tag(BASIC_TAGS)?,
            DiKind::DerivedType => check_tag(DERIVED_TAGS)?,
            DiKind::ImportedEntity => check_tag(IMPORT_TAGS)?,
            DiKind::CompositeType => {
                check_tag(COMPOSITE_TAGS)?;
                require!(
                    has(Key::BaseType) || tag_name(data) != Some("array_type"),
                    "an array type needs a `baseType:`"
                );
            }
            DiKind::Subrange | DiKind::GenericSubrange => {
                require!(
                    !has(Key::Count) || !has(Key::UpperBound),
                    "a subrange cannot have both `count:` and `upperBound:`"
                );
            }
            DiKind::GlobalVariable => {
                require!(
                    has(Key::Type) || data.int_field(Key::IsDefinition) == Some(0),
                    "the variable needs a `type:`"
                );
            }
            DiKind::LocalVariable => {
                let is_function = self.kind(data.metadata_field(Key::Type)) == Some(DiKind::SubroutineType);
                require!(!is_function, "a local variable cannot have a function's type");
            }
            DiKind::GlobalVariableExpression => {
                let Some(variable) = data.metadata_field(Key::Var).as_node() else {
                    return Err("`var:` is null".to_owned());
                };
                if has(Key::Expr) {
                    self.check_variable_expression(variable, data.metadata_field(Key::Expr))?;
                }
            }
            DiKind::Subprogram => {
                require!(has(Key::File) || !has(Key::Line), "a subprogram with a line needs a file");
                require!(
                    has(Key::Unit) == is_definition(data),
                    "exactly the subprograms that are definitions need a `unit:`"
                );
                self.check_subprogram(node, data)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn check_subprogram(&self, node: Node, data: &NodeData) -> Check {
        let field = |key| data.metadata_field(key).as_node().map(|node| &self.store[node]);
        match field(Key::Declaration) {
            Some(declaration) => {
                require!(
                    is_definition(data) && !is_definition(declaration),
                    "`declaration:` must lead from a definition to a declaration"
                );
            }
            None => {
                let is_in_shared_type = field(Key::Scope).is_some_and(|scope| scope.field(Key::Identifier).is_some());
                require!(
                    !is_definition(data) || !is_in_shared_type,
                    "a member of a type with an identifier needs a `declaration:`"
                );
            }
        }
        let mut retained = field(Key::RetainedNodes).into_iter().flat_map(NodeData::tuple);
        let is_own = |local: &Metadata| local.as_node().and_then(|local| self.subprogram_around(local)) == Some(node);
        require!(retained.all(is_own), "a subprogram can retain only what lies in it");
        Ok(())
    }
}
