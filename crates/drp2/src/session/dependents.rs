//! Which views, bind groups and recordings name which ids, and how to build them again.

use std::collections::BTreeSet;

use drp2_core::{
    Command, Id, ObjectKind,
    command::{CreateBindGroup, CreateTextureView, ResourceKind},
};
use foldhash::HashMap;

use super::target::Drawn;

/// The command that made a view or bind group, or what is known of a recording.
#[derive(Clone)]
pub(super) enum Recipe {
    View(Box<CreateTextureView>),
    Group(Box<CreateBindGroup>),
    Recording { needs: Box<[(Id, ObjectKind)]>, drawn: Drawn },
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

    /// `None` for a recording, which cannot be built again.
    pub(super) fn command(&self) -> Option<Command<'static>> {
        match self {
            Self::View(view) => Some(Command::CreateTextureView(view.clone())),
            Self::Group(group) => Some(Command::CreateBindGroup(group.clone())),
            Self::Recording { .. } => None,
        }
    }

    /// Each id that it names, and whether that must outlive it, as all but buffers and textures must.
    fn needs(&self) -> impl Iterator<Item = (Id, bool)> {
        let (first, entries, named) = match self {
            Self::View(view) => (Some((view.texture_id, false)), &[][..], &[][..]),
            Self::Group(c) => (Some((c.bind_group_layout_id, true)), &c.entries[..], &[][..]),
            Self::Recording { needs, .. } => (None, &[][..], &needs[..]),
        };
        let resources = entries.iter().map(|entry| {
            let kind = entry.resource_kind;
            (entry.resource_id, !matches!(kind, ResourceKind::Buffer | ResourceKind::Texture))
        });
        let named = (named.iter())
            .map(|&(id, kind)| (id, !matches!(kind, ObjectKind::Buffer | ObjectKind::Texture)));
        first.into_iter().chain(resources).chain(named)
    }
}

/// Pairs of an id, and the id of a dependent that names it.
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
