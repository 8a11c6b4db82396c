// Making operations by name, on the elements of one shape: a scalar, or a vector.

#ifndef EVERYFLOAT_MLIR_BUILDER_H
#define EVERYFLOAT_MLIR_BUILDER_H

#include <llvm/ADT/StringSwitch.h>
#include <mlir/IR/Builders.h>

#include "constants.h"

namespace everyfloat::plugin {

/// The values of the attribute `predicate`, in arith.cmpi and in arith.cmpf.
enum class Integers : uint8_t { equal = 0, less = 6 };
enum class Floats : uint8_t { equal = 1, greater = 2, less = 4, unequal = 6, unordered = 14 };

inline mlir::Type element_of(mlir::Value value) { return mlir::getElementTypeOrSelf(value); }

inline unsigned width_of(mlir::Value value) { return element_of(value).getIntOrFloatBitWidth(); }

class Builder : public mlir::OpBuilder {
public:
    /// It inserts before `operation`, and gives its results the shape of `model`.
    Builder(mlir::Operation *operation, mlir::Type model)
        : OpBuilder(operation), location_(operation->getLoc()), shape_(mlir::dyn_cast<mlir::VectorType>(model)) {}

    [[nodiscard]] bool is_vector() const { return static_cast<bool>(shape_); }

    [[nodiscard]] mlir::Type shaped(mlir::Type element) { return shape_ ? shape_.clone(element) : element; }

    mlir::Operation *make(llvm::StringRef name, mlir::TypeRange types, mlir::ValueRange operands,
                          llvm::ArrayRef<mlir::NamedAttribute> attributes = {}, bool has_region = false) {
        mlir::OperationState state(location_, name, operands, types, attributes);
        if (has_region) {
            state.addRegion();
        }
        return create(state);
    }

    /// An element-wise operation, with results of the type `element`.
    mlir::Value apply(llvm::StringRef name, mlir::Type element, mlir::ValueRange operands,
                      llvm::ArrayRef<mlir::NamedAttribute> attributes = {}) {
        return make(name, shaped(element), operands, attributes)->getResult(0);
    }

    /// One whose result has the type of its last operand.
    mlir::Value apply(llvm::StringRef name, mlir::ValueRange operands) {
        return apply(name, element_of(operands.back()), operands);
    }

    mlir::Value constant(mlir::TypedAttr scalar) {
        const mlir::Attribute value =
            shape_ ? mlir::Attribute(mlir::DenseElementsAttr::get(shape_.clone(scalar.getType()), scalar)) : scalar;
        return apply("arith.constant", scalar.getType(), {}, getNamedAttr("value", value));
    }

    mlir::Value integer(unsigned bits, uint64_t value) {
        return constant(getIntegerAttr(getIntegerType(bits), llvm::APInt(bits, value, false, true)));
    }

    mlir::Value index(int64_t value) {
        return make("arith.constant", getIndexType(), {}, getNamedAttr("value", getIndexAttr(value)))->getResult(0);
    }

    /// An operation on an integer and a constant.
    mlir::Value with(llvm::StringRef name, mlir::Value value, uint64_t other) {
        return apply(name, {value, integer(width_of(value), other)});
    }

    template <class Predicate> mlir::Value compare(Predicate predicate, mlir::Value left, mlir::Value right) {
        return apply(std::is_same_v<Predicate, Floats> ? "arith.cmpf" : "arith.cmpi", getI1Type(), {left, right},
                     getNamedAttr("predicate", getI64IntegerAttr(static_cast<int64_t>(predicate))));
    }

    mlir::Value select(mlir::Value condition, mlir::Value chosen, mlir::Value other) {
        return apply("arith.select", {condition, chosen, other});
    }

    /// The bits of a value, cut or extended with zeros to a width.
    mlir::Value bits(mlir::Value value, unsigned width) {
        const unsigned own = width_of(value);
        if (!element_of(value).isInteger()) {
            value = apply("arith.bitcast", getIntegerType(own), value);
        }
        return width == own ? value : apply(width > own ? "arith.extui" : "arith.trunci", getIntegerType(width), value);
    }

    mlir::Value bits(mlir::Value value) { return bits(value, width_of(value)); }

    /// The value of the type `element` that has these low bits.
    mlir::Value from_bits(mlir::Value value, mlir::Type element) {
        value = bits(value, element.getIntOrFloatBitWidth());
        return element.isInteger() ? value : apply("arith.bitcast", element, value);
    }

    /// Writes out the steps of an emitted cast.
    mlir::Value run(const std::vector<ef_step> &steps, mlir::Value operand) {
        const unsigned word = steps.back().bits;
        const mlir::Value code = bits(operand, word);
        llvm::SmallVector<mlir::Value> results;
        for (const ef_step &step : steps) {
            llvm::SmallVector<mlir::Value> operands;
            for (const auto [origin, number] : llvm::zip(step.origins, step.numbers)) {
                if (origin != EF_ORIGIN_NONE) {
                    operands.push_back(origin == EF_ORIGIN_CONSTANT ? integer(word, number)
                                       : origin == EF_ORIGIN_STEP   ? results[number]
                                                                    : code);
                }
            }
            results.push_back(run_step(step.operation, operands));
        }
        return results.back();
    }

private:
    mlir::Value run_step(llvm::StringRef operation, llvm::ArrayRef<mlir::Value> operands) {
        if (operation == "equal" || operation == "less") {
            return compare(operation == "less" ? Integers::less : Integers::equal, operands[0], operands[1]);
        }
        if (operation == "not" || operation == "result") {
            return operation == "not" ? with("arith.xori", operands[0], 1) : operands[0];
        }
        return apply(llvm::StringSwitch<std::string>(operation)
                         .Case("shift-left", "arith.shli")
                         .Case("shift-right", "arith.shrui")
                         .Case("min", "arith.minui")
                         .Case("max", "arith.maxui")
                         .Case("select", "arith.select")
                         .Case("leading-zeros", "math.ctlz")
                         .Default("arith." + operation.str() + "i"),
                     operands);
    }

    mlir::Location location_;
    mlir::VectorType shape_;
};

} // namespace everyfloat::plugin

#endif
