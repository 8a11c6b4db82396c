// Exact casts and arithmetic in any format of up to 64 bits, from integer operations and those of f32 and f64.

#ifndef EVERYFLOAT_MLIR_ARITHMETIC_H
#define EVERYFLOAT_MLIR_ARITHMETIC_H

#include "builder.h"

namespace everyfloat::plugin {

inline ef_format format_of(mlir::Type type) { return find_format(spelling(type).c_str()).value(); }

class Arithmetic {
public:
    explicit Arithmetic(Builder &builder) : builder_(builder) {}

    /// Rounds once, with the options of `ef_emit`.
    mlir::Value cast(mlir::Value value, mlir::Type type, const char *options = nullptr) {
        if (element_of(value) == type) {
            return value;
        }
        const auto steps = emit_steps(format_of(element_of(value)), format_of(type), options);
        return builder_.from_bits(builder_.run(steps.value(), value), type);
    }

    /// The value in a format where a sum, product, quotient or root of such values is normal, and has over twice their
    /// precision. Rounding that result again then changes nothing, and neither does a target that flushes subnormals.
    mlir::Value widen(mlir::Value value) {
        const bool fits = describe(format_of(element_of(value))).value().exponent_bits <= 5;
        return cast(value, fits ? builder_.getF32Type() : builder_.getF64Type());
    }

    /// arith.addf, subf, mulf or divf, or math.sqrt.
    mlir::Value compute(llvm::StringRef name, mlir::ValueRange operands) {
        const auto wide = llvm::map_to_vector(operands, [&](mlir::Value operand) { return widen(operand); });
        return cast(with_our_nans(builder_.apply(name, wide), wide), element_of(operands[0]));
    }

    /// The product is exact in f64. The sum may not be, so it is rounded to odd, by the sign of its error.
    mlir::Value fma(mlir::ValueRange operands) {
        const mlir::FloatType f64 = builder_.getF64Type();
        const auto wide = llvm::map_to_vector(operands, [&](mlir::Value operand) { return cast(operand, f64); });
        const auto minus = [&](mlir::Value x, mlir::Value y) { return builder_.apply("arith.subf", {x, y}); };
        const mlir::Value product = builder_.apply("arith.mulf", {wide[0], wide[1]});
        mlir::Value sum = builder_.apply("arith.addf", {product, wide[2]});
        if (width_of(operands[0]) > 8) {
            const mlir::Value part = minus(sum, product);
            const mlir::Value error =
                builder_.apply("arith.addf", {minus(product, minus(sum, part)), minus(wide[2], part)});
            const mlir::Value signs = builder_.apply("arith.xori", {builder_.bits(sum), builder_.bits(error)});
            const mlir::Value truncated =
                builder_.apply("arith.subi", {builder_.bits(sum), builder_.with("arith.shrui", signs, 63)});
            sum = builder_.select(
                builder_.compare(Floats::unequal, error, builder_.constant(builder_.getF64FloatAttr(0))),
                builder_.from_bits(builder_.with("arith.ori", truncated, 1), f64), sum);
        }
        return cast(with_our_nans(sum, wide), element_of(operands[0]));
    }

    /// The greater or the lesser, with -0 below +0. A NaN wins, unless `prefers_numbers`.
    mlir::Value extreme(mlir::Value left, mlir::Value right, bool is_greater, bool prefers_numbers) {
        const mlir::Value x = widen(left);
        const mlir::Value y = widen(right);
        const mlir::Value tie =
            builder_.apply(is_greater ? "arith.andi" : "arith.ori", {builder_.bits(x), builder_.bits(y)});
        mlir::Value takes_left = builder_.compare(is_greater ? Floats::greater : Floats::less, x, y);
        takes_left = builder_.apply("arith.ori", {takes_left, is_nan(prefers_numbers ? y : x)});
        const mlir::Value chosen =
            builder_.select(builder_.compare(Floats::equal, x, y), builder_.from_bits(tie, element_of(x)),
                            builder_.select(takes_left, x, y));
        return cast(chosen, element_of(left));
    }

    /// An integer of up to 64 bits. One that f64 cannot hold is first rounded to odd, at its twelfth bit.
    mlir::Value from_integer(llvm::StringRef name, mlir::Value value, mlir::Type type) {
        const unsigned bits = width_of(value);
        if (bits > 53) {
            const uint64_t least = name == "arith.sitofp" ? uint64_t{1} << 52 : 0;
            const mlir::Value is_small = builder_.compare(Integers::less, builder_.with("arith.addi", value, least),
                                                          builder_.integer(bits, uint64_t{1} << 53));
            const mlir::Value carry = builder_.with("arith.addi", builder_.with("arith.andi", value, 0x7FF), 0x7FF);
            const mlir::Value odd =
                builder_.with("arith.andi", builder_.apply("arith.ori", {value, carry}), ~uint64_t{0x7FF});
            value = builder_.select(is_small, value, odd);
        }
        return cast(builder_.apply(name, bits <= 24 ? builder_.getF32Type() : builder_.getF64Type(), value), type);
    }

private:
    mlir::Value is_nan(mlir::Value value) { return builder_.compare(Floats::unordered, value, value); }

    /// Targets differ in which NaN they give. Ours is the first among the operands, or else the positive quiet one.
    mlir::Value with_our_nans(mlir::Value result, llvm::ArrayRef<mlir::Value> operands) {
        auto type = mlir::cast<mlir::FloatType>(element_of(result));
        mlir::Value nan =
            builder_.constant(builder_.getFloatAttr(type, llvm::APFloat::getQNaN(type.getFloatSemantics())));
        for (const mlir::Value operand : llvm::reverse(operands)) {
            nan = builder_.select(is_nan(operand), operand, nan);
        }
        return builder_.select(is_nan(result), nan, result);
    }

    Builder &builder_;
};

} // namespace everyfloat::plugin

#endif
