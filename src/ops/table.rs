//! The one table of operations. To add an operation, add a row.

use alloc::vec::Vec;

use super::Function;
use crate::scalar::{Context, Flags, Float, Predicate, Rounded};

pub(super) struct Row {
    pub name: &'static str,
    pub description: &'static str,
    pub function: Function,
}

/// A row is a variant, its name, its signature and function, and what it gives.
macro_rules! operations {
    ($($variant:ident $name:literal $signature:ident($function:expr): $description:literal;)+) => {
        /// An operation as data, for programs that choose one at run time.
        ///
        /// Most are the method of [`Context`] with the same name. Besides those:
        ///
        /// - `from_signed` and `from_unsigned` are [`Context::from_integer`].
        /// - `to_signed` and `to_unsigned` are [`Float::to_integer`], in the context's rounding mode. Under an
        ///   instruction set's profile, an invalid one gives that set's integer.
        /// - `compare_olt`, `compare_signalling_olt` and so on are the comparisons for each [`Predicate`].
        /// - `total_order` is IEEE 754's *totalOrder*: whether [`Float::total_cmp`] puts the first
        ///   operand no later than the second. It ignores the context.
        ///
        /// ```
        /// use everyfloat::{Context, Flags, Float, Format, Operation, Scalar};
        ///
        /// let div: Operation = "div".parse()?;
        /// assert_eq!(div.arity(), 2);
        ///
        /// let operands = [1.0_f32, 3.0].map(|x| Scalar::Float(x.into()));
        /// let third = div.apply(Context::new(Format::F16), &operands)?;
        /// assert_eq!(third.value, [Scalar::Float(Float::from_bits(Format::F16, 0x3555))]);
        /// assert_eq!(third.flags, Flags::INEXACT);
        /// # Ok::<(), everyfloat::Error>(())
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Operation {
            $(
                #[doc = concat!("`", $name, "`, a [`Function::", stringify!($signature), "`]: ", $description, ".")]
                $variant,
            )+
        }

        impl Operation {
            /// Every operation.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            #[inline]
            pub(super) const fn row(self) -> &'static Row {
                const ROWS: &[Row] = &[$(Row {
                    name: $name,
                    description: $description,
                    function: Function::$signature($function),
                }),+];
                &ROWS[self as usize]
            }
        }
    };
}

macro_rules! quiet {
    ($predicate:ident) => {
        |context, a, b| context.compare(Predicate::$predicate, a, b)
    };
}

macro_rules! signalling {
    ($predicate:ident) => {
        |context, a, b| context.compare_signalling(Predicate::$predicate, a, b)
    };
}

