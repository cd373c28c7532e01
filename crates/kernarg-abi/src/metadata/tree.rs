//! The metadata as a tree with sorted keys, from which both encodings are written.

use std::borrow::Cow;

use super::{Arg, Kernel, Metadata};

pub(super) enum Node<'a> {
    True,
    Integer(u64),
    Text(&'a str),
    List(Vec<Node<'a>>),
    Map(Vec<(&'static str, Node<'a>)>),
}

fn map<'a, const N: usize>(entries: [(&'static str, Option<Node<'a>>); N]) -> Node<'a> {
    Node::Map(entries.into_iter().filter_map(|(key, value)| Some((key, value?))).collect())
}

fn text<'a>(value: &'a Option<Cow<'_, str>>) -> Option<Node<'a>> {
    value.as_deref().map(Node::Text)
}

fn flag<'a>(value: bool) -> Option<Node<'a>> {
    value.then_some(Node::True)
}

impl Metadata<'_> {
    pub(super) fn tree(&self) -> Node<'_> {
        map([
            ("amdhsa.kernels", Some(Node::List(self.kernels.iter().map(Kernel::tree).collect()))),
            ("amdhsa.target", text(&self.target)),
            ("amdhsa.version", self.version.map(|parts| Node::List(parts.map(Node::Integer).into()))),
        ])
    }
}

impl Kernel<'_> {
    fn tree(&self) -> Node<'_> {
        map([
            (".agpr_count", self.agpr_count.map(Node::Integer)),
            (".args", Some(Node::List(self.args.iter().map(Arg::tree).collect()))),
            (".group_segment_fixed_size", self.group_segment_fixed_size.map(Node::Integer)),
            (".kernarg_segment_align", self.kernarg_segment_align.map(Node::Integer)),
            (".kernarg_segment_size", self.kernarg_segment_size.map(Node::Integer)),
            (".max_flat_workgroup_size", self.max_flat_workgroup_size.map(Node::Integer)),
            (".name", Some(Node::Text(&self.name))),
            (".private_segment_fixed_size", self.private_segment_fixed_size.map(Node::Integer)),
            (".sgpr_count", self.sgpr_count.map(Node::Integer)),
            (".symbol", Some(Node::Text(&self.symbol))),
            (".vgpr_count", self.vgpr_count.map(Node::Integer)),
            (".wavefront_size", self.wavefront_size.map(Node::Integer)),
        ])
    }
}

impl Arg<'_> {
    fn tree(&self) -> Node<'_> {
        map([
            (".access", text(&self.access)),
            (".actual_access", text(&self.actual_access)),
            (".address_space", text(&self.address_space)),
            (".is_const", flag(self.is_const)),
            (".is_pipe", flag(self.is_pipe)),
            (".is_restrict", flag(self.is_restrict)),
            (".is_volatile", flag(self.is_volatile)),
            (".name", text(&self.name)),
            (".offset", Some(Node::Integer(self.offset))),
            (".pointee_align", self.pointee_align.map(Node::Integer)),
            (".size", Some(Node::Integer(self.size))),
            (".type_name", text(&self.type_name)),
            (".value_kind", Some(Node::Text(self.kind.name()))),
        ])
    }
}
