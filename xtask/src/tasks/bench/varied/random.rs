//! Seeded random numbers, by SplitMix64.

/// The letters of Kubernetes' generated names, in byte order.
pub const NAME_LETTERS: &[u8] = b"2456789bcdfghjklmnpqrstvwxz";

pub struct Random(u64);

impl Random {
    /// Each purpose and list of numbers has a sequence of its own.
    pub fn new(purpose: &str, numbers: &[usize]) -> Random {
        let parts = purpose.bytes().map(u64::from).chain(numbers.iter().map(|number| *number as u64));
        Random(parts.fold(0, |seed, part| Random(seed ^ part).bits()))
    }

    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, end: usize) -> usize {
        ((u128::from(self.bits()) * end as u128) >> 64) as usize
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// From `least` to `most` of the choices, none twice.
    pub fn several<T: Copy>(&mut self, choices: &[T], least: usize, most: usize) -> Vec<T> {
        let mut left = choices.to_vec();
        let count = least + self.below(most - least + 1);
        (0..count).map(|_| left.swap_remove(self.below(left.len()))).collect()
    }

    pub fn letters(&mut self, count: usize) -> String {
        (0..count).map(|_| char::from(self.pick(NAME_LETTERS))).collect()
    }

    pub fn hex(&mut self, digits: usize) -> String {
        let mut text = Vec::new();
        self.write_hex(digits, &mut text);
        text.into_iter().map(char::from).collect()
    }

    pub fn write_hex(&mut self, digits: usize, out: &mut Vec<u8>) {
        for written in (0..digits).step_by(16) {
            let bits = self.bits();
            let text: [u8; 16] = std::array::from_fn(|at| b"0123456789abcdef"[(bits >> (at * 4)) as usize & 15]);
            out.extend_from_slice(&text[..(digits - written).min(16)]);
        }
    }

    /// A version 4 UUID.
    pub fn write_uid(&mut self, out: &mut Vec<u8>) {
        let start = out.len();
        self.write_hex(36, out);
        for (at, byte) in [(8, b'-'), (13, b'-'), (14, b'4'), (18, b'-'), (19, self.pick(b"89ab")), (23, b'-')] {
            out[start + at] = byte;
        }
    }
}
