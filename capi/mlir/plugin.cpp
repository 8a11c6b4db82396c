// The plugin, and its pass everyfloat-fold. That folds float operations with everyfloat, and all others with MLIR's own
// folders.

#include <mlir/IR/PatternMatch.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Tools/Plugins/PassPlugin.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

#include "evaluator.h"
#include "lower.h"

namespace everyfloat::plugin {
namespace {

/// A constant to stand for a result of `operation`, from its own dialect or that of a value's origin. Null if none has
/// one.
mlir::Operation *make_constant(mlir::OpBuilder &builder, mlir::Operation *operation, const Known &known) {
    const mlir::Attribute value = attribute_of(known.bytes, known.type);
    llvm::SmallVector<mlir::OperationName> origins{operation->getName(), known.origin.value_or(operation->getName())};
    for (const mlir::Value operand : operation->getOperands()) {
        origins.push_back(operand.getDefiningOp() ? operand.getDefiningOp()->getName() : operation->getName());
    }
    for (const mlir::OperationName origin : origins) {
        const llvm::StringRef prefix = origin.getDialectNamespace();
        if (!origin.isRegistered() && (prefix == "stablehlo" || prefix == "chlo")) {
            mlir::OperationState state(operation->getLoc(), STABLEHLO_CONSTANT);
            state.addTypes(known.type);
            state.propertiesAttr = builder.getDictionaryAttr(builder.getNamedAttr("value", value));
            return builder.create(state);
        }
        mlir::Dialect *dialect = origin.getDialect();
        if (auto *made =
                dialect ? dialect->materializeConstant(builder, value, known.type, operation->getLoc()) : nullptr) {
            return made;
        }
    }
    return nullptr;
}

/// The only pattern. The driver's own folding is off, so nothing reaches a folder of MLIR except through it.
class Fold : public mlir::RewritePattern {
public:
    Fold(mlir::MLIRContext *context, Evaluator &evaluator)
        : RewritePattern(MatchAnyOpTypeTag(), 1, context), evaluator_(&evaluator) {}

    mlir::LogicalResult matchAndRewrite(mlir::Operation *operation, mlir::PatternRewriter &rewriter) const override {
        if (has_name(operation, STABLEHLO_CONSTANT) && operation->use_empty()) {
            rewriter.eraseOp(operation);
            return mlir::success();
        }
        // Its one operation must stay for the driver of the device to evaluate.
        if (has_name(operation->getParentOp(), "spirv.SpecConstantOperation")) {
            return mlir::failure();
        }
        if (replace(operation, evaluator_->results_of(operation), rewriter)) {
            return mlir::success();
        }
        // What we leave stays, even where MLIR has an answer. Only a select or the like on integers is MLIR's too.
        return mlir::success(!evaluator_->decides(operation) && fold_in_host(operation, rewriter));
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

    static bool replace(mlir::Operation *operation, const Knowns &results, mlir::PatternRewriter &rewriter) {
        llvm::SmallVector<mlir::Operation *> constants;
        for (const Known &result : results) {
            mlir::Operation *made = make_constant(rewriter, operation, result);
            if (made == nullptr) {
                llvm::for_each(constants, [&](mlir::Operation *unused) { rewriter.eraseOp(unused); });
                return false;
            }
            constants.push_back(made);
        }
        if (!results.empty()) {
            rewriter.replaceOp(operation, llvm::map_to_vector(constants, [](mlir::Operation *it) -> mlir::Value {
                                   return it->getResult(0);
                               }));
        }
        return !results.empty();
    }

    /// Each run of the pass makes its own, so no other thread sees it.
    Evaluator *evaluator_;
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
        Evaluator evaluator(getOperation(), exact_, max_elements_);
        patterns.add<Fold>(&getContext(), evaluator);
        mlir::GreedyRewriteConfig config;
        config.enableFolding(false).enableConstantCSE(false).setUseTopDownTraversal();
        config.setRegionSimplificationLevel(mlir::GreedySimplifyRegionLevel::Disabled);
        // It fails only if some dialect's folders never settle, and the module is valid even then.
        static_cast<void>(mlir::applyPatternsGreedily(getOperation(), std::move(patterns), config));
    }

private:
    Option<bool> exact_{*this, "exact", llvm::cl::desc("Fold only the float operations that lose nothing")};
    Option<uint64_t> max_elements_{*this, "max-elements",
                                   llvm::cl::desc("The most elements of a constant that is made from fewer"),
                                   llvm::cl::init(1U << 16U)};
};

} // namespace
} // namespace everyfloat::plugin

extern "C" LLVM_ATTRIBUTE_WEAK mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
    return {MLIR_PLUGIN_API_VERSION, "Everyfloat", ef_version(), [] {
                mlir::PassRegistration<everyfloat::plugin::FoldPass>();
                mlir::PassRegistration<everyfloat::plugin::LowerPass>();
            }};
}
