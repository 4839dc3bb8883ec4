//! Random choices that lean towards edges, and damage to a command.

use drp2::{Id, TextureFormat};
use serde_json::{Value, json};

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u32) -> Self {
        Self(fastrand::Rng::with_seed(seed.into()))
    }

    pub fn below(&mut self, end: u32) -> u32 {
        self.0.u32(..end.max(1))
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.0.usize(..items.len())]
    }

    /// One of `items`, one time in `odds`.
    pub fn maybe<T: Copy>(&mut self, odds: u32, items: &[T]) -> Option<T> {
        self.one_in(odds).then(|| self.pick(items))
    }

    pub fn any<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        self.0.choice(items.into_iter().collect::<Vec<_>>())
    }

    /// Removes one of `items`.
    pub fn take<T>(&mut self, items: &mut Vec<T>) -> Option<T> {
        self.0.choice(0..items.len()).map(|index| items.remove(index))
    }

    /// From 0 to `most`, and often at either end.
    pub fn up_to(&mut self, most: u64) -> u64 {
        let between = self.0.u64(..=most);
        self.pick(&[0, most, between])
    }

    /// The start and length of a part of `0..length`, which is not empty unless that is.
    pub fn span(&mut self, length: u64) -> (u64, u64) {
        if length == 0 || self.one_in(3) {
            return (0, length);
        }
        let count = 1 + self.up_to(length - 1);
        (self.up_to(length - count), count)
    }

    pub fn span32(&mut self, length: u32) -> (u32, u32) {
        let (start, count) = self.span(length.into());
        (start as u32, count as u32)
    }

    /// A width and height. There are few, so that textures often suit each other.
    pub fn area(&mut self) -> (u32, u32) {
        self.pick(&[(4, 4), (4, 4), (8, 8), (8, 8), (1, 1), (7, 5), (16, 2), (33, 33)])
    }

    pub fn bytes(&mut self, length: u64) -> Vec<u8> {
        if self.one_in(2) {
            return (0..length).map(|_| self.0.u8(..)).collect();
        }
        let floats = [-1.0_f32, -0.5, 0.0, 0.5, 1.0, 3.0];
        (0..).flat_map(|_| self.pick(&floats).to_le_bytes()).take(length as usize).collect()
    }

    /// Changes one value somewhere in a command.
    pub fn damage(&mut self, value: &mut Value, last_id: Id) {
        match value {
            Value::Object(fields) => {
                let keys = fields.keys().filter(|key| *key != "cmd").cloned();
                let Some(key) = self.any(keys) else { return };
                if self.one_in(10) {
                    fields.remove(&key);
                } else if key.ends_with("id") {
                    let earlier = self.0.u64(..=last_id + 1);
                    fields[&key] = json!(self.pick(&[earlier, earlier, earlier, 0, 15 << 60, !0]));
                } else if key == "format" {
                    fields[&key] = json!(self.pick(TextureFormat::ALL));
                } else {
                    self.damage(&mut fields[&key], last_id);
                }
            }
            Value::Array(items) if !items.is_empty() => {
                let index = self.0.usize(..items.len());
                match self.below(4) {
                    0 => drop(items.remove(index)),
                    1 => items.push(items[index].clone()),
                    _ => self.damage(&mut items[index], last_id),
                }
            }
            Value::Number(number) => {
                *value = match number.as_u64() {
                    Some(old) => self.near(old).into(),
                    None => self.pick(&[-1.0, -0.0, 1e-40, 16384.0, -32769.0, 3e38, -3e38]).into(),
                }
            }
            Value::Bool(flag) => *flag = !*flag,
            _ => {}
        }
    }

    fn near(&mut self, old: u64) -> u64 {
        let edge = u64::MAX >> self.pick(&[0, 1, 32, 32, 33, 48, 56]);
        match self.below(3) {
            0 => old.wrapping_add_signed(self.pick(&[-4, -1, 1, 2, 4, 256])),
            1 => self.pick(&[0, 1, old / 2, old.wrapping_mul(2)]),
            _ => self.pick(&[edge, edge.wrapping_add(1), edge & !3, edge & !255]),
        }
    }
}

pub fn base64(bytes: &[u8]) -> String {
    base64_simd::STANDARD.encode_to_string(bytes)
}
