//! The values that a kernel receives beside its arguments, unless an attribute says it can do without.

bitflags::bitflags! {
    /// A set of implicit inputs. In IR an input is needed unless the function has its `"amdgpu-no-*"` attribute.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ImplicitInputs: u32 {
        /// The x index of the workgroup's cluster.
        const CLUSTER_ID_X = 1 << 0;
        /// The y index of the workgroup's cluster.
        const CLUSTER_ID_Y = 1 << 1;
        /// The z index of the workgroup's cluster.
        const CLUSTER_ID_Z = 1 << 2;
        /// The hidden argument for OpenCL's device-side enqueue that links to the parent.
        const COMPLETION_ACTION = 1 << 3;
        /// The hidden argument with OpenCL's default device queue.
        const DEFAULT_QUEUE = 1 << 4;
        /// The number of the dispatch in its queue.
        const DISPATCH_ID = 1 << 5;
        /// The address of the dispatch packet.
        const DISPATCH_PTR = 1 << 6;
        /// What is needed to reach scratch through flat pointers.
        const FLAT_SCRATCH_INIT = 1 << 7;
        /// The hidden argument with the heap of device-side `malloc`.
        const HEAP_PTR = 1 << 8;
        /// The hidden argument with the buffer for calls to the host.
        const HOSTCALL_PTR = 1 << 9;
        /// The hidden block as a whole.
        const IMPLICITARG_PTR = 1 << 10;
        /// The kernel's row in the table of LDS variables.
        const LDS_KERNEL_ID = 1 << 11;
        /// The hidden argument for synchronising grids.
        const MULTIGRID_SYNC_ARG = 1 << 12;
        /// The address of the queue.
        const QUEUE_PTR = 1 << 13;
        /// The x index of the workgroup.
        const WORKGROUP_ID_X = 1 << 14;
        /// The y index of the workgroup.
        const WORKGROUP_ID_Y = 1 << 15;
        /// The z index of the workgroup.
        const WORKGROUP_ID_Z = 1 << 16;
        /// The x index of the workitem.
        const WORKITEM_ID_X = 1 << 17;
        /// The y index of the workitem.
        const WORKITEM_ID_Y = 1 << 18;
        /// The z index of the workitem.
        const WORKITEM_ID_Z = 1 << 19;
    }
}

impl ImplicitInputs {
    /// Each input with the attribute that waives it, in the order of the bits, which is alphabetical.
    pub const ATTRIBUTES: [(Self, &str); 20] = [
        (Self::CLUSTER_ID_X, "amdgpu-no-cluster-id-x"),
        (Self::CLUSTER_ID_Y, "amdgpu-no-cluster-id-y"),
        (Self::CLUSTER_ID_Z, "amdgpu-no-cluster-id-z"),
        (Self::COMPLETION_ACTION, "amdgpu-no-completion-action"),
        (Self::DEFAULT_QUEUE, "amdgpu-no-default-queue"),
        (Self::DISPATCH_ID, "amdgpu-no-dispatch-id"),
        (Self::DISPATCH_PTR, "amdgpu-no-dispatch-ptr"),
        (Self::FLAT_SCRATCH_INIT, "amdgpu-no-flat-scratch-init"),
        (Self::HEAP_PTR, "amdgpu-no-heap-ptr"),
        (Self::HOSTCALL_PTR, "amdgpu-no-hostcall-ptr"),
        (Self::IMPLICITARG_PTR, "amdgpu-no-implicitarg-ptr"),
        (Self::LDS_KERNEL_ID, "amdgpu-no-lds-kernel-id"),
        (Self::MULTIGRID_SYNC_ARG, "amdgpu-no-multigrid-sync-arg"),
        (Self::QUEUE_PTR, "amdgpu-no-queue-ptr"),
        (Self::WORKGROUP_ID_X, "amdgpu-no-workgroup-id-x"),
        (Self::WORKGROUP_ID_Y, "amdgpu-no-workgroup-id-y"),
        (Self::WORKGROUP_ID_Z, "amdgpu-no-workgroup-id-z"),
        (Self::WORKITEM_ID_X, "amdgpu-no-workitem-id-x"),
        (Self::WORKITEM_ID_Y, "amdgpu-no-workitem-id-y"),
        (Self::WORKITEM_ID_Z, "amdgpu-no-workitem-id-z"),
    ];

    /// The input that a function attribute waives.
    pub fn waived_by(attribute: &[u8]) -> Option<Self> {
        let index = Self::ATTRIBUTES.binary_search_by_key(&attribute, |(_, name)| name.as_bytes()).ok()?;
        Some(Self::ATTRIBUTES[index].0)
    }

    /// The attributes that waive the inputs in this set, in alphabetical order.
    pub fn attributes(self) -> impl Iterator<Item = &'static str> {
        Self::ATTRIBUTES.into_iter().filter(move |&(input, _)| self.contains(input)).map(|(_, name)| name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_input_is_found_by_its_attribute() {
        let found = ImplicitInputs::all().attributes().map(|name| ImplicitInputs::waived_by(name.as_bytes()).unwrap());
        assert!(found.eq(ImplicitInputs::all()));
        assert_eq!(ImplicitInputs::waived_by(b"amdgpu-no-agpr"), None);
    }
}
