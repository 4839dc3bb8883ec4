//! Which views, bind groups and recordings name which ids, and how to build them again.

use drp2_core::{
    Command, Id, ObjectKind,
    command::{CreateBindGroup, CreateTextureView, ResourceKind},
};
use slotmap::SlotMap;

use super::{id_map::IdMap, target::Drawn};

/// The command that made a view or bind group, or what is known of a recording.
#[derive(Clone)]
pub(super) enum Recipe {
    View(Box<CreateTextureView>),
    Group(Box<CreateBindGroup>),
    Recording { needs: Box<[(Id, ObjectKind)]>, drawn: Drawn },
}

impl Recipe {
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

slotmap::new_key_type! {
    struct EdgeKey;
}

/// Says that a dependent, which is not dormant, names an id.
struct Edge {
    needed: Id,
    dependent: Id,
    /// Its neighbours among the edges to `needed`.
    previous: Option<EdgeKey>,
    next: Option<EdgeKey>,
    /// The next edge from `dependent`.
    sibling: Option<EdgeKey>,
}

/// The edges, as lists that take constant time to join and to leave.
#[derive(Default)]
struct Edges {
    all: SlotMap<EdgeKey, Edge>,
    first_to: IdMap<EdgeKey>,
}

impl Edges {
    fn link(&mut self, needed: Id, dependent: Id, sibling: Option<EdgeKey>) -> EdgeKey {
        let key = self.all.insert(Edge { needed, dependent, previous: None, next: None, sibling });
        match self.first_to.get_mut(needed) {
            Some(first) => {
                let next = std::mem::replace(first, key);
                (self.all[key].next, self.all[next].previous) = (Some(next), Some(key));
            }
            None => self.first_to.insert(needed, key),
        }
        key
    }

    /// Removes an edge and all its siblings.
    fn unlink(&mut self, mut key: Option<EdgeKey>) {
        while let Some(edge) = key.and_then(|key| self.all.remove(key)) {
            let Edge { needed, previous, next, sibling, .. } = edge;
            match (previous, next) {
                (Some(previous), _) => self.all[previous].next = next,
                (None, Some(next)) => self.first_to.insert(needed, next),
                (None, None) => _ = self.first_to.remove(needed),
            }
            if let Some(next) = next {
                self.all[next].previous = previous;
            }
            key = sibling;
        }
    }

    fn dependents(&self, needed: Id) -> impl Iterator<Item = Id> {
        let first = self.first_to.get(needed).map(|&key| &self.all[key]);
        let edges = std::iter::successors(first, |edge| Some(&self.all[edge.next?]));
        edges.map(|edge| edge.dependent)
    }
}

struct Dependent {
    recipe: Recipe,
    /// `None` while it is dormant.
    first_edge: Option<EdgeKey>,
}

#[derive(Default)]
pub(super) struct Dependents {
    all: IdMap<Dependent>,
    edges: Edges,
    /// For what must outlive its dependents, how often they name it, dormant or not.
    kept: IdMap<usize>,
    /// The memory of recipes that have gone, for the next ones.
    spare_views: Vec<Recipe>,
    spare_groups: Vec<Recipe>,
}

impl Dependents {
    /// The recipe of a view or bind group. `texture_id` gives the id that a texture is kept under.
    #[inline]
    pub(super) fn copy(
        &mut self,
        command: &Command,
        texture_id: impl Fn(Id) -> Id,
    ) -> Option<Recipe> {
        match command {
            Command::CreateTextureView(c) => {
                let mut view = match self.spare_views.pop() {
                    Some(Recipe::View(spare)) => spare,
                    _ => c.clone(),
                };
                let label = std::mem::take(&mut view.label);
                *view = CreateTextureView { texture_id: texture_id(c.texture_id), label, ..**c };
                view.label.clone_from(&c.label);
                Some(Recipe::View(view))
            }
            Command::CreateBindGroup(c) => {
                let mut group = match self.spare_groups.pop() {
                    Some(Recipe::Group(spare)) => spare,
                    _ => c.clone(),
                };
                let CreateBindGroup { id, bind_group_layout_id, entries, label } = &mut *group;
                (*id, *bind_group_layout_id) = (c.id, c.bind_group_layout_id);
                label.clone_from(&c.label);
                entries.clone_from(&c.entries);
                entries.iter_mut().for_each(|it| it.resource_id = texture_id(it.resource_id));
                Some(Recipe::Group(group))
            }
            _ => None,
        }
    }

    pub(super) fn recipe(&self, id: Id) -> Option<&Recipe> {
        self.all.get(id).map(|dependent| &dependent.recipe)
    }

    /// A dependent that keeps `id` from being destroyed.
    #[inline]
    pub(super) fn keeper_of(&self, id: Id) -> Option<Id> {
        self.kept.get(id)?;
        self.built_on(id).next().or_else(|| {
            let keeps = |it: &Dependent| it.recipe.needs().any(|need| need == (id, true));
            self.all.iter().filter(|(_, it)| keeps(it)).map(|(keeper, _)| keeper).min()
        })
    }

    /// The dependents that name `id` and are not dormant, once for each time that they do.
    #[inline]
    pub(super) fn built_on(&self, id: Id) -> impl Iterator<Item = Id> {
        self.edges.dependents(id)
    }

    pub(super) fn add(&mut self, id: Id, recipe: Recipe) {
        recipe.needs().filter(|&(_, outlives)| outlives).for_each(|(needed, _)| {
            self.kept.insert(needed, self.kept.get(needed).map_or(1, |count| count + 1));
        });
        self.all.insert(id, Dependent { recipe, first_edge: None });
        self.mark_built(id);
    }

    pub(super) fn remove(&mut self, id: Id) {
        let Some(Dependent { recipe, first_edge }) = self.all.remove(id) else { return };
        self.edges.unlink(first_edge);
        recipe.needs().filter(|&(_, outlives)| outlives).for_each(|(needed, _)| {
            match self.kept.get_mut(needed) {
                Some(count @ 2..) => *count -= 1,
                _ => _ = self.kept.remove(needed),
            }
        });
        match recipe {
            Recipe::View(_) => self.spare_views.push(recipe),
            Recipe::Group(_) => self.spare_groups.push(recipe),
            Recipe::Recording { .. } => {}
        }
    }

    pub(super) fn mark_built(&mut self, id: Id) {
        if let Some(Dependent { recipe, first_edge }) = self.all.get_mut(id) {
            let link = |sibling, (needed, _)| Some(self.edges.link(needed, id, sibling));
            *first_edge = recipe.needs().fold(*first_edge, link);
        }
    }

    pub(super) fn mark_dormant(&mut self, id: Id) {
        self.edges.unlink(self.all.get_mut(id).and_then(|it| it.first_edge.take()));
    }
}
