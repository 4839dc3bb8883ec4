//! What a device shares with its encoders, on whatever thread they are.

use std::sync::Arc;

use drp2_core::{Capabilities, Directory, Result, kind, require};
use parking_lot::Mutex;
use slotmap::SlotMap;

use super::ENCODER_BUDGET;
use crate::{Objects, objects::Tables};

/// Stands for one recording that has been neither submitted nor dropped.
pub(super) type Ticket = slotmap::DefaultKey;

pub(crate) struct Shared {
    pub(crate) capabilities: Capabilities,
    pub(super) buffers: Arc<Directory<kind::Buffer>>,
    pub(super) textures: Arc<Directory<kind::Texture>>,
    pub(super) views: Arc<Directory<kind::TextureView>>,
    pub(super) groups: Arc<Directory<kind::BindGroup>>,
    pub(super) render_pipelines: Arc<Directory<kind::RenderPipeline>>,
    pub(super) compute_pipelines: Arc<Directory<kind::ComputePipeline>>,
    pub(super) query_sets: Arc<Directory<kind::QuerySet>>,
    pub(super) recordings: Arc<Directory<kind::Recording>>,
    labels: Mutex<SlotMap<Ticket, String>>,
}

impl Shared {
    pub(crate) fn new(capabilities: Capabilities, tables: &Tables) -> Self {
        Self {
            capabilities,
            buffers: Arc::clone(tables.buffers.directory()),
            textures: Arc::clone(tables.textures.directory()),
            views: Arc::clone(tables.views.directory()),
            groups: Arc::clone(tables.groups.directory()),
            render_pipelines: Arc::clone(tables.render_pipelines.directory()),
            compute_pipelines: Arc::clone(tables.compute_pipelines.directory()),
            query_sets: Arc::clone(tables.query_sets.directory()),
            recordings: Arc::clone(tables.recordings.directory()),
            labels: Mutex::default(),
        }
    }

    /// Lists an open recording, with its label written over `storage`.
    pub(super) fn check_out(&self, label: &str, mut storage: String) -> Result<Ticket> {
        let mut labels = self.labels.lock();
        let (limit, count) = (self.capabilities.limits.max_unsubmitted_encoders, labels.len());
        require!(count < limit as usize, {
            ENCODER_BUDGET.error().detail("max_unsubmitted_encoders").at_most(limit, count + 1)
        });
        label.clone_into(&mut storage);
        Ok(labels.insert(storage))
    }

    pub(super) fn check_in(&self, ticket: Ticket) -> String {
        self.labels.lock().remove(ticket).unwrap_or_default()
    }

    pub(super) fn label(&self, ticket: Ticket) -> String {
        self.labels.lock()[ticket].clone()
    }
}

impl Objects {
    /// The labels of up to `most` encoders and command buffers that still hold their claims.
    pub fn unsubmitted_labels(&self, most: usize) -> Vec<String> {
        self.shared.labels.lock().values().take(most).cloned().collect()
    }
}
