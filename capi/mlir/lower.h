// The pass everyfloat-lower. It replaces operations on narrow floats with ones that LLVM can compile, and that give the
// bits that everyfloat-fold gives.

#ifndef EVERYFLOAT_MLIR_LOWER_H
#define EVERYFLOAT_MLIR_LOWER_H

#include <mlir/IR/BuiltinOps.h>
#include <mlir/Pass/Pass.h>

#include "arithmetic.h"
#include "tables.h"

namespace everyfloat::plugin {

/// The options for the rounding mode of an operation, by its number in arith's enumeration.
inline const char *rounding_of(mlir::Operation *operation) {
    constexpr std::array MODES{"round=nearest-even", "round=down", "round=up", "round=toward-zero",
                               "round=nearest-away"};
    const auto mode = operation->getAttrOfType<mlir::IntegerAttr>("roundingmode");
    return mode ? MODES.at(mode.getValue().getZExtValue()) : nullptr;
}

/// One result of `operation`, for operands that are scalars or vectors. It is null if no exact way is known.
inline mlir::Value lower_elements(Builder &builder, Tables &tables, mlir::Operation *operation,
                                  mlir::ValueRange operands, unsigned result) {
    const llvm::StringRef name = operation->getName().getStringRef();
    const auto is = [&](auto... names) { return ((name == names) || ...); };
    const mlir::Type type = element_of(operation->getResult(result));
    const mlir::Value x = operands[0];
    const unsigned widest = std::max(width_of(x), type.getIntOrFloatBitWidth());
    const char *rounding = rounding_of(operation);
    Arithmetic exact(builder);
    if (is("arith.extf") && widest > 64) {
        return builder.apply(name, type, exact.cast(x, builder.getF64Type()));
    }
    if (is("arith.fptosi", "arith.fptoui")) {
        return builder.apply(name, type, exact.cast(x, builder.getF32Type()));
    }
    if (widest > 64) {
        return nullptr;
    }
    if (is("arith.extf", "arith.truncf", "arith.convertf")) {
        return exact.cast(x, type, rounding);
    }
    if (is("arith.scaling_extf", "arith.scaling_truncf")) {
        // The folder gives a value only for a scale of this format. f64 has no wider format to compute in.
        if (!mlir::isa<mlir::Float8E8M0FNUType>(element_of(operands[1])) || widest > 32) {
            return nullptr;
        }
        const mlir::Type wide = is("arith.scaling_extf") ? type : element_of(x);
        const mlir::Value scaled = exact.compute(wide == type ? "arith.mulf" : "arith.divf",
                                                 {exact.cast(x, wide), exact.cast(operands[1], wide)});
        return exact.cast(scaled, type, rounding);
    }
    if (rounding != nullptr) {
        return nullptr;
    }
    if (is("arith.addf", "arith.subf", "arith.mulf", "arith.divf") || (is("math.sqrt") && widest > 8)) {
        return exact.compute(name, operands);
    }
    if (is("math.fma")) {
        return exact.fma(operands);
    }
    if (is("arith.minimumf", "arith.maximumf", "arith.minnumf", "arith.maxnumf")) {
        return exact.extreme(x, operands[1], name.contains("max"), name.ends_with("numf"));
    }
    if (is("math.clampf")) {
        return exact.extreme(exact.extreme(x, operands[2], false, false), operands[1], true, false);
    }
    if (is("arith.cmpf")) {
        return builder.apply(name, type, {exact.widen(x), exact.widen(operands[1])},
                             builder.getNamedAttr("predicate", operation->getAttr("predicate")));
    }
    if (is("arith.sitofp", "arith.uitofp")) {
        return exact.from_integer(name, x, type);
    }
    if (is("arith.negf", "math.absf", "math.copysign") && describe(format_of(type)).value().has_negative_zero) {
        const uint64_t sign = uint64_t{1} << (widest - 1);
        const bool flips = is("arith.negf");
        mlir::Value code = builder.with(flips ? "arith.xori" : "arith.andi", builder.bits(x), flips ? sign : sign - 1);
        if (is("math.copysign")) {
            code = builder.apply("arith.ori", {code, builder.with("arith.andi", builder.bits(operands[1]), sign)});
        }
        return builder.from_bits(code, type);
    }
    return tables.look_up(builder, operation, operands, result);
}

class LowerPass : public mlir::PassWrapper<LowerPass, mlir::OperationPass<mlir::ModuleOp>> {
public:
    MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerPass)

    LowerPass() = default;
    /// MLIR copies the options' values itself.
    LowerPass(const LowerPass &other) : PassWrapper(other) {}

    [[nodiscard]] llvm::StringRef getName() const override { return "EveryfloatLower"; }
    [[nodiscard]] llvm::StringRef getArgument() const override { return "everyfloat-lower"; }
    [[nodiscard]] llvm::StringRef getDescription() const override {
        return "Lower arith and math on narrow floats to exact inline code, which needs no library";
    }

