//! The functions by name.

use everyfloat::{Context, Float, Rounded};

pub type Unary = fn(Context, Float) -> Rounded;
pub type Binary = fn(Context, Float, Float) -> Rounded;

macro_rules! named {
    ($($name:ident)+) => { [$((stringify!($name), Context::$name)),+] };
}

pub const UNARY: [(&str, Unary); 22] = named!(exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh cbrt erf erfc);
pub const BINARY: [(&str, Binary); 3] = named!(pow atan2 hypot);

pub fn call(context: Context, name: &str, operands: &[Float]) -> Rounded {
    match *operands {
        [x] => UNARY.iter().find(|it| it.0 == name).unwrap().1(context, x),
        [x, y] => BINARY.iter().find(|it| it.0 == name).unwrap().1(context, x, y),
        _ => panic!("no function takes {operands:?}"),
    }
}
