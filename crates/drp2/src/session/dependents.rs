//! Which views and bind groups name which ids, and how to build them again.

use std::collections::BTreeSet;

use drp2_core::{
    Command, Id,
    command::{CreateBindGroup, CreateTextureView, ResourceKind},
};
use foldhash::HashMap;

/// The command that made a view or bind group.
#[derive(Clone)]
pub(super) enum Recipe {
    View(Box<CreateTextureView>),
    Group(Box<CreateBindGroup>),
}

impl Recipe {
    /// `texture_id` gives the id that a texture is kept under.
    pub(super) fn of(command: &Command, texture_id: impl Fn(Id) -> Id) -> Option<Self> {
        match command {
            Command::CreateTextureView(view) => {
                let mut view = view.clone();
                view.texture_id = texture_id(view.texture_id);
                Some(Self::View(view))
            }
            Command::CreateBindGroup(group) => {
                let mut group = group.clone();
                for entry in &mut group.entries {
                    entry.resource_id = texture_id(entry.resource_id);
                }
                Some(Self::Group(group))
            }
            _ => None,
        }
    }

    pub(super) fn command(&self) -> Command<'static> {
        match self.clone() {
            Self::View(view) => Command::CreateTextureView(view),
            Self::Group(group) => Command::CreateBindGroup(group),
        }
    }

    /// Each id that it names, and whether that must outlive it, as all but buffers and textures must.
    fn needs(&self) -> impl Iterator<Item = (Id, bool)> {
        let (first, entries) = match self {
            Self::View(view) => ((view.texture_id, false), &[][..]),
            Self::Group(group) => ((group.bind_group_layout_id, true), &group.entries[..]),
        };
        let outlives = |kind| !matches!(kind, ResourceKind::Buffer | ResourceKind::Texture);
        let resources = entries.iter().map(move |e| (e.resource_id, outlives(e.resource_kind)));
        std::iter::once(first).chain(resources)
    }
}

/// Pairs of an id, and the id of a view or bind group that names it.
type Edges = BTreeSet<(Id, Id)>;

fn dependents(edges: &Edges, id: Id) -> impl Iterator<Item = Id> {
    edges.range((id, Id::MIN)..=(id, Id::MAX)).map(|&(_, dependent)| dependent)
}

#[derive(Default)]
pub(super) struct Dependents {
    recipes: HashMap<Id, Recipe>,
    /// To what must outlive its dependents, dormant or not.
    kept: Edges,
    /// From the dependents that are not dormant.
    built: Edges,
}

impl Dependents {
    pub(super) fn recipe(&self, id: Id) -> Option<&Recipe> {
        self.recipes.get(&id)
    }

    /// A dependent that keeps `id` from being destroyed.
    pub(super) fn keeper_of(&self, id: Id) -> Option<Id> {
        dependents(&self.kept, id).next()
    }

    pub(super) fn built_on(&self, id: Id) -> impl Iterator<Item = Id> {
        dependents(&self.built, id)
    }

    pub(super) fn add(&mut self, id: Id, recipe: Recipe) {
        let kept = recipe.needs().filter(|&(_, outlives)| outlives);
        self.kept.extend(kept.map(|(needed, _)| (needed, id)));
        self.recipes.insert(id, recipe);
        self.mark_built(id);
    }

    pub(super) fn remove(&mut self, id: Id) {
        self.mark_dormant(id);
        for (needed, _) in self.recipes.remove(&id).iter().flat_map(Recipe::needs) {
            self.kept.remove(&(needed, id));
        }
    }

    pub(super) fn mark_built(&mut self, id: Id) {
        let needs = self.recipes.get(&id).into_iter().flat_map(Recipe::needs);
        self.built.extend(needs.map(|(needed, _)| (needed, id)));
    }

    pub(super) fn mark_dormant(&mut self, id: Id) {
        for (needed, _) in self.recipes.get(&id).into_iter().flat_map(Recipe::needs) {
            self.built.remove(&(needed, id));
        }
    }
}