    /// The plugin has no dialect's header, so one entry loads by name all that it needs from its host.
    void getDependentDialects(mlir::DialectRegistry &registry) const override {
        registry.insert(getTypeID(), "everyfloat_lower", [](mlir::MLIRContext *context) {
            for (const char *name : DIALECTS) {
                context->getOrLoadDialect(name);
            }
            return context->getOrLoadDialect("builtin");
        });
    }

    void runOnOperation() override {
        for (const char *name : DIALECTS) {
            if (getContext().getLoadedDialect(name) == nullptr) {
                getOperation().emitError("everyfloat-lower needs a program that has the dialect ") << name;
                return signalPassFailure();
            }
        }
        llvm::SmallVector<mlir::Operation *> operations;
        getOperation().walk([&](mlir::Operation *operation) {
            if (is_wanted(operation)) {
                operations.push_back(operation);
            }
        });
        Tables tables;
        for (mlir::Operation *operation : operations) {
            llvm::SmallVector<mlir::Value> results;
            for (unsigned result = 0; result < operation->getNumResults(); result++) {
                results.push_back(lower(tables, operation, result));
            }
            if (llvm::is_contained(results, nullptr)) {
                mlir::emitRemark(operation->getLoc(), "everyfloat-lower leaves ")
                    << operation->getName() << ": it knows no exact lowering for " << operation->getOperandTypes();
                continue;
            }
            operation->replaceAllUsesWith(results);
            operation->erase();
        }
    }

private:
    static constexpr std::array DIALECTS{"arith", "math", "memref", "tensor", "vector"};

    [[nodiscard]] bool is_wanted(mlir::Operation *operation) const {
        const auto is_narrow = [&](mlir::Type type) {
            auto number = mlir::dyn_cast<mlir::FloatType>(mlir::getElementTypeOrSelf(type));
            return number && (number.getWidth() <= 8 || (wide_ && (number.getWidth() == 16 || number.isTF32())));
        };
        // The others only move bits, which LLVM does with integers of the same width.
        const llvm::StringRef name = operation->getName().getStringRef();
        return (name.starts_with("arith.") || name.starts_with("math.")) &&
               !llvm::is_contained({"arith.constant", "arith.bitcast", "arith.select"}, name) &&
               (llvm::any_of(operation->getOperandTypes(), is_narrow) ||
                llvm::any_of(operation->getResultTypes(), is_narrow));
    }

    /// One result. A tensor is generated element by element, which serves for dynamic shapes too.
    static mlir::Value lower(Tables &tables, mlir::Operation *operation, unsigned result) {
        const mlir::Type type = operation->getResult(result).getType();
        const auto is_alike = [&](mlir::Type other) {
            return mlir::isa<mlir::ShapedType>(type) == mlir::isa<mlir::ShapedType>(other);
        };
        if (mlir::isa<mlir::UnrankedTensorType>(type) || !llvm::all_of(operation->getOperandTypes(), is_alike)) {
            return nullptr;
        }
        Builder builder(operation, type);
        const auto tensor = mlir::dyn_cast<mlir::RankedTensorType>(type);
        if (!tensor) {
            return lower_elements(builder, tables, operation, operation->getOperands(), result);
        }
        const mlir::Type index = builder.getIndexType();
        llvm::SmallVector<mlir::Value> extents;
        for (int64_t axis = 0; axis < tensor.getRank(); axis++) {
            if (tensor.isDynamicDim(axis)) {
                extents.push_back(builder.apply("tensor.dim", index, {operation->getOperand(0), builder.index(axis)}));
            }
        }
        mlir::Operation *generate = builder.make("tensor.generate", type, extents, {}, true);
        builder.createBlock(&generate->getRegion(0), {}, llvm::SmallVector<mlir::Type>(tensor.getRank(), index),
                            llvm::SmallVector<mlir::Location>(tensor.getRank(), operation->getLoc()));
        llvm::SmallVector<mlir::Value> elements;
        for (const mlir::Value operand : operation->getOperands()) {
            llvm::SmallVector<mlir::Value> place{operand};
            llvm::append_range(place, builder.getBlock()->getArguments());
            elements.push_back(builder.apply("tensor.extract", element_of(operand), place));
        }
        const mlir::Value element = lower_elements(builder, tables, operation, elements, result);
        if (!element) {
            generate->erase();
            return nullptr;
        }
        builder.make("tensor.yield", {}, element);
        return generate->getResult(0);
    }

    Option<bool> wide_{*this, "wide", llvm::cl::desc("Lower bf16, f16 and tf32 too")};
};

} // namespace everyfloat::plugin

#endif
