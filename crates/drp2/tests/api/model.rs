//! Random sequences of create, record, submit, complete, release, evict and lose, against a model
//! of what the device and a residency promise.

use drp2::{
    backend::{Completion, Control},
    residency::*,
    *,
};
use fastrand::Rng;

use crate::support::*;

/// Plain buffers have 1 byte and pages a multiple of this, so that one sum counts both.
const PAGE_BYTES: u64 = 1 << 10;
const BUDGET: Budget = Budget { memory_bytes: 7 * PAGE_BYTES, frame_bytes: 3 * PAGE_BYTES / 2 };

struct Plain {
    handle: Buffer,
    value: u8,
    is_live: bool,
    last_use: Serial,
}

struct Page {
    logical: Logical<kind::Buffer>,
    group: Logical<kind::BindGroup>,
    is_pinned: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Plain(usize),
    Page(usize),
}

/// One copy, to a plain buffer.
struct Recorded {
    work: CommandBuffer,
    from: Source,
    to: usize,
}

struct World {
    rng: Rng,
    device: Device,
    control: Control,
    residency: Residency,
    plains: Vec<Plain>,
    pages: Vec<Page>,
    recorded: Vec<Recorded>,
}

impl World {
    fn new(seed: u64, device: Device, control: Control) -> Result<Self> {
        let (mut rng, mut residency) = (Rng::with_seed(seed), Residency::new(BUDGET));
        let entry = LayoutEntry::new(0, BindingType::UniformBuffer, ShaderStages::COMPUTE);
        let layout = residency
            .derive((), move |device, ()| device.create_bind_group_layout("", &[entry]))?;
        let page = |number: u8| {
            let size = PAGE_BYTES * rng.u64(1..=3);
            let contents = Contents::bytes(vec![number; size as usize]);
            let logical =
                residency.add_buffer("page", size, TRANSFER | BufferUsage::UNIFORM, contents)?;
            let group = residency.derive((layout, logical), |device, (layout, buffer)| {
                device.create_bind_group("", layout, &[BindGroupEntry::new(0, buffer)])
            })?;
            Ok(Page { logical, group, is_pinned: false })
        };
        let pages = (0..10).map(page).collect::<Result<_>>()?;
        Ok(Self {
            rng,
            device,
            control,
            residency,
            plains: Vec::new(),
            pages,
            recorded: Vec::new(),
        })
    }

    fn holds(&self, source: Source) -> bool {
        self.recorded.iter().any(|each| [each.from, Source::Plain(each.to)].contains(&source))
    }

    fn is_resident(&self, page: usize) -> bool {
        self.residency.state(self.pages[page].logical) == Ok(State::Resident)
    }

    /// One of the latest, live or not.
    fn some_plain(&mut self) -> usize {
        self.rng.usize(self.plains.len().saturating_sub(8)..self.plains.len())
    }

    fn create(&mut self) -> Result {
        let handle = self.device.create_buffer("plain", 1, TRANSFER)?;
        self.plains.push(Plain { handle, value: 0, is_live: true, last_use: Serial::ZERO });
        Ok(())
    }

    fn step(&mut self) -> Result {
        let (plain, page) = (self.some_plain(), self.rng.usize(..self.pages.len()));
        let (Plain { handle, is_live, value, .. }, logical) =
            (&self.plains[plain], self.pages[page].logical);
        let (handle, value, next) = (*handle, *value, self.device.counters().submitted.next());
        let stale = (!is_live).then_some("INVALID_HANDLE");
        let rule = |outcome: Result| outcome.err().map(|error| error.rule.id);
        let held = |is_held: bool| is_held.then_some("OBJECT_HELD");
        match self.rng.u8(..100) {
            0..8 => self.create()?,
            8..14 => {
                let value = self.rng.u8(100..);
                assert_eq!(rule(self.device.write_buffer(handle, 0, &[value])), stale);
                if stale.is_none() {
                    (self.plains[plain].value, self.plains[plain].last_use) = (value, next);
                }
            }
            14..18 if stale.is_none() => {
                assert_eq!(self.device.read_buffer(handle)?, [value]);
                self.plains[plain].last_use = next;
            }
            18..26 => {
                let expected = stale.or(held(self.holds(Source::Plain(plain))));
                assert_eq!(rule(self.device.release(handle)), expected);
                self.plains[plain].is_live &= expected.is_some();
            }
            26..46 if stale.is_none() => self.record(page, plain)?,
            46..58 if !self.recorded.is_empty() => {
                let Recorded { work, from, to } =
                    self.recorded.swap_remove(self.rng.usize(..self.recorded.len()));
                if self.rng.u8(..6) > 0 {
                    let last_use = self.device.submit([work])?;
                    self.plains[to].last_use = last_use;
                    self.plains[to].value = match from {
                        Source::Page(page) => page as u8,
                        Source::Plain(plain) => {
                            self.plains[plain].last_use = last_use;
                            self.plains[plain].value
                        }
                    };
                }
            }
            58..64 => self.control.complete(Serial(next.0.saturating_sub(self.rng.u64(1..5)))),
            64..78 => drop(self.residency.get(&mut self.device, self.pages[page].group)?),
            78..92 => self.update()?,
            92..95 => {
                let expected = held(self.holds(Source::Page(page)));
                assert_eq!(rule(self.residency.evict(&mut self.device, logical)), expected);
                assert_eq!(self.is_resident(page), expected.is_some());
            }
            95..98 => {
                let Page { group, is_pinned, .. } = &mut self.pages[page % 2];
                *is_pinned = !*is_pinned;
                if *is_pinned {
                    self.residency.pin(*group)?
                } else {
                    self.residency.unpin(*group)?
                }
            }
            98 if self.rng.u8(..4) == 0 => self.lose()?,
            99 => self.settle()?,
            _ => {}
        }
        Ok(())
    }