operations! {
    Convert "convert" Unary(Context::convert): "x itself, in the format of the results";
    FromSigned "from_signed" FromSigned(from_integer::<true>): "the signed integer n as a float";
    FromUnsigned "from_unsigned" FromUnsigned(from_integer::<false>): "the unsigned integer n as a float";
    ToSigned "to_signed" ToSigned(to_integer::<true>): "x as a signed integer";
    ToUnsigned "to_unsigned" ToUnsigned(to_integer::<false>): "x as an unsigned integer";

    Add "add" Binary(Context::add): "x + y";
    Sub "sub" Binary(Context::sub): "x - y";
    Mul "mul" Binary(Context::mul): "x × y";
    Div "div" Binary(Context::div): "x / y";
    Fma "fma" Ternary(Context::fma): "x × y + z, with no rounding of the product";
    Sqrt "sqrt" Unary(Context::sqrt): "the square root of x";
    Rsqrt "rsqrt" Unary(Context::rsqrt): "1 over the square root of x";
    Remainder "remainder" Binary(Context::remainder): "x - n × y, for the integer n nearest to x / y";
    Fmod "fmod" Binary(Context::fmod): "x - n × y, where n is x / y rounded toward zero";
    Neg "neg" Unary(Context::neg): "x with the opposite sign";
    Abs "abs" Unary(Context::abs): "the magnitude of x";
    Copysign "copysign" Binary(Context::copysign): "the magnitude of x with the sign of y";
    Floor "floor" Unary(Context::floor): "the greatest integer that is not above x";
    Ceil "ceil" Unary(Context::ceil): "the least integer that is not below x";
    Trunc "trunc" Unary(Context::trunc): "x without its fraction";
    Round "round" Unary(Context::round): "the integer nearest to x, with ties away from zero";
    Roundeven "roundeven" Unary(Context::roundeven): "the integer nearest to x, with ties to even";
    Scalbn "scalbn" Scale(Context::scalbn): "x × 2^n, for an integer n";
    Ilogb "ilogb" Exponent(Context::ilogb): "the exponent of the leading bit of x";
    Frexp "frexp" Split(Context::frexp): "m and n such that x = m × 2^n and 0.5 ≤ |m| < 1";
    NextUp "next_up" Unary(Context::next_up): "the least value of the results' format that is above x";
    NextDown "next_down" Unary(Context::next_down): "the greatest value of the results' format that is below x";
    Minimum "minimum" Binary(Context::minimum): "the lesser of x and y, or NaN if either is";
    Maximum "maximum" Binary(Context::maximum): "the greater of x and y, or NaN if either is";
    Minnum "minnum" Binary(Context::minnum): "the lesser of x and y, ignoring any one NaN";
    Maxnum "maxnum" Binary(Context::maxnum): "the greater of x and y, ignoring any one NaN";

    Exp "exp" Unary(Context::exp): "e^x";
    Exp2 "exp2" Unary(Context::exp2): "2^x";
    Expm1 "expm1" Unary(Context::expm1): "e^x - 1";
    Log "log" Unary(Context::log): "the natural logarithm of x";
    Log2 "log2" Unary(Context::log2): "the logarithm of x to base 2";
    Log10 "log10" Unary(Context::log10): "the logarithm of x to base 10";
    Log1p "log1p" Unary(Context::log1p): "the natural logarithm of 1 + x";
    Pow "pow" Binary(Context::pow): "x^y";
    Powi "powi" Power(Context::powi): "x^n, for an integer n";
    Sin "sin" Unary(Context::sin): "the sine of x radians";
    Cos "cos" Unary(Context::cos): "the cosine of x radians";
    Tan "tan" Unary(Context::tan): "the tangent of x radians";
    Asin "asin" Unary(Context::asin): "the inverse sine of x, in radians";
    Acos "acos" Unary(Context::acos): "the inverse cosine of x, in radians";
    Atan "atan" Unary(Context::atan): "the inverse tangent of x, in radians";
    Atan2 "atan2" Binary(Context::atan2): "the angle of the point (x, y) from -π to π, where y comes first";
    Sinh "sinh" Unary(Context::sinh): "the hyperbolic sine of x";
    Cosh "cosh" Unary(Context::cosh): "the hyperbolic cosine of x";
    Tanh "tanh" Unary(Context::tanh): "the hyperbolic tangent of x";
    Asinh "asinh" Unary(Context::asinh): "the inverse hyperbolic sine of x";
    Acosh "acosh" Unary(Context::acosh): "the inverse hyperbolic cosine of x";
    Atanh "atanh" Unary(Context::atanh): "the inverse hyperbolic tangent of x";
    Cbrt "cbrt" Unary(Context::cbrt): "the cube root of x";
    Hypot "hypot" Binary(Context::hypot): "the square root of x² + y²";
    Erf "erf" Unary(Context::erf): "the error function of x";
    Erfc "erfc" Unary(Context::erfc): "1 - erf(x)";

    ComplexAdd "complex_add" ComplexBinary(Context::complex_add): "the complex sum x + y";
    ComplexSub "complex_sub" ComplexBinary(Context::complex_sub): "the complex difference x - y";
    ComplexMul "complex_mul" ComplexBinary(Context::complex_mul): "the complex product x × y";
    ComplexDiv "complex_div" ComplexBinary(Context::complex_div): "the complex quotient x / y";
    ComplexNeg "complex_neg" ComplexUnary(Context::complex_neg): "x with both signs reversed";
    ComplexConj "complex_conj" ComplexUnary(Context::complex_conj): "the complex conjugate of x";
    ComplexAbs "complex_abs" ComplexToFloat(Context::complex_abs): "the modulus of the complex x";

    CompareFalse "compare_false" Comparison(quiet!(False)): "false";
    CompareOeq "compare_oeq" Comparison(quiet!(OrderedEqual)): "x = y";
    CompareOgt "compare_ogt" Comparison(quiet!(OrderedGreater)): "x > y";
    CompareOge "compare_oge" Comparison(quiet!(OrderedGreaterOrEqual)): "x ≥ y";
    CompareOlt "compare_olt" Comparison(quiet!(OrderedLess)): "x < y";
    CompareOle "compare_ole" Comparison(quiet!(OrderedLessOrEqual)): "x ≤ y";
    CompareOne "compare_one" Comparison(quiet!(OrderedNotEqual)): "x < y or x > y";
    CompareOrd "compare_ord" Comparison(quiet!(Ordered)): "x ≤ y or x > y";
    CompareUeq "compare_ueq" Comparison(quiet!(UnorderedEqual)): "not (x < y or x > y)";
    CompareUgt "compare_ugt" Comparison(quiet!(UnorderedGreater)): "not x ≤ y";
    CompareUge "compare_uge" Comparison(quiet!(UnorderedGreaterOrEqual)): "not x < y";
    CompareUlt "compare_ult" Comparison(quiet!(UnorderedLess)): "not x ≥ y";
    CompareUle "compare_ule" Comparison(quiet!(UnorderedLessOrEqual)): "not x > y";
    CompareUne "compare_une" Comparison(quiet!(UnorderedNotEqual)): "not x = y";
    CompareUno "compare_uno" Comparison(quiet!(Unordered)): "x or y is NaN";
    CompareTrue "compare_true" Comparison(quiet!(True)): "true";
    CompareSignallingFalse "compare_signalling_false" Comparison(signalling!(False)): "false";
    CompareSignallingOeq "compare_signalling_oeq" Comparison(signalling!(OrderedEqual)): "x = y";
    CompareSignallingOgt "compare_signalling_ogt" Comparison(signalling!(OrderedGreater)): "x > y";
    CompareSignallingOge "compare_signalling_oge" Comparison(signalling!(OrderedGreaterOrEqual)): "x ≥ y";
    CompareSignallingOlt "compare_signalling_olt" Comparison(signalling!(OrderedLess)): "x < y";
    CompareSignallingOle "compare_signalling_ole" Comparison(signalling!(OrderedLessOrEqual)): "x ≤ y";
    CompareSignallingOne "compare_signalling_one" Comparison(signalling!(OrderedNotEqual)): "x < y or x > y";
    CompareSignallingOrd "compare_signalling_ord" Comparison(signalling!(Ordered)): "x ≤ y or x > y";
    CompareSignallingUeq "compare_signalling_ueq" Comparison(signalling!(UnorderedEqual)): "not (x < y or x > y)";
    CompareSignallingUgt "compare_signalling_ugt" Comparison(signalling!(UnorderedGreater)): "not x ≤ y";
    CompareSignallingUge "compare_signalling_uge" Comparison(signalling!(UnorderedGreaterOrEqual)): "not x < y";
    CompareSignallingUlt "compare_signalling_ult" Comparison(signalling!(UnorderedLess)): "not x ≥ y";
    CompareSignallingUle "compare_signalling_ule" Comparison(signalling!(UnorderedLessOrEqual)): "not x > y";
    CompareSignallingUne "compare_signalling_une" Comparison(signalling!(UnorderedNotEqual)): "not x = y";
    CompareSignallingUno "compare_signalling_uno" Comparison(signalling!(Unordered)): "x or y is NaN";
    CompareSignallingTrue "compare_signalling_true" Comparison(signalling!(True)): "true";
    TotalOrder "total_order" Comparison(total_order): "whether x is no later than y in IEEE 754's total order";

    // New rows go last, so that each variant keeps its discriminant.
    Exp10 "exp10" Unary(Context::exp10): "10^x";
    Logistic "logistic" Unary(Context::logistic): "1 / (1 + e^-x)";
    Sinpi "sinpi" Unary(Context::sinpi): "sin(π × x)";
    Cospi "cospi" Unary(Context::cospi): "cos(π × x)";
    Tanpi "tanpi" Unary(Context::tanpi): "tan(π × x)";
    Asinpi "asinpi" Unary(Context::asinpi): "asin(x) / π";
    Acospi "acospi" Unary(Context::acospi): "acos(x) / π";
    Atanpi "atanpi" Unary(Context::atanpi): "atan(x) / π";
    Atan2pi "atan2pi" Binary(Context::atan2pi): "atan2(y, x) / π, where y comes first";
    Nextafter "nextafter" Binary(Context::nextafter): "the next value of the results' format from x toward y";
    Fdim "fdim" Binary(Context::fdim): "x - y if x is above y, and otherwise +0";
    ComplexSqrt "complex_sqrt" ComplexUnary(Context::complex_sqrt): "the principal complex square root of x";
    ComplexExp "complex_exp" ComplexUnary(Context::complex_exp): "the complex exponential of x";
    ComplexLog "complex_log" ComplexUnary(Context::complex_log): "the principal complex logarithm of x";
    MinSelect "min_select" Binary(Context::min_select): "x if x < y and otherwise y, as x86's minss does";
    MaxSelect "max_select" Binary(Context::max_select): "x if x > y and otherwise y, as x86's maxss does";
    Minnum2008 "minnum_2008" Binary(Context::minnum_2008): "the lesser of x and y, ignoring one quiet NaN";
    Maxnum2008 "maxnum_2008" Binary(Context::maxnum_2008): "the greater of x and y, ignoring one quiet NaN";
    Rint "rint" Unary(Context::rint): "x rounded to an integer in the context's mode, inexact if that differs";
    Dot "dot" Dot(Context::dot): "the sum of the products of two vectors' elements, plus an addend";
    Sum "sum" Sum(Context::sum): "the sum of some terms and an addend";
    Fmsub "fmsub" Ternary(Context::fmsub): "x × y - z, with no rounding of the product";
    Fnmsub "fnmsub" Ternary(Context::fnmsub): "-(x × y) + z, with no rounding of the product";
    Fnmadd "fnmadd" Ternary(Context::fnmadd): "-(x × y) - z, with no rounding of the product";
    Recip "recip" Unary(Context::recip): "1 / x";
}

fn from_integer<const SIGNED: bool>(context: Context, words: &[u64]) -> Rounded {
    context.from_integer(words, SIGNED)
}

fn to_integer<const SIGNED: bool>(context: Context, value: Float, bits: u32) -> Rounded<Vec<u64>> {
    context.to_integer(value, bits, SIGNED)
}

fn total_order(_: Context, a: Float, b: Float) -> Rounded<bool> {
    Rounded { value: a.total_cmp(b).is_le(), flags: Flags::NONE }
}
