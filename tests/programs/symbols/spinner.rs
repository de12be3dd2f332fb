//! Spends a moment in a generic function of a module.
mod engine {
    #[inline(never)]
    pub fn spin<T: Copy>(value: T, rounds: u64) {
        for _ in 0..rounds {
            unsafe { std::ptr::read_volatile(&value) };
        }
    }
}

fn main() {
    engine::spin(1u8, 600_000_000);
}
