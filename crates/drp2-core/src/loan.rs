//! What may be done to a buffer or texture that is somebody else's.

use crate::TextureUsage;

/// The rules about borrowing, lending and sharing.
pub mod loans {
    rules! {
        HOST_DEVICE: UnsupportedCapability, Capability, "the host's device lacks something that is needed",
            "create it with Vulkan 1.3, a graphics queue and all that `Features::needed` lists";
        LOAN_TERMS: InvalidArgument, Semantic, "the object cannot be lent on these terms",
            "make its description, its states and the grant suit each other";
        LOAN_TWICE: InvalidState, Semantic, "the object is on loan already",
            "use the handle of that loan, or end it first";
        LOAN_GRANT: Usage, Semantic, "this needs more than the host has granted",
            "grant it with the loan, or do the work on a copy";
        LOAN_ENDED: InvalidHandle, Semantic, "the object's loan has ended",
            "borrow it again, and make its views and bind groups again";
        NOT_OURS: Usage, Semantic, "the object is borrowed",
            "give it back, or take ownership of it first";
        HOST_COMMANDS: InvalidState, Semantic, "a command buffer of the host's has the next place in the queue",
            "first report that it was submitted or dropped";
        WORK_DROPPED: InvalidState, Execution, "the host dropped the command buffer that held this work",
            "ask again in one that is submitted";
        SHARING: InvalidState, Semantic, "the object is not shared as this needs",
            "use it only between `acquire_external` and `release_external`, on one GPU and driver";
    }
}

bitflags::bitflags! {
    /// What a borrower may do to a buffer or an image. No grant lets it destroy one.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Grant: u8 {
        /// See its contents, which a pass that keeps them does too.
        const READ = 1;
        /// Change its contents.
        const WRITE = 2;
        /// Change its layout or its queue family.
        const TRANSITION = 4;
    }
}

impl std::fmt::Display for Grant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.is_empty() {
            true => f.pad("nothing"),
            false => bitflags::parser::to_writer(self, f),
        }
    }
}

/// What a loan allows, beyond what the object's description says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terms {
    /// What the host has granted.
    pub grant: Grant,
    /// The usages through which a texture can be read with no transition.
    pub readable_as_it_is: TextureUsage,
    /// Those through which it can be written.
    pub writable_as_it_is: TextureUsage,
    /// Whether a view of it can have the sRGB twin of its format.
    pub has_twin_views: bool,
    /// Whether a view of it can be a cube.
    pub has_cube_views: bool,
}

impl Terms {
    /// Terms that ask for nothing but `grant`.
    pub const fn of(grant: Grant) -> Self {
        Self {
            grant,
            readable_as_it_is: TextureUsage::all(),
            writable_as_it_is: TextureUsage::all(),
            has_twin_views: true,
            has_cube_views: true,
        }
    }

    /// The grant that it takes to read or write through `usage`, which is empty for a buffer.
    pub fn needed_for(&self, access: Grant, usage: TextureUsage) -> Grant {
        let as_it_is = match access.contains(Grant::WRITE) {
            true => self.writable_as_it_is,
            false => self.readable_as_it_is,
        };
        if as_it_is.contains(usage) { access } else { access | Grant::TRANSITION }
    }
}
