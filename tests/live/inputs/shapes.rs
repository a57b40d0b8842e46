// A program that needs nothing of Rust's runtime.
#![no_std]

pub enum Shape {
    Dot,
    Box { width: i32, height: i32 },
}

pub fn area(shape: &Shape) -> i32 {
    match *shape {
        Shape::Dot => 0,
        Shape::Box { width, height } => width * height,
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn main() -> i32 {
    let (shape, scale) = (Shape::Box { width: 3, height: 4 }, Some(2u8));
    let area = area(&shape);
    if let Some(scale) = scale { area * scale as i32 - 24 } else { 1 }
}