    fn record(&mut self, page: usize, to: usize) -> Result {
        let other = self.some_plain();
        let (from, source) = match self.residency.get(&mut self.device, self.pages[page].logical)? {
            Some(copy) => {
                (Source::Page(page), copy.slice(self.device.buffer_desc(copy)?.size_bytes - 1, 1))
            }
            None if other != to && self.plains[other].is_live => {
                (Source::Plain(other), self.plains[other].handle.into())
            }
            None => return Ok(()),
        };
        let work =
            record(&self.device, |e| e.copy_buffer_to_buffer(source, self.plains[to].handle, 0))?;
        self.recorded.push(Recorded { work, from, to });
        Ok(())
    }

    fn update(&mut self) -> Result {
        let is_kept = |&page: &usize| {
            self.is_resident(page) && (self.pages[page].is_pinned || self.holds(Source::Page(page)))
        };
        let kept: Vec<_> = (0..self.pages.len()).filter(is_kept).collect();
        let before = self.residency.stats().uploaded_bytes;
        self.residency.update(&mut self.device)?;
        assert!(self.residency.stats().uploaded_bytes - before <= BUDGET.frame_bytes);
        assert!(kept.into_iter().all(|page| self.is_resident(page)));
        Ok(())
    }

    /// Whatever came before, frames that ask for what fits beside the pins soon have it.
    fn settle(&mut self) -> Result {
        let page = self.rng.usize(..self.pages.len());
        self.recorded.clear();
        self.pages[1].is_pinned = false;
        self.residency.unpin(self.pages[1].group)?;
        for _ in 0..12 {
            if self.residency.get(&mut self.device, self.pages[page].group)?.is_some() {
                return Ok(());
            }
            self.update()?;
            self.device.wait_idle()?;
        }
        panic!("page {page} starves");
    }

    fn lose(&mut self) -> Result {
        let Counters { submitted, completed, .. } = self.device.counters();
        self.control.lose_device();
        if self.rng.bool() {
            assert_eq!(refusal(self.residency.update(&mut self.device)), "DEVICE_LOST");
        }
        self.residency.recover(&mut self.device)?;
        assert_eq!(self.device.wait(submitted).is_ok(), submitted == completed);
        for Recorded { work, .. } in self.recorded.drain(..) {
            assert_eq!(refusal(self.device.submit([work])), "FOREIGN_COMMAND_BUFFER");
        }
        self.plains
            .iter_mut()
            .for_each(|plain| (plain.is_live, plain.last_use) = (false, Serial::ZERO));
        assert!((0..2).all(|page| self.is_resident(page) || !self.pages[page].is_pinned));
        Ok(())
    }

    fn check(&self) {
        let Counters { live, retired, completed, .. } = self.device.counters();
        let count = |matches: &dyn Fn(&Plain) -> bool| {
            self.plains.iter().filter(|plain| matches(plain)).count() as u64
        };
        assert_eq!(live.size_bytes % PAGE_BYTES, count(&|plain| plain.is_live));
        assert_eq!(
            retired.size_bytes % PAGE_BYTES,
            count(&|plain| !plain.is_live && plain.last_use > completed)
        );
        assert_eq!(self.control.object_count(), live.objects + retired.objects);
        let page_bytes = (live.size_bytes + retired.size_bytes) / PAGE_BYTES * PAGE_BYTES;
        let counted_bytes = self.residency.stats().memory_bytes;
        assert!(page_bytes <= counted_bytes && counted_bytes <= BUDGET.memory_bytes);
    }
}

#[test]
fn the_invariants_hold_through_any_sequence() {
    for seed in seeds(4) {
        on_each_steered(Completion::OnWait, |device, control| {
            println!("seed {seed}");
            let mut world = World::new(seed, device, control)?;
            world.create()?;
            for _ in 0..1500 {
                world.step()?;
                world.check();
            }
            assert!(world.residency.stats().evictions > 20);
            world.recorded.clear();
            world.residency.evict_all(&mut world.device)?;
            let live = world.plains.iter().filter(|plain| plain.is_live).count();
            assert_eq!(
                (world.device.shutdown().left_alive.len(), world.control.object_count()),
                (live, 0)
            );
            Ok(())
        });
    }
}
