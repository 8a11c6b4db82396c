// The plugin, and its pass everyfloat-fold. That folds float operations with everyfloat, and all others with MLIR's own
// folders.
//
// It includes no dialect's header, so it knows operations by name, as the text folder does.

#include <mlir/IR/Matchers.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Tools/Plugins/PassPlugin.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

#include "constants.h"
#include "lower.h"

namespace everyfloat::plugin {
namespace {

/// StableHLO is no part of mlir-opt, where its operations are unregistered and have no traits or folders.
constexpr llvm::StringLiteral STABLEHLO_CONSTANT = "stablehlo.constant";

bool has_name(mlir::Operation *operation, llvm::StringRef name) { return operation->getName().getStringRef() == name; }

/// Those in the operation's properties too, which an unregistered one keeps apart.
mlir::DictionaryAttr all_attributes(mlir::Operation *operation) {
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

mlir::Attribute constant_value(mlir::Value value) {
    mlir::Operation *definition = value.getDefiningOp();
    if (definition != nullptr && has_name(definition, STABLEHLO_CONSTANT)) {
        return all_attributes(definition).get("value");
    }
    mlir::Attribute attribute;
    return mlir::matchPattern(value, mlir::m_Constant(&attribute)) ? attribute : nullptr;
}

/// A constant to stand for a result of `operation`, from its own dialect or an operand's. Null if none has one.
mlir::Operation *make_constant(mlir::OpBuilder &builder, mlir::Operation *operation, mlir::Attribute value,
                               mlir::Type type) {
    const llvm::StringRef prefix = operation->getName().getDialectNamespace();
    if (!operation->isRegistered() && (prefix == "stablehlo" || prefix == "chlo")) {
        mlir::OperationState state(operation->getLoc(), STABLEHLO_CONSTANT);
        state.addTypes(type);
        state.propertiesAttr = builder.getDictionaryAttr(builder.getNamedAttr("value", value));
        return builder.create(state);
    }
    llvm::SmallVector<mlir::Dialect *> dialects{operation->getDialect()};
    for (const mlir::Value operand : operation->getOperands()) {
        dialects.push_back(operand.getDefiningOp()->getDialect());
    }
    for (mlir::Dialect *dialect : dialects) {
        if (auto *made = dialect ? dialect->materializeConstant(builder, value, type, operation->getLoc()) : nullptr) {
            return made;
        }
    }
    return nullptr;
}

/// The option for the execution modes of a spirv.module, or of none.
std::string execution_modes(mlir::Operation *spirv_module) {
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

bool knows(mlir::OperationName name) { return ef_fold_knows(name.getStringRef().str().c_str()); }

/// The only pattern. The driver's own folding is off, so nothing reaches a folder of MLIR except through it.
class Fold : public mlir::RewritePattern {
public:
    Fold(mlir::MLIRContext *context, bool exact) : RewritePattern(MatchAnyOpTypeTag(), 1, context), exact_(exact) {}

    mlir::LogicalResult matchAndRewrite(mlir::Operation *operation, mlir::PatternRewriter &rewriter) const override {
        if (has_name(operation, STABLEHLO_CONSTANT) && operation->use_empty()) {
            rewriter.eraseOp(operation);
            return mlir::success();
        }
        // Its one operation must stay for the driver of the device to evaluate.
        if (has_name(operation->getParentOp(), "spirv.SpecConstantOperation")) {
            return mlir::failure();
        }
        if (knows_(operation->getName())) {
            if (fold_ourselves(operation, rewriter)) {
                return mlir::success();
            }
            // What we leave stays, even where MLIR has an answer. Only a select or the like on integers is MLIR's too.
            const auto has_floats = [](mlir::Type type) { return mlir::isa<mlir::FloatType>(number_type(type)); };
            if (llvm::any_of(operation->getOperandTypes(), has_floats) ||
                llvm::any_of(operation->getResultTypes(), has_floats)) {
                return mlir::failure();
            }
        }
        return mlir::success(fold_in_host(operation, rewriter));
    }

private:
    static bool fold_in_host(mlir::Operation *operation, mlir::PatternRewriter &rewriter) {
        // In a graph region an operation may use its own result, and would then fold to itself for ever.
        const auto is_own = [&](mlir::Value operand) { return operand.getDefiningOp() == operation; };
        llvm::SmallVector<mlir::Value> results;
        if (llvm::any_of(operation->getOperands(), is_own) || mlir::failed(rewriter.tryFold(operation, results))) {
            return false;
        }
        if (results.empty()) {
            rewriter.modifyOpInPlace(operation, [] {});
        } else {
            rewriter.replaceOp(operation, results);
        }
        return true;
    }

    bool fold_ourselves(mlir::Operation *operation, mlir::PatternRewriter &rewriter) const {
        const auto values = llvm::to_vector(llvm::map_range(operation->getOperands(), constant_value));
        if (llvm::is_contained(values, nullptr) || operation->getNumRegions() + operation->getNumSuccessors() > 0) {
            return false;
        }
        std::vector<std::vector<char>> spares(values.size());
        std::vector<ef_constant> operands;
        for (const auto &[value, type, spare] : llvm::zip(values, operation->getOperandTypes(), spares)) {
            const std::optional<ef_type> &described = types_(type);
            const auto bytes = described ? bytes_of(value, type, spare) : std::nullopt;
            if (!bytes) {
                return false;
            }
            operands.push_back({&*described, bytes->data(), bytes->size()});
        }
        std::vector<const ef_type *> result_types;
        for (const mlir::Type type : operation->getResultTypes()) {
            const std::optional<ef_type> &described = types_(type);
            if (!described) {
                return false;
            }
            result_types.push_back(&*described);
        }

        mlir::Operation *spirv_module = operation;
        while (spirv_module != nullptr && !has_name(spirv_module, "spirv.module")) {
            spirv_module = spirv_module->getParentOp();
        }
        const std::string options = modes_(spirv_module) + (exact_ ? " exact" : "");
        const auto folded = fold(operation->getName().getStringRef().str().c_str(), operands, result_types,
                                 options.c_str(), dictionaries_(all_attributes(operation)).c_str());
        return folded && replace(operation, folded->value, rewriter);
    }

    /// All the results have one type, so either each gets its constant or none does.
    static bool replace(mlir::Operation *operation, const std::vector<Buffer> &results,
                        mlir::PatternRewriter &rewriter) {
        llvm::SmallVector<mlir::Value> constants;
        for (const auto &[bytes, type] : llvm::zip(results, operation->getResultTypes())) {
            mlir::Operation *made =
                make_constant(rewriter, operation, attribute_of({bytes.data(), bytes.size()}, type), type);
            if (made == nullptr) {
                return false;
            }
            constants.push_back(made->getResult(0));
        }
        rewriter.replaceOp(operation, constants);
        return true;
    }

    // Each run of the pass makes its own pattern, so no other thread sees these.
    mutable Memo<mlir::OperationName, knows> knows_;
    mutable Memo<mlir::Type, describe_type> types_;
    mutable Memo<mlir::Attribute, spelling<mlir::Attribute>> dictionaries_;
    mutable Memo<mlir::Operation *, execution_modes> modes_;
    bool exact_;
};

class FoldPass : public mlir::PassWrapper<FoldPass, mlir::OperationPass<>> {
public:
    MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FoldPass)

    FoldPass() = default;
    /// MLIR copies the options' values itself.
    FoldPass(const FoldPass &other) : PassWrapper(other) {}

    [[nodiscard]] llvm::StringRef getName() const override { return "EveryfloatFold"; }
    [[nodiscard]] llvm::StringRef getArgument() const override { return "everyfloat-fold"; }
    [[nodiscard]] llvm::StringRef getDescription() const override {
        return "Fold constants, with floats that are correctly rounded and the same on every host";
    }

    void runOnOperation() override {
        mlir::RewritePatternSet patterns(&getContext());
        patterns.add<Fold>(&getContext(), exact_);
        mlir::GreedyRewriteConfig config;
        config.enableFolding(false).enableConstantCSE(false).setUseTopDownTraversal();
        config.setRegionSimplificationLevel(mlir::GreedySimplifyRegionLevel::Disabled);
        // It fails only if some dialect's folders never settle, and the module is valid even then.
        static_cast<void>(mlir::applyPatternsGreedily(getOperation(), std::move(patterns), config));
    }

private:
    Option<bool> exact_{*this, "exact", llvm::cl::desc("Fold only the float operations that lose nothing")};
};

} // namespace
} // namespace everyfloat::plugin

extern "C" LLVM_ATTRIBUTE_WEAK mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
    return {MLIR_PLUGIN_API_VERSION, "Everyfloat", ef_version(), [] {
                mlir::PassRegistration<everyfloat::plugin::FoldPass>();
                mlir::PassRegistration<everyfloat::plugin::LowerPass>();
            }};
}
