// Each way in which rustc passes a value, and a panic.
use std::collections::HashMap;

fn black_box<T>(value: T) -> T { unsafe { std::ptr::read_volatile(&*std::mem::ManuallyDrop::new(value)) } }

#[derive(Clone, Copy)]
pub struct Point { x: i32, y: i32 }
pub struct Order { id: u64, customer: String, items: Vec<u32>, password: String, note: Option<u8> }
#[derive(Clone, Copy)]
pub enum Size { Small, Large }
struct Guard;
impl Drop for Guard { fn drop(&mut self) { println!("released"); } }

#[inline(never)] pub fn add(a: i32, b: u64, c: f64, d: bool) -> i64 { a as i64 + b as i64 + c as i64 + d as i64 }
#[inline(never)] pub fn greet(name: &str, times: usize) -> usize { println!("hello {name}"); name.len() * times }
#[inline(never)] pub fn total(order: &Order, size: Size) -> u32 { black_box(order); order.items.iter().sum::<u32>() + size as u32 }
#[inline(never)] pub fn shift(point: Point, by: i32) -> Point { Point { x: point.x + by, y: point.y - by } }
#[inline(never)] pub fn shout(text: String, mark: char) -> String { format!("{text}{mark}") }
#[inline(never)] pub fn sum(numbers: &[u32], maybe: Option<u32>, last: u8) -> u32 { numbers.iter().sum::<u32>() + maybe.unwrap_or(0) + last as u32 }
#[inline(never)] pub fn login(user: &str, token: &str, map: &HashMap<u8, u8>) -> bool { black_box(map); black_box(user) == black_box(token) }
#[inline(never)] pub fn parse(text: &str) -> Result<u64, String> { text.parse().map_err(|_| format!("not {text}")) }
#[inline(never)] pub fn split(name: Option<&str>, scale: f32) -> (usize, f32) { (name.map_or(0, str::len), scale * 2.0) }
#[inline(never)] pub fn fails(n: i32) -> i32 { let _guard = Guard; if n > 0 { panic!("out of stock") } n }

fn main() {
    let order = Order { id: 7, customer: "Ann".into(), items: vec![1, 2, 3], password: "hunter22".into(), note: Some(1) };
    println!("{}", add(black_box(-1), black_box(2), black_box(3.5), black_box(true)));
    println!("{}", greet(black_box("world"), black_box(2)));
    println!("{}", total(black_box(&order), black_box(Size::Large)));
    let moved = shift(black_box(Point { x: 1, y: 2 }), black_box(5));
    println!("{} {}", moved.x, moved.y);
    println!("{}", shout(black_box("hey".into()), black_box('é')));
    println!("{}", sum(black_box(&[4, 5]), black_box(Some(1)), black_box(9)));
    println!("{}", login(black_box("ann"), black_box("swordfish"), &HashMap::new()));
    println!("{:?} {:?}", parse(black_box("12")), parse(black_box("x")));
    println!("{:?} {:?}", split(black_box(Some("abc")), black_box(1.5)), split(black_box(None), black_box(0.5)));
    println!("{}", std::panic::catch_unwind(|| fails(black_box(1))).is_err());
    println!("{}", add(black_box(0), black_box(0), black_box(0.0), black_box(false)));
}
