// Holds 20 MB in boxes, and frees as much again.
#[inline(never)]
#[no_mangle]
fn leak_boxes() {
    for _ in 0..10000 {
        unsafe { std::ptr::write_volatile(Box::into_raw(Box::new([0u8; 2000])) as *mut u8, 1) };
    }
}

#[inline(never)]
#[no_mangle]
fn drop_boxes() {
    for _ in 0..10000 {
        unsafe { std::ptr::write_volatile(Box::new([0u8; 2000]).as_mut_ptr(), 1) };
    }
}

fn main() {
    leak_boxes();
    drop_boxes();
}
