// What the folder needs to know about an operation. No dialect's header is included, so operations are known by name.

#ifndef EVERYFLOAT_MLIR_OPERATIONS_H
#define EVERYFLOAT_MLIR_OPERATIONS_H

#include <mlir/IR/Matchers.h>

#include "constants.h"

namespace everyfloat::plugin {

/// StableHLO is no part of mlir-opt, where its operations are unregistered and have no traits or folders.
constexpr llvm::StringLiteral STABLEHLO_CONSTANT = "stablehlo.constant";

inline bool has_name(mlir::Operation *operation, llvm::StringRef name) {
    return operation->getName().getStringRef() == name;
}

/// Those in the operation's properties too, which an unregistered one keeps apart.
inline mlir::DictionaryAttr all_attributes(mlir::Operation *operation) {
    mlir::NamedAttrList all(operation->getAttrDictionary());
    if (const mlir::Attribute properties =
            operation->isRegistered() ? nullptr : operation->getPropertiesAsAttribute()) {
        if (const auto entries = mlir::dyn_cast<mlir::DictionaryAttr>(properties)) {
            llvm::for_each(entries, [&](mlir::NamedAttribute entry) { all.set(entry.getName(), entry.getValue()); });
        } else {
            all.set("properties", properties);
        }
    }
    return all.getDictionary(operation->getContext());
}

inline mlir::Attribute constant_value(mlir::Value value) {
    mlir::Operation *definition = value.getDefiningOp();
    if (definition != nullptr && has_name(definition, STABLEHLO_CONSTANT)) {
        return all_attributes(definition).get("value");
    }
    mlir::Attribute attribute;
    return mlir::matchPattern(value, mlir::m_Constant(&attribute)) ? attribute : nullptr;
}

/// The option for the execution modes of a spirv.module, or of none.
inline std::string execution_modes(mlir::Operation *spirv_module) {
    std::string option = "execution-modes=";
    if (spirv_module == nullptr) {
        return option;
    }
    for (mlir::Operation &operation : spirv_module->getRegion(0).getOps()) {
        const auto values =
            has_name(&operation, "spirv.ExecutionMode") ? operation.getAttrOfType<mlir::ArrayAttr>("values") : nullptr;
        if (const auto width = values && !values.empty() ? mlir::dyn_cast<mlir::IntegerAttr>(values[0]) : nullptr) {
            // It prints as #spirv.execution_mode<RoundingModeRTZ>.
            const std::string mode = spelling(operation.getAttr("execution_mode"));
            option += llvm::StringRef(mode).split('<').second.rtrim('>').str();
            option += ":" + std::to_string(width.getValue().getZExtValue()) + ",";
        }
    }
    return option;
}

/// Remembers what a function gives for each of MLIR's uniqued objects. A reference to a result stays valid.
template <class Key, auto Compute> class Memo {
public:
    const auto &operator()(Key key) {
        auto &known = known_[key];
        if (!known) {
            known = std::make_unique<Value>(Compute(key));
        }
        return *known;
    }

private:
    using Value = decltype(Compute(std::declval<Key>()));
    llvm::DenseMap<Key, std::unique_ptr<Value>> known_;
};

inline bool knows(mlir::OperationName name) { return ef_fold_knows(name.getStringRef().str().c_str()); }

inline bool has_floats(mlir::Operation *operation) {
    const auto is_float = [](mlir::Type type) { return mlir::isa<mlir::FloatType>(number_type(type)); };
    return llvm::any_of(operation->getOperandTypes(), is_float) || llvm::any_of(operation->getResultTypes(), is_float);
}

/// The block of an operation that has exactly one, or else null.
inline mlir::Block *only_block(mlir::Operation *operation) {
    const bool has_one = operation->getNumRegions() == 1 && operation->getRegion(0).hasOneBlock();
    return has_one && !operation->getRegion(0).front().empty() ? &operation->getRegion(0).front() : nullptr;
}

/// The option that names the body of a reduction, if all that it does is to apply one operation to its two arguments.
inline std::optional<std::string> reduction_body(mlir::Operation *operation) {
    mlir::Block *body = only_block(operation);
    if (body == nullptr || !llvm::hasNItems(*body, 2) || !has_name(&body->back(), "stablehlo.return")) {
        return std::nullopt;
    }
    mlir::Operation &step = body->front();
    const bool takes_both = llvm::equal(step.getOperands(), body->getArguments()) ||
                            llvm::equal(llvm::reverse(step.getOperands()), body->getArguments());
    const bool is_plain = takes_both && knows(step.getName()) && all_attributes(&step).empty() &&
                          llvm::equal(body->back().getOperands(), step.getResults());
    return is_plain ? std::optional(" body=" + step.getName().getStringRef().str()) : std::nullopt;
}

} // namespace everyfloat::plugin

#endif
