//! Which transients can be one object: those alike in description and scope, and never live together.

use std::{cmp::Reverse, collections::BinaryHeap};

use drp2::ResourceDesc;
use foldhash::HashMap;

use super::Transient;
use crate::{Scope, recording::NONE};

struct Object {
    class: u32,
    /// While it is free: the next free object of its class.
    next_free: u32,
}

#[derive(Default)]
pub(super) struct Objects {
    classes: HashMap<(ResourceDesc, Option<Scope>), u32>,
    /// By class.
    first_free: Vec<u32>,
    objects: Vec<Object>,
    /// The last use of each object that is taken, and its number.
    taken: BinaryHeap<Reverse<(u32, u32)>>,
}

impl Objects {
    /// Numbers the objects from 0. Taking any free one in the order of first use needs the fewest.
    pub(super) fn share(&mut self, transients: &mut [Transient]) {
        self.classes.clear();
        self.first_free.clear();
        self.objects.clear();
        self.taken.clear();
        for transient in transients {
            self.free_before(transient.first);
            transient.object = self.take(transient);
            self.taken.push(Reverse((transient.last, transient.object)));
        }
    }

    fn free_before(&mut self, place: u32) {
        while let Some(&Reverse((_, number))) = self.taken.peek().filter(|next| next.0.0 < place) {
            self.taken.pop();
            let object = &mut self.objects[number as usize];
            object.next_free =
                std::mem::replace(&mut self.first_free[object.class as usize], number);
        }
    }

    fn take(&mut self, transient: &Transient) -> u32 {
        let class = *self.classes.entry((transient.desc, transient.scope)).or_insert_with(|| {
            self.first_free.push(NONE);
            self.first_free.len() as u32 - 1
        });
        let first_free = &mut self.first_free[class as usize];
        match self.objects.get(*first_free as usize) {
            Some(object) => std::mem::replace(first_free, object.next_free),
            None => {
                self.objects.push(Object { class, next_free: NONE });
                self.objects.len() as u32 - 1
            }
        }
    }
}
